"""When a suspect sensor was wrong, and in what way."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reportgen.arrays import Floats
from reportgen.assess.results import FindingKind
from reportgen.assess.runs import joined, runs
from reportgen.assess.sensor_faults.jumps import (
    JUMP_LIMIT,
    SHARP_LIMIT,
    around,
    jump_strength,
    sharpest_stretch,
    stands_out,
)
from reportgen.assess.sensor_faults.neighbours import Panel
from reportgen.assess.sensor_faults.suspects import (
    DRIFT_CYCLES,
    DRIFT_LIMIT,
    RELATED,
    Suspects,
    drift_levels,
    find_suspects,
    quiet_beside,
)
from reportgen.detector.healthy.coupling import COARSE_REPEATS

# In standard deviations of the residual's noise:
_OFF_TOGETHER = 2.0  # for the median of five readings
_OFF_ALONE = 4.0
_LEAST_JUMP = 3.5

_PLAIN_JUMP = 1.1  # it explains two thirds of the variance about the trend
_ABRUPT = 0.6  # a step covers this much of its height at once
LONGEST_SPIKE = 2  # cycles
_COARSE_LEEWAY = 4  # rounding hid how a coarse sensor follows the others, so its limits are only guesses


@dataclass(frozen=True)
class Excursion:
    kind: FindingKind
    sensor: int
    start: int  # rows of the panel, as for a slice
    stop: int


@dataclass(frozen=True)
class _Candidate:
    excursion: Excursion
    direction: float  # up or down
    is_plain_jump: bool


def find_excursions(panel: Panel) -> list[Excursion]:
    suspects = find_suspects(panel)
    found = [candidate for sensor in sorted(suspects.sensors) for candidate in _candidates(sensor, panel, suspects)]
    gradual = [candidate for candidate in found if not candidate.is_plain_jump]
    return [one.excursion for one in found if one.is_plain_jump or not _is_shared(one, gradual, panel)]


def _is_shared(one: _Candidate, others: list[_Candidate], panel: Panel) -> bool:
    """Whether two other sensors stray meanwhile, or one neighbour in the direction that goes with this one's."""
    own = one.excursion
    meanwhile = {
        other.excursion.sensor: other.direction
        for other in others
        if other.excursion.sensor != own.sensor
        and other.excursion.start < own.stop
        and own.start < other.excursion.stop
    }
    return len(meanwhile) > 1 or any(
        panel.correlations()[own.sensor, sensor] * one.direction * direction > RELATED
        for sensor, direction in meanwhile.items()
    )


def _candidates(sensor: int, panel: Panel, suspects: Suspects) -> Iterator[_Candidate]:
    """The stretches in which a suspect is off the trusted sensors, if it jumped there or strayed far."""
    residuals = panel.residuals(suspects.sensors - {sensor})
    own = np.abs(drift_levels(residuals)[:, sensor])
    rest = np.abs(drift_levels(panel.residuals(suspects.sensors)))
    unfamiliar = (rest * panel.keeps_neighbours(suspects.sensors)).max(axis=1) > DRIFT_LIMIT - 1
    leeway = _COARSE_LEEWAY if panel.coupling.repeats[:, sensor].max() > COARSE_REPEATS else 1
    # An engine may sit a little off its neighbours from new. More than a little is itself the fault.
    start_level = float(np.median(residuals.values[:DRIFT_CYCLES, sensor]))
    if abs(start_level) > (DRIFT_LIMIT - 1) * residuals.spread[:DRIFT_CYCLES, sensor].mean():
        start_level = 0.0
    off = (residuals.values[:, sensor] - start_level) / residuals.jitter[:, sensor]
    strength = np.where(suspects.shared_jumps, 0, jump_strength(off[:, None])[:, 0])

    for start, stop in _stretches_off(off):
        first = min(max(start - DRIFT_CYCLES // 2, 0), len(own) - 1)
        means = slice(first, max(stop - DRIFT_CYCLES // 2, first + 1))  # those centred in the stretch
        worst = first + int(own[means].argmax())
        drifted = (
            stop - start >= min(DRIFT_CYCLES // 2, len(off))
            and own[worst] > leeway * DRIFT_LIMIT
            and rest[worst].max() < quiet_beside(own[worst])
        )
        peak = start + int(strength[start : stop + 1].argmax())
        nearby = off[around(peak, len(off))]
        stretch = sharpest_stretch(nearby)
        clarity = stands_out(nearby, stretch)
        jumped = (
            strength[peak] > JUMP_LIMIT
            and np.abs(off[start:stop]).mean() > _LEAST_JUMP * (1 if clarity > _PLAIN_JUMP else leeway)
            and stretch @ nearby > SHARP_LIMIT
            # Under wear that training never saw, residuals are noisier than they were there.
            and (clarity > _PLAIN_JUMP or not unfamiliar[means].any())
        )
        if jumped or drifted:
            excursion = _shaped(sensor, np.abs(off), start, stop)
            at_edge = min(abs(peak - excursion.start), abs(peak - excursion.stop)) <= LONGEST_SPIKE
            yield _Candidate(
                excursion, np.sign(off[start:stop].sum()), bool(jumped and at_edge and clarity > _PLAIN_JUMP)
            )


def _stretches_off(off: Floats) -> list[tuple[int, int]]:
    steady = np.sort(sliding_window_view(np.pad(off, 2, mode="reflect"), 5))[:, 2]
    return joined(runs((np.abs(steady) > _OFF_TOGETHER) | (np.abs(off) > _OFF_ALONE)), within=2)


def _shaped(sensor: int, size: Floats, start: int, stop: int) -> Excursion:
    """Name the stretch by how it begins, and move its ends to where the fault, not the noise, puts them."""
    opening = size[start : min(start + DRIFT_CYCLES, stop)]
    clear = start + np.flatnonzero(size[start:stop] > max(np.median(opening) / 2, _LEAST_JUMP))
    if len(clear):
        if clear[-1] - clear[0] < LONGEST_SPIKE and stop - start < DRIFT_CYCLES:
            return Excursion(FindingKind.SPIKE, sensor, int(clear[0]), int(clear[-1]) + 1)
        for row in clear[clear < start + DRIFT_CYCLES].tolist():
            rise = size[row : row + 3].mean() - (size[max(row - 3, 0) : row].mean() if row else 0)
            level = np.median(size[row : min(row + DRIFT_CYCLES, stop)])
            if rise > max(_ABRUPT * level, _LEAST_JUMP - 1) and size[row] > level / 2:
                return Excursion(FindingKind.STEP, sensor, row, stop)
    # A drift began before it cleared the noise: follow its slope back to zero.
    growth = max(size[max(stop - 5, start) : stop].mean() - _OFF_TOGETHER, _OFF_TOGETHER) / (stop - start)
    return Excursion(FindingKind.DRIFT, sensor, max(start - round(_OFF_TOGETHER / growth), 0), stop)
