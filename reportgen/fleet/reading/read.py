"""Reads a fleet from whatever the user has."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from reportgen.errors import InputError
from reportgen.fleet.catalogue import cmapss_catalogue, read_catalogue
from reportgen.fleet.history import Catalogue, Fleet
from reportgen.fleet.reading.assembly import assemble, deliberate_order
from reportgen.fleet.reading.headers import ROLES, RUL
from reportgen.fleet.reading.layout import Layout, find_layout
from reportgen.fleet.reading.nasa import NasaFiles, choose_subset, nasa_files
from reportgen.fleet.reading.remaining_life import Lives, lives_in, match_lives, read_lives
from reportgen.fleet.reading.rows import read_rows
from reportgen.tables.cells import listed, shown
from reportgen.tables.files import InputFile
from reportgen.tables.opening import open_table, table_in
from reportgen.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"
RemainingLife: TypeAlias = "Data | Sequence[float | None] | Mapping[Any, float | None] | pd.Series[Any]"


def read_fleet(
    data: Data,
    *,
    subset: str | None = None,
    part: Literal["test", "train"] = "test",
    rul: "RemainingLife | None" = None,
    columns: Mapping[str, str] | None = None,
    catalogue: Catalogue | str | os.PathLike[str] | None = None,
) -> Fleet:
    """Sensor histories from a file or a data frame, or from `subset` and `part` of NASA's folder or zip.

    `rul` is each engine's remaining life after its last row. Without it, that comes from a column or from NASA's
    folder, and is otherwise unknown. `columns` maps a header, or a column's number from 1, to its meaning.
    """

    known = read_catalogue(Path(catalogue)) if isinstance(catalogue, str | os.PathLike) else catalogue

    def understand(table: Table) -> Layout:
        return find_layout(table, known or cmapss_catalogue(), columns or {})

    lives = None if rul is None else read_lives(rul)

    def read_alone(file: InputFile | None, layout: Layout) -> Fleet:
        if subset is not None and subset.upper() not in layout.outline.table.name.upper():
            raise InputError(
                f"--subset chooses from NASA's folder or zip, and {layout.outline.table.name} is a single table. "
                "Name the folder, or leave --subset out."
            )
        return _read(layout, file, lives)

    if not isinstance(data, str | os.PathLike):
        return read_alone(None, understand(_frame_table(data)))
    path = Path(data)
    if not (files := nasa_files(path)):
        if path.is_dir():
            raise InputError(f"{path} is a folder without NASA's files, such as test_FD001.txt. Name a file in it.")
        return read_alone(*open_table(path, understand))

    subset = choose_subset(path, files, subset)
    if (part, subset) not in files:
        raise InputError(f"{path} has no {part}_{subset}.txt.")
    file, layout = table_in(files[part, subset], understand)
    fleet = _read(layout, file, lives or (_nasa_lives(files, subset) if part == "test" else None))
    if part == "train" and lives is None:
        fleet = replace(fleet, histories=tuple(replace(history, remaining_life=0) for history in fleet.histories))
    return replace(fleet, nasa_subset=subset)


def is_nasa_archive(data: object) -> bool:
    """Whether `data` is a folder or a zip that holds NASA's files."""
    return isinstance(data, str | os.PathLike) and bool(nasa_files(Path(data)))


def describe_reading(fleet: Fleet) -> str:
    """What was read and how each column was understood, in a few lines."""
    histories = fleet.histories
    origin = " and ".join(source.name for source in fleet.sources) or "a data frame"
    known = sum(history.remaining_life is not None for history in histories)
    settings = sum(fleet.catalogue[name].is_setting for name in fleet.features)
    lines = [
        f"Read {_count(len(histories), 'engine')} and {_count(sum(len(h.cycles) for h in histories), 'cycle')} from "
        f"{'the simulator' if fleet.simulated else origin}: {_count(len(fleet.features) - settings, 'sensor')}, "
        f"{_count(settings, 'setting')}, remaining life "
        f"{'known' if known == len(histories) else f'known for {known:,}' if known else 'unknown'}."
    ]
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
    from reportgen.tables.frames import FrameTable

    return FrameTable(data)


def _nasa_lives(files: NasaFiles, subset: str) -> Lives | None:
    if ("rul", subset) not in files:
        return None
    file, lives = table_in(files["rul", subset], lives_in)
    return replace(lives, source=file.source())


def _read(layout: Layout, file: InputFile | None, lives: Lives | None) -> Fleet:
    if lives is not None:
        layout = replace(layout, columns={name: column for name, column in layout.columns.items() if name != RUL})
    notes = list(layout.notes)
    rows = read_rows(layout, notes)
    order = deliberate_order(rows) if lives is not None else None
    features, histories = assemble(rows, layout, notes)
    del rows  # a second copy of the readings, if they had to be sorted
    if lives is not None:
        matched = match_lives(lives, [history.engine for history in histories], order, notes)
        histories = tuple(replace(h, remaining_life=life) for h, life in zip(histories, matched, strict=True))
    sources = (file and file.source(), lives and lives.source)
    return Fleet(
        features,
        histories,
        layout.catalogue,
        tuple(source for source in sources if source),
        layout.readings(unused=set(layout.features) - set(features)),
        notes=tuple(notes),
    )


def _column_runs(fleet: Fleet) -> list[str]:
    """ "'s1' to 's21' = sensor1 to sensor21" for columns that follow the catalogue's order."""
    places = {feature.name: (feature.is_setting, place) for place, feature in enumerate(fleet.catalogue.features)}
    read = [(shown(column.header), column.meaning) for column in fleet.columns if column.meaning]

    def run_of(item: tuple[int, tuple[str, str]]) -> object:
        index, (_, meaning) = item
        return meaning if meaning in ROLES else (places[meaning][0], places[meaning][1] - index)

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
