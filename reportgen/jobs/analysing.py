"""What `run` and `evaluate` have in common: from their options to an analysis."""

from contextlib import nullcontext
from dataclasses import replace

from reportgen.assess.status import newest_date
from reportgen.jobs.options.reporting import RunOptions
from reportgen.jobs.sources import load_sources
from reportgen.parallel.fan_out import Pool
from reportgen.parallel.pool import open_pool
from reportgen.pipeline import judging
from reportgen.pipeline.analysis import analyse, is_large, select_engines
from reportgen.pipeline.previous import Previous
from reportgen.pipeline.results import Analysis
from reportgen.progress import Progress
from reportgen.review.memory import Memory
from reportgen.store.record import Settings

_READINGS_KEPT = 20_000_000  # about 700 MB; engines beyond them are scored again when their reports are made


def load_analysis(
    options: RunOptions, settings: Settings, previous: Previous | None, pool: Pool | None, progress: Progress
) -> tuple[Analysis, Settings]:
    """`pool` is that which will make the reports, if any. The settings gain the options that decide a status."""
    fleet, detector = load_sources(options, previous, progress)
    settings = replace(
        settings,
        engines=select_engines(fleet, options.engines),
        scaled=options.scaled,
        previous_run_id=previous.record.run_id if previous else None,
        # Later flights count whatever the day is called, and without dates no day means anything.
        as_of=max(options.as_of, newest) if options.as_of and (newest := newest_date(fleet)) else None,
        review_days=options.review_days,
    )
    memory, kept = previous.memory(fleet) if previous else None, _READINGS_KEPT if pool else 0
    wants_own = pool is None and is_large(fleet)
    with open_pool(options.jobs, options.scheduler, [judging.__name__]) if wants_own else nullcontext(pool) as workers:
        analysis = analyse(fleet, detector, settings, memory, keep_readings=kept, pool=workers, progress=progress)
    if memory and options.data is not None and _ends(memory) == _ends(analysis.memory):
        progress.say("This data has no flight later than the previous run's.")
    if analysis.detection and (shared := analysis.training_engines):
        progress.say(f"Training engines of this detector in the data: {shared}. Figures on them are optimistic.")
    return analysis, settings


def _ends(memory: Memory) -> dict[str, int]:
    return {engine: each.last_cycle for engine, each in memory.engines.items()}
