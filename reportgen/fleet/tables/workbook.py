"""Excel workbooks."""

import copy
import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from reportgen.errors import InputError
from reportgen.fleet import limits
from reportgen.fleet.tables.files import InputFile, cause_of
from reportgen.fleet.tables.table import BLOCK_CELLS, HEAD_ROWS, Block, Request, Row, Table, filled_width

_FILLED_CELL = re.compile(rb""" r=["']([A-Za-z]{1,7})([0-9]{1,10})["'][^<>/]*>(?!</)""")
_SMALL_SHEET = 4_000_000  # cells; cheap to hold however few are filled


class SheetTable(Table):
    def __init__(self, name: str, sheet: CalamineSheet) -> None:
        self.name, self._sheet = name, sheet
        self.most_rows = sheet.height
        self.head = list(islice((row for row in self._rows() if filled_width(row.cells)), HEAD_ROWS))

    def blocks(self, request: Request) -> Iterator[Block]:
        rows = islice(self._rows(), request.first_row - 1, None)
        while some := list(islice(rows, BLOCK_CELLS // self._sheet.width + 1)):
            # A note beside the table has shifted nothing, as it would have in a text file.
            yield self.block_of([Row(number, cells[: request.width]) for number, cells in some], request)

    def _rows(self) -> Iterator[Row]:
        if self._sheet.start is not None:
            margin = [""] * self._sheet.start[1]
            for number, cells in enumerate(self._sheet.iter_rows(), 1):
                yield Row(number, [*margin, *cells])


def read_sheets(file: InputFile, wanted: str | None) -> dict[str, Table]:
    """The sheet called `wanted`, or every visible one, by name."""
    _check_size(file)
    try:
        with file.open() as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [s.name for s in sheets if s.name == wanted or (not wanted and s.visible == SheetVisibleEnum.Visible)]
        if wanted and not names:
            raise InputError(f"{file.name} has no sheet {wanted!r}, only {', '.join(s.name for s in sheets)}.")
        return {
            name: SheetTable(
                f"{file.name}, sheet {name!r}" if len(sheets) > 1 else file.name,
                workbook.get_sheet_by_name(name, load_merged_cells=False),
            )
            for name in names
        }
    except CalamineError as error:
        raise InputError(f"{file.name} cannot be read as a workbook: {cause_of(error)}.") from None


def _check_size(file: InputFile) -> None:
    """Calamine holds the whole rectangle around a sheet's filled cells, so measure that before it does."""
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
        limits.require_within(sum(part.file_size for part in parts), limits.BYTES, "bytes, unpacked", file.name)
        area = 0
        for part in parts:
            filled = rows = columns = 0
            for piece in _pieces(archive, part):
                if cells := _FILLED_CELL.findall(piece):
                    letters, digits = map(set, zip(*cells, strict=True))
                    rows, columns = max(rows, *map(int, digits)), max(columns, *map(_column_number, letters))
                    filled += len(cells)
                    limits.require_within(area + filled, limits.SHEET_CELLS, "cells in a workbook", file.name)
            if rows * columns > max(_SMALL_SHEET, 20 * filled):
                raise InputError(
                    f"{file.name} has a sheet that is nearly empty but reaches row {rows:,} and column {columns:,}. "
                    "Delete the stray cells outside the table."
                )
            area += rows * columns
            limits.require_within(area, limits.SHEET_CELLS, "cells in a workbook", file.name)


def _pieces(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """A part's XML, cut between tags."""
    unbounded = copy.copy(part)
    unbounded.file_size += 1  # so that a part longer than it claims to be fails its checksum
    rest = b""
    with archive.open(unbounded) as stream:
        while piece := stream.read(1 << 20):
            whole, bracket, rest = (rest[-1000:] + piece).rpartition(b">")
            yield whole + bracket


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters.upper(), 0)
