"""Where a history has no usable reading."""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.fleet.history import Gap, GapKind


def find_gaps(
    cycles: Ints, values: Floats, features: Sequence[str], conflicting: Bools | None = None
) -> tuple[Gap, ...]:
    """One engine's gaps in cycle order. `conflicting` marks the rows that duplicates disagreed on."""
    empty = np.isnan(values)
    if cycles[-1] - cycles[0] + 1 == len(cycles) and not empty.any():
        return ()
    gaps = [
        Gap(GapKind.MISSING_CYCLES, int(cycles[row]) + 1, int(cycles[row + 1]) - 1)
        for row in np.flatnonzero(np.diff(cycles) > 1)
    ]
    if conflicting is not None:
        gaps += _stretches(GapKind.CONFLICTING_ROWS, cycles[conflicting])
        empty[conflicting] = False
    if empty.any():
        whole_rows = empty.all(axis=1)
        gaps += _stretches(GapKind.EMPTY_CELLS, cycles[whole_rows])
        empty[whole_rows] = False
        for column in np.flatnonzero(empty.any(axis=0)).tolist():
            gaps += _stretches(GapKind.EMPTY_CELLS, cycles[empty[:, column]], features[column])
    return tuple(sorted(gaps, key=lambda gap: gap.first_cycle))


def _stretches(kind: GapKind, cycles: Ints, feature: str | None = None) -> Iterator[Gap]:
    if len(cycles):
        breaks = np.flatnonzero(np.diff(cycles) > 1)
        firsts = [int(cycles[0]), *cycles[breaks + 1].tolist()]
        lasts = [*cycles[breaks].tolist(), int(cycles[-1])]
        for first, last in zip(firsts, lasts, strict=True):
            yield Gap(kind, first, last, feature)
