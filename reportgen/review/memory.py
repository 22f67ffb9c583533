"""`inputs/review.json`: what a run passes on to the next, so that news is news exactly once."""

from dataclasses import dataclass, field, replace
from datetime import date

from reportgen.assess.results import EventKind, Status
from reportgen.review.results import Reopened
from reportgen.store.record import RunRecord

MEMORY = "inputs/review.json"


@dataclass(frozen=True)
class Concern:
    """An open event that needs attention."""

    kind: EventKind
    first_cycle: int
    last_cycle: int
    level: Status  # the most urgent that it has had
    feature: str | None


@dataclass(frozen=True)
class Told:
    """What readers have been told since the engine was last normal."""

    statuses: tuple[Status, ...]
    last_cycle: int
    concerns: tuple[Concern, ...] | None  # None where the run named no events, as in format 1


@dataclass(frozen=True)
class Acknowledgement:
    cycle: int  # with `day`, it names the log's entry
    day: date | None
    seen_cycle: int  # the last that its writer can have seen in a report
    lapsed: Reopened | None = None
    is_spent: bool = False  # the engine has been normal since


@dataclass(frozen=True)
class Remembered:
    status: Status
    last_cycle: int
    told: Told | None = None
    acknowledgement: Acknowledgement | None = None


@dataclass(frozen=True)
class Memory:
    engines: dict[str, Remembered] = field(default_factory=dict)
    unreported: tuple[str, ...] = ()  # in the data, but left out by --engines from every run so far


def memory_from_record(record: RunRecord, in_the_data: list[str]) -> Memory:
    """For a run that left no memory."""
    engines = {}
    for each in record.engines:
        status = Status(each.status)
        told = Told((status,), each.last_cycle, None) if record.kind == "run" else None
        engines[each.engine] = Remembered(status, each.last_cycle, told)
    return Memory(engines, tuple(engine for engine in in_the_data if engine not in engines))


def untold(memory: Memory, before: Memory | None) -> Memory:
    """For an evaluation, which has no readers: its news is still news to the next run."""
    engines = {}
    for name, now in memory.engines.items():
        earlier, held = before.engines.get(name) if before else None, now.acknowledgement
        if held and not (earlier and earlier.acknowledgement == held):
            held = replace(held, lapsed=None)
        engines[name] = replace(now, told=earlier.told if earlier else None, acknowledgement=held)
    return replace(memory, engines=engines)
