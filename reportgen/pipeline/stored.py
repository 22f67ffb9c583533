"""A finished run, opened again from its own copies of the data and the detector."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from reportgen.arguments import PathLike
from reportgen.detector.bundle import Detector, open_detector
from reportgen.errors import InputError
from reportgen.explainers.results import CycleExplanation
from reportgen.fleet.history import Fleet
from reportgen.fleet.snapshot import fleet_from_files
from reportgen.parallel.pool import open_pool
from reportgen.parallel.worker import Failure
from reportgen.pipeline import tasks
from reportgen.pipeline.analysis import Analysis, Engine, analyse
from reportgen.pipeline.cases import make_context, make_look
from reportgen.pipeline.explaining import Explaining
from reportgen.pipeline.journal import folder_of
from reportgen.pipeline.result_files import EXPLANATIONS
from reportgen.render.inputs import Context
from reportgen.store.record import RunRecord, is_intact, read_record

INPUTS, DETECTOR, LOGO = "inputs/", "detector/", "logo"


@dataclass(frozen=True, eq=False)
class StoredRun:
    folder: Path
    record: RunRecord
    fleet: Fleet
    detector: Detector

    @cached_property
    def analysis(self) -> Analysis:
        """Scores and statuses computed afresh, not read from `results/`."""
        return analyse(self.fleet, self.detector, self.record.settings)

    @cached_property
    def context(self) -> Context:
        record, settings = self.record, self.record.settings
        logo = (settings.logo_type, (self.folder / INPUTS / LOGO).read_bytes()) if settings.logo_type else None
        context = make_context(self.analysis, record.run_id, record.created, settings, make_look(settings, logo))
        return replace(context, versions=record.versions)

    def explain_flagged(self, jobs: int | None = None) -> Iterator[tuple[Engine, tuple[CycleExplanation, ...]]]:
        """Every flagged cycle that the run could explain, explained afresh by the same tasks."""
        failed = {engine.engine for engine in self.record.engines if engine.report_failed}
        flagged = [
            engine
            for engine in self.analysis.engines.values()
            if engine.assessment.flagged_cycles
            and (engine.id not in failed or folder_of(engine) + EXPLANATIONS in self.record.outputs)
        ]
        explaining = Explaining(self.detector)
        with open_pool(jobs, None, preload=tasks.__name__) as pool:
            pool.share(tasks.Shared(self.detector, self.context))
            for task, result in pool.run(explaining.tasks(flagged)):
                explaining.accept(task, result)
        for engine in flagged:
            explained = explaining.take(engine)
            if isinstance(explained, Failure):
                raise InputError(f"Engine {engine.id} could not be explained: {explained.reason}")
            yield engine, explained.cycles


def open_run(run: PathLike) -> StoredRun:
    folder = Path(run)
    record = read_record(folder)
    if record.kind != "run":
        raise InputError(f"{folder} holds an evaluation, which keeps no data or detector. Use `reportgen run` first.")
    for name, digest in record.outputs.items():
        if name.startswith((INPUTS, DETECTOR)) and not is_intact(folder / name, digest):
            raise InputError(f"{folder / name} is missing or has changed since the run.")
    return StoredRun(folder, record, fleet_from_files(folder / INPUTS), open_detector(folder / DETECTOR))
