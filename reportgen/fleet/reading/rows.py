"""Reads the cells of a file of histories into arrays, in the file's order."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Bools, Dates, Floats
from reportgen.errors import InputError
from reportgen.fleet.reading.dates import CLOCK_AT_END, day_and_time, read_dates, seconds_of
from reportgen.fleet.reading.flights import LABELLED, TIME
from reportgen.fleet.reading.headers import (
    CYCLE,
    DATE,
    ENGINE,
    PHASE,
    POSITION,
    RUL,
    SHOP_VISIT,
    TAIL,
    TIME_OF_DAY,
    WASH,
)
from reportgen.fleet.reading.layout import Layout
from reportgen.fleet.reading.marks import WASHED, YES, mark_code
from reportgen.fleet.reading.non_data_rows import NonDataRows
from reportgen.fleet.reading.phases import phase_label
from reportgen.tables import limits
from reportgen.tables.cells import engine_id, is_empty, listed, shown, why_no_number
from reportgen.tables.columns import Column, Numbers, mapped, parted, text_at, texts_of
from reportgen.tables.table import Block

_SWITCH = dict.fromkeys(("on", "open", "true", "yes"), 1.0) | dict.fromkeys(("off", "closed", "false", "no"), 0.0)
_ROW, _SECONDS = "row", "seconds"


@dataclass(frozen=True)
class Rows:
    ids: list[str]  # by engine code; code 0 is the empty id, which no row keeps
    engines: NDArray[Any]
    fields: dict[str, NDArray[Any]]  # those of SNAPSHOT that the file has
    labels: list[str]
    blocks: list[Floats]  # the readings, some rows at a time
    date_order: str | None


class _Codes(dict[str, int]):
    """Numbers texts in order of appearance; 0 is the empty one."""

    def __init__(self) -> None:
        self[""] = 0

    def __missing__(self, text: str) -> int:
        return self.setdefault(text, len(self))


def read_rows(layout: Layout, usual_order: str | None, notes: list[str]) -> Rows:
    """`usual_order` is that of day and month in the exports before this one."""
    table = layout.outline.table
    limits.require_within(table.most_rows * len(layout.features), limits.READINGS, "readings", table.name)
    reader = _Reader(layout)
    blocks = [reader.read(block) for block in layout.outline.body()]
    if not sum(map(len, blocks)):
        raise InputError(f"{table.name} has no rows of readings.")
    if reader.skipped:
        notes.append(f"Skipped rows that hold text or totals, and no cycle's readings: {listed(reader.skipped)}.")
    if reader.short:
        notes.append(f"Rows with too few cells, whose readings count as empty: {listed(reader.short)}.")

    fields = {name: np.concatenate(reader.fields.pop(name)) for name in list(reader.fields)}
    rows, ids, labels = fields.pop(_ROW), list(reader.ids), list(reader.labels)
    engines = _filled_down(layout, fields.pop(ENGINE), fields[CYCLE], rows)
    for role in (PHASE, DATE):
        is_needed = (
            fields[role].any() if role == PHASE and role in fields else role == DATE and CYCLE not in layout.columns
        )
        if is_needed and not fields[role].all():
            raise table.error(int(rows[fields[role].argmin()]), layout.label(role), f"the {role} is empty.")
    if layout.columns.get(TAIL) == layout.columns[ENGINE]:  # with no serial number, a place on an aircraft is an engine
        places, engines = np.unique(engines.astype(np.int64) * len(labels) + fields[POSITION], return_inverse=True)
        ids = ["", *(f"{ids[place // len(labels)]}-{labels[place % len(labels)]}" for place in places)]
        engines += 1
    if SHOP_VISIT in fields and (washed := fields[SHOP_VISIT] == WASHED).any():
        fields[WASH], fields[SHOP_VISIT][washed] = np.where(washed, YES, fields.get(WASH, 0)), 0
    order = None
    if DATE in fields:
        codes = fields.pop(DATE)
        days, order = _days(layout, list(reader.days), codes, rows, (fields[CYCLE], engines), usual_order)
        fields[TIME] = days.astype("datetime64[s]")[codes]
        fields[TIME] += fields.pop(_SECONDS)
    return Rows(ids, engines, fields, labels, blocks, order)


class _Reader:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._table = layout, layout.outline.table
        self.ids, self.labels, self.days = _Codes(), _Codes(), _Codes()
        self.fields: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self.skipped: list[int] = []
        self.short: list[int] = []
        mark = layout.outline.decimal_mark
        switches = {name: _SWITCH for name in layout.features if layout.catalogue[name].is_setting}
        numbers = [name for name in (*layout.features, CYCLE, RUL) if name in layout.columns]
        self._numbers = {name: Numbers(mark(layout.columns[name]), switches.get(name)) for name in numbers}
        self._least_width = layout.outline.least_width([layout.columns[name] for name in numbers])
        own_id = cache(lambda text: engine_id(text, mark(layout.columns[ENGINE])))
        self._non_data = NonDataRows(layout, own_id, self.ids)
        self._day_and_time = lru_cache(50_000)(day_and_time)
        self._seconds = lru_cache(100_000)(lambda text: seconds_of(text, in_utc=CYCLE not in layout.columns))
        self._coders: dict[str, Callable[[str], int]] = {
            ENGINE: lambda text: self.ids[own_id(text)],
            PHASE: cache(lambda text: self.labels[phase_label(text)]),
            **dict.fromkeys((TAIL, POSITION), cache(lambda text: self.labels["" if is_empty(text) else own_id(text)])),
            SHOP_VISIT: cache(lambda text: mark_code(text, SHOP_VISIT)),
            WASH: cache(lambda text: mark_code(text, WASH)),
        }

    def read(self, block: Block) -> Floats:
        """Gives the block's readings, and keeps its other fields."""
        layout = self._layout
        numbers = {name: convert(block[layout.columns[name]]) for name, convert in self._numbers.items()}
        readings = np.array([numbers[name] for name in layout.features]).T
        is_short = block.widths < self._least_width
        is_data = self._non_data.is_data(block, numbers.get(CYCLE), readings, is_short)
        if len(self.skipped) < 10 and not is_data.all():
            self.skipped += [row.number for row in block.only(~is_data) if any(row.cells)]
        cycles = numbers[CYCLE][is_data] if CYCLE in numbers else np.zeros(is_data.sum())
        block, readings, is_short = block.only(is_data), readings[is_data], is_short[is_data]
        if is_short.any():
            self._require_placeable(block, is_short)
            readings[is_short] = np.nan
            self.short += block.rows[is_short].tolist()
        self._require_numbers(block, cycles, readings)

        self.fields[_ROW].append(block.rows.astype(np.int32))
        self.fields[CYCLE].append(cycles.astype(np.int32))
        if RUL in numbers:
            self.fields[RUL].append(np.where(is_short, np.nan, numbers[RUL][is_data]))
        first_reading = min(layout.columns[name] for name in layout.features)
        for role in [role for role in (*self._coders, DATE) if role in layout.columns]:
            sound = ~is_short | (layout.columns[role] < first_reading)  # later cells of a short row may have shifted
            own = block.only(sound)
            found = self._times(own) if role == DATE else {role: self._coded(own, role, self._coders[role])}
            for name, codes in found.items():
                self.fields[name].append(np.zeros(len(sound), np.uint16 if name in LABELLED else np.int32))
                self.fields[name][-1][sound] = codes
        limits.require_within(len(self.ids) - 1, limits.ENGINES, "engines", self._table.name)
        limits.require_within(
            len(self.labels), limits.LABELS, "different phases, tails and positions", self._table.name
        )
        return readings

    def _times(self, block: Block) -> dict[str, NDArray[Any]]:
        days, clocks = parted(block[self._layout.columns[DATE]], CLOCK_AT_END)
        codes = mapped(days, lambda text: self.days[self._day_and_time(text)[0]], np.int32)
        if TIME_OF_DAY in self._layout.columns:
            seconds = self._coded(block, TIME_OF_DAY, self._seconds)
        else:
            seconds = self._coded(block, DATE, self._seconds, clocks)
            seconds += self._coded(block, DATE, lambda text: self._seconds(self._day_and_time(text)[1]), days)
        return {DATE: codes, _SECONDS: seconds}

    def _coded(self, block: Block, role: str, code: Callable[[str], int], part: Column = None) -> NDArray[Any]:
        column = block[self._layout.columns[role]] if part is None else part

        def checked(text: str) -> int:
            try:
                return code(text)
            except ValueError as error:
                row = int(block.rows[texts_of(column).index(text)])
                raise self._table.error(row, self._layout.label(role), str(error)) from None

        return mapped(column, checked, np.int32)

    def _require_placeable(self, block: Block, is_short: Bools) -> None:
        """A short row's readings may have shifted. Its engine, flight and phase have not, if they come first."""
        columns = self._layout.columns
        keys = (ENGINE, PHASE, CYCLE if CYCLE in columns else DATE)
        if max(columns.get(role, 0) for role in keys) > min(columns[name] for name in self._layout.features):
            raise self._table.error(int(block.rows[is_short][0]), None, "it has fewer cells than the other rows.")

    def _require_numbers(self, block: Block, cycles: Floats, readings: Floats) -> None:
        def error(index: int, meaning: str, problem: Callable[[str], str]) -> InputError:
            text = text_at(block[self._layout.columns[meaning]], index)
            return self._table.error(int(block.rows[index]), self._layout.label(meaning), problem(text))

        def why_no_cycle(text: str) -> str:
            wrong = f"{shown(text)} is not a cycle, which is a whole number from 0 to {limits.CYCLE:,}."
            return wrong if text else "the cycle is empty."

        if (wrong := ~((cycles >= 0) & (cycles <= limits.CYCLE) & (cycles == np.floor(cycles)))).any():
            raise error(int(wrong.argmax()), CYCLE, why_no_cycle)
        if (wrong := np.isinf(readings)).any():
            index, feature = np.argwhere(wrong)[0]
            raise error(int(index), self._layout.features[feature], why_no_number)


def _filled_down(layout: Layout, engines: NDArray[Any], cycles: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """Merged cells and outlines give each engine's id once, in its first row. Any other empty id is an error."""
    empty = engines == 0
    if not empty.any():
        return engines
    repeats = PHASE in layout.columns or CYCLE not in layout.columns
    unexplained = empty & np.r_[True, np.diff(cycles) < (not repeats)]
    if unexplained.any() or np.bincount(engines)[1:].max() > 1:
        row = rows[(unexplained if unexplained.any() else empty).argmax()]
        raise layout.outline.table.error(int(row), layout.label(ENGINE), "the engine is empty.")
    filled: NDArray[Any] = engines[~empty][np.cumsum(~empty) - 1]
    return filled


def _days(
    layout: Layout,
    texts: list[str],
    codes: NDArray[Any],
    rows: NDArray[Any],
    cycles_and_engines: tuple[NDArray[Any], NDArray[Any]],
    usual_order: str | None,
) -> tuple[Dates, str | None]:
    def error(code: int, problem: str) -> InputError:
        label = layout.label(DATE)
        return layout.outline.table.error(int(rows[(codes == code).argmax()]), label, problem.replace("HEADER", label))

    def travel(days: Dates) -> int:
        flown = np.lexsort(cycles_and_engines)
        steps = np.diff(days[codes[flown]])[np.diff(cycles_and_engines[1][flown]) == 0]
        return int(np.abs(steps[~np.isnat(steps)].astype(np.int64)).sum())

    return read_dates(texts, layout.date_order, usual_order, error, travel)
