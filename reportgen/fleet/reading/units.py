"""The unit in which a file gives each reading. Readings are never converted, so documents must name the right one."""

import math
from collections.abc import Mapping
from dataclasses import replace
from statistics import median

from reportgen.fleet.history import Catalogue
from reportgen.fleet.reading.headers import AIRLINE, FeatureNames, shipped_rows, stated_unit, usual_values
from reportgen.tables.cells import key
from reportgen.tables.header import Outline

_HIGHEST_FLIGHT_LEVEL = 500


def without_doubtful_units(catalogue: Catalogue, outline: Outline, columns: Mapping[str, int]) -> Catalogue:
    """Airlines' usual units hold unless a column's values speak against one, as an oil temperature of 370 does."""
    doubted = set()
    for name in (feature.name for feature in catalogue.features if feature.unit and feature.name in columns):
        if values := list(filter(math.isfinite, outline.numbers(columns[name]))):
            least, most = usual_values(AIRLINE, name)
            if not least <= median(values) <= most or (name == "altitude" and max(values) < _HIGHEST_FLIGHT_LEVEL):
                doubted.add(catalogue[name].unit)
    return Catalogue(tuple(replace(f, unit="") if f.unit in doubted else f for f in catalogue.features))


def with_stated_units(
    catalogue: Catalogue, outline: Outline, columns: Mapping[str, int], notes: list[str]
) -> Catalogue:
    features, changed = [], []
    is_cmapss = FeatureNames(catalogue).is_cmapss  # where a feature without a unit is a ratio
    for feature in catalogue.features:
        if (column := columns.get(feature.name)) is not None and (feature.unit or not is_cmapss):
            header = outline.headers[column]
            spellings = shipped_rows(AIRLINE).get(feature.name, {}).get("spellings", "").split("|")
            is_bare = key(header) in map(key, (feature.name, feature.symbol, *spellings))  # "vib_f" states no unit
            unit = (None if is_bare else stated_unit(header)) or stated_unit(outline.units[column])
            own = stated_unit(feature.unit) or feature.unit
            if unit and unit != own and not (unit in ("°", "psi") and own.startswith(unit)):
                feature = replace(feature, unit=unit)
                changed += [f"{feature.symbol} in {unit}"] * bool(own)
        features.append(feature)
    if changed:
        notes.append(f"The file's units are not the catalogue's, and were not converted: {', '.join(changed)}.")
    return Catalogue(tuple(features))
