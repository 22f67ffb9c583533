"""An engine's level at every flight, and the flights at which it changed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Bools, Floats, Ints
from reportgen.detector.healthy.own_level import Dynamics


@dataclass(frozen=True, eq=False)
class Change:
    seen: int  # the row at which it was noticed
    onset: int  # its first row
    evidence: Floats  # (S,) in standard errors
    steps: Floats  # (S,)
    errors: Floats  # (S,) theirs
    before: Floats  # (F,) the level at the row before it; NaN for a column that had none
    variance: Floats  # (F,) of that level


@dataclass(frozen=True, eq=False)
class Track:
    """All in units of noise. Each row holds what was known at that flight."""

    deviations: Floats  # (n, F) from the fleet's healthy value; NaN without a reading
    cycles: Floats  # (n,) since the first
    foreseen: Floats  # (n, F) from the level and trend of a dozen flights before
    level: Floats  # (n, F) with that flight's readings; NaN until it rests on two
    variance: Floats  # (n, F) of that level
    cleaned: Floats  # (n, F) the deviations with glitches clipped, and the level in empty cells
    noise: Floats  # (n, F) the engine's own, where that is above the fleet's
    gross: NDArray[np.int8]  # (n, S) the way a sensor went, where it is far from its level
    changes: tuple[Change, ...]
    spread: Floats  # (2, S, K) the sum and the count of the squared evidence, for training


def track(deviations: Floats, cycles: Ints, restarts: Bools, dynamics: Dynamics) -> Track:
    from reportgen.detector.level.kernel import follow

    ages = np.minimum(np.diff(cycles, prepend=cycles[0]), dynamics.longest_step).cumsum()
    shown, gross, places, moves, bases, spread = follow(
        np.ascontiguousarray(deviations),
        ages,
        restarts,
        np.array(dynamics.sensor_of),
        np.array(dynamics.probe_of),
        np.array(dynamics.spans),
        np.ascontiguousarray(dynamics.scales),
        float(dynamics.limit),
        (
            np.array([dynamics.slope, dynamics.slope_variance, dynamics.wander]),
            float(dynamics.scatter),
            float(dynamics.growth),
        ),
    )
    changes = tuple(
        Change(seen, onset, move[0], move[1], move[2], base[0], base[1])
        for (seen, onset), move, base in zip(places.tolist(), moves, bases, strict=True)
    )
    return Track(deviations, ages, shown[0], shown[1], shown[2], shown[3], shown[4], gross, changes, spread)
