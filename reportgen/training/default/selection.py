"""What the default recipe learns from: which engines, on which side of the split, and which sensors."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Singles
from reportgen.detector.healthy.model import fit_healthy, stretches
from reportgen.detector.metrics import nears_failure
from reportgen.detector.scaling import Scaling
from reportgen.detector.scoring import prepare_fleet
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet, History

FEWEST_ENGINES = 6
HELD_OUT_SHARE = 0.4
_MOST_ROWS = 60_000  # on each side; more would cost time and memory and teach a small network nothing
_LEAST_FILLED = 0.5


def split_engines(fleet: Fleet, window: int, rng: np.random.Generator) -> tuple[Fleet, Fleet]:
    """The engines to fit on, and those held out for the model card; each side gets its share of the failures."""
    histories = [_last_life(history) for history in fleet.histories]
    if len(histories) < FEWEST_ENGINES:
        raise InputError(
            f"Training needs at least {FEWEST_ENGINES} engines, so that some can be held out to check the detector; "
            f"the data has {len(histories)}."
        )
    histories = [history for history in histories if len(history.cycles) >= 2 * window]
    if len(histories) < FEWEST_ENGINES:
        raise InputError(
            f"The histories are too short for a window of {window} cycles: training needs {FEWEST_ENGINES} engines "
            f"with at least {2 * window} cycles, and the data has {len(histories)}."
        )
    failures = np.array([nears_failure(history) for history in histories])
    if failures.sum() < FEWEST_ENGINES:
        raise InputError(
            f"Training needs at least {FEWEST_ENGINES} engines that reach the last tenth of their life; the data has "
            f"{failures.sum()}. For engines that show no fault, give --histories healthy."
        )
    held_out = np.zeros(len(histories), dtype=np.bool_)
    for group in (np.flatnonzero(failures), np.flatnonzero(~failures)):
        count = min(max(round(HELD_OUT_SHARE * len(group)), FEWEST_ENGINES // 2), len(group) // 2)
        held_out[rng.permutation(group)[:count]] = True
    fitted, rest = (
        replace(fleet, histories=_at_most([histories[at] for at in np.flatnonzero(side)], rng))
        for side in (~held_out, held_out)
    )
    return fitted, rest


def _last_life(history: History) -> History:
    """Nothing says how near to failure an engine was when it went to the shop, so earlier lives teach nothing."""
    if not history.shop_visits:
        return history
    return _cut(history, stretches(history)[-1])


def _cut(history: History, rows: slice) -> History:
    return replace(
        history, cycles=history.cycles[rows], values=history.values[rows], dates=None, gaps=(), snapshots=None
    )


def _at_most(histories: list[History], rng: np.random.Generator) -> tuple[History, ...]:
    order = sorted(rng.permutation(len(histories)), key=lambda at: not nears_failure(histories[at]))
    rows = np.cumsum([len(histories[at].cycles) for at in order])
    return tuple(histories[at] for at in sorted(order[: max(FEWEST_ENGINES, int((rows <= _MOST_ROWS).sum()))]))


def without_spikes(deviations: Singles) -> Singles:
    """Each column capped far beyond all but its rarest values, so that a few false readings carry no statistic."""
    cap = 4 * np.nanquantile(np.abs(deviations), 0.995, axis=0)
    return np.clip(deviations, -cap, cap).astype(np.float32)


def informative_sensors(fleet: Fleet, early_fraction: float) -> tuple[str, ...]:
    """The sensors that, at some operating condition, move by more than the step in which they are recorded."""
    filled = np.isfinite(np.concatenate([history.values for history in fleet.histories])).mean(axis=0)
    sensors = tuple(
        name
        for name, share in zip(fleet.features, filled, strict=True)
        if share >= _LEAST_FILLED and not fleet.catalogue[name].is_setting
    )
    if not sensors:
        raise InputError("The training data has no sensor with values in at least half of its cycles.")
    healthy = fit_healthy(fleet, sensors, early_fraction)
    in_steps = Scaling(healthy.mean, np.broadcast_to(1 / healthy.resolution, healthy.mean.shape), removes_trend=True)
    engines = prepare_fleet(fleet, healthy, in_steps, window=1)
    steps = without_spikes(np.concatenate([engine.inputs for engine in engines]))
    condition = np.concatenate([engine.condition for engine in engines])
    whole = np.isfinite(steps).all(axis=1)
    spreads = [steps[whole & (condition == index)].std(axis=0, dtype=np.float64) for index in set(condition[whole])]
    moving = tuple(name for name, spread in zip(sensors, np.max(spreads, axis=0), strict=True) if spread > 1)
    if not moving:
        raise InputError("Nothing varies in the training data: no sensor moves by more than its rounding step.")
    return moving
