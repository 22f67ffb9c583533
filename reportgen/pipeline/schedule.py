"""The order in which a run's explanations and reports are made.

joblib runs lists of independent tasks, so the work goes in waves: each explains one group of engines and renders the
group before. Long tasks lead a wave and short ones end it, which keeps every core busy until its end.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from reportgen.detector.results import ScoredEngine
from reportgen.parallel.fan_out import Pool
from reportgen.parallel.worker import Failure, Task
from reportgen.pipeline.cases import fleet_case, shap_summary
from reportgen.pipeline.explaining import Explained, Explaining, latest_row, sample_tasks
from reportgen.pipeline.journal import Journal
from reportgen.pipeline.results import Analysis, Engine
from reportgen.pipeline.tasks import CycleTask, EngineTask, FleetTask, SampleTask, WindowTask
from reportgen.progress import Progress
from reportgen.render.inputs import EngineCase

# These bound what a wave holds in memory.
_CYCLES_PER_WORKER_AND_WAVE, _ROWS_PER_WAVE = 500, 1_000_000
# In units of one-page reports; only the balance of the last wave depends on these.
_COST_OF_FLEET_REPORT, _COST_OF_EVIDENCE_REPORT = 40, 7
_EXPLAINING, _WRITING = "Explaining cycles", "Writing reports"


class Production:
    def __init__(self, analysis: Analysis, journal: Journal, pool: Pool, progress: Progress) -> None:
        self._analysis, self._journal, self._pool, self._progress = analysis, journal, pool, progress
        self._rank_of = {engine.id: rank for rank, engine in enumerate(analysis.ranked)}
        self._remaining = [engine for engine in analysis.engines.values() if engine.id not in journal.work]
        self._explaining: dict[str, Explaining] = {}
        self._sampled: dict[Task, Any] = {}
        self._totals = {_EXPLAINING: 0, _WRITING: len(self._remaining) + 1}
        self._done = dict.fromkeys(self._totals, 0)
        self._fleet_documents: dict[str, bytes] | Failure = {}

    def run(self) -> dict[str, bytes] | Failure:
        """Stage every engine's files, and return the fleet's documents."""
        if self._journal.work:
            self._progress.say(f"Resuming: {len(self._journal.work)} engines are done, {len(self._remaining)} remain.")
        telling = [each for each in self._remaining if each.assessment.flagged_cycles or latest_row(each) is not None]
        groups = list(self._groups(telling))
        *quiet_groups, quiet = self._groups([engine for engine in self._remaining if engine not in telling])
        self._count_cycles(telling)
        spare = _COST_OF_FLEET_REPORT * (self._pool.workers - 1) - _COST_OF_EVIDENCE_REPORT * len(groups[-1])
        held_back = min(max(spare, 0), len(quiet) // 2)
        is_fleet = len(self._analysis.engines) > 1  # one engine's fleet report has no SHAP summary
        sampling = sample_tasks(self._analysis) if is_fleet else []

        for group in quiet_groups:
            self._run_wave(self._short_reports(group))
        leading: list[Task] = [*sampling, *self._short_reports(quiet[held_back:])]
        for group in groups:
            self._explaining = {engine.id: self._plan(engine) for engine in group}
            self._run_wave([*leading, *(task for each in self._explaining.values() for task in each.tasks)])
            leading = list(self._evidence_reports())

        sampled = [(task, self._sampled[task]) for task in sampling if task in self._sampled]
        sample = [pair for task, cells in sampled for pair in zip(task.windows, cells, strict=True)]
        summary = shap_summary(self._analysis.detector, self._journal, sample) if is_fleet else None
        last = [*leading, *self._short_reports(quiet[:held_back])]
        work = dict(self._journal.work)
        self._run_wave([FleetTask(fleet_case(self._analysis, work, summary)), *last])
        if any(each.failure != work[engine].failure for engine, each in self._journal.work.items()):
            # The fleet report was made beside the last engines' and must not link to one that failed.
            self._totals[_WRITING] += 1
            self._run_wave([FleetTask(fleet_case(self._analysis, self._journal.work, summary))])
        return self._fleet_documents

    def _plan(self, engine: Engine) -> Explaining:
        return Explaining(engine, self._analysis, self._journal.recall(engine))

    def _count_cycles(self, engines: Sequence[Engine]) -> None:
        """Progress needs the total first, and memory allows only one group's explanations at a time."""
        reused = sum(self._plan(engine).reused for engine in engines if self._journal.files_to_recall(engine))
        self._totals[_EXPLAINING] = sum(engine.assessment.flagged_cycles for engine in engines) - reused
        if reused:
            self._progress.say(f"Flagged cycles explained before: {reused:,}. New: {self._totals[_EXPLAINING]:,}.")
        if self._totals[_EXPLAINING]:
            self._advance(_EXPLAINING, 0)

    def _groups(self, engines: Sequence[Engine]) -> Iterator[list[Engine]]:
        group: list[Engine] = []
        cycles = rows = 0
        for engine in engines:
            if cycles >= _CYCLES_PER_WORKER_AND_WAVE * self._pool.workers or rows >= _ROWS_PER_WAVE:
                yield group
                group, cycles, rows = [], 0, 0
            group.append(engine)
            cycles, rows = cycles + engine.assessment.flagged_cycles, rows + len(engine.scored.scores)
        yield group

    def _short_reports(self, engines: Sequence[Engine]) -> list[EngineTask]:
        return [self._task(engine, self._analysis.whole(engine), Explained()) for engine in engines]

    def _evidence_reports(self) -> Iterator[EngineTask]:
        for each in sorted(self._explaining.values(), key=lambda each: -each.engine.assessment.flagged_cycles):
            if isinstance(explained := each.result(), Failure):
                self._finish(each.engine, explained)
            else:
                yield self._task(each.engine, each.scored, explained)

    def _task(self, engine: Engine, scored: ScoredEngine, explained: Explained) -> EngineTask:
        case = EngineCase(
            folder=engine.folder,
            scored=scored,
            assessment=engine.assessment,
            change=self._analysis.change_of.get(engine.id),
            explanations=explained.cycles,
            healthy_ig=explained.healthy_ig,
            attachments=self._journal.explained(engine, explained.cycles, explained.latest),
            forecast=engine.forecast,
            handling=engine.handling,
            latest=explained.latest,
            previous=self._ranked_at(self._rank_of[engine.id] - 1),
            next=self._ranked_at(self._rank_of[engine.id] + 1),
        )
        return EngineTask(case)

    def _ranked_at(self, rank: int) -> tuple[str, str] | None:
        ranked = self._analysis.ranked
        return (ranked[rank].id, ranked[rank].folder) if 0 <= rank < len(ranked) else None

    def _run_wave(self, tasks: Sequence[Task]) -> None:
        with closing(self._pool.run(tasks)) as results:
            for task, result in results:
                if isinstance(task, SampleTask):
                    self._sampled |= {} if isinstance(result, Failure) else {task: result}
                elif isinstance(task, WindowTask):
                    self._accept(task, result)
                elif isinstance(task, EngineTask):
                    self._finish(self._analysis.engines[task.case.assessment.engine], result)
                elif isinstance(task, FleetTask):
                    self._fleet_documents = result
                    self._advance(_WRITING, 1)

    def _accept(self, task: WindowTask, result: list[Any] | Failure) -> None:
        self._explaining[task.windows[0].engine].accept(task, result)
        if isinstance(task, CycleTask) and not isinstance(result, Failure):
            self._journal.keep(result)
        if type(task) is CycleTask:
            self._advance(_EXPLAINING, len(task.windows))

    def _finish(self, engine: Engine, result: dict[str, bytes] | Failure) -> None:
        if isinstance(result, Failure):
            self._journal.failed(engine, result.reason)
        else:
            self._journal.rendered(engine, result)
        self._advance(_WRITING, 1)

    def _advance(self, stage: str, count: int) -> None:
        self._done[stage] += count
        self._progress.step(stage, self._done[stage], self._totals[stage])
