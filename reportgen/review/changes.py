"""What changed since a previous run."""

from collections.abc import Collection, Mapping

from reportgen.assess.results import Status
from reportgen.review.news import is_worse, urgency
from reportgen.review.results import Change, ChangeKind


def compare(
    previous: Mapping[str, Status], current: Mapping[str, Status], absent: Collection[str] = ()
) -> tuple[Change, ...]:
    """In the order of their kinds, and then the most urgent first. An `absent` engine has no row in the new data."""
    changes = []
    for engine in {**current, **previous}:
        before, after = previous.get(engine), current.get(engine)
        kind = _kind(before, after)
        if engine in absent:
            changes.append(Change(engine, ChangeKind.MISSING, before, None))
        elif kind:
            changes.append(Change(engine, kind, before, after))
    kinds = list(ChangeKind)
    return tuple(sorted(changes, key=lambda each: (kinds.index(each.kind), urgency(each.after), urgency(each.before))))


def _kind(before: Status | None, after: Status | None) -> ChangeKind | None:
    if after is None:
        return ChangeKind.MISSING
    if after is Status.NORMAL:
        return None if before in (None, Status.NORMAL) else ChangeKind.CLEARED
    if before is None or before is Status.NORMAL or (before, after) == (Status.NOT_ASSESSED, Status.WATCH):
        return ChangeKind.NEW
    if (before, after) == (Status.ALERT, Status.NOT_ASSESSED):
        return ChangeKind.UNASSESSED
    return ChangeKind.WORSE if is_worse(before, after) else None
