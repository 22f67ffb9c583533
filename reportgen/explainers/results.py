"""What explaining a cycle produces."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Literal

from reportgen.arrays import Floats, Singles
from reportgen.assess.results import Deviation
from reportgen.fleet.history import Catalogue

if TYPE_CHECKING:
    import pandas as pd
    import shap as shap_library


class Method(StrEnum):
    SHAP = "shap"
    LIME = "lime"
    IG = "ig"


@dataclass(frozen=True, eq=False)
class Attribution:
    """One method's division of score minus base value."""

    method: Method
    by_feature: Floats  # (F,)
    cells: Floats | None  # (T, F); LIME has none
    feature_stderr: Floats | None  # (F,) SHAP only
    cell_stderr: Floats | None  # (T, F) SHAP only
    error: float  # SHAP: relative standard error; IG: relative completeness residual; LIME: 1 − held-out R²
    tolerance: float  # what `error` was asked to reach; it can differ from window to window
    evaluations: int
    prediction: float  # the score that the attribution adds up to; for LIME, the surrogate's

    @property
    def converged(self) -> bool:
        return self.error <= self.tolerance


@dataclass(frozen=True)
class Agreement:
    compared: int  # how many leading sensors of each method were compared
    shared: int  # how many of them all three methods name
    same_leader: bool
    passed: bool


@dataclass(frozen=True)
class Deletion:
    """The score as sensors return to healthy values, from none to all."""

    ranked: tuple[float, ...]  # in SHAP's order
    random: tuple[float, ...]  # the mean over random orders
    passed: bool


@dataclass(frozen=True)
class Clearing:
    """The fewest sensors found whose return to healthy values clears the flag; none for an unflagged window."""

    features: tuple[str, ...]
    score_after: float
    passed: bool


class StockMethod(StrEnum):
    PERMUTATION = "permutation"  # shap.PermutationExplainer
    KERNEL = "kernel"  # shap.KernelExplainer, kept from zeroing values
    LIME_TABULAR = "lime_tabular"  # LimeTabularExplainer on the cells
    ZERO_BASELINE = "zero_baseline"  # Integrated Gradients from the all-zero window, in 50 steps


@dataclass(frozen=True, eq=False)
class CrossCheck:
    """A stock method's answer for the same window, and its relative L2 distance from ours."""

    method: StockMethod
    compared_with: Method
    cells: Floats  # (T, F)
    leading_features: tuple[str, ...]
    distance: float  # over the cells; over the sensors for LIME, where ours has no cells
    feature_distance: float  # over the sensors
    evaluations: int
    allowed: float | None = None  # PERMUTATION only: the distance that both sides' sampling errors account for
    confirmed: bool | None = None  # PERMUTATION only: it reached its own precision and lies within `allowed`
    r_squared: float | None = None  # LIME_TABULAR only: on the samples it was fitted to


@dataclass(frozen=True, eq=False, repr=False)
class CycleExplanation:
    engine: str
    cycle: int
    features: tuple[str, ...]
    window: Singles  # (T, F) in model space
    score: float
    base_value: float
    threshold: float
    shap: Attribution
    lime: Attribution
    ig: Attribution
    agreement: Agreement
    deletion: Deletion
    clearing: Clearing
    # A caller that has these adds them with `dataclasses.replace`, and the text and the notebook view show them.
    catalogue: Catalogue | None = None
    deviations: tuple[Deviation, ...] = ()  # of this window
    cross_checks: tuple[CrossCheck, ...] = ()
    simulated: bool = False

    @property
    def flagged(self) -> bool:
        return self.score > self.threshold

    @property
    def checks(self) -> dict[str, bool]:
        """Whether each check passed."""
        return {
            "shap_precision": self.shap.converged,
            "lime_fit": self.lime.converged,
            "ig_completeness": self.ig.converged,
            "agreement": self.agreement.passed,
            "deletion": self.deletion.passed,
            "clearing": self.clearing.passed,
        }

    def to_shap(self, by: Literal["sensor", "cell"] = "sensor") -> "shap_library.Explanation":
        """The SHAP values in the form that shap's own plots take."""
        from reportgen.explainers.conversions import to_shap

        return to_shap(self, by)

    def to_frame(self, by: Literal["sensor", "cell"] = "sensor") -> "pd.DataFrame":
        """Each method's values, with one row for each sensor or cell."""
        from reportgen.explainers.conversions import to_frame

        return to_frame(self, by)

    def _repr_html_(self) -> str:
        from reportgen.explainers.describing import describe_html

        return describe_html(self)

    def __str__(self) -> str:
        from reportgen.explainers.describing import describe

        return describe(self)

    def __repr__(self) -> str:
        return f"<CycleExplanation of engine {self.engine!r} at cycle {self.cycle}>"


@dataclass(frozen=True, eq=False)
class FleetSummary:
    """SHAP values of the flagged windows and of a seeded sample of the others."""

    features: tuple[str, ...]
    windows: Singles  # (n, T, F)
    shap: Singles  # (n, T, F)
    flagged: int  # the first `flagged` windows are the flagged ones
