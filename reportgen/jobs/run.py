"""The `run` job: from sensor histories to a folder of reports."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from reportgen import clock
from reportgen.assess.results import Status
from reportgen.detector.bundle import detector_files
from reportgen.errors import InputError
from reportgen.evidence.limits import read_limits
from reportgen.fleet.snapshot import fleet_to_files
from reportgen.jobs.options.reporting import RunOptions
from reportgen.jobs.sources import load_sources
from reportgen.parallel.pool import Pool, open_pool
from reportgen.parallel.worker import Failure
from reportgen.pipeline import tasks
from reportgen.pipeline.analysis import Analysis, analyse, select_engines
from reportgen.pipeline.cases import make_context
from reportgen.pipeline.identity import run_id_of
from reportgen.pipeline.journal import Journal, folder_of
from reportgen.pipeline.recording import RESULTS, RunResult, make_record, output_folder, stage_results
from reportgen.pipeline.result_files import ATTRIBUTIONS, CHECKS, HEADERS
from reportgen.pipeline.schedule import Production
from reportgen.pipeline.stored import DETECTOR, INPUTS, LOGO
from reportgen.progress import Progress
from reportgen.render.inputs import Context, Look
from reportgen.render.naming import document_id, file_name
from reportgen.render.readiness import check_ready
from reportgen.render.themes.look import load_look
from reportgen.review.changes import compare
from reportgen.review.results import Change
from reportgen.store.record import Document, RunRecord, Settings, read_record
from reportgen.store.workspace import Workspace, claim


def run(options: RunOptions, progress: Progress) -> RunResult:
    look = load_look(
        options.organisation, options.title, options.fleet_name, options.paper, options.logo, options.templates
    )
    previous = read_record(options.previous) if options.previous else None
    settings = _settings(options, look, previous)
    with open_pool(options.jobs, options.scheduler, preload="reportgen.pipeline.preload") as pool:
        check_ready(look, settings.languages, settings.formats)
        fleet, detector = load_sources(options, progress)
        settings = replace(settings, engines=select_engines(fleet, options.engines))
        analysis = analyse(fleet, detector, settings)
        changes = _changes(previous, analysis, settings)
        run_id = run_id_of(fleet, detector, settings, look)
        with claim(output_folder(options.out, fleet, run_id)) as workspace:
            if record := workspace.finished(run_id, replace=options.replace):
                progress.say("This run is already finished and its files are unchanged.")
                return RunResult(workspace.folder, record)
            context = make_context(analysis, run_id, _begin(workspace, run_id), settings, look)
            return _produce(workspace, analysis, context, settings, changes, pool, progress)


def _settings(options: RunOptions, look: Look, previous: RunRecord | None) -> Settings:
    return Settings(
        formats=tuple(sorted(options.format)),
        languages=options.lang or ("en",),
        as_of=options.as_of,
        review_days=options.review_days,
        scaled=options.scaled,
        organisation=look.organisation,
        title=look.title,
        fleet_name=look.fleet_name,
        paper=look.paper,
        logo_type=look.logo[0] if look.logo else None,
        limits=read_limits(options.limits) if options.limits else None,
        previous_run_id=previous.run_id if previous else None,
    )


def _changes(previous: RunRecord | None, analysis: Analysis, settings: Settings) -> tuple[Change, ...]:
    if previous is None:
        return ()
    subsets = {previous.nasa_subset, analysis.fleet.nasa_subset} - {None}
    if previous.simulated != analysis.fleet.simulated or len(subsets) > 1:
        raise InputError("--previous names a run on another fleet, whose engines cannot be compared with these.")
    before = {each.engine: Status(each.status) for each in previous.engines}
    now = {engine.id: engine.assessment.status for engine in analysis.ranked}
    # An engine that either run left out by --engines is neither new nor missing.
    chosen = [set(engines) for engines in (previous.settings.engines, settings.engines) if engines]
    return tuple(change for change in compare(before, now) if all(change.engine in each for each in chosen))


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
    workspace: Workspace,
    analysis: Analysis,
    context: Context,
    settings: Settings,
    changes: Sequence[Change],
    pool: Pool,
    progress: Progress,
) -> RunResult:
    outputs = workspace.add_all(INPUTS, fleet_to_files(analysis.fleet))
    outputs |= workspace.add_all(INPUTS, {LOGO: context.look.logo[1]} if context.look.logo else {})
    outputs |= workspace.add_all(DETECTOR, detector_files(analysis.detector))
    documents = _documents(analysis, context)
    workspace.require_room([*outputs, *(each.path for each in documents), *(RESULTS + name for name in HEADERS)])

    journal = Journal(workspace, analysis)
    pool.share(tasks.Shared(analysis.detector, context))
    fleet_documents = Production(analysis, changes, journal, pool, progress).run()

    failures = {f"engine {engine}": work.failure for engine, work in journal.work.items() if work.failure}
    if isinstance(fleet_documents, Failure):
        failures["the fleet"] = fleet_documents.reason
    else:
        outputs |= workspace.add_all("", fleet_documents)
    for work in journal.work.values():
        outputs |= work.files
    outputs |= {RESULTS + name: workspace.add(RESULTS + name, journal.table(name)) for name in (ATTRIBUTIONS, CHECKS)}
    outputs |= stage_results(workspace, analysis, journal.work, changes)
    record = replace(
        make_record("run", context.run_id, context.created, settings, analysis, journal.work, changes, outputs),
        documents=tuple(each for each in documents if each.path in outputs),
        fleet_report_failed=isinstance(fleet_documents, Failure),
    )
    workspace.publish(record)
    return RunResult(workspace.folder, record, failures)
