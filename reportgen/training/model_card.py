"""Writes the model card of any detector, and looks for two ways in which a model seems better than it is."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from reportgen.arrays import Singles
from reportgen.detector.card import Caveat, CaveatKind, ModelCard, ThresholdRule
from reportgen.detector.fingerprints import fleet_fingerprints
from reportgen.detector.healthy.model import HealthyModel
from reportgen.detector.metrics import evaluate_detection
from reportgen.detector.results import ScoredEngine
from reportgen.fleet.history import Fleet
from reportgen.network.scorer import Score, Scorer

CONSTANT_OUTPUT_BELOW = 0.1  # of the input's variance
ROUNDING_STEP_FROM = 0.05  # of the alarms
_MOST_ALARMS = 2000

_LAYER_WORDS = {"Dense": "dense", "RepeatVector": "repeat", "Subtract": "subtract", "Add": "add"}
_UNMENTIONED = ("Input", "Dropout", "Noise", "Identity", "Regularization")


def describe_model(
    model: Any,
    scorer: Scorer,
    *,
    recipe: Literal["default", "classic", "imported"],
    seed: int | None,
    training: Fleet,
    histories: Literal["failed", "healthy", "unknown"],
    fitted_engines: Sequence[str],
    healthy: HealthyModel,
    threshold_rule: ThresholdRule,
    threshold_target: float | None,
    reference: Singles,
    scored: Sequence[ScoredEngine],
    no_network: Sequence[ScoredEngine],
    caveats: Sequence[Caveat] = (),
    score: Score = "mse",
) -> ModelCard:
    """`scored` and `no_network` are the engines behind the card's figures, flagged with and without the model."""
    fitted = set(fitted_engines)
    others = tuple(history.engine for history in training.histories if history.engine not in fitted)
    return ModelCard(
        recipe=recipe,
        architecture=" → ".join(_layer_words(model)),
        parameters=int(model.count_params()),
        seed=seed,
        sources={source.name: source.sha256 for source in training.sources},
        simulated=training.simulated,
        histories=histories,
        fitted_engines=tuple(fitted_engines),
        held_out_engines=() if recipe == "imported" else others,
        fingerprints=fleet_fingerprints(training, healthy.features),
        domain=healthy.conditions.ranges,
        threshold_rule=threshold_rule,
        threshold_target=threshold_target,
        detection=evaluate_detection(scored),
        no_network=evaluate_detection(no_network),
        caveats=(*constant_output(scorer, reference), *rounding_steps(scorer, scored, healthy), *caveats),
        fingerprint_features=healthy.features,
        score=score,
    )


def constant_output(scorer: Scorer, reference: Singles) -> list[Caveat]:
    """Judged on healthy windows, because a model that removes wear is meant to return less than a worn one holds."""
    given = reference.var(axis=0, dtype=np.float64).sum()
    share = scorer.reconstruct(reference).var(axis=0, dtype=np.float64).sum() / (given or np.nan)
    return [Caveat(CaveatKind.CONSTANT_OUTPUT, share=float(share))] if share < CONSTANT_OUTPUT_BELOW else []


def rounding_steps(scorer: Scorer, scored: Sequence[ScoredEngine], healthy: HealthyModel) -> list[Caveat]:
    """Alarms whose largest error is on a feature that stays within one recording step of healthy."""
    alarms = [(engine, int(row)) for engine in scored for row in np.flatnonzero(engine.flagged)]
    alarms = alarms[:: len(alarms) // _MOST_ALARMS + 1]
    if not alarms:
        return []
    windows = np.stack([engine.window_at(row) for engine, row in alarms])
    leading = np.square(windows - scorer.reconstruct(windows)).sum(axis=1).argmax(axis=1)
    counts = np.zeros(len(healthy.features))
    for (engine, row), column in zip(alarms, leading, strict=True):
        cells = engine.window_rows(row), column
        counts[column] += np.abs(engine.readings[cells] - engine.healthy[cells]).max() <= (
            1.01 * healthy.resolution[column]
        )
    return [
        Caveat(CaveatKind.ROUNDING_STEP, feature, float(share))
        for feature, share in zip(healthy.features, counts / len(alarms), strict=True)
        if share >= ROUNDING_STEP_FROM
    ]


def _layer_words(layer: Any) -> Iterator[str]:
    kind = type(layer).__name__
    if hasattr(layer, "layers"):
        for inner in layer.layers:
            yield from _layer_words(inner)
    elif kind == "TimeDistributed":
        yield from _layer_words(layer.layer)
    elif kind == "Bidirectional":
        yield from (f"bidirectional {words}" for words in _layer_words(layer.forward_layer))
    elif not any(part in kind for part in _UNMENTIONED):
        size = getattr(layer, "units", None) or getattr(layer, "filters", None)
        yield " ".join(str(part) for part in (_LAYER_WORDS.get(kind, kind), size) if part)
