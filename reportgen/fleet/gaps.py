"""Where a history has no usable reading."""

from collections.abc import Sequence

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.fleet.history import PHASE_MARK, Gap, GapKind

MOST_GAPS = 200  # of one engine; in service nearly every other flight would add one


def find_gaps(
    cycles: Ints, values: Floats, features: Sequence[str], conflicting: Bools | None = None
) -> tuple[Gap, ...]:
    """One engine's latest gaps in cycle order. `conflicting` marks the rows that duplicates disagreed on."""
    empty = np.isnan(values)
    if cycles[-1] - cycles[0] < len(cycles) and not empty.any():
        return ()
    before = np.flatnonzero(np.diff(cycles) > 1)[-MOST_GAPS:]
    found = [_spans(cycles[before] + 1, cycles[before + 1] - 1, GapKind.MISSING_CYCLES)]
    if conflicting is not None and conflicting.any():
        found.append(_stretches(cycles[conflicting], GapKind.CONFLICTING_ROWS))
        empty[conflicting] = False
    if empty.any():
        phases = [name.partition(PHASE_MARK)[2] for name in features]
        groups: dict[str | None, Bools] = {None: np.ones(len(features), bool)}
        groups |= {phase: np.equal(phases, phase) for phase in dict.fromkeys(phases) if phase}
        for phase, columns in groups.items():
            whole = empty[:, columns].all(axis=1)
            found.append(_stretches(cycles[whole], GapKind.EMPTY_CELLS, phase=phase))
            empty[np.ix_(whole, columns)] = False
        for column in np.flatnonzero(empty.any(axis=0)).tolist():
            found.append(_stretches(cycles[empty[:, column]], GapKind.EMPTY_CELLS, features[column]))
    spans = sorted((span for some in found for span in some), key=lambda span: span[1])
    return tuple(Gap(*span) for span in spans[-MOST_GAPS:])


_Span = tuple[GapKind, int, int, str | None, str | None]


def _stretches(cycles: Ints, kind: GapKind, feature: str | None = None, phase: str | None = None) -> list[_Span]:
    breaks = np.flatnonzero(np.diff(cycles) > 1)
    firsts, lasts = np.append(cycles[:1], cycles[breaks + 1]), np.append(cycles[breaks], cycles[-1:])
    return _spans(firsts[-MOST_GAPS:], lasts[-MOST_GAPS:], kind, feature, phase)


def _spans(
    firsts: Ints, lasts: Ints, kind: GapKind, feature: str | None = None, phase: str | None = None
) -> list[_Span]:
    return [(kind, first, last, feature, phase) for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)]
