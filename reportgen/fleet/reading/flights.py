"""One engine's rows, each a snapshot, as a history with one row for each flight, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Bools, Floats, Ints
from reportgen.fleet.gaps import find_gaps
from reportgen.fleet.history import PHASE_MARK, SNAPSHOT, Fitting, Fleet, History, LogEvent, Snapshots
from reportgen.fleet.reading.headers import CYCLE, PHASE, POSITION, RUL, SHOP_VISIT, TAIL, WASH
from reportgen.fleet.reading.marks import YES, marked_cycles
from reportgen.fleet.reading.phases import in_flight_order, number_flights

TIME, DISPUTED = "time", "disputed"
LABELLED = (PHASE, TAIL, POSITION)


@dataclass(frozen=True)
class Grid:
    """The columns of a fleet's histories."""

    sensors: tuple[str, ...]  # and settings, in catalogue order
    phases: tuple[str, ...]  # ("",) where the data has none
    filled: frozenset[tuple[str, str]]  # the sensors and phases that have readings
    by_time: bool

    @classmethod
    def of(cls, fleet: Fleet) -> Grid:
        features = [fleet.catalogue[name] for name in fleet.features]
        phases = fleet.phases or in_flight_order(feature.phase or "" for feature in features)
        filled = frozenset((feature.sensor, feature.phase or phases[0]) for feature in features)
        return cls(tuple(dict.fromkeys(f.sensor for f in features)), phases, filled, fleet.numbered_by_time)

    @cached_property
    def cells(self) -> list[tuple[int, int]]:
        """Each column's place among the sensors and among the phases."""
        phases = list(enumerate(self.phases))
        return [
            (i, j) for i, sensor in enumerate(self.sensors) for j, phase in phases if (sensor, phase) in self.filled
        ]

    @cached_property
    def features(self) -> tuple[str, ...]:
        suffixes = [PHASE_MARK + phase for phase in self.phases] if len(self.phases) > 1 else [""]
        return tuple(self.sensors[i] + suffixes[j] for i, j in self.cells)


@dataclass(frozen=True)
class EngineRows:
    rows: NDArray[np.void]  # of SNAPSHOT
    labels: Sequence[str]
    values: Floats  # a column for each of the grid's sensors

    def places(self, phases: tuple[str, ...]) -> Ints:
        """Of each row's phase."""
        return np.take([phases.index(each) if each in phases else 0 for each in self.labels], self.rows[PHASE])

    def take(self, chosen: Ints) -> EngineRows:
        return EngineRows(self.rows.take(chosen), self.labels, self.values.take(chosen, axis=0))

    def labelled(self, labels: Sequence[str]) -> EngineRows:
        """The same, with codes into other labels, which hold all that are in use."""
        places = {label: place for place, label in enumerate(labels)}
        codes = np.array([places.get(label, 0) for label in self.labels])
        rows = self.rows.copy()
        for field in LABELLED:
            rows[field] = codes[rows[field]]
        return EngineRows(rows, labels, self.values)


def blank_rows(count: int) -> NDArray[np.void]:
    rows = np.zeros(count, SNAPSHOT)
    rows[TIME], rows[RUL] = np.datetime64("NaT", "s"), np.nan
    return rows


def each_once(own: EngineRows, grid: Grid, overrule: bool) -> tuple[EngineRows, Bools]:
    """The snapshots in order, repeated ones merged, and those whose rows disagreed. An empty cell disagrees with none.

    A disputed reading is the later row's if it may `overrule`, and otherwise empty.
    """
    flights = own.rows[TIME].view(np.int64) if grid.by_time else own.rows[CYCLE].astype(np.int64)
    keys = flights * len(grid.phases) + own.places(grid.phases)
    if (np.diff(keys) > 0).all():
        return own, np.zeros(len(keys), bool)
    order = np.argsort(keys, kind="stable")
    own, starts = own.take(order), np.flatnonzero(np.append(True, np.diff(keys[order]) > 0))
    merged = own.take(starts)
    if len(starts) == len(keys):
        return merged, np.zeros(len(keys), bool)
    differs = np.fmin.reduceat(own.values, starts) < np.fmax.reduceat(own.values, starts)
    merged.values[:] = _last(own.values, ~np.isnan(own.values), starts)
    for field in (TIME, RUL, SHOP_VISIT, WASH, TAIL, POSITION, DISPUTED):
        column = own.rows[field]
        if overrule or field in LABELLED:
            merged.rows[field] = _last(column, column == column if field in (TIME, RUL) else column != 0, starts)
        else:
            merged.rows[field] = (np.fmin if field == TIME else np.fmax).reduceat(column, starts)
    if not overrule:
        merged.values[differs] = np.nan
        merged.rows[DISPUTED] |= differs.any(axis=1)
        merged.rows[RUL][np.fmin.reduceat(own.rows[RUL], starts) < merged.rows[RUL]] = np.nan
    return merged, np.asarray(differs.any(axis=1))


def history_of(engine: str, own: EngineRows, grid: Grid) -> History:
    """`own` has each snapshot once, in order."""
    used = np.flatnonzero(np.bincount(np.concatenate([own.rows[field] for field in LABELLED])))
    own = own.labelled(sorted({"", *(own.labels[code] for code in used.tolist())}))
    rows, places = own.rows, own.places(grid.phases)
    if grid.by_time:
        rows[CYCLE] = number_flights(rows[TIME].view(np.int64), places, grid.phases)
    is_first = np.append(True, np.diff(rows[CYCLE]) > 0)
    starts = np.flatnonzero(is_first)
    cycles = rows[CYCLE][starts].astype(np.int64)
    wide = np.full((len(cycles), len(grid.phases), len(grid.sensors)), np.nan)
    wide[np.cumsum(is_first) - 1, places] = own.values
    values = wide.reshape(len(cycles), -1).take([j * len(grid.sensors) + i for i, j in grid.cells], axis=1)

    days = np.fmin.reduceat(rows[TIME], starts).astype("datetime64[D]")
    dates = None if np.isnat(days).all() else days
    visits, washes = (marked_cycles(cycles, np.maximum.reduceat(rows[f], starts), dates) for f in (SHOP_VISIT, WASH))
    return History(
        engine,
        cycles,
        values,
        dates=dates,
        shop_visits=visits,
        gaps=find_gaps(cycles, values, grid.features, np.logical_or.reduceat(rows[DISPUTED], starts)),
        washes=washes,
        fittings=_fittings(own),
        snapshots=Snapshots(rows, tuple(own.labels)),
    )


def rows_of(history: History, grid: Grid, wanted: Grid) -> EngineRows:
    """The snapshots that a history on `grid` was made of, with the columns of the `wanted` grid."""
    snapshots = history.snapshots or _implied_snapshots(history, grid)
    rows = snapshots.rows[np.isin(snapshots.rows[CYCLE], history.cycles)]
    wide = np.full((len(history.cycles), len(grid.phases), len(wanted.sensors)), np.nan)
    sensors, phases = zip(*((wanted.sensors.index(grid.sensors[i]), j) for i, j in grid.cells), strict=True)
    wide[:, phases, sensors] = history.values
    if len(grid.phases) == 1:  # which may have had no name so far
        rows[PHASE] = len(snapshots.labels)
    own = EngineRows(rows, (*snapshots.labels, grid.phases[0]), wide[:0, 0])
    return replace(own, values=wide[history.cycles.searchsorted(rows[CYCLE]), own.places(grid.phases)])


def own_marks(history: History, event: LogEvent) -> tuple[int, ...]:
    """The marks that the data gave, and not only the log."""
    marks = {LogEvent.WASH: history.washes, LogEvent.SHOP_VISIT: history.shop_visits}.get(event, history.repairs)
    return tuple(cycle for cycle in marks if (event, cycle) not in history.logged_marks)


def _implied_snapshots(history: History, grid: Grid) -> Snapshots:
    """For a history that no table gave: a simulated one, or one that an earlier release stored."""
    fitted = [text for each in history.fittings for text in (each.tail, each.position) if text]
    labels = tuple(sorted({"", *grid.phases, *fitted}))
    rows = blank_rows(len(history.cycles))
    rows[CYCLE] = history.cycles
    if history.dates is not None:
        rows[TIME] = history.dates
    for field, event in ((SHOP_VISIT, LogEvent.SHOP_VISIT), (WASH, LogEvent.WASH)):
        marked = history.cycles.searchsorted(own_marks(history, event))
        rows[field][marked[marked < len(rows)]] = YES
    for each in history.fittings:
        since = history.cycles.searchsorted(each.first_cycle)
        rows[TAIL][since:], rows[POSITION][since:] = labels.index(each.tail or ""), labels.index(each.position or "")
    rows = rows.repeat(len(grid.phases))
    rows[PHASE] = np.tile([labels.index(phase) for phase in grid.phases], len(history.cycles))
    return Snapshots(rows, labels)


def _last(column: NDArray[Any], is_filled: Bools, starts: Ints) -> NDArray[Any]:
    """The last filled cell of each group of rows, or an empty one."""
    shape = (-1,) + (1,) * (column.ndim - 1)
    latest = np.maximum.reduceat(np.where(is_filled, np.arange(len(column)).reshape(shape), 0), starts)
    return np.take_along_axis(column, np.maximum(latest, starts.reshape(shape)), axis=0)


def _fittings(own: EngineRows) -> tuple[Fitting, ...]:
    """An empty cell changes nothing, and a flight counts for the fitting of its last snapshot."""
    rows = own.rows
    if not rows[TAIL].any() and not rows[POSITION].any():
        return ()
    ends = np.flatnonzero(np.append(np.diff(rows[CYCLE]) > 0, True))
    tails, positions = (
        rows[f][np.maximum.accumulate(np.where(rows[f], np.arange(len(rows)), rows[f].astype(bool).argmax()))][ends]
        for f in (TAIL, POSITION)
    )
    changes = np.flatnonzero(np.append(True, (np.diff(tails) != 0) | (np.diff(positions) != 0)))
    return tuple(
        Fitting(int(rows[CYCLE][ends[i]]), own.labels[tails[i]] or None, own.labels[positions[i]] or None)
        for i in changes
    )
