"""Departures from an engine's own level as events: shifts, recoveries, and a sensor that moved alone."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats
from reportgen.assess.causes import usual_cause
from reportgen.assess.results import Event, EventKind, Finding, FindingKind, Move, Status
from reportgen.assess.rules import RECENT_CYCLES
from reportgen.detector.healthy.model import HealthyModel
from reportgen.detector.level.following import abrupt_dynamics, follow_level
from reportgen.detector.results import Moves, ScoredEngine, Shift

_STEP_ROWS = 4  # a fault that is still growing after so many flights is a drift
_LEAST_REACH = 4.0  # noise deviations
_FEWEST_ENGINES = 3


def abrupt_moves(scored: ScoredEngine, healthy: HealthyModel) -> Moves:
    """For a detector that judges wear against the fleet, and so follows no level of its own."""
    deviations = np.clip((scored.readings - scored.expected) / healthy.noise[scored.condition], -1e6, 1e6)
    is_sensor = np.isin(np.arange(len(scored.features)), healthy.coupling.columns)
    dynamics = abrupt_dynamics(len(scored.features), len(healthy.conditions))
    return follow_level(scored.history, np.where(is_sensor, deviations, np.nan), dynamics, None)[2]


def shift_events(
    scored: ScoredEngine, moves: Moves, healthy: HealthyModel, faulty: list[Finding]
) -> tuple[list[Event], list[Finding]]:
    """And a finding for each column of a sensor that is to blame. What `faulty` sensors did is no shift."""
    cycles, noise = scored.history.cycles, scored.noise if healthy.level else healthy.noise[scored.condition]
    events, findings = [], []
    for shift in moves.shifts:
        first, last = cycles[[shift.onset, shift.last]].tolist()
        known = {each.feature for each in faulty if each.first_cycle <= last and first <= each.last_cycle}
        moved = shift.moved & [name not in known for name in scored.features]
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
            events.append(Event(EventKind.SHIFT, first, raised, last, found, level, shift.is_open))
    if moves.gross.any() and not any(event.is_open and event.level is Status.ALERT for event in events):
        last, sound = int(cycles[-1]), [all(name != each.feature for each in faulty) for name in scored.features]
        if found := _moves(scored, moves.gross * sound, noise[-1]):
            events.append(Event(EventKind.SHIFT, last, None, last, found, Status.WATCH, True))
    return [_interpreted(event, scored, healthy) for event in events], findings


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
