"""Learning cycles to failure from histories that end in one."""

from reportgen.detector.bundle import Detector
from reportgen.fleet.history import Fleet


def with_life_model(detector: Detector, fleet: Fleet, seed: int) -> Detector:
    return detector
