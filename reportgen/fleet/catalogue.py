"""What each column measures: C-MAPSS's sensors, or the user's own."""

import csv
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from reportgen.errors import InputError
from reportgen.fleet.history import Catalogue, Feature
from reportgen.fleet.reading.headers import ROLES, key
from reportgen.resources import DATA
from reportgen.tables import limits
from reportgen.tables.cells import Cell, is_empty, shown, text_of
from reportgen.tables.opening import open_table
from reportgen.tables.table import Request, Table, filled_width

_FIELDS = {
    "name": "(sensor|feature|column|parameter)?name|column|feature|parameter|sensor|header",
    "symbol": "symbol|shortname|abbreviation",
    "description": "description|measures|meaning|label|longname",
    "unit": "units?",
    "kind": "kind|type|role",
    "setting": "(is)?settings?",
}
_IS_SETTING = {
    "kind": {"": False, "sensor": False, "setting": True, "operatingsetting": True, "condition": True},
    "setting": dict.fromkeys(("", "0", "n", "no", "false", "sensor"), False)
    | dict.fromkeys(("1", "y", "x", "yes", "true", "setting"), True),
}


@cache
def cmapss_catalogue() -> Catalogue:
    """Sensors 1-21, then settings 1-3 (Saxena, Goebel, Simon and Eklund, PHM08, Table 2)."""
    with (DATA / "sensors.csv").open(encoding="utf-8", newline="") as file:
        return Catalogue(tuple(_feature(row, row["kind"] == "setting") for row in csv.DictReader(file)))


def read_catalogue(path: Path | str) -> Catalogue:
    """A table with a row for each sensor or setting: `name`, and at will `symbol`, `description`, `unit`, `kind`."""
    return open_table(path, _catalogue_in)[1]


def _catalogue_in(table: Table) -> Catalogue:
    header = max(table.head, key=lambda row: len(_fields(row.cells)), default=None)
    if header is None or "name" not in (columns := _fields(header.cells)):
        raise InputError(
            f"{table.name} is not a catalogue: it needs a header such as name,symbol,description,unit,kind."
        )
    request = Request(header.number + 1, filled_width(header.cells), 0, (), tuple(columns.values()), None)
    features: dict[str, Feature] = {}
    for block in table.blocks(request):
        for i, number in enumerate(block.rows.tolist()):
            row = {field: " ".join(text_of(block.columns[column][i]).split()) for field, column in columns.items()}
            is_header = len(_fields(list(row.values()))) == len(row)
            if is_header or not any(row.values()) or row["name"].startswith("# "):
                continue
            name = key(row["name"])
            if not name or name in features or name in map(key, ROLES):
                problem = "is listed twice" if name in features else "cannot be the name of a sensor or setting"
                raise table.error(number, "name", f"{shown(row['name'])} {problem}.")
            features[name] = _feature(row, _is_setting(table, number, row))
            limits.require_within(len(features), limits.COLUMNS, "columns", table.name)
    if all(feature.is_setting for feature in features.values()):
        raise InputError(f"{table.name} lists no sensor.")
    return Catalogue(tuple(features.values()))


def _fields(cells: Sequence[Cell]) -> dict[str, int]:
    keys = [key(text_of(cell)) for cell in cells]
    found = {field: [i for i, text in enumerate(keys) if re.fullmatch(names, text)] for field, names in _FIELDS.items()}
    return {field: keys.index(field) if field in keys else places[0] for field, places in found.items() if places}


def _is_setting(table: Table, number: int, row: dict[str, str]) -> bool:
    field = "setting" if "setting" in row else "kind"
    text = row.get(field, "")
    if key(text) not in _IS_SETTING[field]:
        expected = "yes nor no" if field == "setting" else "sensor nor setting"
        raise table.error(number, field, f"{shown(text)} is neither {expected}.")
    return _IS_SETTING[field][key(text)]


def _feature(row: dict[str, str], is_setting: bool) -> Feature:
    name, unit = row["name"], row.get("unit", "")
    symbol = row.get("symbol") or name
    return Feature(name, symbol, row.get("description") or symbol, "" if is_empty(unit) else unit, is_setting)
