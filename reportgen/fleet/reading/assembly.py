"""Sorts a file's rows into one history for each engine."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Bools, Floats, Ints
from reportgen.errors import InputError
from reportgen.fleet.gaps import find_gaps
from reportgen.fleet.history import History, natural_order
from reportgen.fleet.reading.headers import CYCLE, ENGINE, RUL
from reportgen.fleet.reading.layout import Layout
from reportgen.fleet.reading.marks import shop_visits
from reportgen.fleet.reading.remaining_life import lives_from_column
from reportgen.fleet.reading.rows import Rows
from reportgen.tables.cells import listed, loose_id, shown

_MOST_CONFLICTS = 0.3  # of all cycles; more means that different engines share an id
_FEW_CONFLICTS = 20
_START = 5  # cycles that show how a history begins or ends


def assemble(rows: Rows, layout: Layout, notes: list[str]) -> tuple[tuple[str, ...], tuple[History, ...]]:
    """The features that have readings, and the histories in natural order of id."""
    features, rows = _without_empty_columns(rows, layout, notes)
    rows = _sorted(rows)
    rows, conflicting = _without_duplicates(rows, layout, notes)
    _require_histories(rows, layout, features)
    _note_lookalikes(rows.ids[1:], notes)

    edges = [0, *(np.flatnonzero(np.diff(rows.engines)) + 1).tolist(), len(rows.engines)]
    spans = [slice(start, stop) for start, stop in pairwise(edges)]
    histories = [
        History(
            rows.ids[rows.engines[own.start]],
            rows.cycles[own],
            rows.values[own],
            dates=None if rows.dates is None or np.isnat(rows.dates[own]).all() else rows.dates[own],
            shop_visits=() if rows.visits is None else shop_visits(rows.cycles[own], rows.visits[own]),
            gaps=find_gaps(rows.cycles[own], rows.values[own], features, conflicting[own]),
        )
        for own in spans
    ]
    for history, own in zip(histories, spans, strict=True):
        _require_one_count(history, conflicting[own], layout)
    if rows.remaining_life is not None:
        lives = lives_from_column(histories, [rows.remaining_life[own] for own in spans], layout.label(RUL), notes)
        histories = [replace(history, remaining_life=life) for history, life in zip(histories, lives, strict=True)]
    return features, tuple(sorted(histories, key=lambda history: natural_order(history.engine)))


def deliberate_order(rows: Rows) -> list[str] | None:
    """The engines as the file lists them; None when its rows are in no order that anyone chose."""
    order = np.argsort(rows.engines, kind="stable")
    steps = np.diff(rows.cycles[order])[np.diff(rows.engines[order]) == 0]
    in_blocks = np.count_nonzero(np.diff(rows.engines)) == len(rows.ids) - 2
    return rows.ids[1:] if in_blocks or (steps >= 0).all() else None


def _without_empty_columns(rows: Rows, layout: Layout, notes: list[str]) -> tuple[tuple[str, ...], Rows]:
    filled = [bool(np.isfinite(column[:100]).any() or np.isfinite(column).any()) for column in rows.values.T]
    features = tuple(name for name, is_filled in zip(layout.features, filled, strict=True) if is_filled)
    if all(layout.catalogue[name].is_setting for name in features):
        raise InputError(f"{layout.outline.table.name} has no readings: every sensor's column is empty.")
    if all(filled):
        return features, rows
    empty = [shown(layout.label(name)) for name in layout.features if name not in features]
    notes.append(f"Columns without a single reading were left out: {listed(empty)}.")
    return features, replace(rows, values=rows.values.compress(filled, axis=1))


def _taken(rows: Rows, chosen: Ints) -> Rows:
    def take(column: NDArray[Any] | None) -> Any:
        return None if column is None else column[chosen]

    columns = (rows.engines, rows.cycles, rows.values, rows.remaining_life, rows.dates, rows.visits)
    return Rows(rows.ids, *map(take, columns))


def _sorted(rows: Rows) -> Rows:
    keys = rows.engines << 32 | rows.cycles
    return rows if (np.diff(keys) >= 0).all() else _taken(rows, np.argsort(keys, kind="stable"))


def _without_duplicates(rows: Rows, layout: Layout, notes: list[str]) -> tuple[Rows, Bools]:
    """One row for each cycle, and which of them lost a reading because its rows disagreed."""
    is_first = np.r_[True, (np.diff(rows.engines) != 0) | (np.diff(rows.cycles) != 0)]
    if is_first.all():
        return rows, ~is_first
    merged = _taken(rows, np.flatnonzero(is_first))
    involved = np.flatnonzero(~is_first | np.r_[~is_first[1:], False])
    starts = np.flatnonzero(is_first[involved])
    places = (np.cumsum(is_first) - 1)[involved[starts]]

    def agreed(column: Floats) -> tuple[Floats, Bools]:
        """An empty cell disagrees with nothing."""
        low, high = np.fmin.reduceat(column[involved], starts), np.fmax.reduceat(column[involved], starts)
        return np.where(low < high, np.nan, low), low < high

    conflicting = np.zeros(len(merged.cycles), bool)
    for feature in range(rows.values.shape[1]):
        merged.values[places, feature], differ = agreed(rows.values[:, feature])
        conflicting[places] |= differ
    if rows.remaining_life is not None and merged.remaining_life is not None:
        merged.remaining_life[places], _ = agreed(rows.remaining_life)
    if rows.dates is not None and merged.dates is not None:
        merged.dates[places] = np.fmin.reduceat(rows.dates[involved], starts)
    if rows.visits is not None and merged.visits is not None:
        merged.visits[places] = np.maximum.reduceat(rows.visits[involved], starts)

    count = int(conflicting.sum())
    if count > max(_FEW_CONFLICTS, _MOST_CONFLICTS * len(conflicting)):
        first = conflicting.argmax()
        raise InputError(
            f"In {layout.outline.table.name}, {count:,} of {len(conflicting):,} cycles have rows that disagree, from "
            f"cycle {merged.cycles[first]} of engine {shown(rows.ids[merged.engines[first]])} on. {_two_lives(layout)}"
        )
    if count:
        notes.append(f"Cycles with rows that disagree, whose disputed readings count as empty: {count:,}.")
    if len(places) > count:
        notes.append(f"Cycles with repeated rows that agree, read once: {len(places) - count:,}.")
    return merged, conflicting


def _require_one_count(history: History, conflicting: Bools, layout: Layout) -> None:
    """Where the count starts again, as after an overhaul, the last cycle is not the latest flight."""
    days = np.empty(0, np.int64) if history.dates is None else history.dates[~np.isnat(history.dates)].view(np.int64)
    if conflicting[:_START].sum() == _START and np.isnan(history.values[:_START]).mean() > 1 / 3:
        sign = f"has two different sets of rows from cycle {history.cycles[0]} on"
    elif len(days) >= 2 * _START and np.max(days[-_START:]) < np.min(days[:_START]):
        sign = "flew its last cycles before its first, by their dates"
    else:
        return
    raise InputError(f"In {layout.outline.table.name}, engine {shown(history.engine)} {sign}. {_two_lives(layout)}")


def _two_lives(layout: Layout) -> str:
    engine, cycle = shown(layout.label(ENGINE)), shown(layout.label(CYCLE))
    return f"Do different engines share an id in column {engine}, or does {cycle} start again?"


def _require_histories(rows: Rows, layout: Layout, features: tuple[str, ...]) -> None:
    name = layout.outline.table.name
    steps = np.diff(rows.cycles)[np.diff(rows.engines) == 0]
    if len(rows.cycles) > 1 and not len(steps):
        sensors = rows.values[:, [not layout.catalogue[feature].is_setting for feature in features]]
        scaled = ", and its readings look already scaled" if np.nanmax(np.abs(sensors)) < 10 else ""
        raise InputError(
            f"{name} has only one row per engine (column {shown(layout.label(ENGINE))}){scaled}. "
            "Each engine's history is needed, with a row for every cycle."
        )
    if len(steps) > _FEW_CONFLICTS and steps.min() > 1:
        raise InputError(
            f"In {name}, column {shown(layout.label(CYCLE))} never counts up by 1 (its smallest step is "
            f"{steps.min():,}). Each engine's history is needed, with a row for every cycle."
        )


def _note_lookalikes(ids: list[str], notes: list[str]) -> None:
    seen: dict[str, str] = {}
    for engine in ids:
        if (other := seen.setdefault(loose_id(engine), engine)) != engine:
            notes.append(f"{shown(other)} and {shown(engine)} were read as different engines.")
            return
