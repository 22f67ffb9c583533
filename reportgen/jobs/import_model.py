"""The `import-model` job."""

from reportgen.detector.bundle import Detector
from reportgen.jobs.data import read_data
from reportgen.jobs.detector_folders import occupant_of, save_over, say_what_was_left_out
from reportgen.jobs.options.detectors import ImportOptions
from reportgen.progress import Progress
from reportgen.training.importing.importer import import_detector


def import_model(options: ImportOptions, progress: Progress) -> Detector:
    occupant = occupant_of(options.out, options.replace)
    fleet = read_data(options.train, "train", options, progress)
    detector = import_detector(
        options.file,
        fleet,
        scaler=options.scaler,
        scaling=options.scaling,
        features=options.features,
        score=options.score,
        threshold=options.threshold,
        scaled=options.scaled,
        histories=options.histories,
    )
    say_what_was_left_out(detector, fleet, progress)
    return save_over(occupant, detector, fleet, options.out)
