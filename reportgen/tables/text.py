"""Text files: chardet finds the encoding, CleverCSV the separator, and Arrow parses."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import chardet
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.csv

from reportgen.errors import InputError
from reportgen.tables import limits
from reportgen.tables.cells import is_number, shown
from reportgen.tables.columns import matches
from reportgen.tables.files import InputFile
from reportgen.tables.table import HEAD_ROWS, SEPARATORS, Block, IsHeader, Table

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1250", "cp1251")
_FOREIGN_WORD = re.compile(rb"(?<![A-Za-z])[A-Za-z]*[\x80-\xff][A-Za-z\x80-\xff]*")
_SIGNS = re.compile(rb"[A-Za-z \x80\x91-\x97\xa0\xb0\xb1\xb2\xb5]+|[a-z]*m\xb3")  # such as °, µ and –, in no language
_FIRST_CHARACTERS = 50_000
_BLOCK_CHARACTERS = 4_000_000
_MOST_CELLS = 100_000_000  # of a block, once its rows are padded to one width
_ONE_COLUMN, _END = "\x1f", "\x1e"


def text_table(file: InputFile, is_header: IsHeader | None) -> Table:
    """With `is_header`, the header alone shows the separator: the rows of a table of words can be very uneven."""
    most_rows, sample = _survey(file)
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    notes = []
    if encoding.startswith("Windows"):
        if word := next((word for word in sample.split() if not _SIGNS.fullmatch(word)), None):
            example = shown(word.decode(encoding, "replace"))
            notes.append(f"{file.name} was read as {encoding}. If {example} is misspelt, save it as UTF-8.")
        else:
            encoding = "cp1252"

    @contextmanager
    def opened() -> Iterator[io.TextIOWrapper]:
        with file.open() as stream:
            yield io.TextIOWrapper(stream, encoding)

    with opened() as text:
        lines = list(islice((line.strip("\n")[:20_000] for line in text if line.strip()), HEAD_ROWS))
    if "\0" in "".join(lines[:1]):
        raise InputError(f"{file.name} is not text in UTF-8, UTF-16 or a Windows code page. Save it as CSV.")
    headers = [line for line in lines if is_header and is_header(re.split(r"[,;\t|]", line))]
    separator = _separator(headers[:1], SEPARATORS[:-1]) if headers else _separator(lines[-12:], SEPARATORS)

    def blocks() -> Iterator[Block]:
        number, size = 1, min(_FIRST_CHARACTERS, _BLOCK_CHARACTERS)
        width = _tidied("".join(lines[-1:]), separator).count(separator.encode()) + 1
        with opened() as text:
            while piece := text.read(size) + text.readline():
                if number == 1 and separator == " ":
                    piece = piece.removeprefix("# ")  # NumPy writes its header as a comment
                most = len(piece) + limits.LINE_BYTES
                while not (block := _parsed(file.name, _tidied(piece, separator), separator, width, number))[1]:
                    # The piece ends inside quotes.
                    if len(piece) > most or not (more := "".join(_up_to_quote(text))):
                        raise table.error(int(block[0].rows[-1]), None, "a quotation mark is not closed.")
                    piece += more
                yield _without_swallowed_rows(table, block[0], piece, width)
                number, size = number + len(block[0].rows), _BLOCK_CHARACTERS
                width = int(np.bincount(block[0].widths).argmax())

    table = Table(file.name, blocks, most_rows, separator=separator, notes=tuple(notes))
    return table


def _survey(file: InputFile) -> tuple[int, bytes]:
    """Checks the limits in one pass that holds nothing. Gives the lines, and the bytes that show the encoding."""
    size = feeds = returns = 0
    words: dict[bytes, None] = {}
    with file.open() as stream:
        while piece := stream.read(limits.LINE_BYTES):
            codes, before = np.frombuffer(piece, np.uint8), feeds + returns
            feeds += int(np.count_nonzero(codes == ord("\n")))
            returns += int(np.count_nonzero(codes == ord("\r")))
            if len(piece) == limits.LINE_BYTES and feeds + returns == before:
                raise InputError(f"{file.name} is not a table: it has a line of over {limits.LINE_BYTES:,} bytes.")
            if not words and not piece.isascii():
                words = dict.fromkeys(_FOREIGN_WORD.findall(piece))
            size += len(piece)
            limits.require_within(size, limits.BYTES, "bytes, unpacked", file.name)
            limits.require_within(max(feeds, returns) - 1, limits.ROWS, "rows", file.name)
    start = file.read(2000)
    return max(feeds, returns), start if b"\0" in start[:100] else b" ".join(words)


def _separator(lines: Sequence[str], offered: Sequence[str]) -> str:
    sample = "\n".join(lines).replace("\0", "")
    cells = sample.split(" ")
    if 2 * sum(" " in line.strip() for line in lines) <= len(lines):  # the spaces of a title
        offered = [each for each in offered if each != " "]
    elif sum(is_number(cell) and cell[-1] != "," for cell in cells) > max(2 * len(lines), 0.7 * len(cells)):
        offered = [" "]  # any commas in such cells are decimal ones
    dialect = clevercsv.Detector().detect(sample, delimiters=offered) if sample else None
    return (dialect and dialect.delimiter) or _ONE_COLUMN


def _tidied(piece: str, separator: str) -> bytes:
    """Any run of spaces and tabs is one separator, and a space may stand before a quoted cell."""
    content = piece.encode() + b"\n" * (not piece.endswith("\n"))
    if separator != " ":
        return content.replace(f'{separator} "'.encode(), f'{separator}"'.encode()) if '"' in piece else content
    codes = np.frombuffer(b"\n" + content.replace(b"\t", b" "), np.uint8)
    codes = np.delete(codes, np.flatnonzero((codes[:-1] == ord(" ")) & (codes[1:] <= ord(" "))))
    return bytes(codes[1:][(codes[1:] != ord(" ")) | (codes[:-1] != ord("\n"))])


def _up_to_quote(text: io.TextIOWrapper) -> Iterator[str]:
    for line in islice(iter(text.readline, ""), 10_000):
        yield line
        if '"' in line:
            return


def _parsed(name: str, piece: bytes, separator: str, width: int, first_row: int) -> tuple[Block, bool]:
    """The piece's rows, and whether it ends outside quotes. Arrow reads the rows of one width at a time."""
    uneven: dict[int, list[Any]] = defaultdict(list)

    lines = piece.count(b"\n")

    def set_aside(row: Any) -> str:
        uneven[row.actual_columns].append(row)
        return "skip"

    def parse(content: bytes, width: int) -> Any:
        limits.require_within(width, limits.COLUMNS, "columns", name)
        if width * lines > _MOST_CELLS:
            raise InputError(f"{name} is not a table: it has rows of {width:,} cells among many that are nearly empty.")
        names = list(map(str, range(width)))
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            pa.system_memory_pool(),
        )

    parts = [parse(piece + f"{_END}{separator * (width - 1)}\n".encode(), width)]
    widths = np.full(parts[0].num_rows + sum(map(len, uneven.values())), width)
    for own_width, rows in list(uneven.items()):
        widths[[row.number - 1 for row in rows]] = own_width
        parts.append(parse("".join(row.text + "\n" for row in rows).encode(), own_width))
    whole = pa.concat_tables(parts, promote_options="default")
    if uneven:
        whole = whole.take(np.argsort(np.concatenate([np.flatnonzero(widths == each) for each in (width, *uneven)])))
    is_closed = whole[0][-1].as_py() == _END
    count = len(widths) - is_closed
    columns = [column.combine_chunks().slice(0, count) for column in whole.columns]
    return Block(np.arange(count) + first_row, widths[:count], columns), is_closed


def _without_swallowed_rows(table: Table, block: Block, piece: str, width: int) -> Block:
    """Two stray quotation marks would make one cell of all the rows between them."""
    if '"' in piece and piece.count("\n") > len(block.rows) and width > 2:
        whole_row = rf"\n([^\n]*\x{{{ord(table.separator or ' '):x}}}){{{min(width - 1, 100)}}}[0-9-]"
        for column in block.columns:
            if (found := matches(column, whole_row)).any():
                raise table.error(int(block.rows[found.argmax()]), None, "a quotation mark is not closed.")
    return block
