"""Makes a detector from an autoencoder that somebody else trained, its scaler and its training data."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from reportgen.detector.bundle import Detector, scorer_for
from reportgen.detector.card import Caveat, CaveatKind
from reportgen.detector.healthy.model import HealthyModel, fit_healthy, require_columns
from reportgen.detector.scaling import Scaling
from reportgen.detector.scoring import prepare_fleet
from reportgen.detector.validation.prescaled import without_other_settings
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet
from reportgen.fleet.reading.headers import NASA_ORDER
from reportgen.network.files.foreign_model import build_model, read_model_file
from reportgen.network.scorer import Score
from reportgen.training.classic_rule import Training, classic_detector, healthy_fraction_for, require_healthy_windows
from reportgen.training.glitches import without_glitches
from reportgen.training.importing.inputs import for_features, model_features, order_best_reconstructed
from reportgen.training.importing.scaler_file import read_scaler
from reportgen.training.importing.threshold import require_plausible_threshold
from reportgen.training.importing.units import in_scalers_units, refitted, require_true_word_by_size
from reportgen.training.options import Histories, TrainingOptions
from reportgen.training.reference import EARLY_LIFE
from reportgen.training.train import complete, settle_histories

_FEWEST_WINDOWS = 10


def import_detector(
    model: Path,
    training: Fleet,
    *,
    scaler: Path | None = None,
    scaling: Literal["minmax", "standard"] | None = None,
    features: Sequence[str] | None = None,
    score: Score | None = None,
    threshold: float | None = None,
    scaled: bool = False,
    histories: Histories | None = None,
) -> Detector:
    """`scaling` refits a lost scaler to the training data. With `scaled`, that data is what the model takes."""
    TrainingOptions(threshold=threshold, histories=histories)  # refuses what training would
    if scaling not in (None, "minmax", "standard"):
        raise InputError("The scaling must be minmax or standard.")
    if (scaler and scaling) or not (scaler or scaling or scaled):
        raise InputError("Give either the model's scaler with --scaler, or --scaling minmax or standard if it is lost.")
    saved = read_model_file(model)
    given = read_scaler(scaler) if scaler else None
    names = model_features(saved.width, features, given, training)
    require_columns(training, names)

    caveats = []
    if given:
        used = for_features(given, names, training)
        training = in_scalers_units(training, names, used, scaled)
    else:
        require_true_word_by_size(training, names, scaled)
        if not features and len(names) == len(NASA_ORDER):
            names = order_best_reconstructed(saved, training, (names, NASA_ORDER), None if scaled else scaling)
        used = refitted(training, names, None if scaled else scaling)
        caveats.append(Caveat(CaveatKind.SCALED_UNITS if scaled else CaveatKind.REFITTED_SCALER))

    ending: Literal["failed", "healthy", "unknown"] = "unknown"
    if histories or any(history.remaining_life is not None for history in training.histories):
        training, ending = settle_histories(training, histories)
    if any(history.remaining_life is not None for history in training.histories):
        caveats.append(Caveat(CaveatKind.MAY_HAVE_SEEN_ENGINES))
    training = without_glitches(training, gross_only=True)
    fraction = healthy_fraction_for(ending)
    healthy = _healthy_model(training, names, 1.0 if ending == "healthy" else EARLY_LIFE, scaled)
    affine = Scaling.affine(used.centre, used.gain, healthy.conditions, used.clip)
    engines = prepare_fleet(training, healthy, affine, saved.window)
    require_healthy_windows(engines, fraction, _FEWEST_WINDOWS)
    network = build_model(saved)
    if threshold is not None:
        require_plausible_threshold(threshold, score, partial(scorer_for, network), engines, fraction)
    detector = classic_detector(
        network,
        Training(training, ending, fraction, healthy, affine, fitted=engines, held_out=()),
        score=score or "mse",
        recipe="imported",
        seed=None,
        threshold=threshold,
        caveats=caveats,
    )
    return complete(detector, training, seed=0)


def _healthy_model(training: Fleet, names: tuple[str, ...], early_fraction: float, scaled: bool) -> HealthyModel:
    healthy = fit_healthy(training, names, early_fraction)
    if scaled and not healthy.conditions.matter:
        return fit_healthy(without_other_settings(training, names), names, early_fraction)
    return healthy
