"""Splits the explaining of a fleet into tasks, and joins what they return."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.arrays import Ints
from reportgen.assess.results import Status
from reportgen.detector.results import ScoredEngine
from reportgen.explainers.findings import Attribution
from reportgen.explainers.results import CycleExplanation
from reportgen.parallel.worker import Failure
from reportgen.pipeline.results import Analysis, Engine
from reportgen.pipeline.tasks import CycleTask, HealthyTask, LatestTask, SampleTask, Window, WindowTask

SAMPLE_SIZE = 100
# Small enough that one engine's many cycles spread over all the cores.
_WINDOWS_PER_TASK = 8


@dataclass(frozen=True, eq=False)
class Explained:
    cycles: tuple[CycleExplanation, ...] = ()
    healthy_ig: tuple[int | None, Attribution] | None = None
    latest: CycleExplanation | None = None


def window_at(scored: ScoredEngine, row: int) -> Window:
    return Window(scored.history.engine, int(scored.history.cycles[row]), scored.window_at(row))


def split[T: WindowTask](kind: type[T], windows: Sequence[Window], *, by_cell: bool = False) -> list[T]:
    starts = range(0, len(windows), _WINDOWS_PER_TASK)
    return [kind(windows[first : first + _WINDOWS_PER_TASK], by_cell) for first in starts]


def latest_row(engine: Engine) -> int | None:
    """The last scored row of an engine on watch or in alert, unless it is flagged and so explained anyway."""
    rows = np.flatnonzero(np.isfinite(engine.scored.scores))
    # An alert needs it too: a shift may raise one before any cycle is flagged.
    is_wanted = engine.assessment.status in (Status.WATCH, Status.ALERT) and len(rows)
    return int(rows[-1]) if is_wanted and not engine.scored.flagged[rows[-1]] else None


def _unflagged_rows(scored: ScoredEngine) -> Ints:
    return np.flatnonzero(np.isfinite(scored.scores) & ~scored.flagged)


def sample_tasks(analysis: Analysis) -> list[SampleTask]:
    """The seeded sample of unflagged windows for the fleet's SHAP summary."""
    engines = list(analysis.engines.values())
    ends = np.cumsum([len(_unflagged_rows(engine.scored)) for engine in engines])
    picks = np.sort(np.random.default_rng(0).choice(ends[-1], min(SAMPLE_SIZE, ends[-1]), replace=False))
    owners = np.searchsorted(ends, picks, side="right")
    windows = []
    for owner in np.unique(owners):
        scored = analysis.whole(engines[owner])
        windows += [window_at(scored, row) for row in _unflagged_rows(scored)[picks[owners == owner] - ends[owner]]]
    return split(SampleTask, windows)


class Explaining:
    """The explanations of one engine: those that are known already, and the tasks that make the rest."""

    def __init__(self, engine: Engine, analysis: Analysis, known: Iterable[CycleExplanation]) -> None:
        self.engine, self.scored = engine, analysis.whole(engine)
        self._flagged = [window_at(self.scored, row) for row in np.flatnonzero(self.scored.flagged).tolist()]
        self._latest = [window_at(self.scored, row) for row in [latest_row(engine)] if row is not None]
        windows = {window.cycle: window.values for window in (*self._flagged, *self._latest)}
        # A corrected reading or a late entry in the log changes a window, and then its explanation no longer holds.
        self._cycles: dict[int | None, CycleExplanation] = {
            each.cycle: each
            for each in known
            if each.cycle in windows and np.array_equal(each.window, windows[each.cycle])
        }
        self._healthy: tuple[int | None, Attribution] | None = None
        self._failure: Failure | None = None
        self.reused = sum(window.cycle in self._cycles for window in self._flagged)
        self.tasks: list[WindowTask] = [
            *split(CycleTask, [window for window in self._flagged if window.cycle not in self._cycles]),
            *split(LatestTask, [window for window in self._latest if window.cycle not in self._cycles]),
            *split(HealthyTask, [self._healthy_window(analysis)] if self._flagged else []),
        ]

    def _healthy_window(self, analysis: Analysis) -> Window:
        if len(rows := _unflagged_rows(self.scored)):
            return window_at(self.scored, int(rows[self.scored.scores[rows].argmin()]))
        return Window(self.engine.id, None, analysis.detector.reference[0])

    def accept(self, task: WindowTask, results: list[Any] | Failure) -> None:
        if isinstance(results, Failure):
            self._failure = results
        elif isinstance(task, HealthyTask):
            self._healthy = task.windows[0].cycle, results[0]
        else:
            self._cycles |= {each.cycle: each for each in results}

    def result(self) -> Explained | Failure:
        return self._failure or Explained(
            tuple(self._cycles[window.cycle] for window in self._flagged),
            self._healthy,
            self._cycles[self._latest[0].cycle] if self._latest else None,
        )
