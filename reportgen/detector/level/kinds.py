"""Tells a recovery from damage, and a faulty sensor from both. All sizes are in units of noise."""

import numpy as np

from reportgen.arrays import Bools, Floats
from reportgen.detector.healthy.own_level import Dynamics, Habits

_PLAUSIBLE = 10.0  # no unmarked recovery of one sensor alone is larger
_SLIGHT = 1.2
_CLEARLY = 3.5  # standard errors


def recovering(steps: Floats, moved: Bools, mark: str | None, dynamics: Dynamics, habits: Habits) -> Bools:
    """Which of the moved sensors only show work done on the engine. `mark` is any marked at that flight."""
    known = habits.worse if habits.worse.any() else habits.wears
    better, worse = moved & (known * steps < 0), moved & (known * steps > 0)
    if mark in ("repair", "visit"):
        return moved & ~worse
    gain = _size(steps * better)
    related = (habits.follows != 0) | (habits.follows.T != 0)
    either = (
        moved
        & (known == 0)
        & (related[better].any(axis=0) | ~related[better].any() | bool(mark) | (np.abs(steps) < gain))
    )
    if not gain or _size(steps * either) > 5 * gain:
        return np.zeros_like(moved)
    is_alone = np.count_nonzero(dynamics.by_probe(np.abs(steps) * moved)) == 1
    reach = _PLAUSIBLE if is_alone else np.maximum(_PLAUSIBLE, 1.5 * (habits.high - habits.low))
    if not mark and (better & (np.abs(steps) > reach)).any():
        return np.zeros_like(moved)
    # Work on one module can move another's sensor the wrong way, but a wash excuses no vibration.
    linked = worse & related[better].any(axis=0)
    if _size(steps * linked) > max(gain / 4, _SLIGHT):
        return np.asarray(better & ~related[worse].any(axis=0))
    return np.asarray(better | either | linked)


def is_sensors_own(steps: Floats, errors: Floats, moved: Bools, dynamics: Dynamics, habits: Habits) -> bool:
    """Whether one probe moved, and those that training saw move with it clearly did not."""
    if np.count_nonzero(dynamics.by_probe(np.abs(steps) * moved)) != 1:
        return False
    lead = int(np.argmax(np.abs(steps) * moved * habits.follows.any(axis=1)))
    due = habits.follows[lead] * steps[lead] * moved[lead]
    weight = (due**2 / errors**2).sum()
    if not weight or ((due * steps > 0.3 * due**2) & (np.abs(steps) > 2 * errors)).any():
        return False
    share, error = (due * steps / errors**2).sum() / weight, weight**-0.5
    return bool(share < np.clip(2 * error, 0.12, 0.4) and 1 - share > _CLEARLY * error)


def _size(steps: Floats) -> float:
    return float(np.sqrt(np.square(steps).sum()))
