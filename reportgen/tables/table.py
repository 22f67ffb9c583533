"""What every kind of file is turned into."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.errors import InputError
from reportgen.tables.cells import Cell, shown, text_of

HEAD_ROWS = 200
BLOCK_CELLS = 250_000


class Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it
    cells: Sequence[Cell]


@dataclass(frozen=True)
class Request:
    """The part of a table that is wanted. Columns count from 0."""

    first_row: int
    width: int  # a cell beyond this many means that the row's cells have shifted
    least_width: int  # and so does a row of fewer cells than this
    numbers: tuple[int, ...]
    texts: tuple[int, ...]
    decimal_mark: str | None  # of all the columns of numbers, when they agree


@dataclass(frozen=True)
class Block:
    """Consecutive rows. A column that the format itself could read as numbers is an array; any other is its cells."""

    rows: Ints
    columns: Mapping[int, Floats | Sequence[Cell]]
    short: Bools | None = None  # rows of too few cells


class Table(ABC):
    name: str  # as messages call it
    head: list[Row]  # the first rows that are not empty
    most_rows: int
    has_header = False  # True when the format says that the first row is one
    counts_lines = False  # True for text, where a cell with a line break takes two row numbers

    @abstractmethod
    def blocks(self, request: Request) -> Iterator[Block]: ...

    def error(self, row: int, column: str | None, problem: str) -> InputError:
        place = f"{self.name}, row {row}" + (f", column {shown(column)}" if column else "")
        return InputError(f"{place}: {problem}")

    def block_of(self, rows: Sequence[Row], request: Request) -> Block:
        for number, cells in rows:
            if len(cells) > request.width and filled_width(cells) > request.width:
                raise self.error(
                    number,
                    None,
                    f"it has {filled_width(cells)} cells where {request.width} are expected. "
                    "Is there an unquoted separator in a number or a name?",
                )
        columns = list(zip_longest(*(row.cells for row in rows), fillvalue=""))
        empty = ("",) * len(rows)
        return Block(
            np.array([row.number for row in rows], np.int64),
            {i: columns[i] if i < len(columns) else empty for i in (*request.numbers, *request.texts)},
            np.array([len(row.cells) < request.least_width for row in rows], bool),
        )


def filled_width(cells: Sequence[Cell]) -> int:
    """The number of cells up to the last that holds something."""
    return next((i + 1 for i in reversed(range(len(cells))) if text_of(cells[i])), 0)
