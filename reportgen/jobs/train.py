"""The `train` job."""

from reportgen.detector.bundle import Detector
from reportgen.fleet.datasets.demo import demo_training_fleet
from reportgen.jobs.data import read_data
from reportgen.jobs.detector_folders import occupant_of, occupied, save_over, trained
from reportgen.jobs.options.detectors import TrainOptions
from reportgen.progress import Progress


def train(options: TrainOptions, progress: Progress) -> Detector:
    fleet = demo_training_fleet() if options.data is None else read_data(options.data, "train", options, progress)
    occupant = occupant_of(options.out, options.replace)
    origin = ({source.name: source.sha256 for source in fleet.sources}, options.recipe, options.seed)
    if occupant and (occupant.card.sources, occupant.card.recipe, occupant.card.seed) != origin:
        raise occupied(options.out)  # known without training
    return save_over(occupant, trained(fleet, options.training, progress), fleet, options.out)
