"""SHAP's time per cycle beside the stock estimators', on the same cores.

    python -m benchmarks.explanations.speed DATA DETECTOR [--subset FD001] [--windows 3]

Each rival's budget doubles until its error is no larger than ours, or its evaluations reach a cap. Its time is then
scaled to our error as if error fell with the square root of time. Compiling and importing are left out for all.
"""

import argparse
import warnings
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import shap
import shapiq

from benchmarks.explanations.permutations import relative_error
from benchmarks.explanations.truth import Subject, timed
from benchmarks.processes import print_table
from benchmarks.yardstick import classic_kernel
from reportgen.explainers.methods.shap import shap_values
from reportgen.explainers.seeding import rng_for

FIRST_COALITIONS = 2000
MOST_COALITIONS = 32_000  # each is scored against every reference
OUR_SEEDS = 10
SHAPIQ_ESTIMATORS = ("KernelSHAP", "PermutationSamplingSV", "LeverageSHAP", "RegressionMSR", "OddSHAP")


def on_rows(scores, window):
    return lambda rows: scores(np.asarray(rows, np.float32).reshape(-1, *window.shape))


def shap_permutation(references, scores, window, coalitions):
    masker = shap.maskers.Independent(references.reshape(-1, window.size), max_samples=len(references))
    explainer = shap.PermutationExplainer(on_rows(scores, window), masker, seed=0)
    return explainer(window.reshape(1, -1), max_evals=max(coalitions, 2 * window.size + 1), silent=True).values[0]


def by_shapiq(name, references, scores, window, coalitions):
    def game(present):
        parts = np.array_split(np.reshape(present, (-1, 1, *window.shape)), 1 + np.size(present) // window.size // 512)
        mixed = (np.where(part, window, references).reshape(-1, *window.shape) for part in parts)
        return np.concatenate([scores(each) for each in mixed]).reshape(-1, len(references)).mean(axis=1)

    index = {"index": "SV"} if name == "RegressionMSR" else {}
    estimator = getattr(shapiq.approximator, name)(n=window.size, pairing_trick=True, random_state=0, **index)
    values = estimator.approximate(coalitions, game)
    return np.array([values[(cell,)] for cell in range(window.size)])


def ours(subject, engine, cycle, window):
    """The mean error and seconds over several seeds."""
    runs = [timed(shap_values, subject.problem, window, rng_for(engine, cycle, str(seed))) for seed in range(OUR_SEEDS)]
    return np.mean([(relative_error(run.cells, subject.true_shap(window)), seconds) for run, seconds in runs], axis=0)


def at_equal_error(subject, estimate, window, our_error):
    """The error reached, and the seconds for our error with XLA and with our scorer."""
    coalitions = FIRST_COALITIONS
    while True:
        values, seconds = timed(estimate, subject.problem.scorer.scores, window, coalitions)
        error = relative_error(values, subject.true_shap(window))
        if error <= our_error or coalitions >= MOST_COALITIONS:
            break
        coalitions *= 2
    _, with_xla = timed(estimate, subject.xla_scores, window, coalitions)
    return error, with_xla * (error / our_error) ** 2, seconds * (error / our_error) ** 2


def compare(subject, count):
    references, flagged = subject.detector.reference, subject.flagged[:count]
    windows = [window for _, _, window in flagged]
    shap_values(subject.problem, windows[0], np.random.default_rng(0))
    shap_permutation(references, subject.xla_scores, windows[0], 0)
    subject.model.predict(references, verbose=0)

    errors, times = np.transpose([ours(subject, *each) for each in flagged])
    our_time = times.mean()
    yield "reportgen", f"{errors.mean():.1%}", f"{our_time:.4f}", "1", "1"
    values, seconds = timed(classic_kernel, subject, windows[0])
    error = relative_error(values, subject.true_shap(windows[0]))
    yield "KernelExplainer, defaults, predict", f"{error:.1%}", f"{seconds:.2f}", f"{seconds / our_time:,.0f}", ""
    rivals = {"shap.PermutationExplainer": partial(shap_permutation, references)}
    for name in SHAPIQ_ESTIMATORS:
        if hasattr(shapiq.approximator, name):
            rivals[f"shapiq {version('shapiq')} {name}"] = partial(by_shapiq, name, references)
    for name, estimate in rivals.items():
        runs = [at_equal_error(subject, estimate, *each) for each in zip(windows, errors, strict=True)]
        error, with_xla, compiled = np.mean(runs, axis=0)
        yield name, f"{error:.1%}", f"{with_xla:.2f}", f"{with_xla / our_time:,.0f}", f"{compiled / our_time:,.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("detector", type=Path)
    parser.add_argument("--subset", default="FD001")
    parser.add_argument("--windows", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    header = ("Estimator", "Error reached", "Seconds a cycle", "Times ours", "Times ours, on our scorer")
    print_table(header, compare(Subject(args.detector, args.data, args.subset), args.windows))
