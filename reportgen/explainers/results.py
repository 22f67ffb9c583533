"""What explaining a cycle hands to reports, result files and notebooks."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from reportgen.arrays import Singles
from reportgen.explainers import conversions, describing
from reportgen.explainers.checks import CHECKS
from reportgen.explainers.findings import Findings

if TYPE_CHECKING:
    import pandas as pd
    import shap as shap_library


@dataclass(frozen=True, eq=False, repr=False)
class CycleExplanation(Findings):
    @property
    def checks(self) -> dict[str, bool]:
        """Whether each check passed."""
        return {check.name: check.passed(self) for check in CHECKS}

    def to_shap(
        self, by: Literal["sensor", "cell"] = "sensor", factor: float | None = None
    ) -> shap_library.Explanation:
        """The SHAP values in the form that shap's own plots take; see `reportgen.to_shap`."""
        return conversions.to_shap(self, by, factor)

    def to_frame(self, by: Literal["sensor", "cell"] = "sensor") -> pd.DataFrame:
        """Each method's values, with one row for each sensor or cell."""
        return conversions.to_frame(self, by)

    def _repr_html_(self) -> str:
        return describing.describe_html(self)

    def __str__(self) -> str:
        return describing.describe(self)

    def __repr__(self) -> str:
        return f"<CycleExplanation of engine {self.engine!r} at cycle {self.cycle}>"


@dataclass(frozen=True, eq=False)
class FleetSummary:
    """SHAP values of the flagged windows and of a seeded sample of the others."""

    features: tuple[str, ...]
    windows: Singles  # (n, T, F)
    shap: Singles  # (n, T, F)
    flagged: int  # the first `flagged` windows are the flagged ones
    span: int = 1  # as `Attribution.span`
