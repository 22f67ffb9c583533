"""What the default network is taught to take out of a window: the engine's wear, and any offset on its sensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints, Singles
from reportgen.detector.healthy import life_fraction
from reportgen.detector.metrics import HEALTHY_SHARE_OF_LIFE
from reportgen.detector.results import ScoredEngine
from reportgen.detector.scoring import scorable_rows, windows_at
from reportgen.detector.selection import nears_failure

P = dict(offset=0.3, soft=0.015, reach=8, late=3.0, lo=0.3, hi=6.0)
_LIFE_BINS = 40


@dataclass(frozen=True, eq=False)
class Lessons:
    """The fitted engines' rows, end to end."""

    window: int
    inputs: Singles  # (n, F)
    wear: Singles  # (n, F) the engine's direction of wear, at the size that the fleet has at that share of life
    verdicts: Singles  # (n,) from 0 well before the last tenth of life to 1 well inside it; NaN without failures
    boundary: float  # the mean square of `wear` where the last tenth begins
    rows: Ints  # at which a whole window ends, repeated in proportion to how much there is to learn from it
    neighbours: Ints  # (n, 2) the first and last row from which a row may borrow its noise
    smooth: Singles

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Singles, Singles, Singles]:
        """Windows, what should be left of each as its reconstruction error, and verdicts (NaN where there is none)."""
        rows = rng.choice(self.rows, count)
        cells = rows[:, None] + np.arange(1 - self.window, 1)
        # The same wear under other noise, so that the network cannot learn windows by heart.
        donors = (
            rng.integers(self.neighbours[cells, 0], self.neighbours[cells, 1], endpoint=True) if P["reach"] else cells
        )
        windows = self.smooth.take(cells, axis=0) + (self.inputs - self.smooth).take(donors, axis=0)
        errors, verdicts = windows_at(self.wear, rows, self.window), self.verdicts[rows]
        faulted = rng.permutation(count)[: int(P["offset"] * count)]
        offsets = _offsets(len(faulted), self.inputs.shape[1], rng)[:, None, :]
        windows[faulted] += offsets
        errors[faulted] += offsets
        verdicts[faulted] = np.nan
        return windows, errors, verdicts


def _offsets(count: int, features: int, rng: np.random.Generator) -> Singles:
    """Faults that no training engine had: on one, two or three sensors, or on all."""
    sensors = rng.choice([1, 2, 3, features], (count, 1))
    directions = rng.standard_normal((count, features)) * (rng.random((count, features)).argsort(axis=1) < sensors)
    lengths = np.sqrt(features) * np.exp(rng.uniform(np.log(P["lo"]), np.log(P["hi"]), (count, 1))) / 2
    return (directions * lengths / np.linalg.norm(directions, axis=1, keepdims=True)).astype(np.float32)


def prepare_lessons(engines: Sequence[ScoredEngine]) -> Lessons:
    engines = [engine for engine in engines if len(scorable_rows(engine))]
    usable = [np.isfinite(engine.inputs).all(axis=1) for engine in engines]
    inputs = [engine.inputs[kept] for engine, kept in zip(engines, usable, strict=True)]
    lives = [life_fraction(engine.history)[kept] for engine, kept in zip(engines, usable, strict=True)]
    starts = np.cumsum([0, *map(len, inputs)])
    rows = np.concatenate(
        [
            start + kept.cumsum()[scorable_rows(engine)] - 1
            for start, kept, engine in zip(starts, usable, engines, strict=False)
        ]
    )
    ends = np.repeat(np.column_stack([starts[:-1], starts[1:] - 1]), np.diff(starts), axis=0)
    neighbours = np.clip(np.arange(starts[-1])[:, None] + [-P["reach"], P["reach"]], ends[:, :1], ends[:, 1:])
    life, joined = np.concatenate(lives), np.concatenate(inputs)
    smooth = np.concatenate([_smooth(each) for each in inputs])
    window = engines[0].window
    if engines[0].history.remaining_life is None:
        nothing = np.full(len(life), np.nan, dtype=np.float32)
        return Lessons(window, joined, np.zeros_like(joined), nothing, 1.0, rows, neighbours, smooth)

    directions = [_direction(values, used) for values, used in zip(inputs, lives, strict=True)]
    failed = np.repeat([nears_failure(engine.history) for engine in engines], np.diff(starts))
    along = np.concatenate([_along(*each) for each in zip(inputs, lives, directions, strict=True)])
    knots, sizes = _wear_curve(life[failed], along[failed])
    wear = np.interp(life, knots, sizes)[:, None] * np.repeat(directions, np.diff(starts), axis=0)
    verdicts = (1 + np.tanh((life - HEALTHY_SHARE_OF_LIFE) / (2 * P["soft"]))) / 2
    boundary = float(np.interp(HEALTHY_SHARE_OF_LIFE - (window - 1) / 2 * np.median(np.diff(life)), knots, sizes) ** 2)
    rows = np.repeat(rows, np.where(life[rows] > 0.8, int(P["late"]), 1))
    return Lessons(
        window, joined, wear.astype(np.float32), verdicts.astype(np.float32), boundary, rows, neighbours, smooth
    )


def _smooth(values: Singles) -> Singles:
    from scipy.signal import savgol_filter

    return np.asarray(savgol_filter(values, min(41, len(values)), min(2, len(values) - 1), axis=0), dtype=np.float32)


def _early_level(values: Singles, life: Floats) -> Floats:
    return np.asarray(values[life <= max(0.3, life[0])].mean(axis=0, dtype=np.float64))


def _direction(values: Singles, life: Floats) -> Floats:
    """From early life to the end of the history, with a mean square of 1."""
    change = values[life >= life[-1] - 0.15].mean(axis=0, dtype=np.float64) - _early_level(values, life)
    return np.asarray(change / max(np.sqrt(np.square(change).mean()), 1e-9))


def _along(values: Singles, life: Floats, direction: Floats) -> Floats:
    return np.asarray(((values - _early_level(values, life)) * direction).mean(axis=1))


def _wear_curve(life: Floats, along: Floats) -> tuple[Floats, Floats]:
    """The fleet's wear against the share of life used, never falling."""
    _, bins = np.unique(np.ceil(life * _LIFE_BINS), return_inverse=True)
    counts = np.bincount(bins)
    sizes = np.maximum(np.bincount(bins, along) / counts, 0)
    return np.bincount(bins, life) / counts, np.minimum.accumulate(sizes[::-1])[::-1]
