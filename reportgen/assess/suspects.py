"""Which sensors jump or drift on their own. What three sensors share is the engine's doing."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Bools, Floats
from reportgen.assess.jumps import JUMP_LIMIT, SHARP_LIMIT, SPAN, around, jump_strength, sharpness
from reportgen.assess.neighbours import Panel, Residuals
from reportgen.assess.runs import moving_mean
from reportgen.detector.coupling import COARSE_REPEATS

DRIFT_LIMIT = 3.5  # for a residual's mean over DRIFT_CYCLES, in its spread over the training engines
DRIFT_CYCLES = 10
_COMPANION_JUMP = 5.0
_COMPANION_DRIFT = 0.45  # of the leading sensor's drift
_RIVAL = 0.5  # a fault shows in a close neighbour's residual at over this share of its strength
_RELATED = 0.4  # correlation


@dataclass(frozen=True, eq=False)
class Suspects:
    sensors: frozenset[int]
    drifting: frozenset[int]  # those of them that were found by their level
    shared_jumps: Bools  # (n,) rows near a jump of the whole engine


def find_suspects(panel: Panel) -> Suspects:
    """Set aside the sensor that fits worst, and look again, until the others agree."""
    sensors: frozenset[int] = frozenset()
    drifting: frozenset[int] = frozenset()
    shared = np.zeros(len(panel.condition), dtype=bool)
    while 2 * (len(sensors) + 1) < len(panel.coupling.columns):
        residuals = panel.residuals(sensors)
        found = _jumping(panel, sensors, residuals, shared)
        if not found:
            found = _drifting(panel, sensors, residuals)
            drifting |= found
        if not found:
            break
        sensors |= found
    return Suspects(sensors, drifting, shared)


def drift_levels(panel: Panel, residuals: Residuals) -> Floats:
    """Moving means to compare with DRIFT_LIMIT. A coarsely rounded sensor's spread is a guess, so it gets twice it."""
    coarse = panel.coupling.repeats.max(axis=0) > COARSE_REPEATS
    return moving_mean(residuals.values / residuals.spread, min(DRIFT_CYCLES, len(panel.condition))) / (1 + coarse)


def _jumping(panel: Panel, aside: frozenset[int], residuals: Residuals, shared: Bools) -> frozenset[int]:
    """The one or two sensors behind the strongest jump that is not the engine's, which are marked in `shared`."""
    strength = jump_strength(residuals.values / residuals.jitter).max(axis=1)
    strength[shared] = 0
    while strength[row := int(strength.argmax())] > JUMP_LIMIT:
        nearby = panel[around(row, len(strength))]
        found: frozenset[int] = frozenset()
        while len(found) <= 2:
            sensor = _sharpest(nearby, aside | found, _COMPANION_JUMP if found else SHARP_LIMIT)
            if sensor is None:
                break
            found |= {sensor}
        if 0 < len(found) <= _most_at_once(panel):
            return found
        close = slice(max(row - SPAN, 0), row + SPAN + 1)
        strength[close] = 0
        shared[close] |= bool(found)
    return frozenset()


def _sharpest(panel: Panel, aside: frozenset[int], limit: float) -> int | None:
    def sharpness_without(sensors: frozenset[int]) -> Floats:
        residuals = panel.residuals(sensors)
        return sharpness(residuals.values / residuals.jitter)

    sharp = sharpness_without(aside)
    if sharp.max() <= limit:
        return None
    # Twins such as Nc and NRc disagree by the same amount whichever has failed. Apart, only one of them jumps.
    first, second = np.argsort(-sharp)[:2].tolist()
    if sharp[second] > _RIVAL * sharp[first]:
        apart = sharpness_without(aside | {second})[first], sharpness_without(aside | {first})[second]
        return int(first if apart[0] >= apart[1] else second)
    return int(first)


def _drifting(panel: Panel, aside: frozenset[int], residuals: Residuals) -> frozenset[int]:
    """The sensor that strays furthest, if the rest agree without it; or two, if they don't stray as neighbours do."""
    levels = np.abs(drift_levels(panel, residuals))
    row, first = divmod(int(levels.argmax()), levels.shape[1])
    if levels[row, first] <= DRIFT_LIMIT:
        return frozenset()
    worst = panel[row : row + DRIFT_CYCLES]
    quiet = min(_COMPANION_DRIFT * levels[row, first], DRIFT_LIMIT)

    def levels_without(*sensors: int) -> Floats:
        level: Floats = drift_levels(worst, worst.residuals(aside | set(sensors)))[0]
        return level

    others = levels_without(first)
    second = int(np.abs(others).argmax())
    if abs(others[second]) <= quiet:
        return frozenset({first})
    if _most_at_once(panel) < 2 or np.abs(levels_without(first, second)).max() > quiet:
        return frozenset()
    moments = panel.coupling.moments.mean(axis=0)
    correlation = moments[first, second] / np.sqrt(moments[first, first] * moments[second, second])
    together = correlation * np.sign(levels_without(second)[first] * others[second]) > _RELATED
    return frozenset() if together else frozenset({first, second})


def _most_at_once(panel: Panel) -> int:
    """The sensors that disagree must be outnumbered."""
    return min(2, (len(panel.coupling.columns) - 1) // 2)
