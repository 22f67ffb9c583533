"""Reads a fleet from whatever the user has."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from reportgen.errors import InputError
from reportgen.fleet.catalogue import read_catalogue
from reportgen.fleet.history import Catalogue, Fleet, natural_order
from reportgen.fleet.joining import join
from reportgen.fleet.reading.assembly import (
    assemble,
    deliberate_order,
    lookalike_notes,
    require_histories,
    without_false_roles,
)
from reportgen.fleet.reading.dates import UnclearDateError
from reportgen.fleet.reading.headers import CYCLE, NASA_ORDER, RUL
from reportgen.fleet.reading.layout import Layout, find_layout
from reportgen.fleet.reading.nasa import choose_subset, nasa_files
from reportgen.fleet.reading.remaining_life import Lives, lives_in, match_lives, read_lives, with_column_lives
from reportgen.fleet.reading.rows import read_rows
from reportgen.tables.cells import listed, shown
from reportgen.tables.files import InputFile, plain_errors
from reportgen.tables.opening import open_table, table_in
from reportgen.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd

type Data = str | os.PathLike[str] | pd.DataFrame
type RemainingLife = Data | Sequence[float | None] | Mapping[Any, float | None] | pd.Series[Any]

_TABLES = (".csv", ".tsv", ".txt", ".dat", ".gz", ".zip", ".xlsx", ".xlsm", ".xls", ".parquet")


class _Export(NamedTuple):
    name: str
    fleet: Fleet
    order: list[str] | None  # of its engines, where someone chose one


def read_fleet(
    data: Data | Sequence[Data],
    *,
    subset: str | None = None,
    part: Literal["test", "train"] = "test",
    rul: RemainingLife | None = None,
    columns: Mapping[str, str] | None = None,
    catalogue: Catalogue | str | os.PathLike[str] | None = None,
    earlier: Fleet | None = None,
) -> Fleet:
    """Sensor histories from files, folders or data frames, or from `subset` and `part` of NASA's folder or zip.

    `rul` is each engine's remaining life after its last row. Without it, that comes from a column or from NASA's
    folder, and is otherwise unknown. `columns` maps a header, or a column's number from 1, to its meaning. `earlier`
    is a fleet whose histories the data continues.
    """
    known = read_catalogue(catalogue) if isinstance(catalogue, str | os.PathLike) else catalogue
    known = known or (earlier.catalogue if earlier else None)
    lives = None if rul is None else read_lives(rul)
    given: list[Any] = list(data) if isinstance(data, list | tuple) else [data]

    def understand(table: Table) -> Layout:
        return find_layout(table, known, columns or {})

    def read(each: Any, date_order: str | None) -> _Export:
        is_path = isinstance(each, str | os.PathLike)
        file, layout = open_table(each, understand) if is_path else (None, understand(_frame_table(each)))
        if subset is not None and subset.upper() not in layout.outline.table.name.upper():
            raise InputError(
                f"--subset chooses from NASA's folder or zip, and {layout.outline.table.name} is a single table. "
                "Name the folder, or leave --subset out."
            )
        if earlier:  # a week is too short to settle what the whole history has
            is_flight_number = earlier.numbered_by_time and CYCLE in layout.doubtful
            layout = layout.without(CYCLE) if is_flight_number else layout
            layout = replace(layout, doubtful=frozenset() if earlier.phases else layout.doubtful - {CYCLE})
        return _read(layout, file, lives is None, date_order)

    if len(given) == 1 and is_nasa_archive(given[0]):
        fleet = _read_nasa(Path(given[0]), subset, part, lives, understand)
    else:
        exports = _read_all(
            [file for each in given for file in _files(each)], read, (earlier and earlier.date_order) or None
        )
        fleet = _with_lives(_joined(exports), lives, exports[0].order if len(exports) == 1 else None)
    if earlier:
        return join(earlier, fleet)
    require_histories(fleet, fleet.sources[0].name if fleet.sources else "The data frame")
    return fleet


def is_nasa_archive(data: object) -> bool:
    """Whether `data` is a folder or a zip that holds NASA's files."""
    return isinstance(data, str | os.PathLike) and bool(nasa_files(Path(data)))


def describe_reading(fleet: Fleet) -> str:
    """What was read and how each column was understood, in a few lines."""
    histories = fleet.histories
    files = [source.name for source in fleet.sources]
    origin = f"{len(files):,} files" if len(files) > 3 else " and ".join(files) or "a data frame"
    sensors = {fleet.catalogue[name].sensor for name in fleet.features}
    known = sum(history.remaining_life is not None for history in histories)
    settings = sum(fleet.catalogue[name].is_setting for name in sensors)
    lines = [
        f"Read {_count(len(histories), 'engine')} and {_count(sum(len(h.cycles) for h in histories), 'cycle')} from "
        f"{'the simulator' if fleet.simulated else origin}: {_count(len(sensors) - settings, 'sensor')}, "
        f"{_count(settings, 'setting')}, remaining life "
        f"{'known' if known == len(histories) else f'known for {known:,}' if known else 'unknown'}."
    ]
    if fleet.phases:
        lines.append(f"Phases: {', '.join(fleet.phases)}.")
    if fleet.columns:
        lines.append(f"Columns: {', '.join(_column_runs(fleet))}.")
    if ignored := [shown(column.header) for column in fleet.columns if column.meaning is None]:
        lines.append(f"Ignored columns: {listed(ignored, 12)}.")
    if with_gaps := [shown(history.engine) for history in histories if history.gaps]:
        lines.append(f"Empty cells or missing cycles in {_count(len(with_gaps), 'engine')}: {listed(with_gaps)}.")
    return "\n".join([*lines, *fleet.notes])


def _frame_table(data: object) -> Table:
    if "pandas" not in sys.modules or not isinstance(data, sys.modules["pandas"].DataFrame):
        raise InputError(f"The data must be a path or a pandas data frame, not {type(data).__name__}.")
    from reportgen.tables.frames import frame_table

    return frame_table(data)


def _files(data: Any) -> list[Any]:
    """A folder's tables, without the hidden files and the locks that Excel leaves."""
    if not isinstance(data, str | os.PathLike) or not Path(data).is_dir():
        return [data]
    if is_nasa_archive(data):
        raise InputError(f"{data} holds NASA's files, which cannot be read together with others.")
    with plain_errors(str(data)):
        files = [path for path in Path(data).iterdir() if path.is_file() and not path.name.startswith((".", "~$"))]
    if not (files := [path for path in files if path.suffix.lower() in _TABLES and path.stem.lower() != "readme"]):
        raise InputError(f"{data} is a folder without tables ({', '.join(_TABLES)}) or NASA's files.")
    return sorted(files, key=lambda path: natural_order(path.name))


def _read_all(files: list[Any], read: Callable[[Any, str | None], _Export], date_order: str | None) -> list[_Export]:
    """A file whose dates could be read both ways waits until another has shown the order of day and month."""
    if not files:
        raise InputError("No data was given.")
    exports = {}
    for place, file in enumerate(files):
        with suppress(UnclearDateError):
            exports[place] = read(file, date_order)
            date_order = date_order or exports[place].fleet.date_order
    return [exports.get(place) or read(file, date_order) for place, file in enumerate(files)]


def _read(layout: Layout, file: InputFile | None, with_rul: bool, date_order: str | None) -> _Export:
    if not with_rul:
        layout = layout.without(RUL)
    notes = list(layout.notes)
    rows = read_rows(layout, date_order, notes)
    layout = without_false_roles(rows, layout)
    order = None if with_rul else deliberate_order(rows)
    grid, histories = assemble(rows, layout, notes)
    if RUL in layout.columns:
        histories = with_column_lives(histories, layout.label(RUL), notes)
    fleet = Fleet(
        grid.features,
        histories,
        layout.catalogue,
        (file.source(),) if file else (),
        layout.readings(unused=set(layout.features) - {sensor for sensor, _ in grid.filled}),
        notes=(*notes, *lookalike_notes(histories, grid)),
        phases=tuple(filter(None, grid.phases)),
        numbered_by_time=grid.by_time,
        date_order=rows.date_order,
    )
    return _Export(layout.outline.table.name, fleet, order)


def _joined(exports: Sequence[_Export]) -> Fleet:
    """The export with the latest flight is the newest, or else the one that was given last."""

    def halves(fleets: Sequence[Fleet]) -> Fleet:
        if len(fleets) == 1:
            return fleets[0]
        older, newer = halves(fleets[: len(fleets) // 2]), halves(fleets[len(fleets) // 2 :])
        fleet = join(older, newer)
        notes = tuple(dict.fromkeys((*older.notes, *fleet.notes)))
        columns = tuple(dict.fromkeys((*older.columns, *fleet.columns)))
        return replace(
            fleet, absent=(), corrections=older.corrections + fleet.corrections, notes=notes, columns=columns
        )

    if len(exports) == 1:
        return exports[0].fleet
    shared = set.intersection(*(set(export.fleet.notes) for export in exports))
    fleets = [
        replace(fleet, notes=tuple(note if note in shared else f"{name}: {note}" for note in fleet.notes))
        for name, fleet, _ in exports
    ]
    latest = {f: [np.fmax.reduce(h.dates) for h in f.histories if h.dates is not None] for f in fleets}
    return halves(sorted(fleets, key=lambda fleet: max(latest[fleet])) if all(latest.values()) else fleets)


def _with_lives(fleet: Fleet, lives: Lives | None, file_order: Sequence[str] | None) -> Fleet:
    if lives is None:
        return fleet
    notes = list(fleet.notes)
    matched = match_lives(lives, [history.engine for history in fleet.histories], file_order, notes)
    histories = tuple(replace(h, remaining_life=life) for h, life in zip(fleet.histories, matched, strict=True))
    sources = (*fleet.sources, lives.source) if lives.source else fleet.sources
    return replace(fleet, histories=histories, sources=sources, notes=tuple(notes))


def _read_nasa(
    path: Path, subset: str | None, part: str, lives: Lives | None, understand: Callable[[Table], Layout]
) -> Fleet:
    files = nasa_files(path)
    subset = choose_subset(path, files, subset)
    if (part, subset) not in files:
        raise InputError(f"{path} has no {part}_{subset}.txt.")
    if lives is None and part == "test" and ("rul", subset) in files:
        file, lives = table_in(files["rul", subset], lives_in)
        lives = replace(lives, source=file.source())
    file, layout = table_in(files[part, subset], understand)
    _, fleet, order = _read(layout, file, lives is None, None)
    if part == "train" and lives is None:
        fleet = replace(fleet, histories=tuple(replace(history, remaining_life=0) for history in fleet.histories))
    return replace(_with_lives(fleet, lives, order), nasa_subset=subset)


def _column_runs(fleet: Fleet) -> list[str]:
    """`'s1' to 's21' = sensor1 to sensor21`, for C-MAPSS's columns in their order."""
    places = {feature.name: (feature.is_setting, place) for place, feature in enumerate(fleet.catalogue.features)}
    read = [(shown(column.header), column.meaning) for column in fleet.columns if column.meaning]

    def run_of(item: tuple[int, tuple[str, str]]) -> object:
        index, (_, meaning) = item
        return meaning if meaning not in NASA_ORDER else (places[meaning][0], places[meaning][1] - index)

    texts = []
    for _, items in groupby(enumerate(read), run_of):
        run = [column for _, column in items]
        if len(run) > 2:
            texts.append(f"{run[0][0]} to {run[-1][0]} = {run[0][1]} to {run[-1][1]}")
        else:
            texts += [f"{header} = {meaning}" for header, meaning in run]
    return texts


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
