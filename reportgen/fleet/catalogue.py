"""What each column measures: C-MAPSS's sensors, or the user's own."""

import math
import os
from collections.abc import Mapping
from functools import cache
from typing import Literal

from reportgen.errors import InputError
from reportgen.fleet.history import PHASE_MARK, Catalogue, Feature
from reportgen.fleet.reading.headers import (
    AIRLINE,
    CMAPSS,
    CYCLE,
    DATE,
    ENGINE,
    ROLES,
    RUL,
    SHOP_VISIT,
    FeatureNames,
    shipped_rows,
)
from reportgen.tables import limits
from reportgen.tables.cells import decimal_mark_of, is_empty, key, number_of, plain_text, shown, why_no_number
from reportgen.tables.records import Record, read_records

_HEADERS = {
    "name": "(sensor|feature|column|parameter)?name|column|feature|parameter|sensor|header",
    "symbol": "symbol|shortname|abbreviation",
    "description": "description|measures|meaning|label|longname",
    "unit": "units?",
    "kind": "kind|type|role",
    "setting": "(is)?settings?",
    "worse": "worse(ns|when|direction)?",
    "low": "low(er)?(limit)?",
    "high": "(high|upper)(limit)?",
}
_IS_SETTING = {
    "kind": {"": False, "sensor": False, "setting": True, "operatingsetting": True, "condition": True},
    "setting": dict.fromkeys(("", "0", "n", "no", "false", "sensor"), False)
    | dict.fromkeys(("1", "y", "x", "yes", "true", "setting"), True),
}
_WORSE: dict[str, Literal["up", "down"] | None] = {"": None, "either": None, "both": None}
_WORSE |= {"up": "up", "high": "up", "higher": "up", "down": "down", "low": "down", "lower": "down"}


@cache
def cmapss_catalogue() -> Catalogue:
    """Sensors 1-21, then settings 1-3 (Saxena, Goebel, Simon and Eklund, PHM08, Table 2)."""
    return Catalogue(tuple(map(_shipped, shipped_rows(CMAPSS).values())))


@cache
def airline_catalogue() -> Catalogue:
    """What airlines record of an engine in a snapshot."""
    return Catalogue(tuple(map(_shipped, shipped_rows(AIRLINE).values())))


@cache
def usual_name(feature: Feature) -> str | None:
    """What the airline catalogue calls a feature of any catalogue: "fuel_flow" for a user's "WF"."""
    known = FeatureNames(airline_catalogue())
    texts = (feature.sensor, feature.symbol, feature.description)
    return next(filter(None, (known.meaning(text) or known.spelled(text) for text in texts)), None)


def read_catalogue(path: str | os.PathLike[str]) -> Catalogue:
    """A table with a row for each sensor or setting. Only its `name` column is required."""
    table = read_records(path, _HEADERS, required=["name"])
    limits.require_within(len(table.rows), limits.COLUMNS, "columns", table.name)
    mark = decimal_mark_of(row.cells[side] for row in table.rows for side in ("low", "high"))
    features: dict[str, Feature] = {}
    for row in table.rows:
        name = row.cells["name"]
        if name.startswith("# ") or (key(name) == "total" and not row.cells["description"]):
            continue
        if key(name) in features:
            raise row.error("name", f"{shown(name)} is listed twice.")
        if key(name) in map(key, ("", ENGINE, CYCLE, RUL, DATE, SHOP_VISIT)) or name in ROLES or PHASE_MARK in name:
            raise row.error("name", f"{shown(name)} cannot be the name of a sensor or setting.")
        features[key(name)] = _feature(row, "setting" if "setting" in table.headers else "kind", mark)
    if all(feature.is_setting for feature in features.values()):
        raise InputError(f"{table.name} lists no sensor.")
    return Catalogue(tuple(features.values()))


def _shipped(row: Mapping[str, str]) -> Feature:
    low, high = (float(row[side]) if row.get(side) else None for side in ("low", "high"))
    worse = _WORSE[row.get("worse", "")]
    return Feature(
        row["name"], row["symbol"], row["description"], row["unit"], row["kind"] == "setting", worse, low, high
    )


def _feature(row: Record, kind: str, decimal_mark: str | None) -> Feature:
    name, symbol, description, unit = (plain_text(row.cells[f]) for f in ("name", "symbol", "description", "unit"))
    if (is_setting := _IS_SETTING[kind].get(key(row.cells[kind]))) is None:
        expected = "yes nor no" if kind == "setting" else "sensor nor setting"
        raise row.error(kind, f"{shown(row.cells[kind])} is neither {expected}.")
    worse = "" if is_empty(row.cells["worse"]) else key(row.cells["worse"]) or "?"
    if worse not in _WORSE:
        raise row.error("worse", f"{shown(row.cells['worse'])} is neither up nor down.")
    low, high = (_limit(row, side, decimal_mark) for side in ("low", "high"))
    if low is not None and high is not None and low >= high:
        raise row.error("high", f"the high limit, {high:g}, is not above the low one, {low:g}.")
    symbol = symbol or name
    return Feature(
        name, symbol, description or symbol, "" if is_empty(unit) else unit, is_setting, _WORSE[worse], low, high
    )


def _limit(row: Record, side: str, decimal_mark: str | None) -> float | None:
    text = row.cells[side]
    number = number_of(text, decimal_mark or (None if "," in text else "."))
    if math.isinf(number):
        raise row.error(side, why_no_number(text))
    return None if math.isnan(number) else number
