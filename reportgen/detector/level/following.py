"""Following one history: the door of this package."""

import numpy as np

from reportgen.arrays import Floats
from reportgen.detector.healthy.own_level import Dynamics, Habits
from reportgen.detector.level.shifts import Shifts
from reportgen.detector.level.tracking import Track, track
from reportgen.detector.results import Moves
from reportgen.fleet.history import History

_IMPROVEMENT_SHARE = 0.25


def track_history(history: History, deviations: Floats, dynamics: Dynamics) -> Track:
    restarts = np.zeros(len(deviations) + 1, dtype=np.bool_)
    restarts[np.searchsorted(history.cycles, history.shop_visits)] = True
    return track(deviations, history.cycles, restarts, dynamics)


def follow_level(
    history: History, deviations: Floats, dynamics: Dynamics, habits: Habits | None
) -> tuple[Floats, Floats, Moves]:
    """The engine's own level at each row, the departures from it that are to be scored, and how it has moved."""
    followed = track_history(history, deviations, dynamics)
    kinds = (("wash", history.washes), ("repair", history.repairs), ("visit", history.shop_visits))
    marks = {int(np.searchsorted(history.cycles, cycle)): kind for kind, cycles in kinds for cycle in cycles}
    shifts = Shifts(followed, marks, dynamics, habits)
    sensor_of = np.array(dynamics.sensor_of)
    departures = (followed.cleaned - shifts.level) / followed.noise
    if habits:  # a wash must not be flagged in the flights that it takes to recognise one
        worse = (habits.worse if habits.worse.any() else habits.wears)[sensor_of]
        departures[(departures * worse < 0) & ~shifts.held] *= _IMPROVEMENT_SHARE
    last = int(np.isfinite(deviations).any(axis=1).cumsum().argmax())
    gross = np.nan_to_num(deviations[last] - shifts.level[last]) * shifts.threatening(last)[sensor_of]
    return shifts.level, departures, Moves(shifts.found(), gross)


def abrupt_dynamics(columns: int, conditions: int) -> Dynamics:
    """For detectors that judge wear by the fleet: a level that follows any wear, so that only a jump leaves it."""
    each, spans = tuple(range(columns)), (2, 3, 4, 6)
    slope, slope_variance, wander = np.array([[0.0], [3e-3], [0.03]]).repeat(columns, axis=1)
    # The same wear moves a sensor further at one operating condition than at another.
    scatter = 0.2 if conditions > 1 else 0.05
    return Dynamics(
        each, each, slope, slope_variance, wander, spans, np.ones((columns, len(spans))), 6.5, scatter, 0.06
    )
