"""The engineers' log: washes, repairs and shop visits, and what was acknowledged or removed."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date

import numpy as np

from reportgen.fleet.history import Fleet, History, LogEntry, LogEvent
from reportgen.fleet.reading.dates import day_and_time, order_naming, read_dates
from reportgen.fleet.reading.flights import own_marks
from reportgen.store.tables import unguard
from reportgen.tables import limits
from reportgen.tables.cells import engine_id, is_empty, key, loose_id, plain_text, readings_of, shown
from reportgen.tables.records import Record, read_records

_HEADERS = {
    "engine": "esn|(engine|unit|motor)(id|no|number|serial|serialnumber)?",
    "date": "(event|entry)?date|day|when|timestamp|fecha",
    "cycle": "cycles?|csn|ciclo",
    "event": "event(type)?|action|evento",
    "note": "notes?|comments?|remarks?|nota",
    "by": "(entered|logged|signed)?by|who|engineer|por",
}
_EVENTS = {
    LogEvent.WASH: "(engine|water|core|compressor)?wash(ed)?|lavado",
    LogEvent.REPAIR: "repair(ed)?|reparacion",
    LogEvent.SHOP_VISIT: "shopvisit|overhaul(ed)?|visitataller",
    LogEvent.ACKNOWLEDGED: "acknowledged?|ack|reconocido",
    LogEvent.REMOVED: "removed|removal|desmontado",
}
_MARKS = (LogEvent.SHOP_VISIT, LogEvent.WASH, LogEvent.REPAIR)
_MOST_DAYS_AHEAD = 366  # of the fleet's latest flight; more is a slip of the pen


def with_log(fleet: Fleet, path: str | os.PathLike[str]) -> Fleet:
    """The fleet with this log in place of any earlier one. A row with no event and no name is still to be filled."""
    table = read_records(path, _HEADERS, required=["engine", "event"])
    rows = [row for row in table.rows if not (is_empty(row.cells["event"]) and is_empty(row.cells["by"]))]
    histories = {history.engine: history for history in fleet.histories}
    days, _ = read_dates(
        [day_and_time(row.cells["date"])[0] for row in rows],
        None,
        _date_order(table.rows, histories),
        lambda index, problem: rows[index].error(
            "date", re.sub("Give --columns.*", "Write it as 2026-01-31.", problem)
        ),
        lambda days: int(np.ptp(days[~np.isnat(days)]).astype(int)),
    )
    alike: dict[str, list[History]] = {}
    for history in fleet.histories:
        alike.setdefault(loose_id(history.engine), []).append(history)
    dated = [np.fmax.reduce(history.dates) for history in fleet.histories if history.dates is not None]
    latest = np.fmax.reduce(np.array(dated, "datetime64[D]"), initial=np.datetime64("NaT", "D"))
    entries: dict[str, dict[LogEntry, None]] = {engine: {} for engine in histories}
    for row, day in zip(rows, days, strict=True):
        engine = engine_id(unguard(row.cells["engine"]), ".")
        meant = [histories[engine]] if engine in histories else alike.get(loose_id(engine), [])
        if len(meant) != 1:
            raise row.error("engine", f"the data has no engine {shown(engine)}.")
        if day > latest + np.timedelta64(_MOST_DAYS_AHEAD, "D"):
            raise row.error("date", f"{day} is over a year after the latest flight, on {latest}.")
        entries[meant[0].engine][_entry(row, meant[0], day.item())] = None
    return replace(
        fleet,
        histories=tuple(with_entries(history, entries[history.engine]) for history in fleet.histories),
        sources=(*(source for source in fleet.sources if not source.is_log), replace(table.source, is_log=True)),
    )


def with_entries(history: History, entries: Iterable[LogEntry]) -> History:
    """The history with these entries as its log, and their marks in place of the earlier log's."""
    placed = (replace(e, cycle=_cycle_before(history, e.event, e.day)) if e.placed_by_day else e for e in entries)
    log = tuple(sorted(placed, key=lambda entry: (entry.cycle, entry.day or date.min)))
    if not log and not history.log:
        return history
    own = {event: own_marks(history, event) for event in _MARKS}
    after = ((e.event, history.cycles[history.cycles > e.cycle][:1].tolist()) for e in log if e.event in _MARKS)
    logged = sorted({(event, cycle) for event, cycles in after for cycle in cycles if cycle not in own[event]})
    visits, washes, repairs = (
        tuple(sorted([*own[event], *(cycle for kind, cycle in logged if kind == event)])) for event in _MARKS
    )
    return replace(history, shop_visits=visits, washes=washes, repairs=repairs, log=log, logged_marks=tuple(logged))


def log_rows(fleet: Fleet) -> list[dict[str, str]]:
    """The fleet's log as rows of a table that reads back the same."""
    return [
        {
            "engine": history.engine,
            "date": str(entry.day or ""),
            "cycle": "" if entry.placed_by_day else str(entry.cycle + (entry.event in _MARKS)),
            "event": entry.event.value,
            "note": entry.note,
            "by": entry.by,
        }
        for history in fleet.histories
        for entry in history.log
    ]


def _date_order(rows: Iterable[Record], histories: Mapping[str, History]) -> str | None:
    """Excel saves dates in its user's order. A row that gives a flight's cycle and its date shows which that is."""
    orders = {
        order_naming(row.cells["date"], histories[row.cells["engine"]].date_of(int(row.cells["cycle"])))
        for row in rows
        if row.cells["engine"] in histories and re.fullmatch("[0-9]{1,9}", row.cells["cycle"])
    } - {None}
    return orders.pop() if len(orders) == 1 else None


def _entry(row: Record, history: History, day: date | None) -> LogEntry:
    word = row.cells["event"]
    event = next((event for event, words in _EVENTS.items() if re.fullmatch(words, key(word))), None)
    if event is None:
        raise row.error("event", f"{shown(word)} is none of {', '.join(LogEvent)}.")
    note, by = (plain_text(unguard(row.cells[name])) for name in ("note", "by"))
    if not is_empty(text := row.cells["cycle"]):
        cycle = min((each for each in readings_of(text).values() if each.is_integer()), default=-1)
        if not 0 <= cycle <= limits.CYCLE:
            raise row.error("cycle", f"{shown(text)} is not a cycle.")
        if cycle > history.cycles[-1] + (event in _MARKS):
            raise row.error("cycle", f"the engine's data ends at cycle {history.cycles[-1]}. Give a date and no cycle.")
        return LogEntry(event, int(cycle) - (event in _MARKS), day, note, by)
    if day is None:
        raise row.error(None, "it needs a date or a cycle.")
    if history.dates is None:
        raise row.error("date", "the engine's data has no dates, so the entry needs a cycle.")
    return LogEntry(event, 0, day, note, by, placed_by_day=True)


def _cycle_before(history: History, event: LogEvent, day: date | None) -> int:
    """Work on an engine counts from the start of its day, and a remark on it from the end."""
    assert history.dates is not None
    moment = np.datetime64(day, "D")
    flown = history.cycles[history.dates < moment if event in _MARKS else history.dates <= moment]
    return int(flown[-1] if len(flown) else history.cycles[0] - 1)
