"""Departures from an engine's own level as events: shifts, recoveries, and a sensor that moved alone."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats
from reportgen.assess.causes import usual_cause
from reportgen.assess.results import Event, EventKind, Finding, FindingKind, Move, Status
from reportgen.assess.rules import RECENT_CYCLES
from reportgen.detector.healthy.model import HealthyModel
from reportgen.detector.level.fillers import is_filler
from reportgen.detector.level.following import abrupt_dynamics, follow_level
from reportgen.detector.results import Moves, ScoredEngine, Shift

_STEP_ROWS = 4  # a fault that is still growing after so many flights is a drift
_JUMPS = (FindingKind.STEP, FindingKind.SPIKE, FindingKind.DRIFT)
_PEGGED = 6.0  # noise deviations
_LEAST_REACH = 4.0  # noise deviations
_FEWEST_ENGINES = 3


def abrupt_moves(scored: ScoredEngine, healthy: HealthyModel, findings: list[Finding]) -> tuple[Moves, list[Finding]]:
    """For a detector that judges wear against the fleet. Also the findings that stand: what three sensors share is the
    engine's doing, and two sensors that jump are not a shift if either is at fault.
    """
    cycles, noise = scored.history.cycles, healthy.noise[scored.condition]
    deviations = np.full(noise.shape, np.nan)
    columns = list(healthy.coupling.columns)
    # The same wear moves a sensor further at one operating condition than at another.
    reach = np.sqrt(np.einsum("css->cs", healthy.coupling.moments))
    reach = (reach / np.median(reach, axis=0)).clip(1)[scored.condition]
    deviations[:, columns] = ((scored.readings - scored.expected) / noise)[:, columns] / reach
    deviations[is_filler(scored.readings, scored.expected, noise)] = np.nan
    for each in findings:
        if each.kind is FindingKind.STUCK or (each.kind is FindingKind.SPIKE and each.last_cycle < cycles[-1]):
            deviations[
                (cycles >= each.first_cycle) & (cycles <= each.last_cycle), scored.features.index(each.feature)
            ] = np.nan
    dynamics = abrupt_dynamics(len(scored.features), len(healthy.conditions))
    moves = follow_level(scored.history, deviations, dynamics, None)[2]
    kept = []
    for shift in moves.shifts:
        names = {name for name, moved in zip(scored.features, shift.moved, strict=True) if moved}
        span = cycles[max(shift.onset - _STEP_ROWS, 0)], cycles[shift.last]
        theirs = [each for each in findings if each.feature in names and span[0] <= each.first_cycle <= span[1]]
        if len(names) > 2 or not theirs:
            findings = [each for each in findings if each not in theirs or each.kind not in _JUMPS]
            kept.append(replace(shift, sizes=_at_reach(shift.sizes, columns, reach[shift.measured])))
    faulty = np.isin(scored.features, [each.feature or "" for each in findings if each.is_current])
    return Moves(
        tuple(kept), moves.gross * ((moves.gross != 0).sum() > 2 or not faulty[moves.gross != 0].any())
    ), findings


def _at_reach(sizes: Floats, columns: list[int], reach: Floats) -> Floats:
    sizes = sizes.copy()
    sizes[columns] *= reach.mean(axis=0)
    return sizes


def shift_events(
    scored: ScoredEngine, moves: Moves, healthy: HealthyModel, faulty: list[Finding]
) -> tuple[list[Event], list[Finding]]:
    """And a finding for each column of a sensor that is to blame. What `faulty` sensors did is no shift."""
    cycles, noise = scored.history.cycles, scored.noise if healthy.level else healthy.noise[scored.condition]
    events, findings = [], []
    for shift in moves.shifts:
        first, last = cycles[[shift.onset, shift.last]].tolist()
        moved, is_open = shift.moved.copy(), shift.is_open
        for fault in faulty:
            column = scored.features.index(fault.feature or "")
            if fault.first_cycle <= cycles[min(shift.onset + _STEP_ROWS, shift.last)] and first <= fault.last_cycle:
                moved[column] &= _may_be_pegged(fault, scored, shift, healthy)
            elif moved[column] and shift.watch is not None and fault.last_cycle == cycles[-1]:
                is_open |= fault.first_cycle <= last + _STEP_ROWS  # a frozen sensor has not come back
        found = _moves(scored, shift.sizes * moved, noise[shift.measured].mean(axis=0))
        if not found:
            continue
        if shift.watch is None:
            events.append(
                Event(EventKind.RECOVERY, first, None, last, found, Status.NORMAL, False, marked=shift.marked)
            )
        elif shift.is_sensors_own:
            findings += _blamed(shift, found, first, last, is_recent=len(cycles) - shift.last <= RECENT_CYCLES)
        else:
            raised = None if shift.alert is None else int(cycles[shift.alert])
            level = Status.WATCH if raised is None else Status.ALERT
            events.append(
                Event(EventKind.SHIFT, first, raised, int(cycles[-1]) if is_open else last, found, level, is_open)
            )
    if moves.gross.any() and not any(event.is_open and event.level is Status.ALERT for event in events):
        last, sound = int(cycles[-1]), [all(name != each.feature for each in faulty) for name in scored.features]
        if found := _moves(scored, moves.gross * sound, noise[-1]):
            events.append(Event(EventKind.SHIFT, last, None, last, found, Status.WATCH, True))
    return [_interpreted(event, scored, healthy) for event in events], findings


def _may_be_pegged(stuck: Finding, scored: ScoredEngine, shift: Shift, healthy: HealthyModel) -> bool:
    """A sensor that nothing vouches for, frozen worse than it ever read, may be at the end of its scale."""
    assert healthy.level
    column = scored.features.index(stuck.feature or "")
    habits, sensor = healthy.level.habits, healthy.level.dynamics.sensor_of[column]
    beyond = habits.worse[sensor] * ((stuck.size or 0) - scored.readings[: shift.onset, column])
    is_worst = np.mean(beyond[np.isfinite(beyond)] > 0) > 0.99 if np.isfinite(beyond).any() else False
    return bool(is_worst and not habits.follows[sensor].any() and abs(shift.sizes[column]) > _PEGGED)


def _blamed(shift: Shift, moves: tuple[Move, ...], first: int, last: int, is_recent: bool) -> list[Finding]:
    kind = FindingKind.STEP if shift.latest - shift.onset <= _STEP_ROWS else FindingKind.DRIFT
    is_current = shift.is_open or (is_recent and shift.alert is not None)
    return [Finding(kind, move.feature, first, last, move.size, is_current) for move in moves]


def _moves(scored: ScoredEngine, sizes: Floats, noise: Floats) -> tuple[Move, ...]:
    sizes = np.nan_to_num(sizes)
    order = np.argsort(-np.abs(sizes), kind="stable")[: np.count_nonzero(sizes)]
    return tuple(Move(scored.features[at], float(sizes[at] * noise[at]), float(sizes[at])) for at in order)


def _interpreted(event: Event, scored: ScoredEngine, healthy: HealthyModel) -> Event:
    if event.kind is EventKind.RECOVERY:
        return event
    features = {feature.name: feature for feature in scored.columns}
    probes: set[object] = {features[move.feature].sensor for move in event.moves}
    if healthy.level:
        dynamics = healthy.level.dynamics
        probes = {dynamics.probe_of[dynamics.sensor_of[scored.features.index(move.feature)]] for move in event.moves}
    cause = usual_cause((features[move.feature], move.size) for move in event.moves)
    return replace(event, cause=cause, confirm=len(probes) == 1)


def beyond_the_fleet(scored: ScoredEngine, healthy: HealthyModel) -> list[Event]:
    """An engine that is steady at a level worse than any in training: worn slowly, or damaged before its record."""
    if not healthy.level or healthy.level.habits.engines < _FEWEST_ENGINES:
        return []
    dynamics, habits = healthy.level.dynamics, healthy.level.habits
    rows = np.flatnonzero(np.isfinite(scored.scores))
    own = (scored.healthy - scored.expected)[rows] / scored.noise[rows]
    # Few engines understate the range, so the reach beyond it is wider.
    reach = np.maximum((habits.high - habits.low) * max(1, 8 / habits.engines), _LEAST_REACH)

    def excess(levels: Floats) -> Floats:
        above, below = (levels - habits.high) * (habits.worse >= 0), (habits.low - levels) * (habits.worse <= 0)
        return np.asarray(np.maximum(np.maximum(above, below), 0) / reach)

    if not len(rows) or np.square(excess(dynamics.by_sensor(own[-1]))).sum() < 1:
        return []
    beyond = excess(dynamics.by_sensor(own))
    total = np.sqrt(np.square(dynamics.by_probe(beyond)).sum(axis=1))
    if total[-1] < 1:
        return []
    start = len(total) - int(np.argmax(np.r_[total[::-1], 0] < 0.8))
    cycles = scored.history.cycles[rows[start:]].tolist()
    raised = cycles[int(np.argmax(total[start:] >= 2))] if total[start:].max() >= 2 else None
    moves = _moves(scored, own[-1] * (beyond[-1] > 0.2)[list(dynamics.sensor_of)], scored.noise[rows[-1]])
    event = Event(EventKind.WEAR, cycles[0], raised, cycles[-1], moves, Status.ALERT if raised else Status.WATCH, True)
    return [replace(_interpreted(event, scored, healthy), cause=None)]
