"""An explanation as a data frame, and as a shap.Explanation."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.explainers.results import CycleExplanation

if TYPE_CHECKING:
    import shap


def to_frame(explanation: CycleExplanation, by: str) -> pd.DataFrame:
    """`input` is in model space, and for a sensor is its mean over the window. `lag` counts back from the cycle."""
    shap, ig = explanation.shap, explanation.ig
    if by == "sensor":
        return pd.DataFrame(
            {
                "input": explanation.window.mean(axis=0),
                "shap": shap.by_feature,
                "shap_stderr": shap.feature_stderr,
                "lime": explanation.lime.by_feature,
                "ig": ig.by_feature,
            },
            index=pd.Index(explanation.features, name="feature"),
        )
    if by == "cell":
        columns = {"input": explanation.window, "shap": shap.cells, "shap_stderr": shap.cell_stderr, "ig": ig.cells}
        lags = range(len(explanation.window) - 1, -1, -1)
        return pd.DataFrame(
            {name: np.asarray(values).ravel() for name, values in columns.items()},
            index=pd.MultiIndex.from_product([lags, explanation.features], names=["lag", "feature"]),
        )
    raise InputError(f"`by` must be 'sensor' or 'cell', not {by!r}.")


def to_shap(explanation: CycleExplanation, by: str) -> "shap.Explanation":
    import shap

    frame = to_frame(explanation, by)
    catalogue = explanation.catalogue
    names = [catalogue[name].symbol if catalogue else name for name in frame.index.get_level_values("feature")]
    if by == "cell":
        lags = frame.index.get_level_values("lag")
        names = [f"{name}, t−{lag}" if lag else f"{name}, t" for name, lag in zip(names, lags, strict=True)]
    return shap.Explanation(
        values=frame["shap"].to_numpy(copy=True),
        base_values=explanation.base_value,
        data=frame["input"].to_numpy(copy=True),
        feature_names=names,
        error_std=frame["shap_stderr"].to_numpy(copy=True),
    )
