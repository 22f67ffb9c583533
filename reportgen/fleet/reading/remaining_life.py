"""Remaining life after each engine's last row: from a column of its history, a file, or Python values."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.fleet.history import History
from reportgen.fleet.reading import headers as names
from reportgen.fleet.reading.headers import CYCLE, ENGINE, RUL
from reportgen.tables import limits
from reportgen.tables.cells import (
    engine_id,
    is_number,
    listed,
    loose_id,
    number_of,
    shown,
    why_no_number,
)
from reportgen.tables.header import Outline, outline_of
from reportgen.tables.opening import open_table
from reportgen.tables.source import Source
from reportgen.tables.table import Table

_OTHER_UNIT = re.compile(r"(?<![a-z])(hours|hrs|h|days|weeks|months|years|%)(?![a-z])", re.IGNORECASE)
_EXPECTED = f"is not a remaining life, which is a whole number of cycles from 0 to {limits.CYCLE:,}."


@dataclass(frozen=True)
class Lives:
    name: str  # as messages call them
    values: list[int | None]  # None where unknown
    ids: list[str] | None = None  # None when they are in engine order
    source: Source | None = None


def read_lives(given: Any) -> Lives:
    """From a path, a sequence in engine order, or a mapping, Series or data frame with ids."""
    if isinstance(given, str | os.PathLike):
        file, lives = open_table(Path(given), lives_in)
        return replace(lives, source=file.source())
    if hasattr(given, "columns"):
        from reportgen.tables.frames import frame_table

        return lives_in(frame_table(given, "The remaining-life data frame"))
    if hasattr(given, "isna"):  # a Series, whose index holds ids unless it merely counts from 0
        values = given.astype(object).where(given.notna(), None).tolist()
        counts = given.index.name is None and given.index.tolist() == list(range(len(given)))
        ids = None if counts else given.index.tolist()
    elif isinstance(given, Mapping):
        ids, values = list(given), list(given.values())
    elif isinstance(given, Sequence | np.ndarray):
        ids, values = None, np.array(given, object).ravel().tolist()
    else:
        raise InputError(f"rul must be a file, a sequence or a mapping of engine ids, not {type(given).__name__}.")
    try:
        left = [None if value is None else _life(str(value), ".") for value in values]
    except ValueError as error:
        raise InputError(f"rul: {error}") from None
    return Lives("rul", left, None if ids is None else [engine_id(str(id), ".") for id in ids])


def lives_in(table: Table) -> Lives:
    outline = outline_of(table, lambda text: any(names.role_rank(text, role) is not None for role in (ENGINE, RUL)))
    id_column, column = _columns(outline)
    limits.require_within(table.most_rows, limits.RECORDS, "rows", table.name)
    mark = outline.decimal_mark(column)
    ids, values = [], []
    for row, cells in (row for block in outline.body() for row in block.only(~block.comments())):
        cell = "".join(cells[column : column + 1])
        label = "" if id_column is None else engine_id("".join(cells[id_column : id_column + 1]), mark)
        if cell == outline.headers[column] != "" or not (label.strip("-`") or cell.strip("-`") or table.has_header):
            continue
        if id_column is not None and not label:
            raise table.error(row, outline.label(id_column), "the engine is empty.")
        try:
            values.append(_life(cell, mark))
        except ValueError as error:
            raise table.error(row, outline.label(column), str(error)) from None
        ids.append(label)
    is_saved_index = id_column is not None and not outline.headers[id_column] and ids == list(map(str, range(len(ids))))
    return Lives(table.name, values, None if id_column is None or is_saved_index else ids)


def match_lives(
    lives: Lives, engines: Sequence[str], file_order: Sequence[str] | None, notes: list[str]
) -> list[int | None]:
    """The remaining life of each of `engines`, which are in natural order."""
    if lives.ids is not None:
        return _by_id(lives, lives.ids, engines)
    values = lives.values
    if len(values) != len(engines):
        raise InputError(
            f"{lives.name} has {len(values):,} remaining lives, but the data has {len(engines):,} engines."
        )
    if file_order is not None and dict(zip(file_order, values, strict=True)) != dict(zip(engines, values, strict=True)):
        if not all(engine.isdecimal() for engine in engines):
            raise InputError(
                f"{lives.name} has no engine ids, and the data does not list its engines in sorted order, so it is "
                "unclear whose each remaining life is. Add a column of ids."
            )
        notes.append(f"{lives.name} was read in order of engine number, which is not the order of the data's rows.")
    return values


def has_life_column(history: History) -> bool:
    return history.snapshots is not None and bool(np.isfinite(history.snapshots.rows[RUL]).any())


def with_column_lives(histories: Sequence[History], header: str, notes: list[str]) -> tuple[History, ...]:
    """A column may count down, be capped (often at 125), or repeat in every row what is left after the last."""
    listing = [history for history in histories if history.remaining_life is None and has_life_column(history)]
    lives = dict(zip(listing, _column_lives(listing, header, notes), strict=True))
    return tuple(replace(each, remaining_life=lives[each]) if each in lives else each for each in histories)


def _column_lives(histories: Sequence[History], header: str, notes: list[str]) -> list[int | None]:
    stretches = []  # since the last shop visit, which gives an engine a new life
    for history in histories:
        assert history.snapshots
        rows = history.snapshots.rows
        rows = rows[np.isfinite(rows[RUL]) & (rows[CYCLE] >= max(history.shop_visits, default=0))]
        cycles, firsts = np.unique(rows[CYCLE], return_index=True)
        stretches.append((cycles, rows[RUL][firsts].astype(float)))
    filled = [left for _, left in stretches if len(left)]
    highest = max((float(left.max()) for left in filled), default=0.0)
    repeats = all(np.ptp(left) == 0 for left in filled) and any(len(left) > 1 for left in filled)
    is_per_engine = repeats and (highest == 0 or any(left[0] != highest for left in filled))
    is_capped = not is_per_engine and any((left == highest).sum() > 1 for left in filled)

    lives: list[int | None] = []
    capped: list[str] = []
    unsound: list[str] = []
    for history, (cycles, left) in zip(histories, stretches, strict=True):
        exact = left < highest if is_capped else np.ones(len(left), bool)
        after_last = left[exact] if is_per_engine else (cycles + left)[exact] - history.cycles[-1]
        sound = len(after_last) > 0 and np.ptp(after_last) == 0 and _is_life(float(after_last[0]))
        lives.append(int(after_last[0]) if sound else None)
        if len(left) and not sound:
            (unsound if len(after_last) else capped).append(shown(history.engine))
    if capped:
        notes.append(
            f"Column {shown(header)} stays at {highest:g}, as if capped, so remaining life is unknown for "
            f"{len(capped):,} of the engines: {listed(capped)}."
        )
    if unsound:
        notes.append(
            f"Column {shown(header)} does not count down in whole cycles, so remaining life is unknown for "
            f"{len(unsound):,} of the engines: {listed(unsound)}."
        )
    return lives


def _is_life(number: float) -> bool:
    return 0 <= number <= limits.CYCLE and number.is_integer()


def _life(cell: str, decimal_mark: str | None) -> int | None:
    number = number_of(cell, decimal_mark)
    if math.isnan(number):
        return None
    if math.isinf(number) and is_number(cell):
        raise ValueError(why_no_number(cell))
    if not _is_life(number):
        raise ValueError(f"{shown(cell)} {_EXPECTED}")
    return int(number)


def _columns(outline: Outline) -> tuple[int | None, int]:
    """The column of ids, if there is one, and the column of remaining lives."""
    filled = [column for column, header in enumerate(outline.headers) if header or outline.is_filled(column)]

    def named(role: str) -> int | None:
        ranks = {c: rank for c in filled if (rank := names.role_rank(outline.headers[c], role)) is not None}
        return min(ranks, key=ranks.__getitem__, default=None)

    id_column, column = named(ENGINE), named(RUL)
    others = [c for c in filled if c not in (id_column, column)]
    if column is None:
        if (
            not others
            or len(filled) > 2
            or named(CYCLE) is not None
            or not any(map(is_number, outline.cells(others[-1])))
        ):
            raise InputError(
                f"{outline.table.name} is not a list of remaining lives: it needs one column of numbers, "
                'or columns called "engine" and "RUL".'
            )
        column = others.pop()
    if unit := _OTHER_UNIT.search(outline.headers[column] + " " + outline.units[column]):
        raise InputError(f"{outline.table.name} gives remaining life in {unit[1]}; it is needed in cycles.")
    # Any column whose cells all differ may hold the ids, and the rows may then be in any order.
    distinct = [c for c in others if len(set(outline.cells(c))) == len(outline.sample)]
    if id_column is None and distinct:
        if len(others) == 1 and others[0] < column:
            return others[0], column
        if unclear := [c for c in distinct if outline.headers[c] and len(outline.sample) > 1]:
            raise InputError(
                f"{outline.table.name} has no engine column. If {shown(outline.label(unclear[0]))} holds the ids, "
                'call it "engine"; otherwise keep only the remaining lives, in order of engine.'
            )
    return id_column, column


def _by_id(lives: Lives, ids: Sequence[str], engines: Sequence[str]) -> list[int | None]:
    spelling = loose_id if len(set(map(loose_id, engines))) == len(engines) else str
    found: dict[str, int | None] = {}
    for engine, life in zip(ids, lives.values, strict=True):
        if found.setdefault(spelling(engine), life) != life:
            raise InputError(f"{lives.name} gives engine {shown(engine)} more than one remaining life.")
    known = set(map(spelling, engines))
    if missing := [shown(engine) for engine in engines if spelling(engine) not in found]:
        raise InputError(
            f"{lives.name} lacks {len(missing):,} of the data's {len(engines):,} engines: {listed(missing)}. "
            "List each, with an empty remaining life where it is unknown."
        )
    if strangers := [shown(engine) for engine in ids if spelling(engine) not in known]:
        raise InputError(f"{lives.name} lists engines that the data does not have: {listed(strangers)}.")
    return [found[spelling(engine)] for engine in engines]
