"""Detection on NASA's data: cross-validation over the training engines, the test files, and the spread over splits.

    python -m benchmarks.detection [--keep DIR] [--table cross-validation|test|splits] [FD001 ...]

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
from threadpoolctl import threadpool_limits

from reportgen.detector.bundle import DESCRIPTION, Detector, open_detector, save_detector
from reportgen.detector.healthy.model import life_fraction
from reportgen.detector.metrics import evaluate_detection, truth
from reportgen.detector.results import Estimate, ScoredEngine
from reportgen.detector.scoring import NoNetwork, prepare_fleet, score_prepared
from reportgen.detector.validation.misfit import score_checked
from reportgen.fleet.history import Fleet
from reportgen.fleet.reading.read import read_fleet
from reportgen.training.default.out_of_fold import plain_out_of_fold
from reportgen.training.default.thresholds import alert_threshold
from reportgen.training.options import TrainingOptions
from reportgen.training.train import train_detector

PUBLISHED_RECALL = {"FD001": 0.981, "FD002": 0.799, "FD003": 1.0, "FD004": 0.725}
FOLDS = 5
SPLITS, SPLIT_ENGINES, SPLIT_SUBSET = 8, 60, "FD003"
VARIANTS = {
    "": TrainingOptions(),
    "classic": TrainingOptions(recipe="classic"),
    "seed1": TrainingOptions(seed=1),
    "seed2": TrainingOptions(seed=2),
}
NEAREST_ITS_TARGET = "FD004"  # the only subset that is also trained with other seeds


def _archive() -> Path:
    return Path(os.environ["REPORTGEN_TEST_DATA"], "cmapss")


@cache
def training_fleet(subset: str) -> Fleet:
    return read_fleet(_archive(), subset=subset, part="train")


def _only(fleet: Fleet, engines: Iterable[str], *, others: bool = False) -> Fleet:
    named = set(engines)
    return replace(fleet, histories=tuple(each for each in fleet.histories if (each.engine in named) != others))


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
    unseen = ([history.engine for history in fleet.histories[fold::FOLDS]] for fold in range(FOLDS))
    return [
        (_trained(f"{subset}-fold{fold}", _only(fleet, ids, others=True), TrainingOptions(), keep), _only(fleet, ids))
        for fold, ids in enumerate(unseen)
    ]


def _scored(trained: Detector, fleet: Fleet) -> tuple[ScoredEngine, ...]:
    return score_checked(trained, fleet, scaled=False)


def without_network(trained: Detector, subset: str, fleet: Fleet) -> tuple[ScoredEngine, ...]:
    """The same inputs and threshold rule, scored by mean square."""
    training, healthy, card = training_fleet(subset), trained.healthy, trained.card
    held_out = prepare_fleet(_only(training, card.held_out_engines), healthy, trained.scaling, trained.window)
    with threadpool_limits(1):
        fitted = plain_out_of_fold(_only(training, card.fitted_engines), healthy, trained.window)
    threshold = alert_threshold([*score_prepared(held_out, NoNetwork(), np.inf), *fitted], TrainingOptions())
    return score_prepared(_scored(trained, fleet), NoNetwork(), threshold)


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


def _false_alarms_at_recall(scored: Sequence[ScoredEngine], recall: float) -> float:
    """At the highest threshold that reaches the recall."""
    scores, faulty = np.concatenate([each.scores for each in scored]), np.concatenate([truth(each) for each in scored])
    faults, others = scores[faulty & np.isfinite(scores)], scores[~faulty & np.isfinite(scores)]
    return float(np.mean(others >= np.sort(faults)[-int(np.ceil(recall * len(faults)))]))


def cross_validation_rows(subset: str, keep: Path | None) -> Iterable[list[str]]:
    pairs = folds(subset, keep)
    default = [engine for trained, unseen in pairs for engine in _scored(trained, unseen)]
    plain = [engine for trained, unseen in pairs for engine in without_network(trained, subset, unseen)]
    for name, scored in (("default", default), ("no network", plain)):
        yield [subset, name, *_figures(scored), _in_service(scored)]


def test_file_rows(subset: str, keep: Path | None) -> Iterable[list[str]]:
    fleet = read_fleet(_archive(), subset=subset)
    variants = VARIANTS if subset == NEAREST_ITS_TARGET else ("", "classic")
    detectors = {variant or "default": detector(subset, keep, variant) for variant in variants}
    results = {name: _scored(trained, fleet) for name, trained in detectors.items()}
    results["no network"] = without_network(detectors["default"], subset, fleet)
    for name, scored in results.items():
        false_alarms = _false_alarms_at_recall(scored, PUBLISHED_RECALL[subset])
        yield [subset, name, *_figures(scored), f"{100 * false_alarms:.2f}"]


def split_rows(subset: str, keep: Path | None) -> Iterable[list[str]]:
    """Each split trains on 60 engines drawn at random, with a seed of its own, and is judged on the rest."""
    if subset != SPLIT_SUBSET:
        return
    fleet, recalls = training_fleet(subset), []
    for seed in range(SPLITS):
        ids = np.random.default_rng([seed, SPLIT_ENGINES]).permutation([each.engine for each in fleet.histories])
        trained = _trained(f"{subset}-split{seed}", _only(fleet, ids[:SPLIT_ENGINES]), TrainingOptions(seed=seed), keep)
        found = evaluate_detection(_scored(trained, _only(fleet, ids[SPLIT_ENGINES:])))
        assert found and found.recall
        recalls.append(found.recall.value)
    yield [subset, ", ".join(f"{recall:.3f}" for recall in sorted(recalls)), f"{np.mean(recalls):.3f}"]


_COLUMNS = ["Subset", "Detector", "Recall", "F1", "False alarms, %", "Average precision"]
TABLES = {
    "cross-validation": (cross_validation_rows, [*_COLUMNS, "Recall / F1, stopped at random"]),
    "test": (test_file_rows, [*_COLUMNS, "False alarms at the published recall, %"]),
    "splits": (split_rows, ["Subset", f"Recall in {SPLITS} splits", "Mean"]),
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
