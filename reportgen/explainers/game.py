"""What "absent" means: a cell that is absent from the window takes a reference window's value."""

import numpy as np

from reportgen.arrays import Bools, Floats, Ints, Singles
from reportgen.errors import InputError
from reportgen.explainers.problem import Problem, precision_scale

BATCH_CELLS = 1 << 18  # a megabyte of windows, which stays in cache between being built and being scored
LARGEST = 1e30  # leaves room for sums in float32


class Game:
    """One window against a problem's references. Cells are numbered in C order, time step first."""

    def __init__(self, problem: Problem, window: Singles) -> None:
        self.problem = problem
        self.window = _checked(problem, window)
        self.score = float(without_overflow(problem.scorer.scores(self.window[None]))[0])
        self.excess = self.score - problem.base_value
        self.scale = precision_scale(self.score, problem.base_value, problem.threshold)
        self.references = np.ascontiguousarray(problem.reference, np.float32).reshape(-1, self.window.size)
        self.gaps: Floats = self.window.ravel().astype(np.float64) - self.references
        differs = self.gaps.any(axis=0)
        # What equals every reference cannot move the score, so it gets exactly zero and costs nothing.
        self.varying_cells: Ints = np.flatnonzero(differs)
        self.varying_features: Ints = np.flatnonzero(differs.reshape(self.window.shape).any(axis=0))
        self.batch = max(1, BATCH_CELLS // self.window.size // 256) * 256  # whole tiles of the compiled scorer
        self._bits = self.window.ravel().view(np.uint32)
        self._flips = self.references.view(np.uint32) ^ self._bits

    def mean_scores(self, absent: Bools, references: Ints | None = None) -> Floats:
        """The mean score with (n, T·F) cells or (n, F) features absent, over (n, k) references or all of them."""
        if references is None:
            references = np.tile(np.arange(len(self.references)), (len(absent), 1))
        coalitions = np.repeat(np.arange(len(absent)), references.shape[1])
        flat = references.ravel()
        scores = np.empty(len(flat))
        for rows in self.batches(len(flat)):
            cells = np.tile(absent[coalitions[rows]], self.window.size // absent.shape[1])
            scores[rows] = self._scores(cells, flat[rows])
        means: Floats = scores.reshape(references.shape).mean(axis=1)
        return means

    def walks(self, turns: Ints, steps: int, references: Ints) -> Floats:
        """The (n, steps + 1) scores on the way from each reference to the window.

        Cell c enters walk i at step `turns[i, c]`, counted from 0.
        """
        kind = np.min_scalar_type(steps)
        narrow = turns.astype(kind)
        walk = np.repeat(np.arange(len(turns)), steps - 1)
        entered = np.tile(np.arange(1, steps, dtype=kind), len(turns))
        between = np.empty(len(walk))
        for rows in self.batches(len(walk)):
            between[rows] = self._scores(narrow[walk[rows]] >= entered[rows, None], references[walk[rows]])
        starts = self.problem.reference_scores[references]
        return np.column_stack([starts, between.reshape(len(turns), steps - 1), np.full(len(turns), self.score)])

    def batches(self, count: int) -> list[slice]:
        return [slice(start, start + self.batch) for start in range(0, count, self.batch)]

    def _scores(self, absent: Bools, references: Ints) -> Floats:
        # Selecting by bits is exact and has no branches, which makes it several times faster than np.where.
        mixed = self._flips[references]
        mixed *= absent
        mixed ^= self._bits
        return without_overflow(self.problem.scorer.scores(mixed.view(np.float32).reshape(-1, *self.window.shape)))


def without_overflow(values: Floats) -> Floats:
    if not (np.abs(values) < LARGEST).all():
        raise InputError("This window cannot be explained: the network's arithmetic overflows on or near it.")
    return values


def _checked(problem: Problem, window: Singles) -> Singles:
    steps, features = problem.reference.shape[1:]
    if np.shape(window) != (steps, features):
        raise InputError(
            f"This window cannot be explained: the detector takes {steps} cycles of {features} features, "
            f"and its shape is {np.shape(window)}."
        )
    unusable = np.flatnonzero(~np.isfinite(window).all(axis=0))
    if len(unusable):
        names = ", ".join(problem.features[index] for index in unusable)
        raise InputError(f"This window cannot be explained: it has a missing or non-finite value in {names}.")
    return without_overflow(np.array(window, np.float64)).astype(np.float32, order="C")
