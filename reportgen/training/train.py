"""Training a detector: the choice of recipe, and what every detector gets afterwards. It starts no TensorFlow."""

from dataclasses import replace
from datetime import date

import numpy as np
from threadpoolctl import threadpool_limits

from reportgen.arrays import Floats
from reportgen.detector.bundle import Detector
from reportgen.detector.card import LeftOut, LeftOutReason
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet
from reportgen.forecast.fitting import with_life_model
from reportgen.progress import SILENT, Progress
from reportgen.training.classic.recipe import train_classic
from reportgen.training.default.recipe import train_default
from reportgen.training.glitches import without_glitches
from reportgen.training.in_service.recipe import train_in_service
from reportgen.training.options import Histories, TrainingOptions


def train_detector(fleet: Fleet, options: TrainingOptions, progress: Progress = SILENT) -> Detector:
    if options.until:
        fleet = flown_until(fleet, options.until)
    fleet, histories = settle_histories(fleet, "healthy" if options.until else options.histories)
    options = replace(options, histories=histories)
    with threadpool_limits(1):  # so that a seed gives one detector, whatever the number of cores
        if options.recipe == "default" and histories == "healthy":
            detector = train_in_service(fleet, options, progress)
        else:
            fleet = without_glitches(fleet, gross_only=options.recipe == "classic")
            recipe = train_classic if options.recipe == "classic" else train_default
            detector = recipe(with_known_ends(fleet), options, progress)
        detector = complete(detector, fleet, options.seed)
    return replace(detector, card=replace(detector.card, trained_until=options.until))


def complete(detector: Detector, fleet: Fleet, seed: int) -> Detector:
    """With the sensors that it leaves out on its card and, where engines of the settled fleet failed, a forecast."""
    left_out = tuple(
        _left_out(name, np.concatenate([history.values[:, column] for history in fleet.histories]), detector)
        for column, name in enumerate(fleet.features)
        if name not in detector.healthy.required and not fleet.catalogue[name].is_setting
    )
    return with_life_model(replace(detector, card=replace(detector.card, left_out=left_out)), fleet, seed)


def _left_out(name: str, readings: Floats, detector: Detector) -> LeftOut:
    if np.isfinite(readings).mean() < 0.5:
        return LeftOut(name, LeftOutReason.MOSTLY_EMPTY)
    if detector.card.recipe == "imported":
        return LeftOut(name, LeftOutReason.NOT_AN_INPUT)
    low, high = np.nanquantile(readings, [0.001, 0.999], method="nearest").tolist()
    return LeftOut(name, LeftOutReason.CONSTANT, (low, high))


def flown_until(fleet: Fleet, until: date) -> Fleet:
    """The flights up to and including that day."""
    if all(history.dates is None for history in fleet.histories):
        raise InputError("--train-until needs a column of dates, and the data has none.")
    histories = []
    for history in fleet.histories:
        if history.dates is not None and len(rows := np.flatnonzero(history.dates <= np.datetime64(until))):
            histories.append(history.up_to(int(history.cycles[rows[-1]])))
    if not histories:
        raise InputError(f"No flight is dated {until} or earlier. Give --train-until a later date.")
    return replace(fleet, histories=tuple(histories))


def settle_histories(fleet: Fleet, histories: Histories | None) -> tuple[Fleet, Histories]:
    """The fleet with remaining life for each engine that is known to fail, and for none if they are healthy."""
    has_lives = any(history.remaining_life is not None for history in fleet.histories)
    if histories is None and not has_lives:
        raise InputError(
            "Training needs to know how the histories end: give --histories failed if each runs to failure, "
            "--histories healthy if none shows a fault, or each engine's remaining life."
        )
    if histories == "healthy" or not has_lives:
        life = None if histories == "healthy" else 0
        fleet = replace(fleet, histories=tuple(replace(history, remaining_life=life) for history in fleet.histories))
    return fleet, histories or "failed"


def with_known_ends(fleet: Fleet) -> Fleet:
    """Where some engines fail, the others have not failed yet. Only the forecast can learn from those."""
    known = tuple(history for history in fleet.histories if history.remaining_life is not None)
    return replace(fleet, histories=known) if known else fleet
