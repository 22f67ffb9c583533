"""The order in which a run's explanations and reports are made.

joblib runs lists of independent tasks, so the work goes in waves: each explains one group of flagged engines and
renders the group before. Long tasks lead a wave and short ones end it, which keeps every core busy until its end.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing

from reportgen.parallel.pool import Pool
from reportgen.parallel.worker import Failure, Task
from reportgen.pipeline.analysis import Analysis, Engine
from reportgen.pipeline.cases import fleet_case, shap_summary
from reportgen.pipeline.explaining import Explained, Explaining, sample_tasks
from reportgen.pipeline.journal import Journal
from reportgen.pipeline.tasks import CompileTask, CycleTask, EngineTask, FleetTask, WarmUpTask, WindowTask
from reportgen.progress import Progress
from reportgen.render.inputs import EngineCase
from reportgen.review.results import Change

_CYCLES_PER_WORKER_AND_WAVE = 500  # bounds both the explanations held in memory and the work that a kill loses
# In units of one-page reports; only the balance of the last wave depends on these.
_COST_OF_FLEET_REPORT, _COST_OF_EVIDENCE_REPORT = 40, 7


class Production:
    def __init__(
        self, analysis: Analysis, changes: Sequence[Change], journal: Journal, pool: Pool, progress: Progress
    ) -> None:
        self._analysis, self._journal, self._pool, self._progress = analysis, journal, pool, progress
        self._changes = changes
        self._change_of = {change.engine: change for change in changes}
        self._explaining = Explaining(analysis.detector)
        self._remaining = [engine for engine in analysis.engines.values() if engine.id not in journal.work]
        cycles = sum(engine.assessment.flagged_cycles for engine in self._remaining)
        self._totals = {"Explaining cycles": cycles, "Writing reports": len(self._remaining) + 1}
        self._done = dict.fromkeys(self._totals, 0)
        self._fleet_documents: dict[str, bytes] | Failure = {}

    def run(self) -> dict[str, bytes] | Failure:
        """Stage every engine's files, and return the fleet's documents."""
        if self._journal.work:
            self._progress.say(f"Resuming: {len(self._journal.work)} engines are done, {len(self._remaining)} remain.")
        flagged = [engine for engine in self._remaining if engine.assessment.flagged_cycles]
        quiet = [self._task(engine, Explained()) for engine in self._remaining if not engine.assessment.flagged_cycles]
        groups = list(self._groups(flagged))
        spare = _COST_OF_FLEET_REPORT * (self._pool.workers - 1) - _COST_OF_EVIDENCE_REPORT * len(groups[-1])
        held_back = min(max(spare, 0), len(quiet) // 2)
        sampling = sample_tasks(list(self._analysis.engines.values()))

        leading: list[Task] = [CompileTask()] if flagged else []
        leading += [WarmUpTask()] if flagged and spare > len(quiet) else []
        leading += [*sampling, *quiet[held_back:]]
        for group in groups:
            self._run_wave([*leading, *self._explaining.tasks(group)])
            leading = list(self._evidence_reports(group))

        sample = self._explaining.take_sample(sampling)
        summary = shap_summary(self._analysis.detector.features, self._journal, sample)
        work = dict(self._journal.work)
        fleet = FleetTask(fleet_case(self._analysis, work, self._changes, summary))
        self._run_wave([fleet, *leading, *quiet[:held_back]])
        if any(each.failure != work[engine].failure for engine, each in self._journal.work.items()):
            # The fleet report was made beside the last engines' and must not link to one that failed.
            self._totals["Writing reports"] += 1
            self._run_wave([FleetTask(fleet_case(self._analysis, self._journal.work, self._changes, summary))])
        return self._fleet_documents

    def _groups(self, engines: Sequence[Engine]) -> Iterator[list[Engine]]:
        group: list[Engine] = []
        cycles = 0
        for engine in engines:
            if cycles >= _CYCLES_PER_WORKER_AND_WAVE * self._pool.workers:
                yield group
                group, cycles = [], 0
            group.append(engine)
            cycles += engine.assessment.flagged_cycles
        yield group

    def _evidence_reports(self, engines: Sequence[Engine]) -> Iterator[EngineTask]:
        for engine in sorted(engines, key=lambda engine: -engine.assessment.flagged_cycles):
            explained = self._explaining.take(engine)
            if isinstance(explained, Failure):
                self._finish(engine, explained)
            else:
                yield self._task(engine, explained)

    def _task(self, engine: Engine, explained: Explained) -> EngineTask:
        case = EngineCase(
            folder=engine.folder,
            scored=engine.scored,
            assessment=engine.assessment,
            change=self._change_of.get(engine.id),
            explanations=explained.cycles,
            healthy_ig=explained.healthy_ig,
            attachments=self._journal.explained(engine, explained.cycles),
        )
        return EngineTask(case)

    def _run_wave(self, tasks: Sequence[Task]) -> None:
        with closing(self._pool.run(tasks)) as results:
            for task, result in results:
                if isinstance(task, WindowTask):
                    self._explaining.accept(task, result)
                if isinstance(task, CycleTask):
                    self._advance("Explaining cycles", len(task.windows))
                elif isinstance(task, EngineTask):
                    self._finish(self._analysis.engines[task.case.assessment.engine], result)
                elif isinstance(task, FleetTask):
                    self._fleet_documents = result
                    self._advance("Writing reports", 1)

    def _finish(self, engine: Engine, result: dict[str, bytes] | Failure) -> None:
        if isinstance(result, Failure):
            self._journal.failed(engine, result.reason)
        else:
            self._journal.rendered(engine, result)
        self._advance("Writing reports", 1)

    def _advance(self, stage: str, count: int) -> None:
        self._done[stage] += count
        self._progress.step(stage, self._done[stage], self._totals[stage])
