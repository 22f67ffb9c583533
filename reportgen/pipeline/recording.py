"""Closes a run: its result files, its record, and what the caller gets back."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from reportgen.arguments import PathLike
from reportgen.assess.results import Status
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet
from reportgen.pipeline.analysis import Analysis, Engine
from reportgen.pipeline.result_files import (
    ATTRIBUTIONS,
    ENGINES,
    HEADERS,
    METRICS,
    SCORES,
    EngineWork,
    engine_table,
    metrics,
    score_rows,
)
from reportgen.review.results import Change
from reportgen.store.record import FORMAT_VERSION, ChangeRecord, EngineRecord, RunRecord, Settings
from reportgen.store.tables import read_table
from reportgen.store.workspace import Workspace
from reportgen.versions import library_versions

if TYPE_CHECKING:
    import pandas as pd

RESULTS = "results/"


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
    def engines(self) -> "pd.DataFrame":
        return read_table(self.folder / RESULTS / ENGINES)

    @property
    def scores(self) -> "pd.DataFrame":
        return read_table(self.folder / RESULTS / SCORES)

    @property
    def attributions(self) -> "pd.DataFrame":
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


def stage_results(
    workspace: Workspace, analysis: Analysis, work: Mapping[str, EngineWork], changes: Sequence[Change]
) -> dict[str, str]:
    scores = chain([HEADERS[SCORES]], map(score_rows, analysis.engines.values()))
    files = {ENGINES: engine_table(analysis, work, changes)}
    if figures := metrics(analysis):
        files[METRICS] = figures
    return {RESULTS + SCORES: workspace.add(RESULTS + SCORES, scores)} | workspace.add_all(RESULTS, files)


def make_record(
    kind: Literal["run", "evaluation"],
    run_id: str,
    created: datetime,
    settings: Settings,
    analysis: Analysis,
    work: Mapping[str, EngineWork],
    changes: Sequence[Change],
    outputs: dict[str, str],
) -> RunRecord:
    return RunRecord(
        format_version=FORMAT_VERSION,
        kind=kind,
        run_id=run_id,
        created=created,
        settings=settings,
        versions=library_versions(),
        detector_id=analysis.detector.id,
        inputs={source.name: source.sha256 for source in analysis.fleet.sources},
        simulated=analysis.fleet.simulated,
        nasa_subset=analysis.fleet.nasa_subset,
        engines=tuple(_engine_record(engine, work.get(engine.id, EngineWork())) for engine in analysis.ranked),
        changes=tuple(ChangeRecord(**vars(change)) for change in changes),
        documents=(),
        outputs=dict(sorted(outputs.items())),
    )


def _engine_record(engine: Engine, work: EngineWork) -> EngineRecord:
    return EngineRecord(
        engine=engine.id,
        folder=engine.folder,
        status=engine.assessment.status,
        last_cycle=engine.assessment.last_cycle,
        onset_cycle=engine.assessment.onset_cycle,
        flagged_cycles=engine.assessment.flagged_cycles,
        leading_feature=next(iter(work.leading_features), None),
        suspect_feature=engine.assessment.suspect_feature,
        report_failed=work.failure is not None,
    )
