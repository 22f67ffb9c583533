"""Closes a run: its result files, its record, and what the caller gets back."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from reportgen.arguments import PathLike
from reportgen.assess.results import Status
from reportgen.detector.bundle import detector_files
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet
from reportgen.fleet.snapshot import fleet_parts
from reportgen.pipeline.result_files import ATTRIBUTIONS, ENGINES, EVENTS, FORECASTS, METRICS, SCORES, EngineWork
from reportgen.pipeline.results import Analysis, Engine
from reportgen.review.memory import MEMORY
from reportgen.store.record import (
    FORMAT_VERSION,
    ChangeRecord,
    EngineRecord,
    RemovalsRecord,
    RunRecord,
    Settings,
    encode_json,
)
from reportgen.store.tables import read_table
from reportgen.store.workspace import Workspace
from reportgen.versions import library_versions

if TYPE_CHECKING:
    import pandas as pd

RESULTS, INPUTS, DETECTOR, LOGO = "results/", "inputs/", "detector/", "logo"


@dataclass(frozen=True)
class RunResult:
    """A finished run or evaluation. The tables are read from its folder."""

    folder: Path
    record: RunRecord = field(repr=False)
    failures: dict[str, str] = field(default_factory=dict)  # "engine 7" or "the fleet" → why its report failed

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def statuses(self) -> dict[Status, int]:
        counts = Counter(engine.status for engine in self.record.engines)
        return {status: counts[status] for status in Status}

    @property
    def engines(self) -> pd.DataFrame:
        return read_table(self.folder / RESULTS / ENGINES)

    @property
    def scores(self) -> pd.DataFrame:
        return read_table(self.folder / RESULTS / SCORES)

    @property
    def events(self) -> pd.DataFrame:
        return read_table(self.folder / RESULTS / EVENTS)

    @property
    def forecasts(self) -> pd.DataFrame:
        return read_table(self.folder / RESULTS / FORECASTS)

    @property
    def attributions(self) -> pd.DataFrame:
        if self.record.kind != "run":
            raise InputError("An evaluation explains no cycle. Use `run` for attributions.")
        return read_table(self.folder / RESULTS / ATTRIBUTIONS)

    @property
    def metrics(self) -> dict[str, Any] | None:
        if RESULTS + METRICS not in self.record.outputs:
            return None
        return msgspec.json.decode((self.folder / RESULTS / METRICS).read_bytes(), type=dict[str, Any])


def output_folder(out: PathLike | None, fleet: Fleet, run_id: str) -> Path:
    if out is not None:
        return Path(out)
    name = fleet.nasa_subset or ("demo" if fleet.simulated else Path(next((s.name for s in fleet.sources), "")).stem)
    return Path("output", f"{re.sub(r'[^A-Za-z0-9_]+', '-', name)[:40].strip('-') or 'fleet'}-{run_id}")


def stage_inputs(workspace: Workspace, analysis: Analysis, *, originals: bool) -> dict[str, str]:
    """All that the next run needs to continue this one."""
    inputs = fleet_parts(analysis.fleet, originals)
    outputs = {INPUTS + name: workspace.add(INPUTS + name, parts) for name, parts in inputs.items()}
    outputs |= workspace.add_all(DETECTOR, detector_files(analysis.detector))
    return outputs | workspace.add_all("", {MEMORY: encode_json(analysis.memory)})


def stage_results(workspace: Workspace, tables: Mapping[str, Iterable[bytes]]) -> dict[str, str]:
    return {RESULTS + name: workspace.add(RESULTS + name, parts) for name, parts in tables.items()}


def make_record(
    kind: Literal["run", "evaluation"],
    run_id: str,
    created: datetime,
    settings: Settings,
    analysis: Analysis,
    work: Mapping[str, EngineWork],
    outputs: dict[str, str],
) -> RunRecord:
    fleet, plan = analysis.fleet, analysis.plan
    return RunRecord(
        format_version=FORMAT_VERSION,
        kind=kind,
        run_id=run_id,
        created=created,
        settings=settings,
        versions=library_versions(),
        detector_id=analysis.detector.id,
        inputs={source.name: source.sha256 for source in fleet.sources},
        simulated=fleet.simulated,
        nasa_subset=fleet.nasa_subset,
        engines=tuple(_engine_record(each, work.get(each.id, EngineWork()), fleet) for each in analysis.ranked),
        changes=tuple(ChangeRecord(**vars(change)) for change in analysis.changes),
        documents=(),
        outputs=dict(sorted(outputs.items())),
        as_of=analysis.as_of,
        removals=tuple(RemovalsRecord(unit=plan.unit, **vars(each)) for each in plan.removals) if plan else (),
    )


def _engine_record(engine: Engine, work: EngineWork, fleet: Fleet) -> EngineRecord:
    found, entry = engine.assessment, engine.handling.entry
    return EngineRecord(
        engine=engine.id,
        folder=engine.folder,
        status=found.status,
        last_cycle=found.last_cycle,
        onset_cycle=found.onset_cycle,
        flagged_cycles=found.flagged_cycles,
        leading_feature=work.leading_feature,
        suspect_feature=found.suspect_feature and fleet.catalogue[found.suspect_feature].sensor,
        report_failed=work.failure is not None,
        standing=engine.handling.standing,
        is_missing=engine.handling.is_missing,
        note=entry.note if entry else None,
        noted_by=entry.by if entry else None,
        noted_on=entry.day if entry else None,
        cycles_left=engine.forecast.cycles_left,
        cycles_left_low=engine.forecast.low,
        due_date=engine.forecast.due_date,
        silent_days=found.silent_days,
    )
