"""The door for a small table of texts that people keep, such as a catalogue, a log or a list of recipients."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from reportgen.errors import InputError
from reportgen.tables import limits
from reportgen.tables.cells import key
from reportgen.tables.opening import open_table
from reportgen.tables.source import Source
from reportgen.tables.table import Row, Table, filled_width

# Beside such a header, a looser one such as "sensor" is just another column.
_OUTRANK = ("name", "description", "kind", "note")


@dataclass(frozen=True)
class Record:
    number: int  # as an editor or a spreadsheet shows it
    cells: Mapping[str, str]  # by meaning; "" for an absent column or cell
    others: tuple[str, ...]  # under `Records.other_headers`
    first: str  # the row's first cell
    table: Table = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)

    def error(self, meaning: str | None, problem: str) -> InputError:
        return self.table.error(self.number, meaning and self.headers.get(meaning, meaning), problem)


@dataclass(frozen=True)
class Records:
    name: str  # as messages call it
    source: Source
    headers: Mapping[str, str]  # by meaning, of the columns that are there
    other_headers: tuple[str, ...]
    rows: tuple[Record, ...]


def read_records(path: str | os.PathLike[str], patterns: Mapping[str, str], required: Sequence[str]) -> Records:
    """`patterns` gives each meaning the headers that have it, as a regular expression that matches their `key`.

    Titles, repeated headers, empty rows and rows that hold only a `# comment` are skipped.
    """

    def columns_of(texts: Sequence[str]) -> dict[str, list[int]]:
        keys = [key(text) for text in texts]
        found = {name: [i for i, k in enumerate(keys) if re.fullmatch(each, k)] for name, each in patterns.items()}
        return {name: places for name, places in found.items() if places}

    def is_header(texts: Sequence[str]) -> bool:
        return set(required) <= set(columns_of(texts))

    def header_of(table: Table) -> tuple[Table, Row]:
        if not (candidates := [row for row in table.head if is_header(row.cells)]):
            raise InputError(
                f"{table.name} needs a header with {' and '.join(required)}, such as {','.join(patterns)}."
            )
        return table, max(candidates, key=lambda row: len(columns_of(row.cells)))

    file, (table, (start, header)) = open_table(os.fspath(path), header_of, is_header)
    header, columns = header[: filled_width(header)], {}
    for name, places in columns_of(header).items():
        exact = [i for i in places if key(header[i]) == key(name) and name in _OUTRANK]
        if len(exact or places) > 1:
            raise InputError(f"{table.name} has more than one {name} column.")
        columns[name] = (exact or places)[0]
    headers = {name: header[i] for name, i in columns.items()}
    rest = [i for i in range(len(header)) if i not in columns.values()]
    limits.require_within(table.most_rows, limits.RECORDS, "rows", table.name)
    rows = []
    for number, cells in (row for block in table.body(start + 1, len(header)) for row in block):
        texts = [*cells, *[""] * len(header)][: len(header)]
        is_comment = re.match("#( |$)|```", texts[0]) and not any(texts[1:])
        if any(texts) and not is_comment and (key(texts[0]) != key(header[0]) or not is_header(texts)):
            named = dict.fromkeys(patterns, "") | {name: texts[column] for name, column in columns.items()}
            rows.append(Record(number, named, tuple(texts[column] for column in rest), texts[0], table, headers))
    return Records(table.name, file.source(), headers, tuple(header[i] for i in rest), tuple(rows))
