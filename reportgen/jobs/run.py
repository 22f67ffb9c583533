"""The `run` job: from sensor histories to a folder of reports."""

from dataclasses import replace
from datetime import datetime

from reportgen import clock
from reportgen.evidence.limits import read_limits
from reportgen.jobs.analysing import load_analysis
from reportgen.jobs.options.reporting import RunOptions
from reportgen.parallel.fan_out import Pool
from reportgen.parallel.pool import open_pool
from reportgen.parallel.worker import Failure
from reportgen.pipeline import tasks
from reportgen.pipeline.cases import engine_summary, make_context
from reportgen.pipeline.identity import run_id_of
from reportgen.pipeline.journal import Journal, folder_of
from reportgen.pipeline.previous import Previous
from reportgen.pipeline.recording import (
    INPUTS,
    LOGO,
    RESULTS,
    RunResult,
    make_record,
    output_folder,
    stage_inputs,
    stage_results,
)
from reportgen.pipeline.result_files import HEADERS, table_parts
from reportgen.pipeline.results import Analysis
from reportgen.pipeline.schedule import Production
from reportgen.pipeline.starter_log import starter_log
from reportgen.progress import Progress
from reportgen.render.brief import make_briefs
from reportgen.render.inputs import Context, Look
from reportgen.render.naming import document_id, file_name
from reportgen.render.readiness import check_ready
from reportgen.render.themes.look import load_look
from reportgen.store.briefs import BRIEFS
from reportgen.store.finished import STARTER_LOG
from reportgen.store.record import Document, Settings, encode_json
from reportgen.store.workspace import Workspace, claim


def run(options: RunOptions, progress: Progress) -> RunResult:
    look = load_look(
        options.organisation, options.title, options.fleet_name, options.paper, options.logo, options.templates
    )
    previous = Previous(options.previous) if options.previous else None
    settings = _settings(options, look)
    with open_pool(options.jobs, options.scheduler, preload=tasks.preloads(settings.formats)) as pool:
        check_ready(look, settings.languages, settings.formats)
        analysis, settings = load_analysis(options, settings, previous, pool, progress)
        run_id = run_id_of(analysis.fleet, analysis.detector, settings, look)
        with claim(output_folder(options.out, analysis.fleet, run_id)) as workspace:
            if record := workspace.finished(run_id, replace=options.replace):
                progress.say("This run is already finished and its files are unchanged.")
                return RunResult(workspace.folder, record)
            context = make_context(analysis, run_id, _begin(workspace, run_id), settings, look)
            stored = previous.explanations(analysis.detector) if previous else {}
            return _produce(Journal(workspace, analysis, stored), analysis, context, settings, pool, progress)


def _settings(options: RunOptions, look: Look) -> Settings:
    return Settings(
        formats=tuple(sorted(options.format)),
        languages=options.lang or ("en",),
        organisation=look.organisation,
        title=look.title,
        fleet_name=look.fleet_name,
        paper=look.paper,
        logo_type=look.logo[0] if look.logo else None,
        limits=read_limits(options.limits) if options.limits else None,
    )


def _begin(workspace: Workspace, run_id: str) -> datetime:
    """When the run was first started, so that documents made before and after an interruption agree."""
    workspace.begin(f"{run_id} {clock.fixed_time()}")
    if started := workspace.note("created"):
        return datetime.fromisoformat(started.decode())
    created = clock.now()
    workspace.keep_note("created", created.isoformat().encode())
    return created


def _documents(analysis: Analysis, context: Context) -> list[Document]:
    return [
        Document(
            document_id(context.run_id, engine.folder if engine else None, language),
            (folder_of(engine) if engine else "") + file_name(engine is None, kind, language, context.languages),
            engine.id if engine else None,
            language,
            kind,
        )
        for engine in (None, *analysis.ranked)
        for language in context.languages
        for kind in context.formats
    ]


def _produce(
    journal: Journal, analysis: Analysis, context: Context, settings: Settings, pool: Pool, progress: Progress
) -> RunResult:
    workspace, work = journal.workspace, journal.work
    outputs = stage_inputs(workspace, analysis, originals=True)
    outputs |= workspace.add_all(INPUTS, {LOGO: context.look.logo[1]} if context.look.logo else {})
    outputs |= workspace.add_all("", {STARTER_LOG: starter_log(analysis)})
    documents = _documents(analysis, context)
    workspace.require_room([*outputs, *(each.path for each in documents), *(RESULTS + name for name in HEADERS)])

    pool.share(tasks.Shared(analysis.detector, context))
    fleet_documents = Production(analysis, journal, pool, progress).run()

    failures = {f"engine {engine}": each.failure for engine, each in work.items() if each.failure}
    if isinstance(fleet_documents, Failure):
        failures["the fleet"] = fleet_documents.reason
    else:
        outputs |= workspace.add_all("", fleet_documents)
    for each in work.values():
        outputs |= each.files
    briefs = make_briefs(context, [engine_summary(engine, work[engine.id]) for engine in analysis.ranked])
    outputs |= workspace.add_all("", {BRIEFS: encode_json(briefs)})
    outputs |= stage_results(workspace, table_parts(analysis, work) | journal.tables())
    record = replace(
        make_record("run", context.run_id, context.created, settings, analysis, work, outputs),
        documents=tuple(each for each in documents if each.path in outputs),
        fleet_report_failed=isinstance(fleet_documents, Failure),
    )
    workspace.publish(record)
    return RunResult(workspace.folder, record, failures)
