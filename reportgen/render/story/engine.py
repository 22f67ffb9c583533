"""What every section of an engine's report is given."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.assess.results import Deviation, Event, EventKind, Move, Reason, Status
from reportgen.detector.card import CaveatKind
from reportgen.detector.level.fillers import is_filler
from reportgen.detector.results import ScoredEngine, Unscored
from reportgen.explainers.ranking import LEADING, leading_features
from reportgen.render.brief import Phrases, leading_event
from reportgen.render.charts.timeline import Marks, Timeline, marks_of
from reportgen.render.charts.trends import BAND_IN_NOISE, Trace, trace_of
from reportgen.render.inputs import EngineCase
from reportgen.render.language import NONE, decimals_for
from reportgen.render.page import Page
from reportgen.render.story.faults import (
    cycle_span,
    finding_sentence,
    misfit_sentence,
    suspect_features,
    unscored_reason,
)

_RECENT = (60, 400)  # flights in a large chart, which shows the onset and what came before it


class Story:
    def __init__(self, page: Page, case: EngineCase) -> None:
        self.page, self.case, self.found, self.scored = page, case, case.assessment, _with_named_sensors(case)
        found, self.history = case.assessment, case.scored.history
        self.phrases = Phrases(page.language, page.context.catalogue, page.context.follows_own_level)
        self.brief = self.phrases.brief(found, case.forecast, case.handling, self.history.fittings)
        self.event = leading_event(found)
        self.is_normal = found.status == Status.NORMAL
        self.visit = max(self.history.shop_visits, default=None)
        # The last cycle that speaks for the engine as it is now.
        self.judged = found.judged_cycle if (found.judged_cycle or 0) >= (self.visit or 0) else None
        self.explained = case.latest or (case.explanations[-1] if case.explanations else None)
        self.explains_status = case.latest is not None or (self.explained is not None and found.flag_is_recent)
        self.is_score_raised = self.explained is not None and self.explained.score > min(
            page.context.watch_threshold, page.context.threshold
        )
        self.current = [finding for finding in found.findings if finding.is_current]
        self.suspects = suspect_features(found.findings)
        self.deviations = {each.feature: each for each in found.deviations if self.judged is not None}
        self.sound = [each for each in self.deviations.values() if each.feature not in self.suspects]
        self.moved = [each for each in self.sound if round(abs(each.in_noise), 1) > BAND_IN_NOISE]  # as printed
        self.leader = leading_features(self.explained.shap, self.explained.features)[0] if self.explained else None
        self.is_led_by_rounding = any(
            each.kind == CaveatKind.ROUNDING_STEP and each.feature == self.leader for each in page.context.card.caveats
        )

    @cached_property
    def changes(self) -> dict[str, Move]:
        """How far each sensor has moved: by an open event's own measure, which the brief quotes, or else lately."""
        events = (each for each in (self.event, *self.found.open_events) if each and each.kind != EventKind.LIMIT)
        lately = (Move(each.feature, each.difference, each.in_noise) for each in self.deviations.values())
        changes: dict[str, Move] = {}
        for move in (*(move for event in events for move in event.moves if move.size), *lately):
            changes.setdefault(move.feature, move)
        return changes

    @cached_property
    def telling(self) -> list[str]:
        """The sensors whose change is more than scatter, the most telling first."""
        in_events = {move.feature for each in self.found.open_events if each.limit is None for move in each.moves}
        names = in_events | {each.feature for each in self.moved}
        return sorted((each for each in self.changes if each in names), key=lambda each: each in self.suspects)

    @cached_property
    def parameters(self) -> list[str]:
        """Every sensor that can be charted: those behind the status first, and the quiet ones in their own order."""
        first = [move.feature for move in self.event.moves[:1]] if self.event else []
        if self.found.status == Status.CHECK_DATA:
            first += [each.feature for each in self.current if each.feature]
        limits = [move.feature for event in self.found.open_events if event.limit is not None for move in event.moves]
        features = [each for each in self.scored.features if not self.page.names.feature(each).is_setting]
        order = dict.fromkeys([*first, *limits, *self.telling, self.case.forecast.feature or "", *features])
        return [each for each in order if each in features]

    @cached_property
    def leading(self) -> list[str]:
        """The first few sensors, each in one phase: that of the first, as the brief has it, if it moved there too."""
        features = [self.page.names.feature(each) for each in self.parameters]
        chosen: dict[str, str] = {}
        for each in features:
            if each.sensor not in chosen or (each.phase == features[0].phase and each.name in self.telling):
                chosen[each.sensor] = each.name
        sensors = list(chosen.values())
        moved = [each for each in (*sensors, *self.parameters) if each in self.telling]  # before any that is quiet
        return list(dict.fromkeys([*sensors[:1], *moved, *sensors]))[:LEADING]

    @cached_property
    def traces(self) -> dict[str, Trace]:
        limited = {move.feature for event in self.found.open_events if event.limit is not None for move in event.moves}
        limited.add(self.case.forecast.feature or "")
        shown = self.leading if self.is_normal and "html" not in self.page.context.formats else self.parameters
        moves = {name: move.size for name, move in self.changes.items() if name not in self.suspects}
        is_step = self.event is not None and self.event.kind in (EventKind.SHIFT, EventKind.SENSOR)
        onset = self.row_of(self.event.first_cycle) if self.event and is_step else 0
        traces = (
            trace_of(self.scored, self.page.names.feature(name), moves.get(name, 0), name in limited, onset)
            for name in shown
        )
        if self.found.reason == Reason.TOO_FEW_CYCLES:  # its level is still only a guess
            traces = (replace(each, level=each.level * np.nan) for each in traces)
        return {each.feature: each for each in traces}

    @cached_property
    def marks(self) -> Marks:
        return marks_of(self.page, self.history, self.found)

    @cached_property
    def life(self) -> Timeline:
        return Timeline(self.page.language, self.history, 0)

    @cached_property
    def recent(self) -> Timeline:
        """The whole life, where that is little longer."""
        rows = len(self.history.cycles)
        since = rows - self.row_of(self.found.onset_cycle) if self.found.onset_cycle is not None else 0
        count = int(np.clip(2.5 * since, *_RECENT))
        if self.is_normal or rows < 1.5 * count:
            return self.life
        return Timeline(self.page.language, self.history, rows - count)

    def row_of(self, cycle: int) -> int:
        return min(int(self.history.cycles.searchsorted(cycle)), len(self.history.cycles) - 1)

    def window_cycles(self, cycle: int) -> list[int]:
        rows = self.scored.window_rows(self.row_of(cycle)).clip(0)
        return [int(each) for each in self.history.cycles[rows]] or [cycle]

    def span_to(self, cycle: int) -> str:
        """`cycles 181–190`"""
        return cycle_span(self.page, self.window_cycles(cycle)[0], cycle)

    def when(self, cycle: int) -> str:
        return self.phrases.when(cycle, self.history.date_of(cycle))

    def symbols(self, features: Iterable[str]) -> str:
        return self.page.language.join(map(self.page.names.symbol, features))

    def reading(self, feature: str, cycle: int) -> tuple[int, str, str]:
        """The last cycle up to this one at which the sensor was read, its healthy value there, and the raw reading."""
        language, column = self.page.language, self.scored.features.index(feature)
        columns = (
            each[: self.row_of(cycle) + 1, column]
            for each in (self.scored.readings, self.scored.expected, self.scored.noise)
        )
        readings, expected_there, noise = columns
        is_glitch = is_filler(readings, expected_there, noise) & (feature not in self.suspects)
        rows = np.flatnonzero(np.isfinite(readings) & ~is_glitch)
        if not len(rows):
            return cycle, NONE, NONE
        at = rows[-1], column
        observed, healthy = float(self.scored.readings[at]), float(self.scored.healthy[at])
        expected = (
            NONE if self.page.names.feature(feature).is_setting else language.number(healthy, self.decimals(feature))
        )
        return int(self.history.cycles[rows[-1]]), expected, language.reading(observed)

    def decimals(self, feature: str) -> int:
        """Two digits of the sensor's noise, but no more than six of the reading."""
        column = self.scored.features.index(feature)
        noise, healthy = float(self.scored.noise[-1, column]), abs(float(self.scored.healthy[-1, column]))
        return min(decimals_for(noise, 2), decimals_for(healthy if healthy > noise else noise, 6))

    def amount(self, feature: str, size: float) -> str:
        """`+17.6 °R`"""
        return self.page.names.quantity(feature, self.page.language.number(size, self.decimals(feature), signed=True))

    def share_of_rise(self, feature: str) -> float | None:
        if self.explained is None or feature not in self.explained.features:
            return None
        if (rise := self.explained.score - self.explained.base_value) <= 0:
            return None
        return float(self.explained.shap.by_feature[self.explained.features.index(feature)]) / rise

    def explained_deviations(self) -> Sequence[Deviation]:
        return self.found.deviations if self.case.latest else self.found.flagged_deviations

    def describe(self, event: Event) -> str:
        """`Shift, typical of a bleed leak: EGT +10 °C`"""
        spans = (each for each in self.found.findings if each.first_cycle == event.first_cycle)
        fault = next((each for each in spans if event.moves and each.feature == event.moves[0].feature), None)
        if event.kind == EventKind.SENSOR and fault:
            return finding_sentence(self.page, fault, self.history.cycles).removesuffix(".")
        return ": ".join(filter(None, (self.phrases.event(event), self.phrases.event_amounts(event))))

    def why_unscored(self) -> str:
        if self.scored.misfit and self.found.unscored == Unscored.DOES_NOT_FIT:
            return misfit_sentence(self.page, self.scored, self.scored.misfit)
        return unscored_reason(self.page, self.found.unscored, self.visit is not None)


def _with_named_sensors(case: EngineCase) -> ScoredEngine:
    """Adds the sensors outside the score that an open event or the forecast names. They have no healthy value."""
    scored = case.scored
    named = {case.forecast.feature, *(move.feature for event in case.assessment.open_events for move in event.moves)}
    extra = {each.name: at for at, each in enumerate(scored.columns) if each.name in named - set(scored.features)}
    if not extra:
        return scored
    readings = scored.history.values[:, list(extra.values())]
    steps = [np.abs(np.diff(each[np.isfinite(each)], prepend=0)) for each in readings.T]
    noise = [max(np.median(each), 1e-4 * each[0], 1e-9) if len(each) else 1 for each in steps]
    unknown = np.full_like(readings, np.nan)
    added = {"readings": readings, "expected": unknown, "healthy": unknown, "noise": np.tile(noise, (len(readings), 1))}
    arrays: dict[str, Any] = {name: np.hstack([getattr(scored, name), values]) for name, values in added.items()}
    return replace(scored, features=(*scored.features, *extra), **arrays)
