"""A forecast along a history, which both methods make and `Forecast` is read from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.forecast.results import Track

OUTCOMES = 40
LEVELS = (np.arange(OUTCOMES) + 0.5) / OUTCOMES


@dataclass(frozen=True, eq=False)
class Course:
    figures: Floats  # (n, 3) cycles left, low and high for each row; all NaN where there is no forecast
    outcomes: Floats  # at the last row, the quantiles at LEVELS

    @staticmethod
    def empty(rows: int) -> Course:
        return Course(np.full((rows, 3), np.nan), np.empty(0))

    @staticmethod
    def carried(cycles: Ints, rows: Ints, figures: Floats, outcomes: Floats, longest: float) -> Course:
        """Each of the figures made at `rows` counts down until the next, for at most `longest` cycles."""
        if not len(rows):
            return Course.empty(len(cycles))
        latest = rows.searchsorted(np.arange(len(cycles)), "right") - 1
        flown = (cycles - cycles[rows[latest]]).astype(np.float64)
        flown[(latest < 0) | (flown > longest)] = np.nan
        return Course(np.maximum(figures[latest] - flown[:, None], 0), np.maximum(outcomes - flown[-1], 0))

    @staticmethod
    def joined(parts: Sequence[Course]) -> Course:
        return Course(np.concatenate([part.figures for part in parts]), parts[-1].outcomes)

    def unless(self, rows: Bools, other: Course) -> Course:
        return Course(np.where(rows[:, None], other.figures, self.figures), (other if rows[-1] else self).outcomes)

    def track(self, cycles: Ints) -> Track:
        known = ~np.isnan(self.figures[:, 1])
        return Track(cycles[known], *np.rint(self.figures[known].T))
