"""What comparing a run with the previous one, and with the log, concludes."""

from dataclasses import dataclass
from enum import StrEnum

from reportgen.assess.results import Status
from reportgen.fleet.history import LogEntry


class ChangeKind(StrEnum):
    NEW = "new"  # needs attention, and was normal or absent; or is on watch, and was not assessed
    WORSE = "worse"
    CLEARED = "cleared"
    UNASSESSED = "unassessed"  # was in alert, and now cannot be assessed
    MISSING = "missing"  # was in the previous run and is not in this one


@dataclass(frozen=True)
class Change:
    engine: str
    kind: ChangeKind
    before: Status | None
    after: Status | None


class Standing(StrEnum):
    """Where an engine stands with the people who review it. It never changes a status."""

    NEW = "new"  # needs attention for something that no earlier run reported
    OPEN = "open"  # reported before, and not acknowledged
    IN_HAND = "in_hand"  # acknowledged
    REMOVED = "removed"  # off the attention list and the plan until it flies again
    QUIET = "quiet"


class Reopened(StrEnum):
    WORSE = "worse"
    NEW_EVENT = "new_event"
    DUE = "due"


@dataclass(frozen=True)
class Handling:
    standing: Standing
    entry: LogEntry | None = None  # the acknowledgement or removal
    reopened: Reopened | None = None  # why that acknowledgement no longer holds
    is_missing: bool = False  # this export has no row of it, so its status is its last one
