"""Training a detector: the options, and the choice of recipe. Importing this starts no TensorFlow."""

from dataclasses import replace
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from reportgen.errors import InputError
from reportgen.fleet.history import Fleet
from reportgen.progress import SILENT, Progress
from reportgen.training.options import Histories, TrainingOptions

if TYPE_CHECKING:
    from reportgen.detector.bundle import Detector


def train_detector(fleet: Fleet, options: TrainingOptions, progress: Progress = SILENT) -> "Detector":
    fleet, histories = settle_histories(fleet, options.histories)
    options = replace(options, histories=histories)
    from reportgen.training.classic.recipe import train_classic
    from reportgen.training.default.recipe import train_default

    with threadpool_limits(1):  # so that a seed gives one detector, whatever the number of cores
        return (train_classic if options.recipe == "classic" else train_default)(fleet, options, progress)


def settle_histories(fleet: Fleet, histories: Histories | None) -> tuple[Fleet, Histories]:
    """The fleet with remaining life for every engine, if they failed, or for none, if they are healthy."""
    if histories is None and any(history.remaining_life is None for history in fleet.histories):
        raise InputError(
            "Training needs to know how the histories end: give --histories failed if each runs to failure, "
            "--histories healthy if none shows a fault, or each engine's remaining life."
        )
    settled = tuple(
        replace(history, remaining_life=None if histories == "healthy" else history.remaining_life or 0)
        for history in fleet.histories
    )
    return replace(fleet, histories=settled), histories or "failed"
