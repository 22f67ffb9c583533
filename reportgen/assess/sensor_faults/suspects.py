"""Which sensors jump or drift on their own. What three sensors share is the engine's doing."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Bools, Floats
from reportgen.assess.runs import moving_mean
from reportgen.assess.sensor_faults.jumps import (
    JUMP_LIMIT,
    SHARP_LIMIT,
    SPAN,
    around,
    jump_strength,
    sharpest_stretch,
    stands_out,
)
from reportgen.assess.sensor_faults.neighbours import Panel, Residuals

DRIFT_LIMIT = 3.5  # for a residual's mean over DRIFT_CYCLES, in its spread over the training engines
DRIFT_CYCLES = 10
RELATED = 0.4  # the correlation at which two sensors are neighbours
_END_CYCLES = 4
_COMPANION_DRIFT = 0.45  # of the leading sensor's drift
_RIVAL = 0.5  # a fault shows in a close neighbour's residual at over this share of its strength
_SHOWN = 0.35  # of a residual's jump, in the sensor's own readings
_USUAL_CHANGE = 1.2  # a generous median for the change between two readings of unit noise
_ECHO = 0.55  # of a jump, in its twin


@dataclass(frozen=True, eq=False)
class Suspects:
    sensors: frozenset[int]
    shared_jumps: Bools  # (n,) rows near a jump of the whole engine


def find_suspects(panel: Panel) -> Suspects:
    """Set aside the sensor that fits worst, and look again, until the others agree."""
    sensors: frozenset[int] = frozenset()
    shared = np.zeros(len(panel.condition), dtype=bool)
    while 2 * (len(sensors) + 1) < len(panel.coupling.columns):
        residuals = panel.residuals(sensors)
        found = _jumping(panel, sensors, residuals, shared) or _drifting(panel, sensors, residuals)
        if not found:
            break
        sensors |= found
    return Suspects(sensors, shared)


def drift_levels(residuals: Residuals) -> Floats:
    """Moving means to compare with DRIFT_LIMIT."""
    return moving_mean(residuals.values / residuals.spread, min(DRIFT_CYCLES, len(residuals.values)))


def quiet_beside(level: Floats) -> Floats:
    """How far the other sensors may stray, for a drift to this level to be one sensor's own."""
    return np.minimum(_COMPANION_DRIFT * level, DRIFT_LIMIT)


def _jumping(panel: Panel, aside: frozenset[int], residuals: Residuals, shared: Bools) -> frozenset[int]:
    """The one or two sensors behind the strongest jump that is not the engine's, which are marked in `shared`."""
    strengths = jump_strength(residuals.values / residuals.jitter)
    strength = strengths.max(axis=1)
    strength[shared] = 0
    while strength[row := int(strength.argmax())] > JUMP_LIMIT:
        nearby = panel[around(row, len(strength))]
        # A trend can bend to fit a jump in the last cycles, so less is asked there of the sensors that led here.
        at_end = min(row, len(strength) - row) <= _END_CYCLES
        limits = np.where(at_end & (strengths[row] > JUMP_LIMIT), SHARP_LIMIT, JUMP_LIMIT)
        found: frozenset[int] = frozenset()
        while len(found) <= 2:
            sensor = _sharpest(nearby, aside | found, JUMP_LIMIT if found else limits)
            if sensor is None:
                break
            found |= {sensor}
        if 0 < len(found) <= _most_at_once(panel) and not _echoed(nearby, aside, found):
            return found
        close = slice(max(row - SPAN, 0), row + SPAN + 1)
        strength[close] = 0
        shared[close] |= bool(found)
    return frozenset()


def _sharpest(panel: Panel, aside: frozenset[int], limits: Floats | float) -> int | None:
    residuals = panel.residuals(aside)
    series = residuals.values / residuals.jitter
    stretches = sharpest_stretch(series)
    # A residual also jumps when a predictor does. The faulty sensor's own readings must show it.
    shows = (stretches * panel.filled()).sum(axis=0) > _SHOWN * (stretches * residuals.values).sum(axis=0)
    sharp = (stretches * series).sum(axis=0) * shows
    if aside:  # a sensor that has lost its twin is noisier on a worn engine than it was on average in training
        sharp /= np.maximum(np.median(np.abs(np.diff(series, axis=0)), axis=0) / _USUAL_CHANGE, 1)
    if not (sharp > limits).any():
        return None
    first = int(np.argmax(sharp * (sharp > limits)))
    stretch = stretches[:, first]
    measures = np.abs(stretch @ series)
    measures[first] = 0
    second = int(measures.argmax())
    if measures[second] < _RIVAL * sharp[first]:
        return first

    # Twins such as Nc and NRc disagree by the same amount whichever has failed. Apart, only one of them jumps.
    def evidence(sensor: int, rival: int) -> float:
        views = panel.filled()[:, sensor], _in_jitter(panel, aside | {rival})[:, sensor]
        return sum(stands_out(view, stretch) for view in views)

    return first if evidence(first, second) >= evidence(second, first) else second


def _echoed(panel: Panel, aside: frozenset[int], found: frozenset[int]) -> bool:
    """Whether a sensor's twin made the same jump at the same time, and about as far."""
    correlations = panel.correlations()
    closest = np.abs(correlations).argmax(axis=1).tolist()
    for sensor in found:
        twin = closest[sensor]
        if closest[twin] != sensor or abs(correlations[sensor, twin]) < RELATED or twin in aside:
            continue
        stretch = sharpest_stretch(_in_jitter(panel, aside | (found - {sensor, twin}))[:, sensor])
        own, twins = stretch @ panel.filled()[:, [sensor, twin]] * [1, np.sign(correlations[sensor, twin])]
        if own * twins > 0 and min(abs(own), abs(twins)) > max(_ECHO * max(abs(own), abs(twins)), SHARP_LIMIT):
            return True
    return False


def _in_jitter(panel: Panel, without: frozenset[int]) -> Floats:
    residuals = panel.residuals(without)
    return residuals.values / residuals.jitter


def _drifting(panel: Panel, aside: frozenset[int], residuals: Residuals) -> frozenset[int]:
    """The one or two sensors that stray furthest, if the rest agree without them."""
    levels = np.abs(drift_levels(residuals)) * panel.keeps_neighbours(aside)
    row, first = divmod(int(levels.argmax()), levels.shape[1])
    if levels[row, first] <= DRIFT_LIMIT:
        return frozenset()
    worst = panel[row : row + DRIFT_CYCLES]
    quiet = quiet_beside(levels[row, first])

    def levels_without(*sensors: int) -> Floats:
        level: Floats = drift_levels(worst.residuals(aside | set(sensors)))[0]
        return level

    others = levels_without(first)
    second = int(np.abs(others).argmax())
    if abs(others[second]) <= quiet:
        return frozenset({first})
    rest_agree = _most_at_once(panel) == 2 and np.abs(levels_without(first, second)).max() <= quiet
    return frozenset({first, second} if rest_agree else ())


def _most_at_once(panel: Panel) -> int:
    """The sensors that disagree must be outnumbered."""
    return min(2, (len(panel.coupling.columns) - 1) // 2)
