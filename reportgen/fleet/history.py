"""A fleet's sensor histories, as every later stage sees them."""

import re
from dataclasses import dataclass
from enum import StrEnum

from reportgen.arrays import Dates, Floats, Ints
from reportgen.tables.source import Source


@dataclass(frozen=True)
class Feature:
    name: str  # in machine-readable files: "sensor11"
    symbol: str  # in charts: "Ps30"
    description: str  # in English: "HPC outlet static pressure"
    unit: str = ""
    is_setting: bool = False


@dataclass(frozen=True)
class Catalogue:
    """What each column measures."""

    features: tuple[Feature, ...]

    def __getitem__(self, name: str) -> Feature:
        return {feature.name: feature for feature in self.features}[name]


class GapKind(StrEnum):
    EMPTY_CELLS = "empty_cells"
    MISSING_CYCLES = "missing_cycles"
    CONFLICTING_ROWS = "conflicting_rows"


@dataclass(frozen=True)
class Gap:
    """A stretch of cycles, both ends included, for which the file gave no usable reading."""

    kind: GapKind
    first_cycle: int
    last_cycle: int
    feature: str | None = None  # None when whole rows are affected


@dataclass(frozen=True, eq=False)
class History:
    engine: str
    cycles: Ints  # (n,) strictly increasing; a missing cycle has no row
    values: Floats  # (n, len(Fleet.features)); NaN where a cell was empty, not finite or in conflict
    remaining_life: int | None = None  # cycles from the last row to failure
    dates: Dates | None = None  # (n,) days; NaT where unknown
    shop_visits: tuple[int, ...] = ()  # the first cycle flown after each visit
    gaps: tuple[Gap, ...] = ()


@dataclass(frozen=True)
class ColumnReading:
    """How one column of the user's file was understood."""

    header: str  # as written, or the column's number when the file has no header
    meaning: str | None  # a feature's name, "engine", "cycle", "rul", "date" or "shop_visit"; None when ignored


@dataclass(frozen=True, eq=False, repr=False)
class Fleet:
    features: tuple[str, ...]  # the columns present, in catalogue order
    histories: tuple[History, ...]  # in natural order of engine id
    catalogue: Catalogue
    sources: tuple[Source, ...] = ()
    columns: tuple[ColumnReading, ...] = ()
    simulated: bool = False  # made by this package's simulator
    nasa_subset: str | None = None  # read from NASA's folder or zip, which documents must credit
    notes: tuple[str, ...] = ()  # English sentences on what the reader decided, skipped or could not use

    def __repr__(self) -> str:
        cycles = sum(len(history.cycles) for history in self.histories)
        return f"<Fleet of {len(self.histories):,} {'simulated ' * self.simulated}engines, {cycles:,} cycles>"


def natural_order(engine: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sort key that puts engine 2 before engine 10, and "N9" before "N10"."""
    parts = re.split(r"([0-9]+)", engine.casefold())
    numbers = [part.lstrip("0") for part in parts]
    return [(len(numbers[i]), numbers[i]) if i % 2 else part for i, part in enumerate(parts)], engine
