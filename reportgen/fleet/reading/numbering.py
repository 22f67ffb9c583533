"""Which C-MAPSS column is which, where the header gives only numbers or nothing.

Neighbouring columns differ so much in size that a shifted numbering cannot pass for the right one.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from reportgen.errors import InputError
from reportgen.fleet.history import Catalogue
from reportgen.fleet.reading import headers as names
from reportgen.fleet.reading.headers import COUNTS, NASA_ORDER
from reportgen.tables.header import Outline

_MARGIN = 0.25


def numbered_features(outline: Outline, columns: Sequence[int], notes: list[str]) -> dict[int, str]:
    """The meaning of those columns that are called something like "sensor 4" or "op_setting_1"."""
    found = {column: family for column in columns if (family := names.numbered(outline.headers[column]))}
    sensors = {column: number for column, (family, number) in found.items() if family == "sensor"}
    settings = {column: number for column, (family, number) in found.items() if family == "setting"}
    if not settings:
        loose = names.loose_settings([outline.headers[column] for column in columns])
        settings = {columns[place]: number for number, place in enumerate(loose, 1)}
    return _settings(settings, notes) | _sensors(outline, sensors, bool(settings), notes)


def feature_names(headers: Sequence[str], catalogue: Catalogue) -> list[str | None]:
    """What each header means, for names that come without values, such as a scaler's."""
    known = names.FeatureNames(catalogue)
    meanings = [known.meaning(header) for header in headers]
    if known.is_cmapss:
        for number, place in enumerate(names.loose_settings(headers), 1):
            meanings[place] = f"setting{number}"
    return meanings


def fits(outline: Outline, meanings: Mapping[int, str]) -> bool:
    """Whether every column's values are of the size that its meaning has in NASA's files."""
    return not any(_misfits(outline, meanings))


def _misfits(outline: Outline, meanings: Mapping[int, str]) -> Iterator[bool]:
    for column, name in meanings.items():
        if values := [value for value in outline.numbers(column, 15) if math.isfinite(value)]:
            low, high = names.usual_values(names.CMAPSS, name)
            yield not low * (1 - _MARGIN) - 0.01 <= median(values) <= high * (1 + _MARGIN)


def _settings(numbers: Mapping[int, int], notes: list[str]) -> dict[int, str]:
    present = sorted(set(numbers.values()))
    first = 1
    if len(present) == 3 and present[2] - present[0] == 2:
        first = present[0]
    elif 0 in present:
        first = 0
    if first != 1:
        notes.append(f"The settings are numbered from {first}, and were read as setting1 onwards.")
    return {column: f"setting{n - first + 1}" for column, n in numbers.items() if 0 <= n - first < COUNTS["setting"]}


def _sensors(outline: Outline, numbers: Mapping[int, int], has_settings: bool, notes: list[str]) -> dict[int, str]:
    def starting_at(first: int) -> dict[int, str]:
        """The meanings if sensor 1 is the column numbered `first`."""
        places = {column: number - first + COUNTS["setting"] for column, number in numbers.items()}
        least = COUNTS["setting"] if has_settings else 0
        return {column: NASA_ORDER[place] for column, place in places.items() if least <= place < len(NASA_ORDER)}

    filled = [column for column in numbers if outline.is_filled(column)]
    present = {numbers[column] for column in filled}
    as_written = {column: name for column, name in starting_at(1).items() if name.startswith("sensor")}
    in_range = all(1 <= number <= COUNTS["sensor"] for number in present)
    if 3 * sum(_misfits(outline, as_written)) <= len(as_written) and as_written and 0 not in present:
        return as_written
    for first in (0, 2, 3, 4, 5, 6):
        shifted = starting_at(first)
        certain = len(filled) >= 4 and fits(outline, shifted)
        if set(filled) <= set(shifted) and (certain or (first == 0 and {0, 20} <= present)):
            column = min(filled, key=numbers.__getitem__)
            notes.append(
                f"The sensors are not numbered as in C-MAPSS: {outline.headers[column]!r} was read as "
                f"{shifted[column]}, and so on in order."
            )
            return shifted
    if in_range or (has_settings and set(range(1, 22)) <= present and 0 not in present):
        return as_written
    raise InputError(
        f"{outline.table.name} numbers its sensors from {min(present)} to {max(present)}, but C-MAPSS has sensors 1 to "
        "21, after three settings. Say which is which with --columns, or describe your own with --catalogue."
    )
