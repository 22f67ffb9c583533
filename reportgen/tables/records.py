"""The door for a small table of texts that people keep, such as a catalogue, a log or a list of recipients."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from reportgen.errors import InputError
from reportgen.tables.cells import key, text_of
from reportgen.tables.opening import open_table
from reportgen.tables.source import Source
from reportgen.tables.table import Request, Table, filled_width


@dataclass(frozen=True)
class Record:
    number: int  # as an editor or a spreadsheet shows it
    cells: Mapping[str, str]  # by meaning; "" for an absent column or cell
    others: tuple[str, ...]  # under `Records.other_headers`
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

    def understand(table: Table) -> tuple[str, dict[str, str], tuple[str, ...], tuple[Record, ...]]:
        heads = [(row.number, [text_of(cell) for cell in row.cells]) for row in table.head]
        candidates = [(number, texts) for number, texts in heads if set(required) <= set(columns_of(texts))]
        if not candidates:
            raise InputError(
                f"{table.name} needs a header with {' and '.join(required)}, such as {','.join(patterns)}."
            )
        start, header = max(candidates, key=lambda head: len(columns_of(head[1])))
        header, columns = header[: filled_width(header)], {}
        for name, places in columns_of(header).items():
            exact = [i for i in places if key(header[i]) == key(name)]
            if len(places) > 1 and not (name in exact_wins and len(exact) == 1):
                raise InputError(f"{table.name} has more than one {name} column.")
            columns[name] = (exact or places)[0]
        headers = {name: header[i] for name, i in columns.items()}
        rest = [i for i in range(len(header)) if i not in columns.values()]
        rows = []
        for block in table.blocks(Request(start + 1, len(header), 0, (), tuple(range(len(header))), None)):
            for i, number in enumerate(block.rows.tolist()):
                texts = [text_of(block.columns[column][i]) for column in range(len(header))]
                is_comment = texts[0].partition(" ")[0] == "#" and not any(texts[1:])
                if any(texts) and not is_comment and list(map(key, texts)) != list(map(key, header)):
                    cells = dict.fromkeys(patterns, "") | {name: texts[column] for name, column in columns.items()}
                    rows.append(Record(number, cells, tuple(texts[column] for column in rest), table, headers))
        return table.name, headers, tuple(header[i] for i in rest), tuple(rows)

    exact_wins = {"name", "description", "kind"}
    file, (name, headers, others, rows) = open_table(os.fspath(path), understand)
    return Records(name, file.source(), headers, others, rows)
