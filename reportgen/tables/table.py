"""What every kind of file is turned into."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from reportgen.arrays import Bools, Ints
from reportgen.errors import InputError
from reportgen.tables import limits
from reportgen.tables.cells import is_number, shown
from reportgen.tables.columns import Column, chosen_from, mapped, matches, text_at, texts_of

HEAD_ROWS = 200
SEPARATORS = (",", ";", "\t", "|", " ")

IsHeader = Callable[[Sequence[str]], bool]


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: Sequence[str]


@dataclass(frozen=True)
class Block:
    """Consecutive rows. Columns count from 0."""

    rows: Ints
    widths: Ints  # how many cells each row has
    columns: Sequence[Column]

    def __getitem__(self, column: int) -> Column:
        return self.columns[column] if column < len(self.columns) else pa.nulls(len(self.rows), pa.string())

    def __iter__(self) -> Iterator[Row]:
        for start in range(0, len(self.rows), HEAD_ROWS):
            cells = zip(*(texts_of(column.slice(start, HEAD_ROWS)) for column in self.columns), strict=True)
            for index, row in enumerate(cells, start):
                yield Row(int(self.rows[index]), row[: self.widths[index]])

    def only(self, chosen: Bools) -> Block:
        if chosen.all():
            return self
        return Block(self.rows[chosen], self.widths[chosen], [chosen_from(column, chosen) for column in self.columns])

    def comments(self) -> Bools:
        return matches(self[0], "^#( |$)")


@dataclass(frozen=True)
class Table:
    name: str  # as messages call it
    blocks: Callable[[], Iterator[Block]]
    most_rows: int
    has_header: bool = False  # the format says that the first row is one
    separator: str | None = None  # of a text file, where a row's cells can have shifted
    notes: tuple[str, ...] = ()

    @cached_property
    def head(self) -> list[Row]:
        """The first rows that are not empty."""
        head = list(islice((row for block in self.blocks() for row in block if any(row.cells)), HEAD_ROWS))
        limits.require_within(max((len(row.cells) for row in head), default=0), limits.COLUMNS, "columns", self.name)
        return head

    def body(self, first_row: int, width: int) -> Iterator[Block]:
        """The rows of a table that is `width` cells wide. In a sheet, a note beside it has shifted nothing."""
        for whole in self.blocks():
            if self.separator:
                self._require_one_separator(whole.only(matches(whole[0], r"[,;\t|].*[,;\t|]| .* .* ")), width)
            block = whole.only(whole.rows >= first_row)
            for beyond in block.columns[width:] if self.separator else ():
                is_filled = mapped(beyond, bool, bool)
                if is_filled.any() and (is_filled := is_filled & ~block.comments()).any():
                    index = int(is_filled.argmax())
                    count = filled_width([text_at(column, index) for column in block.columns])
                    raise self.error(
                        int(block.rows[index]),
                        None,
                        f"it has {count} cells where {width} are expected. "
                        "Is there an unquoted separator in a number or a name?",
                    )
            if len(block.rows):
                yield block

    def error(self, row: int, column: str | None, problem: str) -> InputError:
        place = f"{self.name}, row {row}" + (f", column {shown(column)}" if column else "")
        return InputError(f"{place}: {problem}")

    def _require_one_separator(self, doubtful: Block, width: int) -> None:
        """Rows added from a file with another separator would pass for lines of text."""
        for number, cells in doubtful:
            line = (self.separator or "").join(cells)
            for other in {*SEPARATORS} - ({self.separator} if len(cells) > 1 else set()):
                parts = re.split(" +", line.strip()) if other == " " else line.split(other)
                if len(parts) >= width - 1 and sum(map(is_number, parts)) > max(2, len(parts) / 2) and line[0] != "#":
                    problem = "its cells are separated or quoted unlike other rows'. Save all the rows in one way."
                    raise self.error(number, None, problem)


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells up to the last that holds something."""
    return next((i + 1 for i in reversed(range(len(cells))) if cells[i]), 0)
