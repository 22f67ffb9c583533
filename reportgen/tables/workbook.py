"""Excel workbooks."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from reportgen.errors import InputError
from reportgen.tables.files import InputFile, cause_of
from reportgen.tables.table import Block, Table
from reportgen.tables.workbook_size import check_workbook_size

_BLOCK_CELLS = 100_000


def read_sheets(file: InputFile, wanted: str | None) -> dict[str, Table]:
    """The sheet called `wanted`, or every visible one, by name."""
    check_workbook_size(file)
    try:
        with file.open() as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [s.name for s in sheets if s.name == wanted or (not wanted and s.visible == SheetVisibleEnum.Visible)]
        if wanted and not names:
            raise InputError(f"{file.name} has no sheet {wanted!r}, only {', '.join(s.name for s in sheets)}.")
        return {
            name: _table(
                f"{file.name}, sheet {name!r}" if len(sheets) > 1 else file.name,
                workbook.get_sheet_by_name(name, load_merged_cells=False),
            )
            for name in names
        }
    except CalamineError as error:
        raise InputError(f"{file.name} cannot be read as a workbook: {cause_of(error)}.") from None


def _table(name: str, sheet: CalamineSheet) -> Table:
    def blocks() -> Iterator[Block]:
        if sheet.start is None:
            return
        rows, number = sheet.iter_rows(), 1
        while some := list(islice(rows, _BLOCK_CELLS // sheet.width + 1)):
            columns = [pa.nulls(len(some), pa.string())] * sheet.start[1]
            columns += [pa.array(map(_text, cells), pa.string()) for cells in zip(*some, strict=True)]
            yield Block(np.arange(len(some)) + number, np.full(len(some), len(columns)), columns)
            number += len(some)

    return Table(name, blocks, sheet.height)


def _text(cell: object) -> str:
    text = str(cell)
    if not isinstance(cell, float):
        return text
    # 1.589 becomes 1.5890, which no decimal mark of the cells beside it can turn into thousands.
    return text.removesuffix(".0") + "0" * (text[-4:-3] == "." and text[-3:].isdigit())
