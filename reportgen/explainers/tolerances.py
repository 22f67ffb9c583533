"""How far a stored explanation may be from the same one computed on another processor.

The random numbers are the same, so values usually agree to rounding. But a method near its stopping rule can take
one more round on one processor than on the other, and the two results then differ by about the stated precision.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reportgen.arrays import Floats, Singles
from reportgen.explainers.findings import Findings
from reportgen.explainers.methods import EXPLAINERS, integrated_gradients, lime, shap

IN_WORDS = "; ".join(f"{each.label} {each.replay_tolerance}" for each in EXPLAINERS)
SHAP_STANDARD_ERRORS, IG_SHARE, LIME_SHARE = (
    shap.REPLAY_STANDARD_ERRORS,
    integrated_gradients.REPLAY_SHARE,
    lime.REPLAY_SHARE,
)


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
