"""CSV, TSV and NASA's space-separated text."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.errors import InputError
from reportgen.tables import limits
from reportgen.tables.cells import Cell, is_number
from reportgen.tables.files import InputFile
from reportgen.tables.table import HEAD_ROWS, Block, Request, Row, Table, filled_width

_SPACES = " "  # any run of spaces and tabs
_SEPARATORS = (";", "\t", "|", ",", _SPACES)
_BLOCK_CHARACTERS = 1_000_000
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_EMPTY = ("", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-", "?")  # the commonest that `is_empty` knows
_SAMPLE_BYTES = 64_000_000


class TextTable(Table):
    counts_lines = True

    def __init__(self, file: InputFile) -> None:
        self.name, self._file = file.name, file
        self.most_rows = _count_lines(file)
        self._encoding = _encoding(file.read(_SAMPLE_BYTES + 1))
        with self._text() as text:
            lines = list(islice((line for line in text if line.strip()), HEAD_ROWS))
        self._separator = _separator(lines)
        with self._text() as text:
            rows = self._rows(text, 1, strict=False)
            self.head = list(islice((row for row in rows if filled_width(row.cells)), HEAD_ROWS))

    def blocks(self, request: Request) -> Iterator[Block]:
        for row in self.head:
            if row.number < request.first_row:
                self._with_own_separator(row, request)
        with self._text() as text:
            for _ in range(request.first_row - 1):
                text.readline()
            number = request.first_row
            while piece := text.read(_BLOCK_CHARACTERS) + text.readline():
                count = piece.count("\n") + (not piece.endswith("\n"))
                if columns := _regular_columns(piece, count, self._separator, request):
                    yield Block(np.arange(number, number + count), columns)
                    number += count
                    continue
                # A quoted cell may run on past the piece's last line.
                rows, end = [], number + count
                for row in self._rows(chain(io.StringIO(piece), text), number, strict=True):
                    is_comment = "".join(map(str, row.cells[:1])).partition(" ")[0] == "#"
                    rows.append(Row(row.number, ["#"]) if is_comment else self._with_own_separator(row, request))
                    number = row.number + 1 + "".join(map(str, row.cells)).count("\n")
                    if number >= end:
                        break
                yield self.block_of(rows, request)

    def _with_own_separator(self, row: Row, request: Request) -> Row:
        """Rows added from a file with another separator would pass for lines of text."""
        if (
            row.cells
            and not str(row.cells[0]).startswith("#")
            and (len(row.cells) < request.least_width or ";" in str(row.cells[0]))
        ):
            line = self._separator.join(map(str, row.cells))
            for other in {*_SEPARATORS} - ({self._separator} if len(row.cells) > 1 else set()):
                cells = line.split(None if other == _SPACES else other)
                is_as_wide = request.least_width <= filled_width(cells) <= request.width + 1
                if is_as_wide and sum(map(is_number, cells)) > max(2, len(cells) / 2):
                    problem = "its cells are separated or quoted unlike other rows'. Save all the rows in one way."
                    raise self.error(row.number, None, problem)
        return row

    @contextmanager
    def _text(self) -> Iterator[io.TextIOWrapper]:
        with self._file.open() as stream:
            yield io.TextIOWrapper(stream, self._encoding)

    def _rows(self, lines: Iterable[str], first: int, *, strict: bool) -> Iterator[Row]:
        reader = _split(lines, self._separator, strict)
        number = first
        try:
            for cells in reader:
                yield Row(number, cells)
                number = first + reader.line_num
        except csv.Error as error:
            raise self.error(number, None, f"a quotation mark is not closed or a cell is too long ({error}).") from None


def _count_lines(file: InputFile) -> int:
    """Checks every limit on a text file in one pass that holds none of it."""
    size = feeds = returns = pairs = 0
    with file.open() as stream:
        while piece := stream.read(limits.LINE_BYTES):
            codes = np.frombuffer(piece, np.uint8)
            before = feeds + returns
            size += len(piece)
            feeds += int(np.count_nonzero(codes == ord("\n")))
            returns += int(np.count_nonzero(codes == ord("\r")))
            pairs += piece.count(b"\r\n") if returns else 0
            if len(piece) == limits.LINE_BYTES and feeds + returns == before:
                raise InputError(f"{file.name} is not a table: it has a line of over {limits.LINE_BYTES:,} bytes.")
            limits.require_within(size, limits.BYTES, "bytes, unpacked", file.name)
            limits.require_within(max(feeds, returns) - 1, limits.ROWS, "rows", file.name)
    return feeds + returns - pairs + 1


def _encoding(sample: bytes) -> str:
    if sample.isascii() and b"\0" not in sample:  # chardet would take longer to start than a subset takes to read
        return "utf-8"
    import chardet

    found = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)["encoding"]
    return found or "utf-8"


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == _SPACES:
        # NumPy writes its header as a comment, so comments are looked into until the rows of data are read.
        lines = (line.replace("\t", " ").strip().removeprefix("" if strict else "# ") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(lines: Sequence[str]) -> str:
    """The one that sets the most numbers apart; in a narrow table or one of words, the one that splits lines evenly."""
    sample = [line[:20_000] for line in (*lines[:-10][:1], *lines[-10:])]

    def merit(separator: str) -> tuple[float, int, float]:
        rows = [cells for line in sample for cells in _split([line], separator) if len(cells) > 1]
        counts = [(len(cells), sum(map(is_number, cells))) for cells in rows]
        weight = 1.0
        if separator == _SPACES:  # spaces also stand inside names, dates and numbers
            counts, weight = [(cells, numbers) for cells, numbers in counts if 2 * numbers >= cells], 0.5
        numbers = sum(numbers for _, numbers in counts)
        even = max(Counter(cells for cells, _ in counts).values(), default=0)
        return weight * numbers * (numbers > 5 * len(sample)), even, weight * numbers

    return max(_SEPARATORS, key=merit)


def _regular_columns(
    piece: str, lines: int, separator: str, request: Request
) -> dict[int, Floats | Sequence[Cell]] | None:
    """The columns of lines that need no care, read several times faster; None if any line needs some."""
    import pyarrow as pa
    import pyarrow.csv

    first = next(csv.reader([piece.partition("\n")[0][:100_000]], delimiter=separator), [])
    wanted = (*request.numbers, *request.texts)
    if request.decimal_mark is None or len(first) < max(request.least_width, max(wanted) + 1):
        return None
    if piece.count('"') % 2 or f'{separator} "' in piece or (separator == _SPACES and "\t" in piece):
        return None
    if piece.startswith("# ") or "\n# " in piece:
        return None
    beyond = range(request.width, len(first))
    types = {str(i): pa.float64() for i in request.numbers}
    types |= {str(i): pa.dictionary(pa.int32(), pa.string()) for i in request.texts}
    types |= {str(i): pa.null() for i in beyond}
    content = piece.encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(content) + 1, column_names=list(map(str, range(len(first))))
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=_EMPTY, decimal_point=request.decimal_mark
            ),
            pa.system_memory_pool(),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != lines:
        return None
    arrays = {i: table[str(i)].combine_chunks() for i in wanted}
    # Between spaces an empty cell may be mere padding.
    if separator == _SPACES and ("" in first[: request.width] or any(array.null_count for array in arrays.values())):
        return None
    columns: dict[int, Floats | Sequence[Cell]] = {i: _floats(arrays[i]) for i in request.numbers}
    for i in request.texts:
        texts = np.array(arrays[i].dictionary.to_pylist(), object)
        columns[i] = texts[np.from_dlpack(arrays[i].indices).astype(np.intp)].tolist()
    return columns


def _floats(array: Any) -> Floats:
    """Arrow's own `to_numpy` imports pandas, which takes longer than reading a whole subset."""
    validity, data = array.buffers()
    values = np.frombuffer(data, np.float64, len(array))
    if not array.null_count:
        return values
    return np.where(
        np.unpackbits(np.frombuffer(validity, np.uint8), count=len(array), bitorder="little"), values, np.nan
    )
