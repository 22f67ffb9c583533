from dataclasses import replace

import pytest

from reportgen.assess.status import assess_engine
from reportgen.detector.bundle import open_detector
from reportgen.detector.scoring import score_fleet
from reportgen.fleet.simulator import simulate_fleet
from reportgen.forecast.engine import forecast_engine
from reportgen.forecast.fitting import with_life_model
from reportgen.resources import DEMO_DETECTOR


@pytest.fixture(scope="session")
def plain():
    return replace(open_detector(DEMO_DETECTOR), forecast=None)


@pytest.fixture(scope="session")
def fly(plain):
    def fly(engines, seed=5, **options):
        return simulate_fleet(engines, seed=seed, conditions=len(plain.healthy.conditions), **options)

    return fly


@pytest.fixture(scope="session")
def detector(plain, fly):
    return with_life_model(plain, fly(40, seed=11, to_failure=True), seed=0)


@pytest.fixture(scope="session")
def foresee(detector):
    """The forecasts of a fleet, or of other histories with its columns."""

    def foresee(fleet, *histories, detector=detector):
        fleet = replace(fleet, histories=histories or fleet.histories)
        scored = score_fleet(detector, fleet)
        return [forecast_engine(each, assess_engine(each, detector), detector, fleet) for each in scored]

    return foresee
