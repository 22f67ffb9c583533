"""How far a run's stored explanations can be relied on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.arrays import Singles
from reportgen.detector.bundle import Detector
from reportgen.explainers.checks import CHECKS
from reportgen.explainers.cross_check import confirm_by_permutation
from reportgen.explainers.findings import Attribution
from reportgen.explainers.ranking import leading_of
from reportgen.parallel.confinement import apart
from reportgen.parallel.local import ONE_THREAD
from reportgen.pipeline.recording import RESULTS
from reportgen.pipeline.result_files import CHECKS as CHECKS_FILE
from reportgen.pipeline.result_files import EXPLANATIONS
from reportgen.pipeline.stored import StoredRun
from reportgen.pipeline.tasks import problem_of
from reportgen.store.tables import read_table


@dataclass(frozen=True)
class CheckResult:
    name: str
    passed: int
    failed: int
    share_passed: float
    median: float | None  # of the figure that the check judges, where it has one
    worst: float | None


@dataclass(frozen=True)
class Validity:
    cycles: int
    engines: int
    checks: tuple[CheckResult, ...]
    failed: int
    share_passed: float


@dataclass(frozen=True)
class Confirmation:
    engine: str
    status: str
    cycle: int
    distance: float
    allowed: float | None
    confirmed: bool
    evaluations: int
    leading: tuple[tuple[str, float, float], ...]  # a feature, the run's value and the library's


def summarise_checks(run: StoredRun) -> Validity | None:
    table = read_table(run.folder / RESULTS / CHECKS_FILE)
    if table.empty:
        return None
    checks = []
    for check in CHECKS:
        passed, median, worst = int(table[check.name].sum()), None, None
        if figure := check.figure:
            values = table[figure.column]
            median, worst = float(values.median()), float(values.min() if figure.is_fit else values.max())
        checks.append(CheckResult(check.name, passed, len(table) - passed, passed / len(table), median, worst))
    failed = sum(check.failed for check in checks)
    return Validity(len(table), table.engine.nunique(), tuple(checks), failed, 1 - failed / (len(table) * len(checks)))


@dataclass(frozen=True, eq=False)
class Claim:
    """The stored SHAP values of one window."""

    engine: str
    status: str
    cycle: int
    window: Singles
    shap: Attribution


@contextmanager
def confirming(run: StoredRun) -> Iterator[Callable[[], Confirmation | None]]:
    """Starts the confirmation in another process, as it is half of packaging; the function given waits for it."""
    claim = _top_claim(run)
    if claim is None:
        yield lambda: None
        return
    with apart(partial(_confirm, run.detector, run.problem.by_cell, claim), "shap", ONE_THREAD) as result:
        yield result


def _top_claim(run: StoredRun) -> Claim | None:
    """The last flagged cycle of the most urgent engine that has one."""
    for engine in run.record.engines:
        path = f"engines/{engine.folder}/{EXPLANATIONS}"
        if path not in run.record.outputs:
            continue
        with np.load(run.folder / path) as arrays:
            cycle, values, cells = int(arrays["cycles"][-1]), arrays["windows"][-1], arrays["shap"][-1]
        checks = read_table(run.folder / RESULTS / CHECKS_FILE)
        row = checks[(checks.engine == engine.engine) & (checks.cycle == cycle)].iloc[0]
        error = float(row.shap_error)
        shap = Attribution("shap", cells.sum(axis=0), cells, None, None, error, error, 0, float(row.score))
        return Claim(engine.engine, engine.status, cycle, values, shap)
    return None


def _confirm(detector: Detector, by_cell: bool, claim: Claim) -> Confirmation:
    check = confirm_by_permutation(problem_of(detector, by_cell=by_cell), claim)
    ours, theirs = claim.shap.by_feature, check.cells.sum(axis=0)
    columns = map(detector.features.index, leading_of(ours, detector.features))
    leading = tuple((detector.features[column], float(ours[column]), float(theirs[column])) for column in columns)
    confirmed = bool(check.confirmed)
    return Confirmation(
        claim.engine, claim.status, claim.cycle, check.distance, check.allowed, confirmed, check.evaluations, leading
    )
