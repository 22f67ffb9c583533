"""Who gets mail, in which language and about which engines."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from email.headerregistry import Address
from pathlib import Path

from reportgen.errors import InputError
from reportgen.mailing.addresses import header_text, mailbox, parse_addresses
from reportgen.store.record import RunRecord
from reportgen.tables.cells import engine_id
from reportgen.tables.records import Record, Records, read_records

_HEADERS = {
    "email": "e?mail(address)?|address|to|correo",
    "name": "(full)?name|nombre",
    "language": "lang(uage)?|idioma",
    "engines": "engines?|engineids?|motores",
}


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
    table = read_records(path, _HEADERS, required=["email"])
    known = {engine.engine for engine in record.engines} | {change.engine for change in record.changes}
    for row in table.rows:
        cells, first = row.cells, row.first
        if cells["email"].startswith("#") or (first.startswith("#") and "@" not in cells["email"]):
            continue
        try:
            if first.startswith("#"):
                raise InputError(f"{first!r} could be a name or could switch the row off. Remove the # or the row.")
            language = _language(cells["language"], record) if cells["language"] else usual_language
            engines, addresses = _scope(table, row, known), parse_addresses(cells["email"].removeprefix("mailto:"))
        except InputError as error:
            raise row.error(None, str(error)) from None
        for found in addresses:
            name = header_text(cells["name"]) or found.display_name
            yield Recipient(Address(name, found.username, found.domain), language, engines)


def _scope(table: Records, row: Record, known: set[str]) -> frozenset[str] | None:
    """Anything that might be a limit on engines, and would be ignored, is an error: that person would see them all."""
    name, others = row.cells["name"], dict(zip(row.others, table.other_headers, strict=True))
    if "engines" in table.headers:
        return _engines(row.cells["engines"], known)
    if unread := [header for text, header in others.items() if text]:
        raise InputError(f"column {unread[0]!r} is none of {', '.join(_HEADERS)}. Rename or remove it.")
    if name in known or (name and known.issuperset(re.findall(r"[^\s,;|]+", name))):
        raise InputError(f"the name {name!r} looks like a list of engines. Is a column missing?")
    return None


def _language(text: str, record: RunRecord) -> str:
    languages = {code.lower(): code for code in record.settings.languages}
    if found := languages.get(text.lower().replace("-", "_")):
        return found
    raise InputError(
        f"the run has no reports in {text!r}, only in {', '.join(languages.values())}. "
        "Mail renders none: make the run with that --lang."
    )


def _engines(text: str, known: set[str]) -> frozenset[str] | None:
    if not text:
        raise InputError("its engines are empty. Write the engines, or `all` for the whole fleet.")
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
