"""What changed since a previous run."""

from collections.abc import Mapping

from reportgen.assess.results import Status
from reportgen.review.results import Change, ChangeKind


def compare(previous: Mapping[str, Status], current: Mapping[str, Status]) -> tuple[Change, ...]:
    """New, worse, cleared and missing engines, in that order and then the most urgent first."""
    changes = [
        Change(engine, kind, previous.get(engine), current.get(engine))
        for engine in {**current, **previous}
        if (kind := _kind(previous.get(engine), current.get(engine)))
    ]
    kinds = list(ChangeKind)
    return tuple(
        sorted(changes, key=lambda change: (kinds.index(change.kind), _urgency(change.after), _urgency(change.before)))
    )


def _kind(before: Status | None, after: Status | None) -> ChangeKind | None:
    if after is None:
        return ChangeKind.MISSING
    needed_attention = before not in (None, Status.NORMAL)
    if after is Status.NORMAL:
        return ChangeKind.CLEARED if needed_attention else None
    # A watch ranks below "not assessed", but it is the first thing known about the engine.
    if not needed_attention or (before, after) == (Status.NOT_ASSESSED, Status.WATCH):
        return ChangeKind.NEW
    return ChangeKind.WORSE if _urgency(after) < _urgency(before) else None


def _urgency(status: Status | None) -> int:
    return [*Status, None].index(status)
