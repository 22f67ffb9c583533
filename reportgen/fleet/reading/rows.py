"""Reads the cells of a file of histories into arrays, in the file's order."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Bools, Dates, Floats, Ints
from reportgen.errors import InputError
from reportgen.fleet.reading.dates import day_and_time, read_dates, seconds_of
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
from reportgen.fleet.reading.non_data_rows import Asides
from reportgen.fleet.reading.phases import phase_label
from reportgen.tables import limits
from reportgen.tables.cells import Cell, Labels, Numbers, engine_id, listed, shown, text_of, why_no_number
from reportgen.tables.table import Block

_CHEAP_READINGS = 25_000_000  # beyond this many, engines are counted before any reading is kept


@dataclass(frozen=True)
class Rows:
    ids: list[str]  # by engine code; code 0 is the empty id, which no row keeps
    engines: Ints
    fields: dict[str, NDArray[Any]]  # those of SNAPSHOT that the file has
    labels: list[str]
    blocks: list[Floats]  # the readings, some rows at a time
    date_order: str | None


def read_rows(layout: Layout, usual_order: str | None, notes: list[str]) -> Rows:
    outline, table = layout.outline, layout.outline.table
    readings = table.most_rows * len(layout.features)
    ids = partial(engine_id, decimal_mark=outline.decimal_mark(layout.columns[ENGINE]))
    if readings > _CHEAP_READINGS:
        _count_engines(layout, ids)
    numbers = {
        meaning: Numbers(outline.decimal_mark(layout.columns[meaning]))
        for meaning in (*layout.features, CYCLE, RUL)
        if meaning in layout.columns
    }
    labellers: dict[str, Callable[[Cell], str]] = {
        ENGINE: ids,
        PHASE: phase_label,
        TAIL: ids,
        POSITION: ids,
    } | dict.fromkeys((DATE, TIME_OF_DAY, SHOP_VISIT, WASH), text_of)
    labels = {meaning: Labels(label) for meaning, label in labellers.items() if meaning in layout.columns}
    limits.require_within(8 * readings, limits.BYTES, "bytes of readings, at eight bytes each", table.name)

    values = []
    count = 0
    asides = Asides(layout, labels[ENGINE].codes)
    kept: dict[str, list[Ints]] = {meaning: [] for meaning in labels}
    row_numbers, cycles, lives, skipped, short = [], [], [], [], []
    for block in table.blocks(
        outline.request([layout.columns[m] for m in numbers], [layout.columns[m] for m in labels])
    ):
        columns = {meaning: convert(block.columns[layout.columns[meaning]]) for meaning, convert in numbers.items()}
        readings_here = np.array([columns[name] for name in layout.features]).T
        columns.setdefault(CYCLE, np.zeros(len(block.rows)))
        is_data = asides.is_data(block, columns[CYCLE], readings_here)
        skipped += [int(block.rows[i]) for i in np.flatnonzero(~is_data) if _has_text(block, int(i))][:1000]
        if block.short is not None and (cut := block.short & is_data).any():
            _require_placeable(layout, block, cut)
            readings_here[cut] = np.nan
            short += block.rows[cut].tolist()
            if RUL in columns:
                columns[RUL][cut] = np.nan
        _require_numbers(layout, block, is_data, columns[CYCLE], readings_here)
        if not is_data.all():
            block, readings_here = _only(block, is_data), readings_here[is_data]
        values.append(readings_here)
        count += len(readings_here)
        row_numbers.append(block.rows)
        cycles.append(columns[CYCLE][is_data].astype(np.int64))
        if RUL in columns:
            lives.append(columns[RUL][is_data])
        for meaning, convert in labels.items():
            codes = convert(block.columns[layout.columns[meaning]])
            if meaning != ENGINE and block.short is not None:
                codes[block.short] = 0
            kept[meaning].append(codes)
        limits.require_within(len(labels[ENGINE].codes) - 1, limits.ENGINES, "engines", table.name)
    if not count:
        raise InputError(f"{table.name} has no rows of readings.")
    if skipped:
        notes.append(f"Skipped rows that hold text or totals, and no cycle's readings: {listed(skipped)}.")
    if short:
        notes.append(f"Rows with too few cells, whose readings count as empty: {listed(short)}.")

    rows, all_cycles = np.concatenate(row_numbers), np.concatenate(cycles)
    coded = {meaning: np.concatenate(parts) for meaning, parts in kept.items()}
    engines = _filled_down(layout, coded[ENGINE], all_cycles, rows)
    texts = {meaning: list(each.codes) for meaning, each in labels.items()}
    fields: dict[str, NDArray[Any]] = {CYCLE: all_cycles} | ({RUL: np.concatenate(lives)} if lives else {})
    names = {"": 0}
    for role in (PHASE, TAIL, POSITION):
        if role in coded:
            fields[role] = np.array([names.setdefault(text, len(names)) for text in texts[role]])[coded[role]]
    for role in (WASH, SHOP_VISIT):
        if role in coded:
            fields[role] = np.array([mark_code(text, role) for text in texts[role]])[coded[role]]
    if SHOP_VISIT in fields:
        washed = fields[SHOP_VISIT] == WASHED
        fields[WASH] = np.where(washed, YES, fields.get(WASH, 0))
        fields[SHOP_VISIT][washed] = 0
    order = None
    if DATE in coded:
        parts = [day_and_time(text) for text in texts[DATE]]
        days, order = _dates(layout, [day for day, _ in parts], coded[DATE], rows, engines, all_cycles, usual_order)
        fields["time"] = days + np.array([seconds_of(time, False) or 0 for _, time in parts], "m8[s]")[coded[DATE]]
    return Rows(texts[ENGINE], engines, fields, list(names), values, order)


def _count_engines(layout: Layout, ids: Callable[[Cell], str]) -> None:
    column, labels = layout.columns[ENGINE], Labels(ids)
    for block in layout.outline.table.blocks(layout.outline.request([], [column])):
        labels(block.columns[column])
        limits.require_within(len(labels.codes) - 1, limits.ENGINES, "engines", layout.outline.table.name)


def _has_text(block: Block, index: int) -> bool:
    return any(text_of(column[index]) for column in block.columns.values())


def _only(block: Block, chosen: Bools) -> Block:
    indices = np.flatnonzero(chosen).tolist()
    columns = {i: c[chosen] if isinstance(c, np.ndarray) else [c[j] for j in indices] for i, c in block.columns.items()}
    return Block(block.rows[chosen], columns, None if block.short is None else block.short[chosen])


def _require_placeable(layout: Layout, block: Block, short: Bools) -> None:
    """A short row's readings may have shifted. Its engine and cycle have not, if they come first."""
    if max(layout.columns[ENGINE], layout.columns[CYCLE]) > min(layout.columns[name] for name in layout.features):
        raise layout.outline.table.error(int(block.rows[short][0]), None, "it has fewer cells than the other rows.")


def _require_numbers(layout: Layout, block: Block, is_data: Bools, cycles: Floats, readings: Floats) -> None:
    def error(index: int, meaning: str, problem: Callable[[Cell], str]) -> InputError:
        cell = block.columns[layout.columns[meaning]][index]
        return layout.outline.table.error(int(block.rows[index]), layout.label(meaning), problem(cell))

    def why_no_cycle(cell: Cell) -> str:
        if not text_of(cell):
            return "the cycle is empty."
        return f"{shown(cell)} is not a cycle, which is a whole number from 0 to {limits.CYCLE:,}."

    if (wrong := is_data & ~((cycles >= 0) & (cycles <= limits.CYCLE) & (cycles == np.floor(cycles)))).any():
        raise error(int(wrong.argmax()), CYCLE, why_no_cycle)
    if (wrong := np.isinf(readings) & is_data[:, None]).any():
        index, feature = np.argwhere(wrong)[0]
        raise error(int(index), layout.features[feature], why_no_number)


def _filled_down(layout: Layout, engines: Ints, cycles: Ints, rows: Ints) -> Ints:
    """Merged cells and outlines give each engine's id once, in its first row. Any other empty id is an error."""
    empty = engines == 0
    if not empty.any():
        return engines
    unexplained = empty & np.r_[True, np.diff(cycles) <= 0]
    if unexplained.any() or np.bincount(engines)[1:].max() > 1:
        row = rows[(unexplained if unexplained.any() else empty).argmax()]
        raise layout.outline.table.error(int(row), layout.label(ENGINE), "the engine is empty.")
    filled: Ints = engines[~empty][np.cumsum(~empty) - 1]
    return filled


def _dates(
    layout: Layout, texts: list[str], codes: Ints, rows: Ints, engines: Ints, cycles: Ints, usual: str | None
) -> Any:
    def error(code: int, problem: str) -> InputError:
        label = layout.label(DATE)
        return layout.outline.table.error(int(rows[(codes == code).argmax()]), label, problem.replace("HEADER", label))

    def travel(days: Dates) -> int:
        flown = np.lexsort((cycles, engines))
        steps = np.diff(days[codes[flown]])[np.diff(engines[flown]) == 0]
        return int(np.abs(steps[~np.isnat(steps)].astype(np.int64)).sum())

    used = np.bincount(codes, minlength=len(texts)) > 0
    texts = [text * bool(is_used) for text, is_used in zip(texts, used, strict=True)]
    days, order = read_dates(texts, layout.date_order, usual, error, travel)
    return days[codes], order
