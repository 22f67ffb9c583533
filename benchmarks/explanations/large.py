"""Long and wide windows: the time for one cycle, and SHAP's sensor totals against a long run of the same game.

    python -m benchmarks.explanations.large DATA [--windows 4] [--detectors FOLDER]

DATA holds NASA's files. The detectors are trained once: on FD001 with windows of 100 cycles, and on simulated fleets
of 48 and 200 sensors. The long run is plain permutation sampling, which shares only the scorer with the estimator.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import reportgen
from benchmarks.explanations.permutations import plain_shapley, relative_error
from benchmarks.processes import print_table
from reportgen.detector.bundle import open_detector
from reportgen.detector.scoring import score_fleet
from reportgen.explainers.cycle import explain_window
from reportgen.explainers.problem import Problem
from reportgen.fleet.reading.read import read_fleet

SEEDS = 5
TRAINING_ENGINES, TEST_ENGINES = 40, 4


def wide_fleets(sensors):
    """Training and test engines that run to failure. Wear moves seven sensors in ten, each by its own amount."""
    rng = np.random.default_rng(sensors)
    wear = 4 * rng.normal(size=sensors) * (rng.random(sensors) < 0.7)
    engines = []
    for number in range(TRAINING_ENGINES + TEST_ENGINES):
        cycles = np.arange(1, rng.integers(150, 250) + 1)
        readings = 100 + 0.7 * rng.normal(size=sensors) + rng.normal(size=(len(cycles), sensors))
        readings += np.exp(5 * (cycles / len(cycles) - 1))[:, None] * wear * (1 + 0.2 * rng.normal(size=sensors))
        engines.append(pd.DataFrame(readings.round(3)).add_prefix("p").assign(engine=f"E{number}", cycle=cycles))
    return pd.concat(engines[:TRAINING_ENGINES]), pd.concat(engines[TRAINING_ENGINES:])


def cases(data, folder):
    if not (folder / "d100").exists():
        reportgen.train(data, subset="FD001", window=100, out=folder / "d100")
    yield "FD001, 100 cycles", open_detector(folder / "d100"), read_fleet(data, subset="FD001")
    for sensors in (48, 200):
        (training, test), catalogue = wide_fleets(sensors), folder / f"sensors-{sensors}.csv"
        catalogue.write_text("name\n" + "".join(f"p{number}\n" for number in range(sensors)))
        if not (folder / f"d{sensors}").exists():
            reportgen.train(training, catalogue=catalogue, histories="failed", out=folder / f"d{sensors}")
        yield (
            f"{sensors} simulated sensors",
            open_detector(folder / f"d{sensors}"),
            read_fleet(test, catalogue=catalogue),
        )


def measure(name, detector, fleet, count):
    problem = Problem(detector.scorer, detector.reference, detector.threshold, detector.features)
    flagged = [each.window_at(row) for each in score_fleet(detector, fleet) for row in np.flatnonzero(each.flagged)]
    windows = [flagged[index] for index in np.random.default_rng(0).permutation(len(flagged))[:count]]
    explain_window(problem, windows[0], "compiles and imports", 0)
    seconds, errors, covered, failed = [], [], [], 0
    for window in windows:
        truth, stderr = plain_shapley(detector.scorer.scores, window, detector.reference, problem.spans)
        for seed in range(SEEDS):
            started = time.process_time()
            explanation = explain_window(problem, window, "engine", seed)
            seconds.append(time.process_time() - started)
            shap, totals = explanation.shap, truth.sum(axis=0)
            errors.append(relative_error(shap.by_feature, totals))
            covered.extend(abs(shap.by_feature - totals) <= 2 * np.hypot(shap.feature_stderr, stderr))
            failed += not all(explanation.checks.values())
    return (
        name,
        f"{problem.spans} × {len(problem.features)}",
        f"{np.median(seconds):.2f} / {max(seconds):.2f}",
        f"{np.median(errors):.1%} / {max(errors):.1%}",
        f"{np.mean(covered):.0%}",
        f"{failed} of {len(errors)}",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--windows", type=int, default=4)
    parser.add_argument("--detectors", type=Path, default=Path("output/explanation-large"))
    args = parser.parse_args()
    header = ("Detector", "Spans × sensors", "CPU seconds, median / worst", "Error of sensor totals, median / worst")
    rows = (measure(*case, args.windows) for case in cases(args.data, args.detectors))
    print_table((*header, "Within two standard errors", "Failed a check"), rows)
