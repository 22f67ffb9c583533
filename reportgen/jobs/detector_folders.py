"""Saving a detector where the user says, or in `models/` when a run trains it on first use."""

from dataclasses import replace
from pathlib import Path

from filelock import FileLock

import reportgen
from reportgen.detector.bundle import DESCRIPTION, MODEL, REFERENCE, Detector, open_detector, save_detector
from reportgen.detector.card import LeftOutReason
from reportgen.errors import InputError
from reportgen.fleet.catalogue import cmapss_catalogue
from reportgen.fleet.history import Fleet
from reportgen.fleet.snapshot import content_hash
from reportgen.pipeline.identity import content_id
from reportgen.progress import Progress
from reportgen.training.options import TrainingOptions

_KEPT = Path("models")
_WHY_LEFT_OUT = {
    LeftOutReason.CONSTANT: "all but constant in training",
    LeftOutReason.MOSTLY_EMPTY: "mostly empty in training",
    LeftOutReason.NOT_AN_INPUT: "not among the model's inputs",
}


def trained(training: Fleet, recipe: TrainingOptions, progress: Progress) -> Detector:
    from reportgen.training.train import train_detector  # late, as most runs train nothing

    detector = train_detector(training, recipe, progress)
    say_what_was_left_out(detector, training, progress)
    return detector


def say_what_was_left_out(detector: Detector, training: Fleet, progress: Progress) -> None:
    for reason, why in _WHY_LEFT_OUT.items():
        if names := [
            training.catalogue[each.feature].label for each in detector.card.left_out if each.reason == reason
        ]:
            progress.say(f"Left out of the score, and watched only for a gross change: {', '.join(names)} ({why}).")


def kept_detector(training: Fleet, recipe: TrainingOptions, progress: Progress) -> Detector:
    """The detector for this content and recipe, trained now unless an earlier run did it."""
    if recipe.until:  # so that next week's longer export finds the same detector
        from reportgen.training.train import flown_until

        training = flown_until(training, recipe.until)
    folder = _KEPT / f"trained-{content_id(content_hash(training), training.catalogue, recipe, reportgen.__version__)}"
    if not (folder / DESCRIPTION).is_file():
        detector = trained(training, recipe, progress)
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            if not (folder / DESCRIPTION).is_file():
                save_over(None, detector, training, folder)
    progress.say(f"Detector: {folder}")
    return open_detector(folder)


def occupied(folder: Path) -> InputError:
    return InputError(f"{folder} holds a different detector. Give --replace to replace it, or another --out.")


def occupant_of(folder: Path, may_replace: bool) -> Detector | None:
    """The detector that must not be overwritten. Whatever else is in the way is refused before the work starts."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; --out needs a folder.")
    if (folder / DESCRIPTION).exists():
        return None if may_replace else open_detector(folder)
    for name in (MODEL, REFERENCE):
        if (folder / name).exists():
            raise InputError(f"{folder / name} is in the way and belongs to no detector. Choose another --out.")
    return None


def save_over(occupant: Detector | None, detector: Detector, training: Fleet, folder: Path) -> Detector:
    if training.catalogue != cmapss_catalogue():
        detector = replace(detector, catalogue=training.catalogue)
    if occupant is not None and occupant.id != detector.id:
        raise occupied(folder)
    save_detector(detector, folder)
    return detector
