"""Measures a workbook before it is opened, because a small one can take any amount of memory.

Calamine holds the whole rectangle around a sheet's filled cells, and a copy of a shared text for each use.
"""

import copy
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from functools import reduce

from reportgen.errors import InputError
from reportgen.tables import limits
from reportgen.tables.files import InputFile

_FILLED_CELL = re.compile(rb""" r=["']([A-Za-z]{1,7})([0-9]{1,10})["'][^<>/]*>(?!</)""")
_TEXT_USE = re.compile(rb""" t=["']s["'][^<>]*>\s*<(?:\w+:)?v>([0-9]{1,10})""")
_TEXT_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si ?/>")
_SMALL_SHEET = 4_000_000  # cells; cheap to hold however few are filled
_ADVICE = "Save it as CSV or Parquet."
_LONG_TEXT = 100  # bytes


def check_workbook_size(file: InputFile) -> None:
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        parts = archive.infolist()
        size = sum(part.file_size for part in parts)
        limits.require_within(size, limits.WORKBOOK_BYTES, "bytes, unpacked", file.name)
        if size > 10 * limits.SHEET_CELLS:  # counting cells is much quicker than placing them
            cells = 0
            for piece in (piece for part in parts for piece in _pieces(archive, part)):
                cells += piece.count(b"</c>")
                limits.require_within(cells, limits.SHEET_CELLS, "cells in a workbook", file.name, _ADVICE)

        long_texts = _long_texts(archive)
        area = 0
        for part in parts:
            filled = rows = columns = 0
            for piece in _pieces(archive, part):
                if places := _FILLED_CELL.findall(piece):
                    letters, digits = map(set, zip(*places, strict=True))
                    rows, columns = max(rows, *map(int, digits)), max(columns, *map(_column_number, letters))
                    filled += len(places)
                if long_texts:
                    uses = Counter(_TEXT_USE.findall(piece))
                    size += sum(count * long_texts.get(int(text), 0) for text, count in uses.items())
                    limits.require_within(size, limits.WORKBOOK_BYTES, "bytes, unpacked", file.name)
            if rows * columns > max(_SMALL_SHEET, 20 * filled):
                raise InputError(
                    f"{file.name} has a sheet that is nearly empty but reaches row {rows:,} and column {columns:,}. "
                    "Delete the stray cells outside the table."
                )
            area += rows * columns
            limits.require_within(area, limits.SHEET_CELLS, "cells in a workbook", file.name, _ADVICE)


def _long_texts(archive: zipfile.ZipFile) -> dict[int, int]:
    """The length of each long shared text, by its number."""
    lengths = {}
    number = length = 0
    for part in archive.infolist():
        if part.filename.lower().endswith("sharedstrings.xml"):
            for piece in _pieces(archive, part):
                *ended, unfinished = _TEXT_END.split(piece)
                for text in ended:
                    if length + len(text) > _LONG_TEXT:
                        lengths[number] = length + len(text)
                    number, length = number + 1, 0
                length += len(unfinished)
    return lengths


def _pieces(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    """A part's XML, cut after an end tag where there is one."""
    unbounded = copy.copy(part)
    unbounded.file_size += 1  # so that a part longer than it claims to be fails its checksum
    rest = b""
    with archive.open(unbounded) as stream:
        while more := stream.read(1 << 20):
            piece = rest + more
            cut = piece.find(b">", piece.rfind(b"</", -2000, -20)) + 1 or len(piece)
            yield piece[:cut]
            rest = piece[cut:]
    yield rest


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters.upper(), 0)
