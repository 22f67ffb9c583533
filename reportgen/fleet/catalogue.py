"""What each column measures: C-MAPSS's sensors, or the user's own."""

import csv
from functools import cache
from pathlib import Path

from reportgen.fleet.history import Catalogue, Feature
from reportgen.resources import DATA


@cache
def cmapss_catalogue() -> Catalogue:
    """Sensors 1-21, then settings 1-3 (Saxena, Goebel, Simon and Eklund, PHM08, Table 2)."""
    return read_catalogue(DATA / "sensors.csv")


def read_catalogue(path: Path | str) -> Catalogue:
    rows = csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines())
    return Catalogue(
        tuple(Feature(r["name"], r["symbol"], r["description"], r["unit"], r["kind"] == "setting") for r in rows)
    )
