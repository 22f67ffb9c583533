"""Continues a fleet's histories with a later export."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from reportgen.errors import InputError
from reportgen.fleet.history import Catalogue, Correction, Fleet, History, LogEvent, natural_order
from reportgen.fleet.log import with_entries
from reportgen.fleet.reading.assembly import lookalike_notes
from reportgen.fleet.reading.flights import TIME, EngineRows, Grid, each_once, history_of, own_marks, rows_of
from reportgen.fleet.reading.headers import CYCLE
from reportgen.fleet.reading.phases import in_flight_order
from reportgen.fleet.reading.remaining_life import has_life_column, with_column_lives
from reportgen.tables import limits
from reportgen.tables.cells import listed, shown
from reportgen.tables.source import Source

_FEW_CORRECTED = 1  # flights of one engine, in an export that is dated wholly after the other


def join(older: Fleet, newer: Fleet) -> Fleet:
    """Both fleets' rows, as if they had stood in one file.

    Where both give a reading, `newer` wins, unless its histories end earlier than those already known: then it is an
    old or truncated export, and only fills gaps. `absent`, `corrections` and `notes` tell of this join alone.
    """
    catalogue = _catalogue(older, newer)
    grids = Grid.of(older), Grid.of(newer)
    grids = _named_like(*grids), _named_like(*grids[::-1])
    grid = _shared_grid(*grids, catalogue)
    known, given = ({history.engine: history for history in fleet.histories} for fleet in (older, newer))
    leads = [_end(given[engine], grid) - _end(known[engine], grid) for engine in known.keys() & given.keys()]
    is_stale = bool(np.sign(leads).sum() < 0)

    histories, differences = [], []
    for engine in sorted(known.keys() | given.keys(), key=natural_order):
        sides = [(side[engine], own) for side, own in zip((known, given), grids, strict=True) if engine in side]
        history, difference = _joined(sides[::-1] if is_stale else sides, grid)
        histories.append(history)
        differences += difference
    notes = [*newer.notes, *lookalike_notes(histories, grid)]
    if is_stale and differences:
        notes.append(
            "This data ends earlier than the histories that it joins, so their readings were kept where it differs: "
            f"{listed([shown(each.engine) for each in differences])}."
        )
    return replace(
        newer,
        features=grid.features,
        histories=with_column_lives(histories, "rul", notes),
        catalogue=catalogue,
        sources=_kept_sources([*older.sources, *newer.sources]),
        simulated=older.simulated or newer.simulated,
        nasa_subset=newer.nasa_subset or older.nasa_subset,
        notes=tuple(dict.fromkeys(notes)),
        absent=tuple(sorted({*newer.absent, *(known.keys() - given.keys())}, key=natural_order)),
        corrections=(*newer.corrections, *(() if is_stale else differences)),
        phases=tuple(filter(None, grid.phases)),
        date_order=newer.date_order or older.date_order,
    )


def _kept_sources(sources: Iterable[Source]) -> tuple[Source, ...]:
    """Each file once. Beyond the limit, the earliest are known only by their hashes."""
    kept, size = [], 0
    for source in reversed({source: source for source in sources}.values()):
        size += len(source.content)
        kept.append(source if size <= limits.KEPT_BYTES else replace(source, content=b""))
    return tuple(reversed(kept))


def _end(history: History, grid: Grid) -> int:
    if grid.by_time and history.snapshots:
        return int(history.snapshots.rows[TIME][-1].astype(np.int64))
    return int(history.cycles[-1])


def _joined(sides: list[tuple[History, Grid]], grid: Grid) -> tuple[History, list[Correction]]:
    """One engine's history from one or two, of which the last prevails."""
    parts = [rows_of(history, own, grid) for history, own in sides]
    labels = sorted({label for part in parts for label in part.labels})
    rows = np.concatenate([part.labelled(labels).rows for part in parts])
    merged, differs = each_once(EngineRows(rows, labels, np.vstack([p.values for p in parts])), grid, overrule=True)
    history = history_of(sides[0][0].engine, merged, grid)
    assert history.snapshots
    corrected = np.unique(history.snapshots.rows[CYCLE][differs]).tolist()
    before = [each for each, _ in sides]
    if len(before) == 2 and not grid.by_time:
        _require_one_count(before[0], before[1], len(corrected))

    life = None
    for each in before:  # a life that was given apart from the rows counts down with the flights that follow
        end = int(each.cycles[-1]) if not grid.by_time else _cycle_at(history, _end(each, grid))
        if each.remaining_life is not None and not has_life_column(each):
            left = each.remaining_life - (int(history.cycles[-1]) - end)
            life = left if left >= 0 and max(history.shop_visits, default=0) <= end else None
    repairs = sorted({cycle for each in before for cycle in own_marks(each, LogEvent.REPAIR)})
    history = replace(history, remaining_life=life, repairs=tuple(repairs))
    history = with_entries(history, dict.fromkeys(entry for each in before for entry in each.log))
    return history, [Correction(history.engine, corrected[0], corrected[-1], len(corrected))] if corrected else []


def _cycle_at(history: History, second: int) -> int:
    assert history.snapshots
    rows = history.snapshots.rows
    return int(rows[CYCLE][rows[TIME].view(np.int64).searchsorted(second)])


def _require_one_count(one: History, other: History, corrected: int) -> None:
    """An export that counts its own flights from 1 would overwrite the start of the history, or stand before it."""
    for early, late in ((one, other), (other, one)):
        if early.dates is None or late.dates is None or not np.fmin.reduce(late.dates) > np.fmax.reduce(early.dates):
            continue
        if late.cycles[-1] < early.cycles[-1] or corrected > _FEW_CORRECTED:
            raise InputError(
                f"Engine {shown(one.engine)} flew cycle {late.cycles[0]} after cycle {early.cycles[-1]}, by their "
                "dates. Cycles must count on from one export to the next. If they cannot, ignore their column in all."
            )


def _catalogue(older: Fleet, newer: Fleet) -> Catalogue:
    """The newer one, with the features and units that only the older knows."""
    before = {feature.name: feature for feature in older.catalogue.features}
    read = [{fleet.catalogue[name].sensor for name in fleet.features} for fleet in (older, newer)]
    if not read[0] & read[1]:
        raise InputError("These histories have no sensor in common with those that they should continue.")
    features = []
    for feature in newer.catalogue.features:
        unit = before.pop(feature.name, feature).unit
        if feature.name in read[0] & read[1] and unit and feature.unit and unit != feature.unit:
            raise InputError(
                f"{feature.symbol} is in {feature.unit} here and in {unit} in the histories that it should continue. "
                "Export it in one unit."
            )
        is_known = feature.name in read[0] and (feature.name not in read[1] or not feature.unit)
        features.append(replace(feature, unit=unit) if is_known else feature)
    return Catalogue((*features, *before.values()))


def _named_like(grid: Grid, other: Grid) -> Grid:
    """An export without a phase column can only be of the other's one phase."""
    if grid.phases != ("",) or len(other.phases) > 1:
        return grid
    return replace(grid, phases=other.phases, filled=frozenset((sensor, other.phases[0]) for sensor, _ in grid.filled))


def _shared_grid(older: Grid, newer: Grid, catalogue: Catalogue) -> Grid:
    if older.by_time != newer.by_time:
        raise InputError(
            "Histories with a count of cycles and histories without one cannot be joined. Export it in all."
        )
    if ("" in older.phases) != ("" in newer.phases):
        raise InputError("Histories with a phase column and histories without one cannot be joined. Export it in all.")
    sensors = tuple(f.name for f in catalogue.features if f.name in (*older.sensors, *newer.sensors))
    return Grid(sensors, in_flight_order((*older.phases, *newer.phases)), older.filled | newer.filled, older.by_time)
