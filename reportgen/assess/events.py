"""Everything that happened to an engine, as events and as the episodes that they amount to."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from reportgen.assess.results import Episode, Event, EventKind, Finding, FindingKind, Move, Status
from reportgen.assess.rules import CLEAR_RUN
from reportgen.assess.wear import deviations_at
from reportgen.detector.healthy.model import HealthyModel
from reportgen.detector.results import ScoredEngine, Shift

_MOVED = 1.5  # noise deviations


def not_explained_by(shifts: Iterable[Shift], episodes: Sequence[Episode], scored: ScoredEngine) -> list[Episode]:
    """High scores that began with a shift or a recovery only repeat it, and it is known better."""
    cycles, spans = scored.history.cycles, []
    for shift in shifts:
        end = min(shift.last + scored.window + CLEAR_RUN, len(cycles) - 1)
        spans.append((cycles[max(shift.onset - scored.window, 0)], cycles[end]))
    return [each for each in episodes if not any(first <= each.first_cycle <= last for first, last in spans)]


def score_events(episodes: Sequence[Episode], judged: ScoredEngine, healthy: HealthyModel) -> Iterator[Event]:
    """One for each stretch of high scores, however its watches and alerts overlap."""
    groups: list[list[Episode]] = []
    for episode in episodes:
        if groups and episode.first_cycle <= max(each.last_cycle for each in groups[-1]):
            groups[-1].append(episode)
        else:
            groups.append([episode])
    kind, cycles = EventKind.SHIFT if healthy.level else EventKind.WEAR, judged.history.cycles
    for group in groups:
        first, last = group[0].first_cycle, max(each.last_cycle for each in group)
        still = [each for each in group if each.is_open]
        rows = np.flatnonzero((cycles >= first) & (cycles <= last))
        row = rows[-1] if still else rows[np.nanargmax(judged.scores[rows])]
        largest = deviations_at(judged, int(row), healthy.coupling)
        moved = [each for each in largest if abs(each.in_noise) >= _MOVED] or largest[:1]
        moves = tuple(Move(each.feature, each.difference, each.in_noise) for each in moved)
        raised = next((each.raised_cycle for each in group if each.level is Status.ALERT), None)
        level = Status.ALERT if any(each.level is Status.ALERT for each in still or group) else Status.WATCH
        yield Event(kind, first, raised, last, moves, level, bool(still))


def finding_events(findings: Sequence[Finding], scored: ScoredEngine, unvouched: bool = False) -> Iterator[Event]:
    """Findings with one span are one event, as the columns of one probe are."""
    if not findings:
        return
    noise = dict(zip(scored.features, np.median(scored.noise[-30:], axis=0).tolist(), strict=True))

    def move(finding: Finding) -> Move:
        size = 0.0 if finding.kind is FindingKind.STUCK else finding.size or 0.0
        return Move(finding.feature or "", size, size / noise.get(finding.feature or "", np.inf))

    def span(finding: Finding) -> tuple[int, int, bool]:
        return finding.first_cycle, finding.last_cycle, finding.is_current

    cycles = scored.history.cycles
    for (first, last, is_current), group in groupby(sorted(findings, key=span), key=span):
        found = list(group)
        moves = tuple(sorted(map(move, found), key=lambda each: -abs(each.in_noise)))
        raised = int(min(last, cycles[min(int(cycles.searchsorted(first)) + 1, len(cycles) - 1)]))
        event = Event(EventKind.SENSOR, first, raised, last, moves, Status.CHECK_DATA, is_current)
        is_open = is_current and last == cycles[-1]
        yield (
            replace(event, kind=EventKind.SHIFT, level=Status.ALERT, is_open=is_open, confirm=True)
            if unvouched
            else event
        )


def episode_of(event: Event) -> Episode:
    raised = event.first_cycle if event.raised_cycle is None else event.raised_cycle
    return Episode(event.level, event.first_cycle, raised, event.last_cycle, event.is_open)
