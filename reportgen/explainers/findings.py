"""The values that the methods and checks produce."""

from dataclasses import dataclass
from enum import StrEnum

from reportgen.arrays import Floats, Singles
from reportgen.assess.results import Deviation
from reportgen.explainers.problem import precision_scale
from reportgen.fleet.history import Catalogue


@dataclass(frozen=True, eq=False)
class Attribution:
    """One method's division of score minus base value."""

    method: str  # its explainer's: "shap", "lime" or "ig"
    by_feature: Floats  # (F,)
    cells: Floats | None  # (T, F); LIME has none
    feature_stderr: Floats | None  # (F,) SHAP only
    cell_stderr: Floats | None  # (T, F) SHAP only
    error: float  # SHAP: relative standard error; IG: relative completeness residual; LIME: 1 − held-out R²
    tolerance: float  # what `error` was asked to reach; it can differ from window to window
    evaluations: int
    prediction: float  # the score that the attribution adds up to; for LIME, the surrogate's
    span: int = 1  # how many time steps of a sensor were switched as one; their cells share its value evenly

    @property
    def values(self) -> Floats:
        """The finest that it has."""
        return self.by_feature if self.cells is None else self.cells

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
    """The score as sensors return to healthy values, from none to `compared`."""

    ranked: tuple[float, ...]  # in SHAP's order
    random: tuple[float, ...]  # the mean over random orders
    compared: int  # how many leading sensors the check speaks of; never all, since every order then ends alike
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
    compared_with: str
    cells: Floats  # (T, F)
    leading_features: tuple[str, ...]
    distance: float  # over what our method divided: cells, spans or sensors
    feature_distance: float  # over the sensors
    evaluations: int
    allowed: float | None = None  # PERMUTATION only: the distance that both sides' sampling errors account for
    confirmed: bool | None = None  # PERMUTATION only: it reached its own precision and lies within `allowed`
    r_squared: float | None = None  # LIME_TABULAR only: on the samples it was fitted to


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """All that is known of one explained cycle."""

    engine: str
    cycle: int
    features: tuple[str, ...]
    window: Singles  # (T, F) in model space
    score: float
    base_value: float
    threshold: float
    attributions: dict[str, Attribution]  # by method, in the registry's order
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
    def scale(self) -> float:
        return precision_scale(self.score, self.base_value, self.threshold)

    @property
    def shap(self) -> Attribution:
        return self.attributions["shap"]

    @property
    def lime(self) -> Attribution:
        return self.attributions["lime"]

    @property
    def ig(self) -> Attribution:
        return self.attributions["ig"]
