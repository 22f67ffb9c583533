"""The `evaluate` job: a run's results, without explanations or documents."""

from dataclasses import replace

from reportgen import clock
from reportgen.jobs.analysing import load_analysis
from reportgen.jobs.options.reporting import EvaluateOptions
from reportgen.pipeline.identity import run_id_of
from reportgen.pipeline.previous import Previous
from reportgen.pipeline.recording import RunResult, make_record, output_folder, stage_inputs, stage_results
from reportgen.pipeline.result_files import table_parts
from reportgen.progress import Progress
from reportgen.review.memory import untold
from reportgen.store.record import Settings
from reportgen.store.workspace import claim


def evaluate(options: EvaluateOptions, progress: Progress) -> RunResult:
    previous = Previous(options.previous) if options.previous else None
    analysis, settings = load_analysis(options, Settings(), previous, None, progress)
    fleet = analysis.fleet
    analysis = replace(analysis, memory=untold(analysis.memory, previous.memory(fleet) if previous else None))
    run_id = run_id_of(fleet, analysis.detector, settings)
    with claim(output_folder(options.out, fleet, run_id)) as workspace:
        record = workspace.finished(run_id, replace=options.replace)
        if record is None:
            workspace.begin(run_id)
            outputs = stage_inputs(workspace, analysis, originals=False)
            outputs |= stage_results(workspace, table_parts(analysis, {}))
            record = make_record("evaluation", run_id, clock.now(), settings, analysis, {}, outputs)
            workspace.publish(record)
    return RunResult(workspace.folder, record)
