"""A fleet's sensor histories, as every later stage sees them."""

import re
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Dates, Floats, Ints
from reportgen.tables.source import Source

PHASE_MARK = "@"
SNAPSHOT = np.dtype(
    [
        ("cycle", "<i4"),
        ("time", "<M8[s]"),
        *((name, "<u2") for name in ("phase", "tail", "position")),  # places in `Snapshots.labels`
        *((name, "<i4") for name in ("shop_visit", "wash")),  # as `fleet.reading.marks` codes them
        ("rul", "<f4"),
        ("disputed", "?"),
    ]
)


@dataclass(frozen=True)
class Feature:
    """One column of a history: a sensor or setting, in one snapshot of the flight if there are several."""

    name: str  # "sensor11", or "egt@cruise" where flights have phases
    symbol: str  # in charts: "Ps30"
    description: str  # in English: "HPC outlet static pressure"
    unit: str = ""
    is_setting: bool = False
    worse: Literal["up", "down"] | None = None  # the way a failing engine moves it; None for either
    low: float | None = None  # limits, in its unit
    high: float | None = None
    phase: str | None = None  # never set in a catalogue's own rows

    @property
    def sensor(self) -> str:
        """The catalogue's name, which result files give as `feature`."""
        return self.name if self.phase is None else self.name.removesuffix(PHASE_MARK + self.phase)

    @property
    def label(self) -> str:
        return self.symbol if self.phase is None else f"{self.symbol} ({self.phase})"

    def in_phase(self, phase: str) -> Feature:
        return replace(self, name=self.name + PHASE_MARK + phase, phase=phase)


@dataclass(frozen=True)
class Catalogue:
    """What each column measures. It lists a sensor once, and answers for that sensor in any phase."""

    features: tuple[Feature, ...]

    def __getitem__(self, name: str) -> Feature:
        if name not in self._by_name:
            candidates = [each for each in self.features if name.startswith(each.name + PHASE_MARK)]
            if not candidates:
                raise KeyError(name)
            found = max(candidates, key=lambda each: len(each.name))
            self._by_name[name] = found.in_phase(name[len(found.name) + 1 :])
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Feature]:
        return {each.name: each for each in self.features}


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
    feature: str | None = None  # None when whole rows or snapshots are affected
    phase: str | None = None  # of a snapshot that is missing whole


@dataclass(frozen=True)
class Fitting:
    """Where an engine was fitted, from this cycle until the next fitting."""

    first_cycle: int
    tail: str | None
    position: str | None


class LogEvent(StrEnum):
    WASH = "wash"
    REPAIR = "repair"
    SHOP_VISIT = "shop_visit"
    ACKNOWLEDGED = "acknowledged"
    REMOVED = "removed"


@dataclass(frozen=True)
class LogEntry:
    event: LogEvent
    cycle: int  # the last cycle flown before it
    day: date | None
    note: str = ""
    by: str = ""
    placed_by_day: bool = False  # so that flights which arrive later can move its cycle


@dataclass(frozen=True, eq=False)
class Snapshots:
    """What an engine's rows said beside their readings. Joining a later export starts again from these."""

    rows: NDArray[np.void]  # of SNAPSHOT, by cycle and then phase
    labels: tuple[str, ...] = ("",)


@dataclass(frozen=True, eq=False)
class History:
    """One row for each flight that arrived. A flight's snapshots stand side by side in its row."""

    engine: str
    cycles: Ints  # (n,) strictly increasing; a missing cycle has no row
    values: Floats  # (n, len(Fleet.features)); NaN where a cell was empty, not finite or in conflict
    remaining_life: int | None = None  # cycles from the last row to failure
    dates: Dates | None = None  # (n,) days; NaT where unknown
    shop_visits: tuple[int, ...] = ()  # the first cycle flown after each visit
    gaps: tuple[Gap, ...] = ()  # the latest `fleet.gaps.MOST_GAPS`
    washes: tuple[int, ...] = ()  # the first cycle flown after each
    repairs: tuple[int, ...] = ()  # likewise
    fittings: tuple[Fitting, ...] = ()  # in order; more than one means a swap
    log: tuple[LogEntry, ...] = ()  # in order; its washes, repairs and visits are among the marks above too
    logged_marks: tuple[tuple[LogEvent, int], ...] = ()  # those marks that only the log gave
    snapshots: Snapshots | None = None  # None unless it was read from a table

    def up_to(self, cycle: int) -> History:
        """As an export made after that cycle would have given it, with at least its first flight."""
        rows = slice(max(int(self.cycles.searchsorted(cycle, "right")), 1))
        last = int(self.cycles[rows][-1])
        life = None if max(self.shop_visits, default=0) > last else self.remaining_life
        return replace(
            self,
            cycles=self.cycles[rows],
            values=self.values[rows],
            remaining_life=None if life is None else life + int(self.cycles[-1]) - last,
            dates=None if self.dates is None else self.dates[rows],
            shop_visits=tuple(each for each in self.shop_visits if each <= last),
            gaps=tuple(replace(g, last_cycle=min(g.last_cycle, last)) for g in self.gaps if g.first_cycle <= last),
            washes=tuple(each for each in self.washes if each <= last),
            repairs=tuple(each for each in self.repairs if each <= last),
            fittings=tuple(each for each in self.fittings if each.first_cycle <= last),
            log=tuple(each for each in self.log if each.cycle <= last),
            logged_marks=tuple(each for each in self.logged_marks if each[1] <= last),
        )

    def fitting_at(self, cycle: int) -> Fitting | None:
        return next((each for each in reversed(self.fittings) if each.first_cycle <= cycle), None)

    def date_of(self, cycle: int) -> date | None:
        """None where the file gives no date for that very cycle."""
        row = int(self.cycles.searchsorted(cycle))
        if self.dates is None or row == len(self.cycles) or self.cycles[row] != cycle:
            return None
        day: date | None = self.dates[row].astype("datetime64[D]").item()
        return day


@dataclass(frozen=True)
class ColumnReading:
    """How one column of the user's file was understood."""

    header: str  # as written, or the column's number when the file has no header
    meaning: str | None  # a feature's name, or a role such as "engine" or "date"; None when ignored


@dataclass(frozen=True)
class Correction:
    engine: str
    first_cycle: int
    last_cycle: int
    flights: int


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
    absent: tuple[str, ...] = ()  # engines whose histories all come from the previous run
    corrections: tuple[Correction, ...] = ()  # where a newer export overruled an older one
    phases: tuple[str, ...] = ()  # in the order they are flown; a single one leaves the features' names plain
    numbered_by_time: bool = False  # the data has no count of cycles, so each engine's flights count from 1
    date_order: str | None = None  # "dmy", "mdy" or "ymd", where the dates showed it

    def __repr__(self) -> str:
        cycles = sum(len(history.cycles) for history in self.histories)
        return f"<Fleet of {len(self.histories):,} {'simulated ' * self.simulated}engines, {cycles:,} cycles>"


def natural_order(engine: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sort key that puts engine 2 before engine 10, and "N9" before "N10"."""
    parts = re.split(r"([0-9]+)", engine.casefold())
    numbers = [part.lstrip("0") for part in parts]
    return [(len(numbers[i]), numbers[i]) if i % 2 else part for i, part in enumerate(parts)], engine
