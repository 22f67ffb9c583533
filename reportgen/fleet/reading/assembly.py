"""Sorts a file's rows into one history for each engine, and refuses rows that make none."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Bools, Floats
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet, History, natural_order
from reportgen.fleet.reading.flights import DISPUTED, TIME, EngineRows, Grid, blank_rows, each_once, history_of
from reportgen.fleet.reading.headers import CYCLE, DATE, ENGINE, PHASE
from reportgen.fleet.reading.layout import Layout
from reportgen.fleet.reading.phases import in_flight_order, is_usual
from reportgen.fleet.reading.rows import Rows
from reportgen.tables import limits
from reportgen.tables.cells import listed, loose_id, shown

_MOST_CONFLICTS = 0.3  # of all snapshots; more means that different engines share an id
_FEW_CONFLICTS = 20
_START = 5  # cycles that show how a history begins or ends
_LEAP = 100  # times an engine's usual step in cycles
_SHARDS = 16


def assemble(rows: Rows, layout: Layout, notes: list[str]) -> tuple[Grid, tuple[History, ...]]:
    """The columns that have readings, and the histories in natural order of id. Uses up the rows."""
    grid = _grid(rows, layout, notes)
    histories, repeated = [], 0
    for engine, own in _by_engine(rows):
        merged, _ = each_once(own, grid, overrule=False)
        repeated += len(own.rows) - len(merged.rows)
        histories.append(history_of(engine, merged, grid))
    disputed = [history.snapshots.rows[DISPUTED] for history in histories if history.snapshots]
    count, total = sum(map(np.count_nonzero, disputed)), sum(map(len, disputed))
    if count > max(_FEW_CONFLICTS, _MOST_CONFLICTS * total):
        first = next(history for history, own in zip(histories, disputed, strict=True) if own.any())
        raise InputError(
            f"In {layout.outline.table.name}, {count:,} of {total:,} snapshots have rows that disagree, first in "
            f"engine {shown(first.engine)}. {_two_lives(layout)}"
        )
    for history, own_disputed in zip(histories, disputed, strict=True):
        _require_one_engine(history, own_disputed, layout)
    if count:
        notes.append(f"Snapshots with rows that disagree, whose disputed readings count as empty: {count:,}.")
    if repeated > count:
        notes.append(f"Repeated rows, read once: {repeated - count:,}.")
    if grid.by_time:
        notes.append("No column counts cycles, so each engine's flights were numbered from 1 by their times.")
    return grid, tuple(sorted(histories, key=lambda history: natural_order(history.engine)))


def without_false_roles(rows: Rows, layout: Layout) -> Layout:
    """A "flight" may be a flight's number and no count, and in C-MAPSS's files "phase" is mostly a stage of wear."""
    if CYCLE in layout.doubtful and not np.isnat(rows.fields[TIME]).any():
        order = np.lexsort((rows.fields[CYCLE], rows.fields[TIME], rows.engines))
        steps = np.diff(rows.fields[CYCLE][order])[np.diff(rows.engines[order]) == 0]
        if np.count_nonzero(steps < 0) > len(steps) / 50:
            return layout.without(CYCLE)
    if PHASE in layout.doubtful and not any(map(is_usual, rows.labels)) and len(np.unique(rows.fields[PHASE])) > 1:
        flights = rows.engines.astype(np.int64) << 32 | rows.fields[CYCLE]
        if len(np.unique(flights)) == len(flights):
            del rows.fields[PHASE]
            return layout.without(PHASE)
    return layout


def deliberate_order(rows: Rows) -> list[str] | None:
    """The engines as the file lists them; None when its rows are in no order that anyone chose."""
    order = np.argsort(rows.engines, kind="stable")
    steps = np.diff(rows.fields[CYCLE][order])[np.diff(rows.engines[order]) == 0]
    in_blocks = np.count_nonzero(np.diff(rows.engines)) == len(rows.ids) - 2
    return rows.ids[1:] if in_blocks or (steps >= 0).all() else None


def require_histories(fleet: Fleet, name: str) -> None:
    if len(fleet.histories) > 1 and all(len(history.cycles) == 1 for history in fleet.histories):
        is_sensor = [not fleet.catalogue[feature].is_setting for feature in fleet.features]
        sensors = np.vstack([history.values[:, is_sensor] for history in fleet.histories])
        scaled = ", and its readings look already scaled" if np.nanmax(np.abs(sensors)) < 10 else ""
        raise InputError(
            f"{name} has only one row per engine{scaled}. Each engine's history is needed, in this data or in a "
            "previous run."
        )


def lookalike_notes(histories: Sequence[History], grid: Grid) -> list[str]:
    """Ids that differ only in case or leading zeros. Where one history continues the other, they are refused."""
    seen: dict[str, History] = {}
    pairs = [(other, each) for each in histories if (other := seen.setdefault(loose_id(each.engine), each)) is not each]
    for one, other in pairs:
        flights = [h.snapshots.rows[TIME] if grid.by_time and h.snapshots else h.cycles for h in (one, other)]
        if not np.isin(flights[0], flights[1]).any():
            raise InputError(
                f"{shown(one.engine)} and {shown(other.engine)} look like one engine: they have no flight in common. "
                "Spell its id in one way, or give two engines ids that differ more."
            )
    return [f"{shown(a.engine)} and {shown(b.engine)} were read as different engines." for a, b in pairs[:1]]


def _grid(rows: Rows, layout: Layout, notes: list[str]) -> Grid:
    name, filled, start = layout.outline.table.name, np.zeros((len(rows.labels), len(layout.features)), bool), 0
    codes = rows.fields.get(PHASE, np.zeros(len(rows.engines), np.uint8))
    present = np.flatnonzero(np.bincount(codes))
    limits.require_within(len(present), limits.PHASES, "phases", name, 'Is it a phase? --columns "HEADER=ignore".')
    for block in rows.blocks:
        is_read = ~np.isnan(block)
        for code in present:
            filled[code] |= is_read[codes[start : start + len(block)] == code].any(axis=0)
        start += len(block)
    cells = frozenset((layout.features[i], rows.labels[code]) for code, i in np.argwhere(filled))
    sensors = {sensor for sensor, _ in cells}
    if all(layout.catalogue[sensor].is_setting for sensor in sensors):
        raise InputError(f"{name} has no readings: every sensor's column is empty.")
    if empty := [shown(layout.label(sensor)) for sensor in layout.features if sensor not in sensors]:
        notes.append(f"Columns without a single reading were left out: {listed(empty)}.")
    phases = in_flight_order(rows.labels[code] for code in present)
    return Grid(layout.features, phases, cells, CYCLE not in layout.columns)


def _by_engine(rows: Rows) -> Iterator[tuple[str, EngineRows]]:
    """Readings move from blocks to shards of engines to histories, so that few are ever held twice."""
    shard_of = (np.arange(len(rows.ids)) * _SHARDS // len(rows.ids)).astype(np.uint8)[rows.engines]
    shards: list[list[Floats]] = [[] for _ in range(_SHARDS)]
    start = 0
    while rows.blocks:
        block = rows.blocks.pop(0)
        for shard, pieces in enumerate(shards):
            pieces.append(block[shard_of[start : start + len(block)] == shard])
        start += len(block)
    fields: list[dict[str, NDArray[Any]]] = [{} for _ in range(_SHARDS)]
    while rows.fields:
        field, column = rows.fields.popitem()
        for shard, own in enumerate(fields):
            own[field] = column[shard_of == shard]
    for shard in range(_SHARDS):
        values, engines = np.concatenate(shards.pop(0)), rows.engines[shard_of == shard]
        order = np.argsort(engines, kind="stable")
        engines, snapshots = engines[order], blank_rows(len(order))
        for field, column in fields.pop(0).items():
            snapshots[field] = column[order]
        for first, stop in pairwise([*np.flatnonzero(np.diff(engines, prepend=0)), len(engines)]):
            yield rows.ids[engines[first]], EngineRows(snapshots[first:stop], rows.labels, values[order[first:stop]])


def _require_one_engine(history: History, disputed: Bools, layout: Layout) -> None:
    """Where the count starts again, as after an overhaul, the last cycle is not the latest flight."""
    days = np.empty(0, np.int64) if history.dates is None else history.dates[~np.isnat(history.dates)].view(np.int64)
    if disputed[:_START].sum() == _START and np.isnan(history.values[:_START]).mean() > 1 / 3:
        sign = f"has two different sets of rows from cycle {history.cycles[0]} on"
    elif len(days) >= 2 * _START and np.max(days[-_START:]) < np.min(days[:_START]):
        sign = "flew its last cycles before its first, by their dates"
    elif (cycle := _mistyped_cycle(history)) is not None:
        engine, name = shown(history.engine), layout.outline.table.name
        raise InputError(
            f"In {name}, cycle {cycle} of engine {engine} is far out of order by its date. Is it mistyped?"
        )
    elif len(history.fittings) > max(_FEW_CONFLICTS, _MOST_CONFLICTS * len(history.cycles)):
        sign = f"changes aircraft or position {len(history.fittings):,} times"
    else:
        return
    raise InputError(f"In {layout.outline.table.name}, engine {shown(history.engine)} {sign}. {_two_lives(layout)}")


def _mistyped_cycle(history: History) -> int | None:
    """Beside a leap in the count, across which the dates run backwards."""
    if history.dates is None or len(history.cycles) < 2 * _START:
        return None
    steps = np.diff(history.cycles)
    odd = np.flatnonzero((steps > _LEAP * np.median(steps)) & (np.diff(history.dates) < np.timedelta64(-1, "D")))
    return int(history.cycles[odd[0] + (2 * odd[0] > len(steps))]) if len(odd) else None


def _two_lives(layout: Layout) -> str:
    if CYCLE in layout.columns:
        other = f"does {shown(layout.label(CYCLE))} start again"
    else:
        other = f"does {shown(layout.label(DATE))} lack the time of day"
    phases = "" if PHASE in layout.columns else ' If a flight has several snapshots, name their column "phase".'
    return f"Do different engines share an id in column {shown(layout.label(ENGINE))}, or {other}?{phases}"
