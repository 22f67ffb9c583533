"""Which fleet a run reports on, and where its detector comes from."""

from reportgen.detector.bundle import Detector, open_detector
from reportgen.detector.fingerprints import engines_in_both, shared_engines
from reportgen.errors import InputError
from reportgen.fleet.datasets.demo import demo_fleet, demo_training_fleet
from reportgen.fleet.history import Fleet
from reportgen.fleet.reading.read import is_nasa_archive
from reportgen.jobs.data import read_data
from reportgen.jobs.options import DataOptions, EvaluateOptions, FleetData, recipe_keywords
from reportgen.jobs.train import kept_detector
from reportgen.progress import Progress
from reportgen.resources import DEMO_DETECTOR
from reportgen.training.options import TrainingOptions

_NO_DETECTOR = (
    "No detector was given. Add `--train FILE --histories failed|healthy`, or `--model DIR` after\n"
    "`reportgen train FILE --histories failed|healthy --out DIR` or `reportgen import-model`."
)


def load_sources(data: "FleetData | None", options: EvaluateOptions, progress: Progress) -> tuple[Fleet, Detector]:
    model, train, keywords = options.get("model"), options.get("train"), recipe_keywords(options)
    if train is None and options.get("train_columns") is not None:
        raise InputError("--train-columns describes the file given with --train, and there is none.")
    if model is not None:
        if train is not None or keywords:
            option = "train" if train is not None else min(keywords).replace("_", "-")
            raise InputError(f"--{option} is for training, and --model names a finished detector. Give one of them.")
        return _with_model(data, model if isinstance(model, Detector) else open_detector(model), options, progress)
    recipe = TrainingOptions(**keywords)
    fleet = _fleet(data, options if train is None else _share(options, data, train), progress)
    if train is not None:
        training = _training(train, data, fleet, options, progress)
    elif data is None:
        if not keywords:
            return fleet, open_detector(DEMO_DETECTOR)
        training = demo_training_fleet()
    elif is_nasa_archive(data):
        training = read_data(data, "train", {"subset": options.get("subset")}, progress)
    else:
        raise InputError(_NO_DETECTOR)
    if shared := engines_in_both(training, fleet):
        raise InputError(
            f"Engine {shared[0][0]} has the same readings as training engine {shared[0][1]}. "
            "A detector must not learn from the engines it reports on; give other engines to --train."
        )
    return fleet, kept_detector(training, recipe, progress)


def _with_model(
    data: "FleetData | None", detector: Detector, options: DataOptions, progress: Progress
) -> tuple[Fleet, Detector]:
    fleet = _fleet(data, options | {"catalogue": options.get("catalogue") or detector.catalogue}, progress)
    if detector.card.simulated and not fleet.simulated:
        raise InputError(
            "This detector was trained on reportgen's simulated engines and says nothing about yours. "
            "Make one with `reportgen train` or `reportgen import-model`."
        )
    if shared := dict(shared_engines(detector.card, fleet)):
        progress.say(f"Training engines of this detector in the data: {len(shared)}. Figures on them are optimistic.")
    return fleet, detector


def _fleet(data: "FleetData | None", options: DataOptions, progress: Progress) -> Fleet:
    if data is not None:
        return read_data(data, "test", options, progress)
    for name in ("subset", "rul", "columns", "catalogue"):
        if options.get(name) is not None:
            raise InputError(f"--{name} describes DATA, and none was given. Name the file or NASA's folder.")
    progress.say("No data was given, so this is the simulated demo fleet.")
    return demo_fleet()


def _training(train: FleetData, data: object, fleet: Fleet, options: EvaluateOptions, progress: Progress) -> Fleet:
    shared = _share(options, train, data) | {"rul": None}
    if (own := options.get("train_columns")) is not None:
        return read_data(train, "train", shared | {"columns": own}, progress)
    if not (shared.get("columns") and _is_table(data)):
        return read_data(train, "train", shared, progress)
    advice = '--columns serves both files. If the training file needs another list, or "", give --train-columns.'
    try:
        training = read_data(train, "train", shared, progress)
    except InputError as error:
        raise InputError(f"{error}\n{advice}" if "--columns" in str(error) else str(error)) from None
    # A column's number means the same in two files only if they have the same column there.
    for number in (int(name) for name in shared["columns"] or () if str(name).isdecimal()):
        if len({column.header for one in (fleet, training) for column in one.columns[number - 1 : number]}) > 1:
            raise InputError(f"Column {number} has another header in the training file than in DATA.\n{advice}")
    return training


def _share(options: DataOptions, data: object, other: object) -> DataOptions:
    """Of DATA and the training data, each leaves to the other an option that only the other can use."""
    if is_nasa_archive(other) and not is_nasa_archive(data):
        options = options | {"subset": None}
    if _is_table(other) and not _is_table(data):
        options = options | {"columns": None}
    return options


def _is_table(data: object) -> bool:
    return not (data is None or isinstance(data, Fleet) or is_nasa_archive(data))
