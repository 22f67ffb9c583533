"""Sensors that have no part in the score, watched for a gross change from the engine's own first readings."""

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.assess.results import Event, EventKind, Finding, FindingKind, Move, Status
from reportgen.detector.bundle import Detector
from reportgen.detector.healthy.conditions import OUTSIDE, last_decimal_place
from reportgen.detector.healthy.surfaces import robust_spread
from reportgen.detector.level.fillers import is_filler
from reportgen.detector.results import ScoredEngine, Unscored

_NOISES, _SHARE, _ROUNDING_STEPS = 12.0, 0.05, 2.5  # a change is gross when it passes all three
_MOSTLY = 0.25  # of the readings; at other operating conditions they may lie within the range
_LATEST = 5  # flights, one of which must show the change
_FIRST_READINGS = 5  # at each operating condition


def left_out_changes(scored: ScoredEngine, detector: Detector) -> tuple[list[Event], list[Finding]]:
    """Those that still last. Nothing vouches for such a sensor, so only a filler value is blamed on it."""
    used = {*scored.features, *detector.healthy.conditions.settings}
    columns = [at for at, each in enumerate(scored.columns) if not each.is_setting and each.name not in used]
    rows = np.flatnonzero((scored.condition != OUTSIDE) & (scored.unscored != Unscored.DOES_NOT_FIT))
    values, condition = scored.history.values[np.ix_(rows, columns)], scored.condition[rows]
    usual = np.full(values.shape, np.nan)
    for index in set(condition.tolist()):
        own = values[condition == index]
        first = np.take_along_axis(own, np.argsort(np.isnan(own), axis=0, kind="stable")[:_FIRST_READINGS], axis=0)
        usual[condition == index] = np.sort(first, axis=0)[len(first) // 2]
    events, findings = [], []
    for at in np.flatnonzero((np.abs(values - usual) > _SHARE * np.abs(usual))[-_LATEST:].any(axis=0)).tolist():
        known = np.isfinite(changes := values[:, at] - usual[:, at])
        changes, level, cycles = changes[known], usual[known, at], scored.history.cycles[rows][known].tolist()
        noise = _noise(changes, level)
        count = int(
            np.argmin(np.r_[(np.abs(changes) > np.maximum(_NOISES * noise, _SHARE * np.abs(level)))[::-1], False])
        )
        if count:
            name, size = scored.columns[columns[at]].name, float(np.median(changes[-count:]))
            if is_filler((level + changes)[-1:], level[-1:], np.array([noise / 2])).all():
                findings.append(Finding(FindingKind.STEP, name, cycles[-count], cycles[-1], size, is_current=True))
            else:
                raised, status = (cycles[1 - count], Status.ALERT) if count > 1 else (None, Status.WATCH)
                span, moves = (cycles[-count], raised, cycles[-1]), (Move(name, size, size / noise),)
                events.append(Event(EventKind.SHIFT, *span, moves, status, is_open=True, confirm=True))
    changed = {each.feature for each in findings} | {event.moves[0].feature for event in events}
    ranges = {each.feature: each.usual for each in detector.card.left_out if each.feature not in changed}
    for at, column in enumerate(columns if len(rows) else ()):
        if trained := ranges.get(name := scored.columns[column].name):
            findings += _always_off(name, values[:, at], trained, scored.history.cycles[rows])
    return events, findings


def _always_off(name: str, readings: Floats, trained: tuple[float, float], cycles: Ints) -> list[Finding]:
    """Nothing has changed, so the sensor or its unit is the likelier cause."""
    reach = _SHARE * max(map(abs, trained))
    if not ((readings < trained[0] - reach) | (readings > trained[1] + reach)).any():
        return []
    beyond = (readings - np.clip(readings, *trained))[np.isfinite(readings)]
    step = last_decimal_place(np.r_[trained, readings[np.isfinite(readings)][-50:]])
    if np.mean(np.abs(beyond) > max(reach, _ROUNDING_STEPS * step)) < _MOSTLY:
        return []
    size = float(np.median(beyond))
    return [Finding(FindingKind.STEP, name, int(cycles[0]), int(cycles[-1]), size, is_current=True)]


def _noise(changes: Floats, level: Floats) -> float:
    step = last_decimal_place(np.r_[level[:50], (level + changes)[-50:]])
    return max(float(robust_spread(np.diff(changes, prepend=0)) / np.sqrt(2)), _ROUNDING_STEPS * step / _NOISES)
