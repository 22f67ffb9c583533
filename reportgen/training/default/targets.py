"""What the default network is taught to take out of a window: the engine's wear, and any offset on its sensors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Floats, Ints, Singles
from reportgen.detector.healthy.model import life_fraction
from reportgen.detector.metrics import HEALTHY_SHARE_OF_LIFE, nears_failure
from reportgen.detector.results import ScoredEngine
from reportgen.detector.scoring import end_to_end, scorable_rows, windows_at
from reportgen.training.default.selection import without_spikes

_OFFSET_SHARE = 0.4
_SMALLEST_OFFSET, _LARGEST_OFFSET = 0.15, 3.0  # root mean square over all sensors; wear at failure has about 1
_VERDICT_SOFTNESS = 0.008  # of a life
# New engines count as a little worn. The score then rises with wear from the start, and stays clear of rounding error.
_WEAR_WHEN_NEW = 0.15
_LATE_LIFE, _LATE_REPEATS = 0.8, 3
_EARLY_LIFE, _LAST_SHARE = 0.3, 0.15
_LIFE_BINS = 40


@dataclass(frozen=True, eq=False)
class Wear:
    """What failure times say about each row."""

    amounts: Singles  # (n, F) the engine's own direction of wear, at the size the fleet has at that share of life
    verdicts: Singles  # (n,) from 0 well before the last tenth of life to 1 well inside it
    boundary: float  # the mean square of a window's amounts where the last tenth begins


@dataclass(frozen=True, eq=False)
class Lessons:
    """The fitted engines' rows, end to end."""

    window: int
    inputs: Singles  # (n, F)
    rows: Ints  # at which a whole window ends; late ones are repeated
    wear: Wear | None  # None for healthy histories

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Singles, Singles, Singles]:
        """Windows, the reconstruction error wanted for each, and verdicts (NaN where there is none)."""
        rows = rng.choice(self.rows, count)
        windows = windows_at(self.inputs, rows, self.window)
        if self.wear:
            errors, verdicts = windows_at(self.wear.amounts, rows, self.window), self.wear.verdicts[rows]
        else:  # with no wear to learn from, whatever lasts through a window is to be taken out
            errors = np.repeat(windows.mean(axis=1, keepdims=True), self.window, axis=1)
            verdicts = np.full(count, np.nan, dtype=np.float32)
        faulted = rng.permutation(count)[: int(_OFFSET_SHARE * count)]
        offsets = _offsets(len(faulted), self.inputs.shape[1], rng)[:, None, :]
        windows[faulted] += offsets
        errors[faulted] += offsets
        verdicts[faulted] = np.nan
        return windows, errors, verdicts


def _offsets(count: int, features: int, rng: np.random.Generator) -> Singles:
    """Faults that no training engine had: on one, two or three sensors, or on all."""
    sensors = rng.choice([1, 2, 3, features], (count, 1))
    shapes = rng.standard_normal((count, features)) * (rng.random((count, features)).argsort(axis=1) < sensors)
    sizes = np.exp(rng.uniform(np.log(_SMALLEST_OFFSET), np.log(_LARGEST_OFFSET), (count, 1)))
    return np.asarray(shapes * sizes / np.sqrt(np.square(shapes).mean(axis=1, keepdims=True)), dtype=np.float32)


def prepare_lessons(engines: Sequence[ScoredEngine]) -> Lessons:
    engines = [engine for engine in engines if len(scorable_rows(engine))]
    inputs, rows = end_to_end(engines)
    window = engines[0].window
    if engines[0].history.remaining_life is None:
        return Lessons(window, inputs, rows, None)
    life = np.concatenate([life_fraction(engine.history) for engine in engines])
    repeated = np.repeat(rows, np.where(life[rows] > _LATE_LIFE, _LATE_REPEATS, 1))
    inputs = without_spikes(inputs)
    parts = np.split(inputs, np.cumsum([len(engine.inputs) for engine in engines])[:-1])
    capped = [replace(engine, inputs=part) for engine, part in zip(engines, parts, strict=True)]
    return Lessons(window, inputs, repeated, _wear(capped, life))


def _wear(engines: Sequence[ScoredEngine], life: Floats) -> Wear:
    lengths = [len(engine.inputs) for engine in engines]
    directions, distances = zip(*map(_own_wear, engines), strict=True)
    distance = np.concatenate(distances)
    known = np.repeat([nears_failure(engine.history) for engine in engines], lengths) & np.isfinite(distance)
    knots, sizes = _wear_curve(life[known], distance[known])
    amounts = np.interp(life, knots, sizes)[:, None] * np.repeat(directions, lengths, axis=0)
    verdicts = (1 + np.tanh((life - HEALTHY_SHARE_OF_LIFE) / (2 * _VERDICT_SOFTNESS))) / 2
    first_faulty_window = HEALTHY_SHARE_OF_LIFE - np.median(np.diff(life)) * np.arange(engines[0].window)
    boundary = float(np.square(np.interp(first_faulty_window, knots, sizes)).mean())
    return Wear(amounts.astype(np.float32), verdicts.astype(np.float32), boundary)


def _own_wear(engine: ScoredEngine) -> tuple[Floats, Floats]:
    """The way from early life to the history's end, with a mean square of 1, and how far along it each row is."""
    usable = np.isfinite(engine.inputs).all(axis=1)
    life, values = life_fraction(engine.history)[usable], engine.inputs[usable].astype(np.float64)
    start = values[life <= max(_EARLY_LIFE, life[0])].mean(axis=0)
    change = values[life >= life[-1] - _LAST_SHARE].mean(axis=0) - start
    direction = change / max(np.sqrt(np.square(change).mean()), 1e-9)
    return direction, ((engine.inputs - start) * direction).mean(axis=1)


def _wear_curve(life: Floats, distance: Floats) -> tuple[Floats, Floats]:
    """The fleet's wear against the share of life used, never falling."""
    _, bins = np.unique(np.ceil(life * _LIFE_BINS), return_inverse=True)
    counts = np.bincount(bins)
    sizes = np.minimum.accumulate(np.maximum(np.bincount(bins, distance) / counts, 0)[::-1])[::-1]
    return np.bincount(bins, life) / counts, _WEAR_WHEN_NEW + (1 - _WEAR_WHEN_NEW) * sizes
