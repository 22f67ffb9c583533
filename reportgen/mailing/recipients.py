"""Who gets mail, in which language and about which engines."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from email.headerregistry import Address
from pathlib import Path

import charset_normalizer

from reportgen.errors import InputError
from reportgen.fleet.reading.headers import key
from reportgen.mailing.addresses import header_text, mailbox, parse_addresses
from reportgen.store.record import RunRecord
from reportgen.tables.cells import engine_id, text_of
from reportgen.tables.files import ZIP_SIGNATURE, InputFile, on_disk
from reportgen.tables.opening import table_in
from reportgen.tables.table import Request, Row, Table

_HEADERS = {
    "email": ("email", "e-mail", "mail", "address", "email address", "e-mail address", "to", "correo"),
    "name": ("name", "full name", "nombre"),
    "language": ("language", "lang", "idioma"),
    "engines": ("engines", "engine", "engine ids", "engine id", "motores"),
}
_MEANINGS = {key(header): meaning for meaning, headers in _HEADERS.items() for header in headers}


@dataclass(frozen=True)
class Recipient:
    address: Address
    language: str
    engines: frozenset[str] | None  # None for the whole fleet


def gather_recipients(to: Sequence[str], file: Path | None, language: str | None, record: RunRecord) -> list[Recipient]:
    """One for each person and language. Several rows for a person add up their engines."""
    usual = record.settings.languages[0] if language is None else _language(language, record)
    listed = [Recipient(address, usual, None) for text in to for address in parse_addresses(text)]
    if file:
        listed += _read(file, usual, record)
    if not listed:
        raise InputError("There is nobody to mail: give --to ADDRESS or a --recipients file with rows.")
    is_limited: dict[str, bool] = {}
    people: dict[tuple[str, str], Recipient] = {}
    for person in listed:
        box = mailbox(person.address)
        if is_limited.setdefault(box, bool(person.engines)) != bool(person.engines):
            raise InputError(f"{box} is listed both for the whole fleet and for some engines only. Keep one.")
        first = people.setdefault((box, person.language), person)
        if first.engines and person.engines:
            people[box, person.language] = Recipient(first.address, first.language, first.engines | person.engines)
    return list(people.values())


def _read(path: Path, usual_language: str, record: RunRecord) -> Iterator[Recipient]:
    file = on_disk(path)
    is_workbook = file.read(4) == ZIP_SIGNATURE
    rows = [
        row
        for row in (table_in(file, _sheet_rows)[1] if is_workbook else _csv_rows(file))
        if any(map(text_of, row.cells))
    ]
    place = next((i for i, row in enumerate(rows) if "email" in _meanings(row)), None)
    if place is None:
        raise InputError(f"{path.name} needs a header with an email column, and optionally name, language and engines.")
    header, meanings = rows[place], _meanings(rows[place])
    if twice := [meaning for meaning in _HEADERS if meanings.count(meaning) > 1]:
        raise InputError(f"{path.name} has more than one {twice[0]} column.")
    known = {engine.engine for engine in record.engines} | {change.engine for change in record.changes}
    for row in rows[place + 1 :]:
        try:
            if _meanings(row) == meanings or _is_comment(row, meanings.index("email")):
                continue
            cells = _cells(row, header, meanings)
            if "engines" in meanings and not cells["engines"]:
                raise InputError("its engines are empty. Write the engines, or `all` for the whole fleet.")
            language = _language(cells["language"], record) if cells["language"] else usual_language
            engines = _engines(cells["engines"], known) if "engines" in meanings else None
            names = re.findall(r"[^\s,;|]+", cells["name"])
            if engines is None and names and (cells["name"] in known or known.issuperset(names)):
                raise InputError(f"the name {cells['name']!r} looks like a list of engines. Is a cell missing?")
            for found in parse_addresses(cells["email"].removeprefix("mailto:")):
                name = header_text(cells["name"]) or found.display_name
                yield Recipient(Address(name, found.username, found.domain), language, engines)
        except InputError as error:
            raise InputError(f"{path.name}, row {row.number}: {error}") from None


def _is_comment(row: Row, email_column: int) -> bool:
    first, *_ = texts = [text_of(cell) for cell in row.cells]
    if first.startswith("#") and email_column and "@" in "".join(texts[email_column : email_column + 1]):
        raise InputError(f"{first!r} could be a name or could switch the row off. Remove the # or the row.")
    return first.startswith("#")


def _cells(row: Row, header: Row, meanings: list[str | None]) -> dict[str, str]:
    """Anything that might be a limit on engines, and would be ignored, is an error: that person would see them all."""
    cells = dict.fromkeys(_HEADERS, "")
    for column, text in enumerate(map(text_of, row.cells)):
        label = text_of(header.cells[column]) if column < len(meanings) else None
        if label and (meaning := meanings[column]):
            cells[meaning] = text
        elif text and not label and column > 0:
            raise InputError(f"{text!r} is under no header. Separate engines with spaces, or quote the cell.")
        elif text and "engines" not in meanings:
            raise InputError(f"column {label!r} is none of {', '.join(_HEADERS)}. Rename or remove it.")
    return cells


def _language(text: str, record: RunRecord) -> str:
    languages = {code.lower(): code for code in record.settings.languages}
    if found := languages.get(text.lower().replace("-", "_")):
        return found
    raise InputError(
        f"the run has no reports in {text!r}, only in {', '.join(languages.values())}. "
        "Mail renders none: make the run with that --lang."
    )


def _engines(text: str, known: set[str]) -> frozenset[str] | None:
    if text in known:
        return frozenset([text])
    if text.lower() == "all":
        return None
    items = [item.strip() for item in re.split(r"[,;|\n]", text)]
    words = [word for item in items for word in ([item] if item in known else item.split())]
    engines = [word if word in known else engine_id(word, None) for word in words]
    if unknown := [engine for engine in engines or [text] if engine not in known]:
        raise InputError(f"the run has no engine {unknown[0]!r}.")
    return frozenset(engines)


def _meanings(row: Row) -> list[str | None]:
    return [_MEANINGS.get(key(text_of(cell))) for cell in row.cells]


def _csv_rows(file: InputFile) -> list[Row]:
    text = str(charset_normalizer.from_bytes(file.read(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best())
    try:
        # The header decides the separator, since a list of engines may use another.
        separator = max(",;\t|", key=lambda separator: _headers_found(_text_rows(text, separator, strict=False)))
        return _text_rows(text, separator, strict=True)
    except csv.Error as error:
        raise InputError(f"{file.name} has a stray quotation mark, or is not a CSV file: {error}.") from None


def _headers_found(rows: list[Row]) -> int:
    return max((len(set(_meanings(row)) - {None}) for row in rows), default=0)


def _text_rows(text: str, separator: str, *, strict: bool) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=strict)
    return [Row(reader.line_num, cells) for cells in reader]


def _sheet_rows(table: Table) -> list[Row]:
    if not any("email" in _meanings(row) for row in table.head):
        raise InputError(f"{table.name} has no email column.")
    width = max(len(row.cells) for row in table.head)
    columns = tuple(range(width))
    return [
        Row(int(number), cells)
        for block in table.blocks(Request(1, width, 0, (), columns, None))
        for number, *cells in zip(block.rows, *(block.columns[column] for column in columns), strict=True)
    ]
