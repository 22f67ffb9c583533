"""The notebook method: min-max scaling, and a 16 → 8 → 8 → 16 autoencoder trained on the first 85% of each life."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from reportgen.arrays import Ints, Singles
from reportgen.detector.bundle import Detector, scorer_for
from reportgen.detector.healthy.model import HealthyModel, fit_healthy
from reportgen.detector.results import ScoredEngine
from reportgen.detector.scaling import Scaling
from reportgen.detector.scoring import NoNetwork, prepare_fleet, scorable_rows, score_prepared, windows_at
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet
from reportgen.progress import Progress
from reportgen.training.classic_rule import (
    MULTIPLIER,
    Training,
    classic_detector,
    healthy_fraction_for,
    healthy_rows,
    require_healthy_windows,
)
from reportgen.training.options import TrainingOptions
from reportgen.training.reference import EARLY_LIFE
from reportgen.training.refusals import require_wear

HELD_OUT_SHARE = 0.2
ROUNDS, STEPS_A_ROUND, BATCH = 20, 100, 128
# Training stops at the first plateau. Past it, this network learns to reconstruct wear too, and stops detecting it.
LEAST_IMPROVEMENT = 0.03
LEARNING_RATE = 1e-3
_FEWEST_WINDOWS = 20


def train_classic(fleet: Fleet, options: TrainingOptions, progress: Progress) -> Detector:
    rng = np.random.default_rng(options.seed)
    training = _training(fleet, options, rng)
    model = _fitted_network(training, options, rng, progress)
    return classic_detector(
        model,
        training,
        recipe="classic",
        seed=options.seed,
        threshold=options.threshold,
        multiplier=options.multiplier or MULTIPLIER,
    )


def _training(fleet: Fleet, options: TrainingOptions, rng: np.random.Generator) -> Training:
    fraction = options.healthy_fraction or healthy_fraction_for(options.histories)
    early = fraction if options.histories == "healthy" else min(fraction, EARLY_LIFE)
    healthy = fit_healthy(fleet, _features(fleet, options.use_settings is not False), early)
    scaling = _min_max(fleet, healthy)
    engines = prepare_fleet(fleet, healthy, scaling, options.window)
    usable = [engine for engine in engines if len(healthy_rows(engine, fraction))]
    if len(usable) == 1:
        raise InputError("Too few engines: training needs two with a complete window, to learn from one and check one.")
    require_healthy_windows(engines, fraction, _FEWEST_WINDOWS)
    if options.histories == "failed":
        standard = Scaling(healthy.mean, 1 / healthy.spread, removes_trend=True)
        require_wear(score_prepared(prepare_fleet(fleet, healthy, standard, options.window), NoNetwork(), np.inf))
    aside = set(rng.permutation(len(usable))[: max(1, round(HELD_OUT_SHARE * len(usable)))].tolist())
    fitted = [engine for index, engine in enumerate(usable) if index not in aside]
    held_out = [usable[index] for index in sorted(aside)]
    return Training(fleet, options.histories or "failed", fraction, healthy, scaling, fitted, held_out)


def _features(fleet: Fleet, use_settings: bool) -> tuple[str, ...]:
    """Every column that has values, constant ones included, as in the notebook."""
    low = np.fmin.reduce([np.fmin.reduce(history.values) for history in fleet.histories])
    high = np.fmax.reduce([np.fmax.reduce(history.values) for history in fleet.histories])
    is_sensor = np.array([not fleet.catalogue[name].is_setting for name in fleet.features])
    if not (is_sensor & (high > low)).any():
        raise InputError("Nothing varies in the training data: every sensor is constant or empty.")
    kept = np.isfinite(low) & (is_sensor | use_settings)
    return tuple(name for name, is_kept in zip(fleet.features, kept, strict=True) if is_kept)


def _min_max(fleet: Fleet, healthy: HealthyModel) -> Scaling:
    """To 0-1 over the training data; where conditions differ, after standardising within each."""
    conditions = healthy.conditions
    unit = healthy.spread if conditions.matter else np.ones_like(healthy.spread)
    origin = healthy.mean if conditions.matter else np.zeros_like(healthy.mean)
    low, high = np.full(len(healthy.features), np.inf), np.full(len(healthy.features), -np.inf)
    for engine in prepare_fleet(fleet, healthy, Scaling(origin, 1 / unit), window=1):
        rows = scorable_rows(engine)
        where = engine.condition[rows]
        values = (engine.readings[rows] - origin[where] - healthy.trend(engine.settings[rows], where)) / unit[where]
        low = np.fmin.reduce(np.vstack([low, values]))
        high = np.fmax.reduce(np.vstack([high, values]))
    span = np.where(high - low > 0.1 * (healthy.resolution / unit).min(axis=0), high - low, 1)
    return Scaling(origin + low * unit, 1 / (unit * span), removes_trend=conditions.matter)


def _fitted_network(training: Training, options: TrainingOptions, rng: np.random.Generator, progress: Progress) -> Any:
    from reportgen.training.fitting import fit

    random.seed(options.seed)  # Keras seeds its initialisers from it; the other generators are the caller's
    model = _network(options.cell, options.window, len(training.healthy.features))
    count = STEPS_A_ROUND * BATCH
    inputs, rows = _healthy_inputs(training.fitted, training.healthy_fraction)
    other_inputs, other_rows = _healthy_inputs(training.held_out, training.healthy_fraction)
    unseen = windows_at(other_inputs, rng.permutation(other_rows)[:count], options.window)
    losses = [np.inf]

    def validation() -> float:
        loss = float(scorer_for(model).scores(unseen).mean())
        losses.append(loss if loss < (1 - LEAST_IMPROVEMENT) * losses[-1] else losses[-1])
        return losses[-1]

    fit(
        model,
        lambda: (windows_at(inputs, np.resize(rng.permutation(rows), count), options.window),),
        rounds=ROUNDS,
        learning_rate=LEARNING_RATE,
        progress=progress,
        batch=BATCH,
        validation=validation,
        patience=1,
    )
    return model


def _healthy_inputs(engines: Sequence[ScoredEngine], fraction: float) -> tuple[Singles, Ints]:
    """The engines' inputs end to end, and the rows among them that end a healthy window."""
    starts = np.cumsum([0, *(len(engine.inputs) for engine in engines)])
    rows = [start + healthy_rows(engine, fraction) for start, engine in zip(starts, engines, strict=False)]
    return np.concatenate([engine.inputs for engine in engines]), np.concatenate(rows)


def _network(cell: str, window: int, width: int) -> Any:
    from reportgen.network.tensorflow_setup import keras

    def recurrent(name: str, units: int, sequence: bool = True) -> Any:
        kind = keras.layers.LSTM if cell == "lstm" else keras.layers.GRU
        return kind(units, return_sequences=sequence, name=name)

    layers = [
        keras.Input((window, width), name="window"),
        recurrent("encoder_1", 16),
        recurrent("encoder_2", 8, sequence=False),
        keras.layers.RepeatVector(window, name="repeat"),
        recurrent("decoder_1", 8),
        recurrent("decoder_2", 16),
        keras.layers.Dense(width, name="output"),
    ]
    return keras.Sequential(layers, name="classic")
