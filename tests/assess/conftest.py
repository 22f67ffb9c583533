import pytest

from reportgen.assess.status import assess_engine
from reportgen.detector.bundle import open_detector
from reportgen.detector.scoring import score_fleet
from reportgen.fleet.simulator import simulate_fleet
from reportgen.resources import DEMO_DETECTOR


@pytest.fixture(scope="session")
def detector():
    return open_detector(DEMO_DETECTOR)


@pytest.fixture(scope="session")
def fly(detector):
    """Simulate planned engines at the demo detector's operating conditions."""
    return lambda *plans, **options: simulate_fleet(
        plans, **{"seed": 5, "conditions": len(detector.healthy.conditions)} | options
    )


@pytest.fixture(scope="session")
def assess_all(detector):
    return lambda fleet: [assess_engine(scored, detector) for scored in score_fleet(detector, fleet)]


@pytest.fixture(scope="session")
def assess(fly, assess_all):
    return lambda plan, **options: assess_all(fly(plan, **options))[0]
