"""What a command says when it has finished."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reportgen.detector.bundle import Detector
    from reportgen.pipeline.recording import RunResult
    from reportgen.store.record import RunRecord

_MOST_NAMED = 12
_RATES = {"recall": "recall", "precision": "precision", "f1": "F1", "false_alarm_rate": "false-alarm rate"}
_CAVEATS = {
    "constant_output": "Its output barely depends on its input.",
    "rounding_step": "Many of its alarms come from the rounding step of {feature}.",
    "refitted_scaler": "Its scaling only approximates the scaler it was trained with.",
    "may_have_seen_engines": "Its model card's figures come from engines that it may have been trained on.",
    "scaled_units": "It takes scaled data, so reports cannot give physical units.",
}


def conclude(job: str, options: Any, result: Any) -> int:
    """Print the job's result, and return the exit status."""
    match job:
        case "run" | "evaluate":
            print_run(result)
            return 1 if result.failures else 0
        case "train" | "import_model":
            print_detector(result, options.out)
        case "fetch":
            print(f"NASA's files are in {result}")
        case _:
            print(result)
    return 1 if (job == "verify" and not result.passed) or (job == "mail" and result.left_out) else 0


def print_run(result: RunResult) -> None:
    record = result.record
    count = len(record.engines)
    print(f"{count} {'simulated ' * record.simulated}engine{'s' * (count != 1)}:")
    for status, count in result.statuses.items():
        names = [engine.engine for engine in record.engines if engine.status == status != "normal"]
        print(f"  {status:<13}{count:>5}  {_named(names, _MOST_NAMED)}".rstrip())
    for line in (*_review(record), *(_against_the_truth(metrics, record) if (metrics := result.metrics) else ())):
        print(line)
    for subject, reason in result.failures.items():
        print(f"reportgen: the report failed for {subject}: {reason} (--debug shows where)", file=sys.stderr)
    if fleet_report := next((document for document in record.documents if document.engine is None), None):
        print(f"Open {result.folder / fleet_report.path}")
    else:
        print(f"Results are in {result.folder / 'results'}")


def _named(names: list[str], most: int | None = None) -> str:
    shown = [name if name.isprintable() else repr(name) for name in names[:most]]
    return ", ".join(shown + ["..."] * (len(names) > len(shown)))


def _review(record: RunRecord) -> Iterator[str]:
    flying = [engine for engine in record.engines if engine.standing != "removed"]
    lists = {
        "New": [each.engine for each in flying if each.standing == "new" and record.settings.previous_run_id],
        "In hand": [each.engine for each in flying if each.standing == "in_hand"],
        "Removed": [each.engine for each in record.engines if each.standing == "removed"],
        "Missing from this export": [change.engine for change in record.changes if change.kind == "missing"],
        f"No recent reading on {record.as_of}": [f"{e.engine} ({e.silent_days} days)" for e in flying if e.silent_days],
    }
    yield from (f"{heading}: {_named(names)}" for heading, names in lists.items() if names)


def _against_the_truth(metrics: dict[str, Any], record: RunRecord) -> Iterator[str]:
    warnings = sorted(each["warning_cycles"] for each in metrics["by_engine"] if each["warning_cycles"] is not None)
    false_alerts = sum(each["false_alerts"] for each in metrics["by_engine"])
    ahead = f", raised {warnings[0]} to {warnings[-1]} cycles before failure" if warnings else ""
    yield f"Against the known remaining life:\n  Alerts: {len(warnings)} open{ahead}; {false_alerts} false."
    rates = [f"{label} {metrics[name]:.3g}" for name, label in _RATES.items() if metrics[name] is not None]
    yield f"  Single flagged cycles, which count as right in the last tenth of life: {', '.join(rates)}."
    suspect = {engine.engine: engine.flagged_cycles for engine in record.engines if engine.status == "check_data"}
    if metrics["false_alarms"] and (flags := sum(suspect.values())):
        yield (
            f"  Of the {metrics['true_alarms'] + metrics['false_alarms']:,} flagged cycles, {flags:,} are on engines "
            "with a faulty sensor (check_data). They lower precision and F1, and are not alerts."
        )


def print_detector(detector: Detector, folder: Path) -> None:
    card = detector.card
    print(f"{card.architecture}; {len(detector.features)} features; threshold {detector.threshold:.6g}")
    for caveat in card.caveats:
        print(_CAVEATS[caveat.kind].format(feature=caveat.feature))
    print(f"The {'simulated-data ' * card.simulated}detector is in {folder}")
