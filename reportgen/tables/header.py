"""Finds a table's header below any title, and its rows below any units."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from reportgen.errors import InputError
from reportgen.tables.cells import decimal_mark_of, is_empty, is_number, number_of
from reportgen.tables.table import Block, Row, Table, filled_width

_MOST_TITLE_ROWS = 60


@dataclass(frozen=True)
class Outline:
    """A table with its header found. Columns count from 0."""

    table: Table
    headers: tuple[str, ...]  # "" where a column has none
    units: tuple[str, ...]  # from a row of text under the header; "" where there is none
    sample: tuple[Row, ...]  # the first rows of data
    first_row: int

    def cells(self, column: int) -> list[str]:
        return [row.cells[column] if column < len(row.cells) else "" for row in self.sample]

    def numbers(self, column: int, count: int | None = None) -> list[float]:
        mark = self.decimal_mark(column)
        return [number_of(cell, mark) for cell in self.cells(column)[:count]]

    def is_filled(self, column: int) -> bool:
        return not all(map(is_empty, self.cells(column)))

    def label(self, column: int) -> str:
        return self.headers[column] or str(column + 1)

    def decimal_mark(self, column: int) -> str | None:
        """The column's own, or else that of most columns."""
        common = Counter(filter(None, self._decimal_marks)).most_common(1)
        return self._decimal_marks[column] or (common[0][0] if common else self._mark_without_evidence)

    def body(self) -> Iterator[Block]:
        return self.table.body(self.first_row, len(self.headers))

    def least_width(self, numbers: Sequence[int]) -> int:
        """Rows may leave out the empty cells at their end, but not those of columns that are usually filled."""
        widths = sorted(filled_width(row.cells) for row in self.sample)
        return min(max(widths[len(widths) // 3], max(numbers) + 1 if len(widths) < 3 else 0), len(self.headers))

    @cached_property
    def _decimal_marks(self) -> list[str | None]:
        return [decimal_mark_of(self._telling_cells(column)) for column in range(len(self.headers))]

    def _telling_cells(self, column: int) -> list[str]:
        return [cell for cell in self.cells(column) if not cell.isdigit()][:15]

    @cached_property
    def _mark_without_evidence(self) -> str | None:
        commas = any("," in cell and is_number(cell) for row in self.sample for cell in row.cells)
        return None if commas else "."


def outline_of(table: Table, recognise: Callable[[str], bool]) -> Outline:
    """The header is the row with the most names that `recognise` knows, or else the row of text above the numbers."""
    rows = table.head
    if not rows:
        raise InputError(f"{table.name} is empty.")
    widths = Counter(_filled(row) for row in rows[-15:] if _holds_numbers(row))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    start = next((i for i, row in enumerate(rows) if _holds_numbers(row) and _is_full(row, width)), len(rows))
    known = [sum(recognise(cell) for cell in row.cells) for row in rows[: min(start + 1, _MOST_TITLE_ROWS)]]
    if max(known) >= min(2, width or 2) or (max(known) and width <= 2):
        place: int | None = len(known) - 1 - known[::-1].index(max(known))
    elif table.has_header or _counts_columns(rows):
        place = 0
    elif _counts_columns(rows[start:]):
        place = start
    else:
        above = [i for i in range(min(start, _MOST_TITLE_ROWS)) if 2 * _filled(rows[i]) > width]
        place = above[0] if above and width > 2 else above[-1] if above else None
    if place is None:
        if start == len(rows):
            raise InputError(f"{table.name} has no rows of numbers.")
        while start and _holds_numbers(rows[start - 1]) and len(rows[start - 1].cells) == len(rows[start].cells):
            start -= 1
        sample = tuple(rows[start:])
        blank = ("",) * max(_usual(filled_width(row.cells) for row in sample), filled_width(sample[0].cells))
        return Outline(table, blank, blank, sample, sample[0].number)
    return _below_header(table, place, recognise)


def _below_header(table: Table, place: int, recognise: Callable[[str], bool]) -> Outline:
    header, *rest = table.head[place:]
    headers = [" ".join(cell.split()) for cell in header.cells]
    units = [""] * len(headers)
    first_row = header.number + 1
    # Merged cells, and pandas with an index, put some names in the row above or below the others.
    for neighbour in (*table.head[max(place - 1, 0) : place], *rest[:1]):
        for i, cell in enumerate(neighbour.cells[: len(headers)]):
            if not headers[i] and not _holds_numbers(neighbour) and recognise(cell) and _filled(neighbour) > 1:
                headers[i] = cell
    if len(rest) > 1 and _is_units(rest[0]):
        units = list(rest[0].cells[: len(headers)]) + units[len(rest[0].cells) :]
        first_row, rest = rest[1].number, rest[1:]
    if not rest:
        raise InputError(f"{table.name} has a header but no rows.")
    named = filled_width(headers)
    usual = _usual(filled_width(row.cells) for row in rest)
    if usual == len(headers) + 1 and len({row.cells[0] for row in rest}) == len(rest) > 1:
        headers, units, named = ["", *headers], ["", *units], usual  # R leaves its row names without a header
    elif table.separator and _usual(len(row.cells) for row in rest) < named - 3:
        raise table.error(header.number, None, f"the header has {named} names, but the rows have {usual} cells.")
    width = max(named, min(usual, len(headers)))
    return Outline(table, tuple(headers[:width]), tuple(units[:width]), tuple(rest), first_row)


def _filled(row: Row) -> int:
    return sum(bool(cell) for cell in row.cells)


def _numbers(row: Row) -> int:
    return sum(map(is_number, row.cells))


def _is_full(row: Row, usual_width: int) -> bool:
    return _filled(row) == 1 if usual_width == 1 else 2 * _filled(row) > usual_width


def _holds_numbers(row: Row) -> bool:
    numbers, filled = _numbers(row), _filled(row)
    return numbers > 0 and (2 * numbers >= filled or numbers > 3 + filled // 4)


def _is_units(row: Row) -> bool:
    texts = [cell for cell in row.cells if not is_empty(cell)]
    return 4 * sum(any(map(str.isdigit, text)) for text in texts) < len(texts)


def _counts_columns(rows: Sequence[Row]) -> bool:
    """Whether the first row is the 0, 1, 2, ... that pandas writes above columns without names."""
    texts = [cell for row in rows[:1] for cell in row.cells if cell]
    if texts == ["0"] and len(rows) > 1:  # only the index beside it tells this header from a value
        return [rows[0].cells[0], rows[1].cells[0]] == ["", "0"]
    return len(texts) > 3 and any(texts == [str(i + first) for i in range(len(texts))] for first in (0, 1))


def _usual(widths: Iterable[int]) -> int:
    return max(Counter(widths).items(), key=lambda item: (item[1], item[0]))[0]
