"""Which fleet a run reports on, and where its detector comes from."""

from dataclasses import replace

from reportgen.arguments import options_of
from reportgen.detector.bundle import Detector, open_detector
from reportgen.detector.fingerprints import engines_in_both
from reportgen.errors import InputError
from reportgen.fleet.datasets.demo import AIRLINE_QUIET_UNTIL, demo_airline, demo_fleet, demo_training_fleet
from reportgen.fleet.history import Fleet
from reportgen.fleet.log import with_log
from reportgen.fleet.reading.read import is_nasa_archive
from reportgen.jobs.data import read_data
from reportgen.jobs.detector_folders import kept_detector
from reportgen.jobs.options.detectors import FleetData, Reading
from reportgen.jobs.options.reporting import RunOptions
from reportgen.pipeline.previous import Previous
from reportgen.progress import Progress
from reportgen.resources import DEMO_DETECTOR

_NO_DETECTOR = (
    "No detector was given. Add --train-until with a date, to learn from the data's own healthy past; --train with "
    "other engines' histories;\nor --model with a detector from `reportgen train` or `reportgen import-model`."
)


def load_sources(options: RunOptions, previous: Previous | None, progress: Progress) -> tuple[Fleet, Detector]:
    how = Reading(**{name: getattr(options, name) for name in options_of(Reading)})
    detector = options.model if isinstance(options.model, Detector | None) else open_detector(options.model)
    if detector is None and previous and not options.training_flags:
        detector = previous.detector()
    fleet = _fleet(options, how, detector, previous, progress)
    if previous:
        previous.require_continued_by(fleet)
    if options.log:
        fleet = with_log(fleet, options.log)
    detector = detector or _trained(fleet, how, options, progress)
    if detector.card.simulated and not fleet.simulated:
        raise InputError(
            "This detector was trained on reportgen's simulated engines and says nothing about yours. "
            "Make one with `reportgen train` or `reportgen import-model`."
        )
    return fleet, detector


def _fleet(
    options: RunOptions, how: Reading, detector: Detector | None, previous: Previous | None, progress: Progress
) -> Fleet:
    data = options.data
    earlier = previous.fleet() if previous else None
    if data is not None:
        if previous:
            previous.require_same_kind(isinstance(data, Fleet) and data.simulated, how.subset, options.scaled)
        how = how if options.train is None else _share(how, data, options.train)
        # A catalogue given since the detector was trained, with new limits say, lasts from week to week.
        inherited = earlier.catalogue if earlier else detector.catalogue if detector else None
        return read_data(data, "test", replace(how, catalogue=how.catalogue or inherited), progress, earlier)
    for name, option in options_of(Reading).items():
        if getattr(how, name) is not None:
            raise InputError(f"{option.flag} describes DATA, and none was given. Name the file or NASA's folder.")
    if previous and earlier and not options.airline_demo:
        previous.require_same_kind(earlier.simulated, None, options.scaled)
        progress.say("No data was given, so these are the previous run's histories.")
        return replace(earlier, corrections=())
    if previous:
        previous.require_same_kind(simulated=True, subset=None, scaled=options.scaled)
    progress.say(f"No data was given, so this is the simulated {'airline' if options.airline_demo else 'demo fleet'}.")
    return demo_airline().fleet if options.airline_demo else demo_fleet()


def _trained(fleet: Fleet, how: Reading, options: RunOptions, progress: Progress) -> Detector:
    if options.airline_demo and options.train is None and not options.train_until:
        options = replace(options, train_until=AIRLINE_QUIET_UNTIL)
    if options.train_until:
        return kept_detector(fleet, options.training, progress)
    if options.train is not None:
        training = _training(options.train, fleet, _share(how, options.train, options.data), options, progress)
    elif options.data is None and fleet.simulated:
        if not options.training_flags:
            return open_detector(DEMO_DETECTOR)
        training = demo_training_fleet()
    elif options.data is not None and is_nasa_archive(options.data):
        training = read_data(options.data, "train", Reading(subset=how.subset), progress)
    else:
        raise InputError(_NO_DETECTOR)
    if shared := engines_in_both(training, fleet):
        raise InputError(
            f"Engine {shared[0][0]} has the same readings as training engine {shared[0][1]}. A detector must not "
            "learn from the rows that it judges: give other engines to --train, or use --train-until."
        )
    return kept_detector(training, options.training, progress)


def _training(train: FleetData, fleet: Fleet, how: Reading, options: RunOptions, progress: Progress) -> Fleet:
    how = replace(how, rul=None)
    if options.train_columns is not None:
        return read_data(train, "train", replace(how, columns=options.train_columns), progress)
    if not (how.columns and _is_table(options.data)):
        return read_data(train, "train", how, progress)
    advice = "The training file is read with --columns too. If it needs another list, or none, give --train-columns."
    try:
        training = read_data(train, "train", how, progress)
    except InputError as error:
        raise InputError(f"{error}\n{advice}") from None
    # A column's number means the same in two files only if they have the same column there.
    for number in (int(name) for name in how.columns if str(name).isdecimal()):
        if len({column.header for one in (fleet, training) for column in one.columns[number - 1 : number]}) > 1:
            raise InputError(f"Column {number} has another header in the training file than in DATA.\n{advice}")
    return training


def _share(how: Reading, data: object, other: object) -> Reading:
    """Of DATA and the training data, each leaves to the other an option that only the other can use."""
    if is_nasa_archive(other) and not is_nasa_archive(data):
        how = replace(how, subset=None)
    if _is_table(other) and not _is_table(data):
        how = replace(how, columns=None)
    return how


def _is_table(data: object) -> bool:
    return not (data is None or isinstance(data, Fleet) or is_nasa_archive(data))
