"""The jobs that make detectors, and the folder where those trained on first use are kept."""

import dataclasses
from pathlib import Path
from typing import Literal, Unpack

from filelock import FileLock

import reportgen
from reportgen.arguments import Names, PathLike, listed
from reportgen.detector.bundle import DESCRIPTION, MODEL, REFERENCE, Detector, open_detector, save_detector
from reportgen.errors import InputError
from reportgen.fleet.catalogue import cmapss_catalogue
from reportgen.fleet.datasets.demo import demo_training_fleet
from reportgen.fleet.history import Fleet
from reportgen.fleet.snapshot import content_hash
from reportgen.jobs.data import read_data
from reportgen.jobs.options import DataOptions, FleetData, TrainOptions, recipe_keywords, require_known
from reportgen.pipeline.identity import content_id
from reportgen.progress import SILENT, Progress
from reportgen.training.options import Histories, TrainingOptions
from reportgen.training.train import train_detector

_KEPT = Path("models")


def train(
    data: "FleetData | None" = None,
    *,
    out: PathLike,
    demo: bool = False,
    replace: bool = False,
    progress: Progress = SILENT,
    **options: Unpack[TrainOptions],
) -> Detector:
    """Train a detector on `data`, or with `demo` on the simulated training fleet, and save it in `out`."""
    require_known(options, TrainOptions)
    if demo == (data is not None):
        raise InputError("Give either the training data or --demo, which trains on the simulated fleet.")
    recipe = TrainingOptions(**recipe_keywords(options))
    fleet = demo_training_fleet() if data is None else read_data(data, "train", options, progress)
    occupant = _occupant(Path(out), replace)
    sources = {source.name: source.sha256 for source in fleet.sources}
    if occupant and (occupant.card.sources, occupant.card.recipe, occupant.card.seed) != (
        sources,
        recipe.recipe,
        recipe.seed,
    ):
        raise _occupied(Path(out))  # known without training
    return _save(_with_catalogue(train_detector(fleet, recipe, progress), fleet), Path(out), occupant)


def import_model(
    file: PathLike,
    *,
    train: FleetData,
    out: PathLike,
    scaler: PathLike | None = None,
    scaling: Literal["minmax", "standard"] | None = None,
    features: Names | None = None,
    threshold: float | None = None,
    scaled: bool = False,
    histories: Histories | None = None,
    replace: bool = False,
    progress: Progress = SILENT,
    **options: Unpack[DataOptions],
) -> Detector:
    """Make a detector in `out` from a Keras autoencoder and the data it was trained on."""
    from reportgen.training.importing.importer import import_detector

    require_known(options, DataOptions)
    occupant = _occupant(Path(out), replace)
    fleet = read_data(train, "train", options, progress)
    detector = import_detector(
        Path(file),
        fleet,
        scaler=None if scaler is None else Path(scaler),
        scaling=scaling,
        features=None if features is None else listed(features),
        threshold=threshold,
        scaled=scaled,
        histories=histories,
    )
    return _save(_with_catalogue(detector, fleet), Path(out), occupant)


def kept_detector(training: Fleet, recipe: TrainingOptions, progress: Progress) -> Detector:
    """The detector for this content and recipe, trained now unless an earlier run did it."""
    folder = _KEPT / f"trained-{content_id(content_hash(training), training.catalogue, recipe, reportgen.__version__)}"
    if not (folder / DESCRIPTION).is_file():
        detector = _with_catalogue(train_detector(training, recipe, progress), training)
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            if not (folder / DESCRIPTION).is_file():
                _store(detector, folder)
    progress.say(f"Detector: {folder}")
    return open_detector(folder)


def _with_catalogue(detector: Detector, fleet: Fleet) -> Detector:
    return (
        detector if fleet.catalogue == cmapss_catalogue() else dataclasses.replace(detector, catalogue=fleet.catalogue)
    )


def _occupied(folder: Path) -> InputError:
    return InputError(f"{folder} holds a different detector. Give --replace to replace it, or another --out.")


def _occupant(folder: Path, replace: bool) -> Detector | None:
    """The detector that must not be overwritten. Whatever else is in the way is refused before the work starts."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; --out needs a folder.")
    if (folder / DESCRIPTION).exists():
        return None if replace else open_detector(folder)
    for name in (MODEL, REFERENCE):
        if (folder / name).exists():
            raise InputError(f"{folder / name} is in the way and belongs to no detector. Choose another --out.")
    return None


def _save(detector: Detector, folder: Path, occupant: Detector | None) -> Detector:
    if occupant is not None and occupant.id != detector.id:
        raise _occupied(folder)
    _store(detector, folder)
    return detector


def _store(detector: Detector, folder: Path) -> None:
    save_detector(detector, folder)
    _ = detector.differentiable  # compiled and cached now, while TensorFlow is loaded, so that no run needs it
