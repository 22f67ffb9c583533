"""What explaining a cycle produces."""

from dataclasses import dataclass
from enum import StrEnum

from reportgen.arrays import Floats, Singles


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
    tolerance: float  # what `error` was asked to reach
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


@dataclass(frozen=True, eq=False)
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


@dataclass(frozen=True, eq=False)
class FleetSummary:
    """SHAP values of the flagged windows and of a seeded sample of the others."""

    features: tuple[str, ...]
    windows: Singles  # (n, T, F)
    shap: Singles  # (n, T, F)
    flagged: int  # the first `flagged` windows are the flagged ones
