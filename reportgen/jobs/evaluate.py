"""The `evaluate` job: scores, statuses and detection figures, without explanations or documents."""

from typing import Unpack

from reportgen import clock
from reportgen.jobs.options import EvaluateOptions, FleetData, require_known
from reportgen.jobs.sources import load_sources
from reportgen.pipeline.analysis import analyse, select_engines
from reportgen.pipeline.identity import run_id_of
from reportgen.pipeline.recording import RunResult, make_record, output_folder, stage_results
from reportgen.progress import SILENT, Progress
from reportgen.store.record import Settings
from reportgen.store.workspace import claim


def evaluate(
    data: "FleetData | None" = None, *, progress: Progress = SILENT, **options: Unpack[EvaluateOptions]
) -> RunResult:
    """Score and assess every engine, and write `results/`."""
    require_known(options, EvaluateOptions)
    fleet, detector = load_sources(data, options, progress)
    settings = Settings(engines=select_engines(fleet, options.get("engines")), scaled=options.get("scaled", False))
    analysis = analyse(fleet, detector, settings)
    run_id = run_id_of(fleet, detector, settings)
    with claim(output_folder(options.get("out"), fleet, run_id)) as workspace:
        record = workspace.finished(run_id, replace=options.get("replace", False))
        if record is None:
            workspace.begin(run_id)
            outputs = stage_results(workspace, analysis, {}, ())
            record = make_record("evaluation", run_id, clock.now(), settings, analysis, {}, (), outputs)
            workspace.publish(record)
    return RunResult(workspace.folder, record)
