"""What "absent" means: a cell that is absent from the window takes a reference window's value."""

from functools import cached_property

import numpy as np

from reportgen.arrays import Bools, Floats, Ints, Singles
from reportgen.errors import InputError
from reportgen.explainers.problem import Problem, precision_scale

BATCH_CELLS = 1 << 18  # a megabyte of windows, which stays in cache between being built and being scored
LARGEST = 1e30  # leaves room for sums in float32


class Game:
    """One window against a problem's references.

    A player is one sensor over one span of time, which in a small window is one cell. Cells and players are numbered
    in C order, time first.
    """

    def __init__(self, problem: Problem, window: Singles) -> None:
        self.problem = problem
        self.window = _checked(problem, window)
        self.score = float(without_overflow(problem.scorer.scores(self.window[None]))[0])
        self.excess = self.score - problem.base_value
        self.scale = precision_scale(self.score, problem.base_value, problem.threshold)
        self.references = np.ascontiguousarray(problem.reference, np.float32).reshape(-1, self.window.size)
        self.gaps: Floats = self.window.ravel().astype(np.float64) - self.references
        self.shape = (problem.spans, self.window.shape[1])  # of the players
        self.players = self.shape[0] * self.shape[1]
        self._span_of_step = np.arange(len(self.window)) * problem.spans // len(self.window)
        differs = self.by_player(np.abs(self.gaps).sum(axis=0, keepdims=True))[0] > 0
        # What equals every reference cannot move the score, so it gets exactly zero and costs nothing.
        self.varying_players: Ints = np.flatnonzero(differs)
        self.varying_features: Ints = np.flatnonzero(differs.reshape(self.shape).any(axis=0))
        self._bits = self.window.ravel().view(np.uint32)
        self._flips = self.references.view(np.uint32) ^ self._bits

    def by_player(self, cells: Floats) -> Floats:
        """(n, cells) summed to (n, players)."""
        if self.players == self.window.size:
            return cells
        membership = np.equal.outer(np.arange(self.shape[0]), self._span_of_step).astype(np.float64)
        return (membership @ cells.reshape(-1, *self.window.shape)).reshape(len(cells), -1)

    def spread(self, values: Floats) -> Floats:
        """The players' values, shared evenly among their (T, F) cells."""
        shares: Floats = values.reshape(self.shape) / np.bincount(self._span_of_step)[:, None]
        return shares[self._span_of_step]

    def for_cells(self, values: Bools) -> Bools:
        """(n, players) or (n, F), repeated for each of their (n, cells)."""
        if values.shape[1] == self.window.size:
            return values
        if values.shape[1] == self.shape[1]:
            return np.tile(values, len(self.window))
        return values.reshape(-1, *self.shape)[:, self._span_of_step].reshape(len(values), -1)

    @cached_property
    def linearised(self) -> Floats:
        """(R, players): a cheap first guess at the Shapley values against each reference, for a control variate.

        A cell's guess is its gap times the score's slope halfway to the reference, which is exact for a quadratic.
        """
        halfway = ((self.references + self.window.ravel()) / 2).reshape(-1, *self.window.shape)
        values = self.problem.scorer.gradients(halfway).reshape(self.gaps.shape) * self.gaps
        # With each reference's values adding up as its walks do, every estimate is complete.
        shortfall = self.score - self.problem.reference_scores - without_overflow(values).sum(axis=1)
        values += shares_of(np.where(values.any(axis=1, keepdims=True), values, self.gaps)) * shortfall[:, None]
        return self.by_player(values)

    def mean_scores(self, absent: Bools, references: Ints | None = None) -> Floats:
        """The mean score with (n, players) players or (n, F) features absent, over (n, k) references or all of them."""
        if references is None:
            references = np.tile(np.arange(len(self.references)), (len(absent), 1))
        coalitions = np.repeat(np.arange(len(absent)), references.shape[1])
        flat = references.ravel()
        scores = np.empty(len(flat))
        for rows in self._batches(len(flat)):
            scores[rows] = self.problem.scorer.scores(self._mixed(absent[coalitions[rows]], flat[rows]))
        means: Floats = without_overflow(scores).reshape(references.shape).mean(axis=1)
        return means

    def slopes(self, absent: Bools, references: Ints) -> Floats:
        """(n, players): each player's gap from the reference times the score's slope, with these players absent."""
        values = np.empty(absent.shape)
        for rows in self._batches(len(absent)):
            gradients = self.problem.scorer.gradients(self._mixed(absent[rows], references[rows]))
            values[rows] = self.by_player(gradients.reshape(len(gradients), -1) * self.gaps[references[rows]])
        return without_overflow(values)

    def _batches(self, count: int) -> list[slice]:
        size = max(1, BATCH_CELLS // self.window.size // 256) * 256  # whole tiles of the compiled scorer
        return [slice(start, start + size) for start in range(0, count, size)]

    def _mixed(self, absent: Bools, references: Ints) -> Singles:
        # Selecting by bits is exact and has no branches, which makes it several times faster than np.where.
        mixed = self._flips[references]
        mixed *= self.for_cells(absent)
        mixed ^= self._bits
        return mixed.view(np.float32).reshape(-1, *self.window.shape)


def shares_of(values: Floats) -> Floats:
    """Each value's share of its row, by size."""
    sizes = np.abs(values)
    shares: Floats = sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1e-100)
    return shares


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
