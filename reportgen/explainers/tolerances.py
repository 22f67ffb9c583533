"""How far a stored explanation may be from the same one computed on another processor.

The random numbers are the same, so values usually agree to rounding. But a method near its stopping rule can take
one more round on one processor than on the other, and the two results then differ by about the stated precision.
"""

from collections.abc import Mapping

import numpy as np

from reportgen.arrays import Floats, Singles
from reportgen.explainers.problem import precision_scale, size_of
from reportgen.explainers.results import CycleExplanation

SHAP_STANDARD_ERRORS = 3
IG_SHARE = 0.02  # of the values' L2 norm
LIME_SHARE = 0.2


def disagreements(stored: Mapping[str, Floats | Singles], replayed: CycleExplanation) -> list[str]:
    """Which of one cycle's stored `shap`, `shap_stderr`, `ig` and `lime` arrays are out of tolerance.

    Every tolerance comes from the replayed values, so changing a stored standard error widens nothing.
    """
    shap, ig, lime = replayed.shap, replayed.ig, replayed.lime
    assert shap.cells is not None and shap.cell_stderr is not None and ig.cells is not None
    scale = precision_scale(replayed.score, replayed.base_value, replayed.threshold)
    stderr = max(shap.error, shap.tolerance) * scale
    expected = {
        "shap": (shap.cells, SHAP_STANDARD_ERRORS * stderr),
        "shap_stderr": (shap.cell_stderr, stderr),
        "ig": (ig.cells, IG_SHARE * size_of(ig.cells, scale)),
        "lime": (lime.by_feature, LIME_SHARE * size_of(lime.by_feature, scale)),
    }
    return [
        name
        for name, (values, allowed) in expected.items()
        if not (stored[name].shape == values.shape and np.linalg.norm(stored[name] - values) <= allowed)
    ]
