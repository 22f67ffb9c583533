"""The `evaluate` job: scores, statuses and detection figures, without explanations or documents."""

from reportgen import clock
from reportgen.jobs.options.reporting import EvaluateOptions
from reportgen.jobs.sources import load_sources
from reportgen.pipeline.analysis import analyse, select_engines
from reportgen.pipeline.identity import run_id_of
from reportgen.pipeline.recording import RunResult, make_record, output_folder, stage_results
from reportgen.progress import Progress
from reportgen.store.record import Settings
from reportgen.store.workspace import claim


def evaluate(options: EvaluateOptions, progress: Progress) -> RunResult:
    fleet, detector = load_sources(options, progress)
    settings = Settings(
        engines=select_engines(fleet, options.engines),
        scaled=options.scaled,
        as_of=options.as_of,
        review_days=options.review_days,
    )
    analysis = analyse(fleet, detector, settings)
    run_id = run_id_of(fleet, detector, settings)
    with claim(output_folder(options.out, fleet, run_id)) as workspace:
        record = workspace.finished(run_id, replace=options.replace)
        if record is None:
            workspace.begin(run_id)
            outputs = stage_results(workspace, analysis, {}, ())
            record = make_record("evaluation", run_id, clock.now(), settings, analysis, {}, (), outputs)
            workspace.publish(record)
    return RunResult(workspace.folder, record)
