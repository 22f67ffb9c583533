"""Excel workbooks."""

from collections.abc import Iterator
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from reportgen.errors import InputError
from reportgen.tables.files import InputFile, cause_of
from reportgen.tables.table import BLOCK_CELLS, HEAD_ROWS, Block, Request, Row, Table, filled_width
from reportgen.tables.workbook_size import check_workbook_size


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
    check_workbook_size(file)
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
