"""Detection on NASA's data: cross-validation over the training engines, and the test files.

    python -m benchmarks.detection [--keep DIR] [--table cross-validation|test] [FD001 ...]

The data is `cmapss` under REPORTGEN_TEST_DATA. With --keep, detectors are saved there and used again; empty the
folder after changing a recipe.
"""

import argparse
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from reportgen.detector.bundle import DESCRIPTION, Detector, open_detector, save_detector
from reportgen.detector.healthy.model import life_fraction
from reportgen.detector.metrics import evaluate_detection, truth
from reportgen.detector.results import Estimate, ScoredEngine
from reportgen.detector.scoring import NoNetwork, prepare_fleet, score_fleet, score_prepared
from reportgen.fleet.history import Fleet
from reportgen.fleet.reading.read import read_fleet
from reportgen.training.default.thresholds import alert_threshold
from reportgen.training.options import TrainingOptions
from reportgen.training.train import train_detector

PUBLISHED_RECALL = {"FD001": 0.981, "FD002": 0.799, "FD003": 1.0, "FD004": 0.725}
FOLDS = 5
VARIANTS = {
    "": TrainingOptions(),
    "seed1": TrainingOptions(seed=1),
    "seed2": TrainingOptions(seed=2),
    "gru": TrainingOptions(cell="gru"),
    "classic": TrainingOptions(recipe="classic"),
}


def _archive() -> Path:
    return Path(os.environ["REPORTGEN_TEST_DATA"], "cmapss")


@cache
def training_fleet(subset: str) -> Fleet:
    return read_fleet(_archive(), subset=subset, part="train")


def _trained(name: str, fleet: Fleet, options: TrainingOptions, keep: Path | None) -> Detector:
    if keep and (keep / name / DESCRIPTION).exists():
        return open_detector(keep / name)
    started = time.process_time()
    trained = train_detector(fleet, options)
    print(f"trained {name} in {time.process_time() - started:.0f} s of processor time", flush=True)
    if keep:
        save_detector(trained, keep / name)
    return trained


def detector(subset: str, keep: Path | None = None, variant: str = "") -> Detector:
    """Trained on the whole training file."""
    return _trained(f"{subset}-{variant}".rstrip("-"), training_fleet(subset), VARIANTS[variant], keep)


def folds(subset: str, keep: Path | None = None) -> list[tuple[Detector, Fleet]]:
    """Default detectors, each with the training engines that had no part in its network, scaling or thresholds."""
    fleet = training_fleet(subset)
    found = []
    for fold in range(FOLDS):
        others = tuple(history for place, history in enumerate(fleet.histories) if place % FOLDS != fold)
        trained = _trained(f"{subset}-fold{fold}", replace(fleet, histories=others), TrainingOptions(), keep)
        found.append((trained, replace(fleet, histories=fleet.histories[fold::FOLDS])))
    return found


def without_network(trained: Detector, subset: str, fleet: Fleet) -> tuple[ScoredEngine, ...]:
    """The same scaling and threshold rule, on the same held-out engines, scored by mean square."""

    def score(engines: Fleet, threshold: float) -> tuple[ScoredEngine, ...]:
        prepared = prepare_fleet(engines, trained.healthy, trained.scaling, trained.window)
        return score_prepared(prepared, NoNetwork(), threshold)

    training = training_fleet(subset)
    held_out = tuple(history for history in training.histories if history.engine in trained.card.held_out_engines)
    return score(fleet, alert_threshold(score(replace(training, histories=held_out), np.inf), TrainingOptions()))


def _figures(scored: Sequence[ScoredEngine]) -> list[str]:
    def shown(estimate: Estimate | None, scale: int = 1, decimals: int = 3) -> str:
        assert estimate
        value, low, high = (f"{scale * each:.{decimals}f}" for each in (estimate.value, estimate.low, estimate.high))
        return f"{value} ({low}–{high})"

    found = evaluate_detection(scored)
    assert found and found.average_precision
    rates = [shown(found.recall), shown(found.f1), shown(found.false_alarm_rate, 100, 2)]
    return [*rates, f"{found.average_precision.value:.3f}"]


def _in_service(scored: Sequence[ScoredEngine]) -> str:
    """Recall and F1 had each history stopped at a random cycle, which leaves mostly the hardest faulty windows."""
    chance = np.concatenate([1 - life_fraction(each.history) + 1 / len(each.scores) for each in scored])
    faulty, flagged = np.concatenate([truth(each) for each in scored]), np.concatenate([e.flagged for e in scored])
    hits, faults, flags = (chance[rows].sum() for rows in (faulty & flagged, faulty, flagged))
    return f"{hits / faults:.3f} / {2 * hits / (faults + flags):.3f}"


def _at_recall(scored: Sequence[ScoredEngine], recall: float) -> tuple[float, float]:
    """The false-alarm rate and F1 at the highest threshold that reaches a recall."""
    scores, faulty = np.concatenate([each.scores for each in scored]), np.concatenate([truth(each) for each in scored])
    faults, others = scores[faulty & np.isfinite(scores)], scores[~faulty & np.isfinite(scores)]
    threshold = np.sort(faults)[-int(np.ceil(recall * len(faults)))]
    hits, false_alarms = (faults >= threshold).sum(), (others >= threshold).sum()
    return false_alarms / len(others), 2 * hits / (hits + false_alarms + len(faults))


def _recovers(engine: ScoredEngine) -> bool:
    """Whether a flagged score falls by a quarter within one window, as it would after a repair."""
    now, later = slice(-engine.window), slice(engine.window, None)
    return bool((engine.flagged[now] & (engine.scores[later] < 0.75 * engine.scores[now])).any())


def cross_validation_rows(subset: str, keep: Path | None) -> Iterable[list[str]]:
    pairs = folds(subset, keep)
    default = [engine for trained, unseen in pairs for engine in score_fleet(trained, unseen)]
    plain = [engine for trained, unseen in pairs for engine in without_network(trained, subset, unseen)]
    for name, scored in (("default", default), ("no network", plain)):
        yield [subset, name, *_figures(scored), _in_service(scored)]
    rest = [engine for engine in default if not _recovers(engine)]
    if recovering := len(default) - len(rest):
        yield [subset, f"default, without {recovering} engines that recover", *_figures(rest), _in_service(rest)]


def test_file_rows(subset: str, keep: Path | None) -> Iterable[list[str]]:
    fleet = read_fleet(_archive(), subset=subset)
    detectors = {variant or "default": detector(subset, keep, variant) for variant in VARIANTS}
    results = {name: score_fleet(trained, fleet) for name, trained in detectors.items()}
    results["no network"] = without_network(detectors["default"], subset, fleet)
    for name, scored in results.items():
        false_alarms, f1 = _at_recall(scored, PUBLISHED_RECALL[subset])[0], _at_recall(scored, 0.98)[1]
        yield [subset, name, *_figures(scored), f"{100 * false_alarms:.2f}", f"{f1:.3f}"]


_COLUMNS = ["Subset", "Detector", "Recall", "F1", "False alarms, %", "Average precision"]
TABLES = {
    "cross-validation": (cross_validation_rows, [*_COLUMNS, "Recall / F1, stopped at random"]),
    "test": (test_file_rows, [*_COLUMNS, "False alarms at the published recall, %", "F1 at recall 0.98"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("subsets", nargs="*", default=list(PUBLISHED_RECALL))
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--table", choices=list(TABLES))
    args = parser.parse_args()
    for table in [args.table] if args.table else TABLES:
        rows, header = TABLES[table]
        found = [row for subset in args.subsets for row in rows(subset, args.keep)]
        print("\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *found]), end="\n\n")


if __name__ == "__main__":
    main()
