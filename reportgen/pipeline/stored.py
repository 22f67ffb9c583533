"""A finished run, opened again from its own copies of the data and the detector."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from reportgen.arguments import PathLike
from reportgen.detector.bundle import Detector, open_detector
from reportgen.detector.results import ScoredEngine
from reportgen.errors import InputError
from reportgen.explainers.problem import Problem
from reportgen.explainers.results import CycleExplanation
from reportgen.fleet.history import Fleet
from reportgen.fleet.snapshot import fleet_from_files
from reportgen.parallel.pool import open_pool
from reportgen.parallel.worker import Failure
from reportgen.pipeline import tasks
from reportgen.pipeline.analysis import analyse, judge
from reportgen.pipeline.cases import make_context
from reportgen.pipeline.explaining import split, window_at
from reportgen.pipeline.recording import DETECTOR, INPUTS, LOGO
from reportgen.pipeline.results import Analysis
from reportgen.render.inputs import Context, Look
from reportgen.store.record import RunRecord, Settings, is_intact, read_record


@dataclass(frozen=True, eq=False)
class StoredRun:
    folder: Path
    record: RunRecord
    fleet: Fleet
    detector: Detector

    @cached_property
    def settings(self) -> Settings:
        """With the day that the run judged by, which a package of a few engines could not find again."""
        return replace(self.record.settings, as_of=self.record.as_of)

    @cached_property
    def analysis(self) -> Analysis:
        """Scores and statuses computed afresh, not read from `results/`."""
        return analyse(self.fleet, self.detector, self.settings, may_refuse=False)  # it was accepted once

    def judge(self, scored: Sequence[ScoredEngine]) -> Analysis:
        return judge(scored, self.fleet, self.detector, self.settings)

    @cached_property
    def problem(self) -> Problem:
        return tasks.problem_of(self.detector, by_cell=self.record.format_version == 1)

    @cached_property
    def context(self) -> Context:
        record, settings = self.record, self.record.settings
        logo = (settings.logo_type, (self.folder / INPUTS / LOGO).read_bytes()) if settings.logo_type else None
        look = Look(settings.organisation, settings.title, settings.fleet_name, settings.paper, logo)
        context = make_context(self.analysis, record.run_id, record.created, settings, look)
        return replace(context, versions=record.versions)

    def explain(
        self, cycles: Mapping[str, Sequence[int]], jobs: int | None = None
    ) -> Iterator[tuple[str, tuple[CycleExplanation, ...]]]:
        """These scored cycles of each engine, explained afresh by the same tasks as in a run."""
        work = []
        for engine, own in cycles.items():
            scored = self.analysis.engines[engine].scored
            windows = [window_at(scored, row) for row in scored.history.cycles.searchsorted(own).tolist()]
            work += split(tasks.CycleTask, windows, by_cell=self.problem.by_cell)
        found: dict[tuple[str, int], CycleExplanation] = {}
        with open_pool(jobs, None, preload=[tasks.__name__]) as pool:
            pool.share(tasks.Shared(self.detector, self.context))
            for task, result in pool.run(work):
                if isinstance(result, Failure):
                    raise InputError(f"Engine {task.windows[0].engine} could not be explained: {result.reason}")
                found |= {(each.engine, each.cycle): each for each in result}
        for engine, own in cycles.items():
            yield engine, tuple(found[engine, cycle] for cycle in own)


def require_intact(folder: Path, record: RunRecord, *parts: str) -> None:
    for name, digest in record.outputs.items():
        if name.startswith(parts) and not is_intact(folder / name, digest):
            raise InputError(f"{folder / name} is missing or has changed since the run.")


def keeps_inputs(record: RunRecord) -> bool:
    return record.kind == "run" or record.format_version > 1


def open_run(run: PathLike) -> StoredRun:
    folder = Path(run)
    record = read_record(folder)
    if not keeps_inputs(record):
        raise InputError(f"{folder} holds an evaluation that kept no data or detector. Use `reportgen run` first.")
    require_intact(folder, record, INPUTS, DETECTOR)
    return StoredRun(folder, record, fleet_from_files(folder / INPUTS), open_detector(folder / DETECTOR))
