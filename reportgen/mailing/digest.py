"""What one reader is told of a run: only their engines, and the news first."""

from dataclasses import dataclass, replace

from reportgen.assess.results import Status
from reportgen.review.results import ChangeKind, Standing
from reportgen.store.record import ChangeRecord, EngineRecord, RemovalsRecord, RunRecord

NEEDING_ATTENTION = (Standing.NEW, Standing.OPEN, Standing.IN_HAND)
_PLAN_SPAN = 90  # days or cycles


@dataclass(frozen=True)
class Digest:
    engines: dict[Standing, list[EngineRecord]]  # the most urgent first in each
    changes: dict[str, ChangeRecord]  # of status
    missing: dict[str, str | None]  # an engine that this export lacks, and its last status
    due: list[EngineRecord]  # those with a forecast, the first due leading
    removals: tuple[RemovalsRecord, ...]
    is_limited: bool

    @property
    def reported(self) -> list[EngineRecord]:
        """Those whose reports are attached, in the order of the body."""
        shown = Standing if self.is_limited else NEEDING_ATTENTION
        return [engine for standing in shown for engine in self.engines[standing]]


def digest_of(record: RunRecord, scope: frozenset[str] | None) -> Digest:
    engines = [each for each in record.engines if scope is None or each.engine in scope]
    changes = {each.engine: each for each in record.changes if scope is None or each.engine in scope}
    groups: dict[Standing, list[EngineRecord]] = {standing: [] for standing in Standing}
    missing = {name: change.before for name, change in changes.items() if change.kind == ChangeKind.MISSING}
    due = []
    for engine in engines:
        standing = _standing(engine, changes.get(engine.engine), record)
        groups[standing].append(replace(engine, standing=standing))
        if standing is Standing.REMOVED:
            missing.pop(engine.engine, None)
            continue
        if engine.is_missing:
            missing[engine.engine] = engine.status
        if engine.cycles_left is not None or _may_fall_due(engine, record):
            due.append(engine)
    by_date = all(engine.due_date for engine in due)
    due.sort(key=lambda engine: (engine.due_date if by_date else None, engine.cycles_left_low))
    changes = {name: change for name, change in changes.items() if change.kind != ChangeKind.MISSING}
    return Digest(groups, changes, missing, due, record.removals if scope is None else (), scope is not None)


def _standing(engine: EngineRecord, change: ChangeRecord | None, record: RunRecord) -> Standing:
    if engine.standing not in (None, Standing.QUIET):
        return Standing(engine.standing)
    # A format 1 run has no standings.
    if engine.status == Status.NORMAL:
        return Standing.QUIET
    return Standing.NEW if change or not record.settings.previous_run_id else Standing.OPEN


def _may_fall_due(engine: EngineRecord, record: RunRecord) -> bool:
    """For a forecast that says only "more than"."""
    ahead = (engine.due_date - record.as_of).days if engine.due_date and record.as_of else engine.cycles_left_low
    return ahead is not None and ahead <= _PLAN_SPAN
