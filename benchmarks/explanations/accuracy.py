"""The three methods against long computations through Keras, on flagged windows of a NASA test file.

python -m benchmarks.explanations.accuracy DATA DETECTOR... [--subset FD001] [--windows 20] [--cycles 200]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.explanations.permutations import relative_error
from benchmarks.explanations.truth import Subject
from benchmarks.processes import print_table
from reportgen.detector.scoring import rescore
from reportgen.explainers.cycle import explain_window
from reportgen.explainers.ranking import leading_features
from reportgen.explainers.storing import method_arrays
from reportgen.explainers.tolerances import disagreements

SEEDS = 3
FAULT_SIZES = (10, 20, 40)  # noise deviations; the first that raises a flag is used


def explain(subject, engine, cycle, window):
    return explain_window(subject.problem, window, engine, cycle)


def reseeded(subject, explanation, seed):
    return explain(subject, f"seed {seed}", explanation.cycle, explanation.window)


def spread(errors):
    return f"{np.median(errors):.2%} / {np.max(errors):.2%}"


def against_truth(subject, explanations):
    errors, cells, sensors, ig_errors = [], [], [], []
    for explanation in explanations:
        truth = subject.true_shap(explanation.window)
        for shap in (explanation.shap, *(reseeded(subject, explanation, seed).shap for seed in range(1, SEEDS))):
            errors.append(relative_error(shap.cells, truth))
            cells.extend((abs(shap.cells - truth) <= 2 * shap.cell_stderr)[shap.cell_stderr > 0])
            within = abs(shap.by_feature - truth.sum(axis=0)) <= 2 * shap.feature_stderr
            sensors.extend(within[shap.feature_stderr > 0])
        ig_errors.append(relative_error(explanation.ig.cells, subject.true_ig(explanation.window)))
    yield "Windows with a truth", len(explanations)
    yield "SHAP error, median / worst", spread(errors)
    yield "Cells / sensors within two standard errors", f"{np.mean(cells):.1%} / {np.mean(sensors):.1%}"
    yield "IG error, median / worst", spread(ig_errors)


def over_cycles(subject, explanations):
    pairs = [(each, reseeded(subject, each, 0)) for each in explanations]
    failures = Counter(name for each in explanations for name, passed in each.checks.items() if not passed)
    same_leader = [one.lime.by_feature.argmax() == other.lime.by_feature.argmax() for one, other in pairs]
    residuals = [abs(each.ig.prediction - each.score) / (each.score - each.base_value) for each in explanations]
    yield "Flagged cycles", len(explanations)
    yield "IG residual, median / worst", spread(residuals)
    yield "LIME held-out R², median", f"{np.median([1 - each.lime.error for each in explanations]):.3f}"
    yield "LIME's leader under another seed", f"{np.mean(same_leader):.1%}"
    yield "Another seed is within the replay tolerances", f"{np.mean([replays(*pair) for pair in pairs]):.1%}"
    yield "Failed checks", ", ".join(f"{name} {count}" for name, count in failures.items()) or "none"
    means = (np.mean([getattr(each, method).evaluations for each in explanations]) for method in ("shap", "lime", "ig"))
    yield "Mean evaluations, SHAP / LIME / IG", " / ".join(f"{mean:,.0f}" for mean in means)


def replays(one, other):
    return not disagreements(method_arrays(one), other)


def planted_faults(subject, count):
    """A step on one or two sensors, starting anywhere in a window from the first third of an engine's life."""
    detector, rng = subject.detector, np.random.default_rng(0)
    noisy = np.flatnonzero(detector.healthy.noise.min(axis=0) > detector.healthy.resolution)
    sensors = [index for index in noisy if not detector.features[index].startswith("setting")]
    early = [
        (engine, row)
        for engine in subject.scored
        for row in np.flatnonzero(engine.scores <= detector.watch_threshold)
        if 20 + detector.window <= row < (len(engine.scores) + engine.history.remaining_life) / 3
    ]
    led = []
    for trial in range(count):
        engine, row = early[rng.integers(len(early))]
        planted = rng.choice(sensors, 1 + trial % 2, replace=False)
        step = np.zeros_like(engine.readings)
        step[row - rng.integers(detector.window) :, planted] = rng.choice([-1, 1], len(planted))
        faulty = (rescore(detector, engine, engine.readings + size * step * engine.noise) for size in FAULT_SIZES)
        if flagged := next((each for each in faulty if each.flagged[row]), None):
            explanation = explain(subject, engine.history.engine, int(row), flagged.window_at(row))
            names = {detector.features[index] for index in planted}
            methods = (explanation.shap, explanation.lime, explanation.ig)
            led.append([set(leading_features(each, detector.features, len(names))) == names for each in methods])
    yield "Planted faults that raised a flag", len(led)
    yield "They lead SHAP / LIME / IG", " / ".join(f"{share:.0%}" for share in np.mean(led, axis=0))


def measure(subject, windows, cycles, faults):
    explanations = [explain(subject, *each) for each in subject.flagged[:cycles]]
    return dict(
        [
            *against_truth(subject, explanations[:windows]),
            *over_cycles(subject, explanations),
            *planted_faults(subject, faults),
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("detectors", type=Path, nargs="+")
    parser.add_argument("--subset", default="FD001")
    parser.add_argument("--windows", type=int, default=20, help="how many get a long computation")
    parser.add_argument("--cycles", type=int, default=200, help="the most flagged cycles to explain")
    parser.add_argument("--faults", type=int, default=60, help="how many to plant")
    args = parser.parse_args()
    columns = [
        measure(Subject(folder, args.data, args.subset), args.windows, args.cycles, args.faults)
        for folder in args.detectors
    ]
    rows = [(name, *(str(column[name]) for column in columns)) for name in columns[0]]
    print_table(("", *(folder.name for folder in args.detectors)), rows)
