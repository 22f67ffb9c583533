"""What a command says when it has finished."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reportgen.detector.bundle import Detector
    from reportgen.pipeline.recording import RunResult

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
        shown = [name if name.isprintable() else repr(name) for name in names[:_MOST_NAMED]]
        print(f"  {status:<13}{count:>5}  {', '.join(shown + ['...'] * (len(names) > _MOST_NAMED))}".rstrip())
    if metrics := result.metrics:
        rates = [f"{label} {metrics[name]:.3g}" for name, label in _RATES.items() if metrics[name] is not None]
        print(f"Against the known remaining life: {', '.join(rates)}")
    for subject, reason in result.failures.items():
        print(f"reportgen: the report failed for {subject}: {reason}", file=sys.stderr)
    if fleet_report := next((document for document in record.documents if document.engine is None), None):
        print(f"Open {result.folder / fleet_report.path}")
    else:
        print(f"Results are in {result.folder / 'results'}")


def print_detector(detector: Detector, folder: Path) -> None:
    card = detector.card
    print(f"{card.architecture}; {len(detector.features)} features; threshold {detector.threshold:.6g}")
    for caveat in card.caveats:
        print(_CAVEATS[caveat.kind].format(feature=caveat.feature))
    print(f"The {'simulated-data ' * card.simulated}detector is in {folder}")
