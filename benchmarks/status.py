"""Statuses by cross-validation over NASA's training engines: timing, mid-life starts, unseen faults and data checks.

    python -m benchmarks.status [--keep DIR] [FD001 ...]

Every engine is judged by a default detector that never saw it, from its history up to the cycle in question only.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.detection import detector as whole_detector
from benchmarks.detection import folds, training_fleet
from benchmarks.processes import print_table
from reportgen.assess.outcomes import outcome
from reportgen.assess.results import Assessment, Status
from reportgen.assess.status import assess_engine
from reportgen.detector.bundle import Detector
from reportgen.detector.healthy.coupling import COARSE_REPEATS
from reportgen.detector.validation.misfit import score_checked
from reportgen.fleet.history import Fleet, History

SUBSETS = ("FD001", "FD002", "FD003", "FD004")
UNSEEN_FAULTS = (("FD001", "FD003"), ("FD002", "FD004"))  # trained on HPC wear alone, applied to fan wear too
FAULTS = ("step", "stuck", "spike", "drift", "two steps")
TRIALS_PER_SENSOR = 20  # in each fold
FAULT_SIZE = 10  # noise deviations
STUCK_CYCLES = 30

Figures = Iterator[tuple[str, Sequence[float]]]


def part(history: History, start: int = 0, stop: int | None = None) -> History:
    return replace(history, cycles=history.cycles[start:stop], values=history.values[start:stop].copy())


def assess(detector: Detector, fleet: Fleet, histories: Sequence[History]) -> list[Assessment]:
    scored = score_checked(detector, replace(fleet, histories=tuple(histories)), scaled=False)
    return [assess_engine(engine, detector) for engine in scored]


def has(assessments: Sequence[Assessment], *statuses: Status) -> list[bool]:
    return [assessment.status in statuses for assessment in assessments]


def timing(detector: Detector, fleet: Fleet) -> Figures:
    def before_failure(cycles: int) -> list[Assessment]:
        return assess(detector, fleet, [part(history, stop=-cycles) for history in fleet.histories])

    half = assess(detector, fleet, [part(history, stop=len(history.cycles) // 2) for history in fleet.histories])
    yield "alert 5 cycles before failure, %", has(before_failure(5), Status.ALERT)
    yield "ever alert in the first half, %", [any(e.level is Status.ALERT for e in one.episodes) for one in half]
    yield "watch or alert 40 cycles before failure, %", has(before_failure(40), Status.WATCH, Status.ALERT)
    yield "watch or alert at half life, %", has(half, Status.WATCH, Status.ALERT)

    scored = score_checked(detector, fleet, scaled=False)
    started = time.process_time()
    whole = [assess_engine(engine, detector) for engine in scored]
    yield "CPU time an engine, ms", [1000 * (time.process_time() - started) / len(scored)]
    outcomes = [one for one in map(outcome, scored, whole, strict=True) if one]
    yield "warning before failure, cycles", [one.warning_cycles or 0 for one in outcomes]
    yield "engines with a false alert, %", [one.false_alerts > 0 for one in outcomes]
    for pattern in ("hpc", "fan"):
        yield f"{pattern} pattern at failure, %", [one.pattern == pattern for one in whole]
    yield "rising at failure, %", [one.trend == "rising" for one in whole]
    yield "steady at half life, %", [one.trend == "steady" for one in half]


def mid_life(detector: Detector, fleet: Fleet) -> Figures:
    for share in (0.6, 0.8):
        late = [part(history, start=int(share * len(history.cycles))) for history in fleet.histories]
        renumbered = [replace(history, cycles=history.cycles - history.cycles[0] + 1) for history in late]
        yield f"alert at the end, first {share:.0%} removed, %", has(assess(detector, fleet, late), Status.ALERT)
        yield f"the same renumbered ({share:.0%}), %", has(assess(detector, fleet, renumbered), Status.ALERT)


def untouched(detector: Detector, fleet: Fleet, rng: np.random.Generator) -> Figures:
    """A current finding counts even where an alert outranks it."""
    ends = [(history, rng.integers(20, len(history.cycles))) for history in fleet.histories * 5]
    for name, histories in {
        "whole": fleet.histories,
        "cut anywhere": [part(history, stop=end) for history, end in ends],
        "starting anywhere": [part(history, rng.integers(end - 10), end) for history, end in ends],
    }.items():
        found = [any(finding.is_current for finding in one.findings) for one in assess(detector, fleet, histories)]
        yield f"data finding on untouched engines, {name}, %", found


def plant(
    kind: str, history: History, sensor: str, detector: Detector, fleet: Fleet, rng: np.random.Generator
) -> History:
    """A fault that began at any time and is still present, or a spike in the last 30 cycles."""
    history, healthy = part(history), detector.healthy
    values = history.values[:, fleet.features.index(sensor)]
    settings = history.values[:, [fleet.features.index(name) for name in healthy.conditions.settings]]
    noise = healthy.noise[healthy.conditions.locate(settings), detector.features.index(sensor)]
    size = FAULT_SIZE * rng.choice([-1, 1]) * noise
    if kind == "stuck":
        values[-STUCK_CYCLES:] = values[-STUCK_CYCLES]
    elif kind == "spike":
        age = rng.integers(1, 31)
        values[-age] += size[-age]
    elif kind == "drift":
        age = rng.integers(20, len(values))
        values[-age:] += size[-age:] * np.linspace(0, 1, age)
    else:
        age = rng.integers(1, len(values) + 1)
        values[-age:] += size[-age:]
    return history


def faults(detector: Detector, fleet: Fleet, rng: np.random.Generator) -> Figures:
    coupling = detector.healthy.coupling
    lively = coupling.repeats.max(axis=0) <= COARSE_REPEATS
    sensors = [detector.features[column] for column in np.array(coupling.columns)[lively]]
    targets = sensors * TRIALS_PER_SENSOR
    chosen = [fleet.histories[place] for place in rng.integers(len(fleet.histories), size=len(targets))]
    clean = [part(history, stop=rng.integers(40, len(history.cycles) + 1)) for history in chosen]
    was_alert = has(assess(detector, fleet, clean), Status.ALERT)
    for kind in FAULTS:
        planted = [
            [target, *rng.choice([other for other in sensors if other != target], int(kind == "two steps"))]
            for target in targets
        ]
        histories = []
        for history, names in zip(clean, planted, strict=True):
            for name in names:
                history = plant(kind, history, name, detector, fleet, rng)
            histories.append(history)
        for one, names, alert in zip(assess(detector, fleet, histories), planted, was_alert, strict=True):
            found = {finding.feature for finding in one.findings if finding.is_current}
            named = one.suspect_feature in names and found >= set(names)
            right = named and (one.status is Status.CHECK_DATA or (alert and one.status is Status.ALERT))
            yield f"{kind} named, %", [right]
            if kind in ("step", "stuck"):
                yield f"{kind} named, worst sensor, %:{names[0]}", [right]
            yield "alert kept with a fault, %" if alert else "alert raised by a fault, %", [one.status is Status.ALERT]


def summary(figures: Figures) -> dict[str, str]:
    """Percentages are means and other figures medians. Of names that differ only after a colon, the lowest is kept."""
    pooled: dict[str, list[float]] = defaultdict(list)
    for name, values in figures:
        pooled[name] += values
    groups = defaultdict(list)
    for name, values in pooled.items():
        groups[name.partition(":")[0]].append(100 * np.mean(values) if ", %" in name else np.median(values))
    return {name: f"{min(values):.1f}" for name, values in groups.items()}


def cross_validated(subset: str, keep: Path | None) -> Figures:
    rng = np.random.default_rng(0)
    for detector, unseen in folds(subset, keep):
        yield from timing(detector, unseen)
        yield from mid_life(detector, unseen)
        yield from untouched(detector, unseen, rng)
        yield from faults(detector, unseen, rng)


def unseen_fault(trained_on: str, applied_to: str, keep: Path | None) -> Figures:
    detector, fleet = whole_detector(trained_on, keep), training_fleet(applied_to)
    yield from timing(detector, fleet)
    yield from untouched(detector, fleet, np.random.default_rng(0))


def print_columns(columns: dict[str, dict[str, str]]) -> None:
    names = next(iter(columns.values()))
    print_table(["", *columns], [[name, *(column.get(name, "") for column in columns.values())] for name in names])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("subsets", nargs="*", default=SUBSETS)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the detectors, shared with benchmarks.detection")
    options = parser.parse_args()
    print_columns({subset: summary(cross_validated(subset, options.keep)) for subset in options.subsets})
    pairs = [pair for pair in UNSEEN_FAULTS if pair[0] in options.subsets]
    if pairs:
        print_columns({" → ".join(pair): summary(unseen_fault(*pair, options.keep)) for pair in pairs})


if __name__ == "__main__":
    main()
