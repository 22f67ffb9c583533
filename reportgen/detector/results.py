"""What scoring and evaluating hand to the later stages."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import cached_property

import numpy as np

from reportgen.arrays import Bools, Floats, Ints, Singles
from reportgen.fleet.history import Feature, History


class Unscored(IntEnum):
    """Why the window that ends at a cycle has no score."""

    SCORED = 0
    TOO_FEW_CYCLES = 1  # since the history's start or a shop visit
    MISSING_DATA = 2
    OUTSIDE_DOMAIN = 3
    DOES_NOT_FIT = 4  # this engine's readings cannot be what the detector expects, as with other units


class MisfitKind(StrEnum):
    OTHER_UNITS = "other_units"
    MISPLACED_COLUMNS = "misplaced_columns"  # swapped or shifted
    ALREADY_SCALED = "already_scaled"
    IMPLAUSIBLE = "implausible"  # several sensors read what no engine could, for no cause that is recognised


@dataclass(frozen=True)
class Misfit:
    """Why an engine's rows are marked DOES_NOT_FIT."""

    kind: MisfitKind
    features: tuple[str, ...]
    unit: str | None = None  # that the first of the features seems to be in


@dataclass(frozen=True, eq=False)
class Shift:
    """A departure from an engine's own level, or a recovery: in rows of its history and units of noise."""

    onset: int
    latest: int  # the onset of its last step onwards
    watch: int | None  # from which it is large enough; None for a recovery
    alert: int | None
    last: int
    is_open: bool
    moved: Bools  # (F,)
    sizes: Floats  # (F,)
    measured: slice  # the rows that the sizes come from
    is_sensors_own: bool = False
    marked: bool = False


@dataclass(frozen=True, eq=False)
class Moves:
    shifts: tuple[Shift, ...]
    gross: Floats  # (F,) the last flight's departure, where sensors made a gross move on it; else zeros


@dataclass(frozen=True, eq=False)
class ScoredEngine:
    """One row for each row of the history, one column for each of the detector's features."""

    history: History
    features: tuple[str, ...]
    window: int
    readings: Floats  # (n, F) in physical units
    expected: Floats  # (n, F) what the fleet's healthy engines read at that condition; NaN outside the domain
    healthy: Floats  # (n, F) what the detector compared with: `expected` and its share of the engine's own level
    noise: Floats  # (n, F) standard deviation of healthy readings about `healthy`, always above zero
    inputs: Singles  # (n, F) in model space, with empty cells filled in; NaN throughout a row that is unusable
    scores: Floats  # (n,) of the window that ends at the row; NaN where not scored
    flagged: Bools  # (n,)
    unscored: Ints  # (n,) values of Unscored
    own_baseline: bool  # False when the engine is judged against the fleet's baseline alone
    starts_mid_life: bool  # the history has no early cycles of its own
    settings: Floats  # (n, S) those that name the operating condition; no columns when the data has none
    condition: Ints  # (n,) the operating condition; -1 outside the domain or where a setting is missing
    misfit: Misfit | None = None
    moves: Moves | None = None  # where the detector follows the engine's own level
    columns: tuple[Feature, ...] = ()  # of `history.values`

    def window_rows(self, row: int) -> Ints:
        """The rows of the window that ends at a scored row: the last flights that could be used."""
        return self._usable[: self._usable.searchsorted(row) + 1][-self.window :]

    @cached_property
    def _usable(self) -> Ints:
        return np.flatnonzero(~np.isnan(self.inputs[:, 0]))

    def window_at(self, row: int) -> Singles:
        return self.inputs[self.window_rows(row)]


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval from resampling engines."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Detection:
    """Flags against the truth: a window is faulty in the last tenth of its engine's life. Undefined rates are None."""

    engines: int
    true_alarms: int
    false_alarms: int
    missed: int
    true_normal: int
    recall: Estimate | None
    precision: Estimate | None
    f1: Estimate | None
    false_alarm_rate: Estimate | None
    average_precision: Estimate | None
