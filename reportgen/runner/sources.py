"""Which fleet a run reports on, and where its detector comes from."""

from pathlib import Path

from reportgen.detector.bundle import Detector, open_detector
from reportgen.detector.fingerprints import shared_engines
from reportgen.detector.training import TrainingOptions
from reportgen.errors import InputError
from reportgen.fleet.demo import demo_fleet, demo_training_fleet
from reportgen.fleet.history import Fleet
from reportgen.fleet.reading import Data, is_nasa_archive
from reportgen.fleet.snapshot import content_hash
from reportgen.progress import Progress
from reportgen.resources import DEMO_DETECTOR
from reportgen.runner.data import read_data
from reportgen.runner.detectors import kept_detector
from reportgen.runner.options import DataOptions, EvaluateOptions, recipe_keywords

_NO_DETECTOR = (
    "No detector was given. Add `--train FILE --histories failed|healthy`, or `--model DIR` after\n"
    "`reportgen train FILE --histories failed|healthy --out DIR` or `reportgen import-model`."
)


def load_sources(data: "Data | None", options: EvaluateOptions, progress: Progress) -> tuple[Fleet, Detector]:
    model, train, keywords = options.get("model"), options.get("train"), recipe_keywords(options)
    if model is not None and (train is not None or keywords):
        option = "train" if train is not None else min(keywords).replace("_", "-")
        raise InputError(f"--{option} is for training, and --model names a finished detector. Give one of them.")
    recipe = TrainingOptions(**keywords)
    if data is None:
        fleet = _demo(options, progress)
    else:
        fleet = read_data(data, "test", _for_file(data, train, options), progress)
    if model is not None:
        return fleet, open_detector(Path(model))
    if train is not None:
        training = read_data(train, "train", _for_file(train, data, options) | {"rul": None}, progress)
    elif data is None:
        if not keywords:
            return fleet, open_detector(DEMO_DETECTOR)
        training = demo_training_fleet()
    elif is_nasa_archive(data):
        training = read_data(data, "train", {"subset": options.get("subset")}, progress)
    else:
        raise InputError(_NO_DETECTOR)
    return fleet, _independent_detector(fleet, training, recipe, progress)


def _demo(options: EvaluateOptions, progress: Progress) -> Fleet:
    for name in ("subset", "rul", "columns", "catalogue"):
        if options.get(name) is not None:
            raise InputError(f"--{name} describes DATA, and none was given. Name the file or NASA's folder.")
    progress.say("No data was given, so this is the simulated demo fleet.")
    return demo_fleet()


def _for_file(data: Data, other: "Data | None", options: DataOptions) -> DataOptions:
    """With a plain file on one side and NASA's archive on the other, each takes only the options meant for it."""
    if is_nasa_archive(data) == is_nasa_archive(other) or other is None:
        return options
    return options | ({"columns": None} if is_nasa_archive(data) else {"subset": None})


def _independent_detector(fleet: Fleet, training: Fleet, recipe: TrainingOptions, progress: Progress) -> Detector:
    advice = "A detector must not learn from the engines it reports on; give other engines to --train."
    if content_hash(fleet) == content_hash(training):
        raise InputError(f"The training data is the data to report on. {advice}")
    detector = kept_detector(training, recipe, progress)
    if shared := shared_engines(detector.card, fleet):
        raise InputError(f"Engine {shared[0][0]} has the same readings as training engine {shared[0][1]}. {advice}")
    return detector
