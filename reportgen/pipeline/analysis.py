"""From histories to an analysis, a few engines at a time, so that a large fleet's readings are never all in memory."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from reportgen.assess.ageing import check_ageing
from reportgen.assess.partners import with_partners
from reportgen.assess.status import newest_date
from reportgen.detector.bundle import Detector
from reportgen.detector.results import ScoredEngine
from reportgen.detector.validation.misfit import checked
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet, History
from reportgen.parallel.fan_out import Pool
from reportgen.parallel.worker import Failure
from reportgen.pipeline.judging import Judged, Judging
from reportgen.pipeline.results import Analysis, Engine
from reportgen.progress import SILENT, Progress
from reportgen.review.changes import compare
from reportgen.review.memory import Memory
from reportgen.review.results import Change, Standing
from reportgen.store.names import engine_folders
from reportgen.store.record import Settings
from reportgen.tables.cells import engine_id

_ROWS_AT_ONCE = 25_000
_ROWS_WORTH_WORKERS = 200_000  # fewer are judged before a worker has started

_log = logging.getLogger(__name__)


def is_large(fleet: Fleet) -> bool:
    return sum(len(history.cycles) for history in fleet.histories) >= _ROWS_WORTH_WORKERS


def analyse(
    fleet: Fleet,
    detector: Detector,
    settings: Settings,
    previous: Memory | None = None,
    *,
    keep_readings: float = math.inf,
    may_refuse: bool = True,
    pool: Pool | None = None,
    progress: Progress = SILENT,
) -> Analysis:
    """Past `keep_readings`, each engine's readings are let go once it is assessed."""
    # The whole fleet is checked even for a few engines, since a misfit may show only in the whole.
    physical = checked(detector, fleet, scaled=settings.scaled, may_refuse=may_refuse)
    wanted, as_of = set(settings.engines or ()), settings.as_of or newest_date(fleet)
    chosen = replace(physical, histories=tuple(h for h in physical.histories if h.engine in wanted or not wanted))
    tasks = []
    for few in _batches(chosen.histories):
        keep_readings -= sum(len(history.cycles) for history in few) * len(detector.features)
        known = {h.engine: previous.engines[h.engine] for h in few if previous and h.engine in previous.engines}
        judging = Judging(Fleet(chosen.features, few, chosen.catalogue), detector, as_of, settings.review_days, known)
        tasks.append(replace(judging, keeps_readings=keep_readings >= 0))
    if pool is None or not is_large(chosen):
        return _gathered([each for task in tasks for each in task.run(None)], fleet, detector, settings, previous)
    results: dict[Judging, list[Judged]] = {}
    with closing(pool.run(tasks)) as finished:
        for task, result in finished:
            if isinstance(result, Failure):
                _log.warning("Some engines are assessed again without a worker, which failed: %s", result.reason)
                result = task.run(None)
            pairs = zip(result, task.fleet.histories, strict=True)  # a worker's copies of the histories are let go
            results[task] = [replace(each, scored=replace(each.scored, history=history)) for each, history in pairs]
            progress.step("Assessing engines", sum(map(len, results.values())), len(chosen.histories))
    return _gathered([each for task in tasks for each in results[task]], fleet, detector, settings, previous)


def _batches(histories: Sequence[History]) -> Iterator[tuple[History, ...]]:
    first = rows = 0
    for end, history in enumerate(histories, 1):
        rows += len(history.cycles)
        if rows >= _ROWS_AT_ONCE or end == len(histories):
            yield tuple(histories[first:end])
            first, rows = end, 0


def judge(scored: Iterable[ScoredEngine], fleet: Fleet, detector: Detector, settings: Settings) -> Analysis:
    """All that follows from given scores."""
    judging = Judging(fleet, detector, settings.as_of or newest_date(fleet), settings.review_days, {})
    return _gathered([judging.judge(each) for each in scored], fleet, detector, settings, None)


def _gathered(
    judged: Sequence[Judged], fleet: Fleet, detector: Detector, settings: Settings, previous: Memory | None
) -> Analysis:
    folders, absent = engine_folders([history.engine for history in fleet.histories]), set(fleet.absent)
    remembered = {name: each for name, each in previous.engines.items() if name in folders} if previous else {}
    # Only among the engines asked for, as a report must not name one that --engines left out.
    assessments = with_partners({each.assessment.engine: each.assessment for each in judged}, fleet)
    engines = {}
    for each, (name, found) in zip(judged, assessments.items(), strict=True):
        handling, remembered[name] = replace(each.handling, is_missing=name in absent), each.remembered
        engines[name] = Engine(name, folders[name], each.scored, found, each.outcome, each.forecast, handling)
    return Analysis(
        fleet,
        detector,
        engines,
        as_of=settings.as_of or newest_date(fleet),
        changes=_changes(previous, engines, settings) if previous else (),
        memory=Memory(remembered, tuple(name for name in folders if name not in remembered)),
        ageing=check_ageing([each.signs for each in judged], detector),
    )


def _changes(previous: Memory, engines: dict[str, Engine], settings: Settings) -> tuple[Change, ...]:
    """An engine that --engines left out, then or now, is neither new nor missing, and nor is one that was removed."""
    before = {name: each.status for name, each in previous.engines.items() if name in engines or not settings.engines}
    now = {name: engine.assessment.status for name, engine in engines.items()}
    absent = {name for name, engine in engines.items() if engine.handling.is_missing}
    silent = {name for name, engine in engines.items() if engine.handling.standing is Standing.REMOVED}
    silent.update(previous.unreported)
    return tuple(change for change in compare(before, now, absent) if change.engine not in silent)


def select_engines(fleet: Fleet, names: Sequence[str] | None) -> tuple[str, ...] | None:
    """The wanted engines in the fleet's order, so that the order they were asked in makes no other run."""
    if names is None:
        return None
    wanted, present = {engine_id(name, None) for name in names}, [history.engine for history in fleet.histories]
    if not wanted:
        raise InputError("--engines names no engine.")
    if unknown := sorted(wanted.difference(present)):
        raise InputError(
            f"The data has no engine {', '.join(unknown)}. Its ids run from {present[0]} to {present[-1]}."
        )
    return tuple(engine for engine in present if engine in wanted)
