"""Gives each column of a file of histories its meaning."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

from reportgen.errors import InputError
from reportgen.fleet.catalogue import airline_catalogue, cmapss_catalogue
from reportgen.fleet.history import Catalogue, ColumnReading, Feature
from reportgen.fleet.reading import headers as names
from reportgen.fleet.reading.dates import DATE_ORDERS, looks_like_date, looks_like_time
from reportgen.fleet.reading.headers import (
    CYCLE,
    DATE,
    ENGINE,
    NASA_ORDER,
    PHASE,
    POSITION,
    ROLES,
    RUL,
    TAIL,
    TIME_OF_DAY,
)
from reportgen.fleet.reading.numbering import fits, numbered_features
from reportgen.fleet.reading.units import with_stated_units, without_doubtful_units
from reportgen.tables.cells import is_number, key, listed, shown
from reportgen.tables.header import Outline, outline_of
from reportgen.tables.table import Table

_IGNORE = "ignore"
_MOST_POSITIONS = 12  # more is some part's position, not the engine's


@dataclass(frozen=True)
class Layout:
    outline: Outline
    columns: dict[str, int]  # role or feature → column
    features: tuple[str, ...]  # in catalogue order, without phases
    catalogue: Catalogue  # with the units that the file states
    date_order: str | None
    notes: tuple[str, ...]
    doubtful: frozenset[str]  # roles that only the whole column can confirm

    def without(self, role: str) -> Layout:
        return replace(self, columns={name: column for name, column in self.columns.items() if name != role})

    def label(self, meaning: str) -> str:
        return self.outline.label(self.columns[meaning])

    def readings(self, unused: set[str]) -> tuple[ColumnReading, ...]:
        meanings = {column: meaning for meaning, column in reversed(self.columns.items()) if meaning not in unused}
        return tuple(
            ColumnReading(self.outline.label(column), meanings.get(column))
            for column, header in enumerate(self.outline.headers)
            if header or column in meanings or self.outline.is_filled(column)
        )


def find_layout(table: Table, given: Catalogue | None, mapping: Mapping[str, str]) -> Layout:
    """`mapping` is the user's word on some columns: header, or number from 1 → meaning."""
    candidates = {each: names.FeatureNames(each) for each in ([given] if given else _shipped())}
    mapped_keys = {key(str(header)) for header in mapping if not str(header).isdigit()}

    @cache
    def recognise(header: str) -> bool:
        if not header or is_number(header):
            return False
        is_role = any(names.role_rank(header, role) is not None for role in ROLES)
        is_feature = any(known.meaning(header) or known.spelled(header) for known in candidates.values())
        return is_role or key(header) in mapped_keys or is_feature or bool(names.numbered(header))

    outline = outline_of(table, recognise)
    catalogue = given or _fitting_catalogue(outline, mapping, candidates)
    features = candidates[catalogue]
    is_cmapss = _unitless(catalogue) == _unitless(cmapss_catalogue())  # a detector keeps its training file's units
    notes = list(table.notes)
    meanings = {_column(outline, str(header)): _meaning(meaning, features) for header, meaning in mapping.items()}
    date_order = next((DATE_ORDERS[meaning] for meaning in meanings.values() if meaning in DATE_ORDERS), None)
    meanings = {column: DATE if meaning in DATE_ORDERS else meaning for column, meaning in meanings.items()}

    free = [column for column, header in enumerate(outline.headers) if header and column not in meanings]
    found = numbered_features(outline, free, notes) if is_cmapss else {}
    for column in free:
        header = outline.headers[column]
        if column not in found and not (is_cmapss and names.numbered(header)) and (name := features.meaning(header)):
            found[column] = name
    # The user's word on a meaning overrides any header that claims it.
    meanings |= {column: name for column, name in found.items() if name not in meanings.values()}
    _add_roles(outline, meanings)
    spelled = {c: name for c in free if c not in meanings and (name := features.spelled(outline.headers[c]))}
    meanings |= {column: name for column, name in spelled.items() if name not in meanings.values()}
    if not found and not spelled:
        _add_by_position(
            outline, meanings, NASA_ORDER if is_cmapss else tuple(f.name for f in catalogue.features), notes
        )

    columns = _one_column_each(outline, meanings)
    if POSITION in columns and ENGINE in columns and names.role_rank(outline.label(columns[ENGINE]), TAIL) is not None:
        columns.setdefault(TAIL, columns[ENGINE])
    present = tuple(feature.name for feature in catalogue.features if feature.name in columns)
    _require_essentials(outline, columns, any(not catalogue[name].is_setting for name in present))
    if not given and not is_cmapss:
        catalogue = without_doubtful_units(catalogue, outline, columns)
    catalogue = with_stated_units(catalogue, outline, columns, notes)
    is_airline = [feature.name for feature in catalogue.features] == list(names.shipped_rows(names.AIRLINE))
    absent = [shown(feature.name) for feature in catalogue.features if feature.name not in columns]
    if absent and not (is_cmapss or is_airline):
        notes.append(f"In the catalogue but not in the data: {listed(absent)}.")
    is_loose = CYCLE in columns and DATE in columns and bool(names.role_rank(outline.label(columns[CYCLE]), CYCLE))
    doubts = {CYCLE: is_loose, PHASE: is_cmapss and CYCLE in columns}
    doubtful = frozenset(role for role, doubt in doubts.items() if doubt and columns.get(role) in free)
    return Layout(outline, columns, present, catalogue, date_order, tuple(notes), doubtful)


def _shipped() -> list[Catalogue]:
    return [cmapss_catalogue(), airline_catalogue()]


def _fitting_catalogue(
    outline: Outline, mapping: Mapping[str, str], known: Mapping[Catalogue, names.FeatureNames]
) -> Catalogue:
    """The one that names more of the sensors, the user's word counting most. A tie goes to C-MAPSS's."""

    def sensors(catalogue: Catalogue, texts: Iterable[str]) -> int:
        found = {known[catalogue].meaning(text) or known[catalogue].spelled(text) for text in texts}
        return sum(not catalogue[name].is_setting for name in found if name)

    return max(known, key=lambda each: (sensors(each, mapping.values()), sensors(each, outline.headers)))


def _unitless(catalogue: Catalogue) -> list[Feature]:
    return [replace(feature, unit="") for feature in catalogue.features]


def _column(outline: Outline, header: str) -> int:
    exact = [i for i, own in enumerate(outline.headers) if own == header.strip()]
    if header.isdecimal() and 1 <= int(header) <= len(outline.headers) and not exact:
        return int(header) - 1
    matches = exact or [i for i, own in enumerate(outline.headers) if own and key(own) == key(header)]
    if len(matches) != 1:
        problem = "several columns; give the column's number instead" if matches else "no column"
        raise InputError(f"--columns names {shown(header)}, which in {outline.table.name} is {problem}.")
    return matches[0]


def _meaning(text: str, features: names.FeatureNames) -> str:
    words = {key(word): word for word in (*ROLES, *DATE_ORDERS, _IGNORE)}
    if meaning := words.get(key(text)) or features.meaning(text) or features.spelled(text):
        return meaning
    raise InputError(
        f"--columns gives the unknown meaning {shown(text)}. Use {', '.join(words.values())}, "
        "or the name of a sensor or setting."
    )


def _add_roles(outline: Outline, meanings: dict[int, str]) -> None:
    for role in ROLES:
        if role in meanings.values():
            continue
        ranks = {}
        for column, header in enumerate(outline.headers):
            rank = None if column in meanings else names.role_rank(header, role)
            if rank is not None and _could_be(role, outline.cells(column), is_sure=not rank):
                # Without a count of cycles, flights are told apart by the time of day.
                is_timed = role == DATE and CYCLE not in meanings.values() and ":" in outline.cells(column)[0]
                ranks[column] = rank - 2 * is_timed
        best = [column for column, rank in ranks.items() if rank == min(ranks.values())]
        if best and all(outline.cells(column) == outline.cells(best[0]) for column in best):
            best = best[:1]
        meanings |= dict.fromkeys(best, role)


def _could_be(role: str, cells: Sequence[str], is_sure: bool) -> bool:
    """The header "Time" stands above cycles in one file, dates in another and the time of day in a third."""
    if role == CYCLE and not is_sure:
        is_count = 2 * sum(is_number(cell) or not cell for cell in cells) > len(cells)
        return is_count and not any(map(looks_like_date, cells))
    if role == POSITION:
        return len(set(cells)) <= _MOST_POSITIONS
    if role == DATE and not is_sure:
        return any(map(looks_like_date, cells))
    return role != TIME_OF_DAY or any(map(looks_like_time, cells))


def _add_by_position(outline: Outline, meanings: dict[int, str], order: tuple[str, ...], notes: list[str]) -> None:
    """For a file whose header, if it has one, names no sensor."""
    unnamed = all(map(names.is_placeholder, outline.headers))
    wanted = [meaning for meaning in (ENGINE, CYCLE, *order) if meaning not in meanings.values()]
    free = [column for column in range(len(outline.headers)) if column not in meanings]
    filled = [column for column in free if outline.is_filled(column)]
    if not filled or not wanted:
        return
    spanned = [column for column in free if filled[0] <= column <= filled[-1]]
    free = filled if len(filled) >= len(wanted) else spanned if len(spanned) >= len(wanted) else free
    if len(free) > len(wanted) and _is_saved_index(outline, free[0]):
        free = free[1:]
    extra = len(free) - len(wanted)
    for start in range(extra + 1):
        reading = dict(zip(free[start:], wanted, strict=False))
        rest = free[start + len(wanted) :]
        life = next((column for column in rest if _counts_down(outline, column, meanings | reading)), None)
        by_count = unnamed and extra == (life is not None)
        readings = {column: name for column, name in reading.items() if name in order}
        if tuple(readings.values()) == NASA_ORDER:
            settings_last = dict(zip(readings, (f.name for f in cmapss_catalogue().features), strict=True))
            if fits(outline, settings_last):
                readings, reading = settings_last, reading | settings_last
        by_size = not by_count and order == NASA_ORDER and fits(outline, readings)
        # Where columns stand before the engine's, only the count of cycles shows that it is the engine's.
        if by_count or (by_size and (start == 0 or _counts_up(outline, meanings | reading))):
            meanings |= reading | ({life: RUL} if life is not None and RUL not in meanings.values() else {})
            if not unnamed:
                notes.append("No header names a sensor, so the columns were known by their order and size.")
            return
    if unnamed and not set(order) & set(meanings.values()):
        raise InputError(
            f"{outline.table.name} has no header and {len(filled)} columns, where engine, cycle and "
            f"{len(order)} readings make {len(order) + 2}. Add a header, or number the columns with --columns "
            '"1=engine,2=cycle,3=...".'
        )


def _is_saved_index(outline: Outline, column: int) -> bool:
    values = outline.numbers(column)
    return len(set(values)) == len(values) > 2 and all(value.is_integer() for value in values)


def _by_engine(outline: Outline, meanings: Mapping[int, str], *columns: int) -> list[list[tuple[float, ...]]]:
    """For each engine in the sample, its cycles with their values in `columns`."""
    places = {meaning: column for column, meaning in meanings.items()}
    engines: dict[str, list[tuple[float, ...]]] = {}
    numbers = zip(*(outline.numbers(column) for column in (places[CYCLE], *columns)), strict=True)
    for engine, row in zip(outline.cells(places[ENGINE]), numbers, strict=True):
        engines.setdefault(engine, []).append(row)
    return [sorted(rows) for rows in engines.values()]


def _counts_up(outline: Outline, meanings: Mapping[int, str]) -> bool:
    steps = [b[0] - a[0] for rows in _by_engine(outline, meanings) for a, b in pairwise(rows)]
    return 2 * steps.count(1) > len(steps)


def _counts_down(outline: Outline, column: int, meanings: Mapping[int, str]) -> bool:
    engines = _by_engine(outline, meanings, column)
    ends = [{cycle + left for cycle, left in rows} for rows in engines]
    return max(map(len, engines)) > 2 and all(len(end) == 1 and math.isfinite(min(end)) for end in ends)


def _one_column_each(outline: Outline, meanings: Mapping[int, str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for column, meaning in sorted(meanings.items()):
        if meaning != _IGNORE and (other := columns.setdefault(meaning, column)) != column:
            raise InputError(
                f"In {outline.table.name}, columns {other + 1} ({shown(outline.label(other))}) and {column + 1} "
                f'({shown(outline.label(column))}) both mean {meaning}. Drop one with --columns "{column + 1}=ignore".'
            )
    return columns


def _require_essentials(outline: Outline, columns: Mapping[str, int], has_sensor: bool) -> None:
    unknown = [shown(h) for i, h in enumerate(outline.headers) if h and i not in columns.values()]
    listed = f" (not understood: {', '.join(unknown[:6])}{', ...' * (len(unknown) > 6)})" if unknown else ""
    for role in (ENGINE, CYCLE):
        if role not in columns and not (role == CYCLE and DATE in columns):
            raise InputError(
                f"{outline.table.name} has no {role} column{' and no date' * (role == CYCLE)}{listed}. "
                f'Add one, or name it with --columns "HEADER={role}".'
            )
    if not has_sensor:
        raise InputError(
            f"{outline.table.name} has no known sensor column{listed}. Describe your own sensors with --catalogue, "
            'or name C-MAPSS\'s with --columns "HEADER=sensor4".'
        )
