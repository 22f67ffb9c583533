"""How far a stored explanation may be from the same one computed on another processor.

The random numbers are the same, so values usually agree to rounding. But a method near its stopping rule can take
one more round on one processor than on the other, and the two results then differ by about the stated precision.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.arrays import Floats, Singles
from reportgen.explainers.checks import CHECKS, check_agreement
from reportgen.explainers.findings import Findings
from reportgen.explainers.methods import EXPLAINERS

IN_WORDS = "; ".join(f"{each.label} {each.replay_tolerance}" for each in EXPLAINERS)


def disagreements(stored: Mapping[str, Floats | Singles], replayed: Findings) -> list[str]:
    """Which of one cycle's stored arrays are out of tolerance.

    Every tolerance comes from the replayed values, so changing a stored standard error widens nothing.
    """
    wrong = []
    for explainer in EXPLAINERS:
        attribution = replayed.attributions[explainer.method]
        allowed = explainer.allowed(attribution, replayed.scale)
        for name, values in explainer.arrays(attribution).items():
            if not (stored[name].shape == values.shape and np.linalg.norm(stored[name] - values) <= allowed[name]):
                wrong.append(name)
    return wrong


def wrong_figures(row: Mapping[Any, Any], replayed: Findings) -> list[str]:
    """Which of the methods' figures in a row of checks.csv are out of tolerance."""
    wrong = []
    for explainer in EXPLAINERS:
        figure, ours = explainer.figure, replayed.attributions[explainer.method]
        error = figure.of(row[figure.column])
        allowed = figure.replay_share * max(ours.tolerance, min(error, ours.error))
        if not (error >= 0 and abs(error - ours.error) <= allowed):
            wrong.append(figure.column)
    return wrong


def expected_checks(stored: Mapping[str, Floats | Singles], replayed: Findings) -> dict[str, bool]:
    """The results that checks.csv must give for a cycle whose stored arrays are within tolerance.

    Agreement is judged on those arrays, since a near tie can fall either way within their tolerance.
    """
    attributions = tuple(
        replace(each, by_feature=np.atleast_2d(stored[method]).sum(axis=0, dtype=np.float64))
        for method, each in replayed.attributions.items()
    )
    as_stored = replace(replayed, agreement=check_agreement(attributions, replayed.scale))
    return {check.name: check.passed(as_stored) for check in CHECKS}
