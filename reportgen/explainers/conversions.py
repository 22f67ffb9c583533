"""An explanation as a data frame, and as a shap.Explanation."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from reportgen.errors import InputError
from reportgen.explainers.findings import Findings
from reportgen.explainers.problem import precision_scale

if TYPE_CHECKING:
    import pandas as pd
    import shap

_LEAST_READABLE_THRESHOLD = 0.1


def to_frame(explanation: Findings, by: str) -> pd.DataFrame:
    """`input` is in model space, and for a sensor is its mean over the window. `lag` counts back from the cycle."""
    import pandas as pd

    if by not in ("sensor", "cell"):
        raise InputError(f"`by` must be 'sensor' or 'cell', not {by!r}.")
    columns: dict[str, Any] = {"input": explanation.window.mean(axis=0) if by == "sensor" else explanation.window}
    for method, each in explanation.attributions.items():
        pair = (each.by_feature, each.feature_stderr) if by == "sensor" else (each.cells, each.cell_stderr)
        columns[method], columns[f"{method}_stderr"] = pair
    index = pd.Index(explanation.features, name="feature")
    if by == "cell":
        index = pd.MultiIndex.from_product([range(len(explanation.window))[::-1], index], names=["lag", "feature"])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items() if values is not None}, index=index)


def to_shap(
    explanations: Findings | Iterable[Findings], by: str = "sensor", factor: float | None = None
) -> shap.Explanation:
    """One explanation for shap's waterfall, or several of one detector, a row each, for its beeswarm and heatmap.

    shap prints two decimals. So for a detector with small scores the values are multiplied by a power of ten, which
    each name then states. `factor=1` keeps the score's own units.
    """
    import shap

    several = list(explanations) if isinstance(explanations, Iterable) else [explanations]
    if not several or not all(isinstance(each, Findings) for each in several):
        raise InputError("to_shap takes one or more results of reportgen.explain.")
    if len({(each.features, each.window.shape, each.base_value) for each in several}) > 1:
        raise InputError("These explanations come from different detectors, so their values cannot be compared.")
    frames = [to_frame(each, by) for each in several]
    index, catalogue = frames[0].index, several[0].catalogue
    names = [catalogue[name].label if catalogue else name for name in index.get_level_values("feature")]
    if by == "cell":
        lags = index.get_level_values("lag")
        names = [f"{name}, t−{lag}" if lag else f"{name}, t" for name, lag in zip(names, lags, strict=True)]
    if factor is None:
        threshold = several[0].threshold
        rise = precision_scale(threshold, several[0].base_value, threshold)
        factor = 1 if threshold >= _LEAST_READABLE_THRESHOLD else 10 ** -math.floor(math.log10(rise))
    if factor != 1:
        names = [f"{name} (SHAP ×{factor:,.15g})" for name in names]
    rows = slice(None) if isinstance(explanations, Iterable) else 0
    values, errors, inputs = (
        np.array([frame[column] for frame in frames], np.float64)[rows] for column in ("shap", "shap_stderr", "input")
    )
    return shap.Explanation(
        values=factor * values,
        base_values=factor * np.array([each.base_value for each in several])[rows],
        data=inputs,
        display_data=inputs.round(3),  # the force plot prints every digit
        feature_names=names,
        error_std=factor * errors,
    )
