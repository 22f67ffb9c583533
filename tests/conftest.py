from dataclasses import replace

import pytest
from hypothesis import settings

from reportgen.fleet.simulator import Fault, plan_airline, simulate_airline
from reportgen.training.options import TrainingOptions
from reportgen.training.train import train_detector
from tests import commands, outside
from tests.fleet import frames

pytest_plugins = ["tests.delivery"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def public_data():
    return outside.public_data()


@pytest.fixture(scope="session")
def file_detector(tmp_path_factory):
    return frames.save_detector_for_files(tmp_path_factory.mktemp("detector"))


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory):
    """The demo in English and Spanish, at a fixed time. Tests that change it must work on a copy."""
    folder = tmp_path_factory.mktemp("demo") / "run"
    finished = commands.reportgen("run", "--lang", "en,es", "--out", folder)
    assert finished.returncode == 0, finished.stderr
    return folder


@pytest.fixture(scope="session")
def airline_detector():
    """Trained on a simulated airline's healthy histories, with unmarked washes and one unmarked fault."""
    plans = list(plan_airline(16, seed=1, flights=1500))
    plans[0] = replace(plans[0], faults=(Fault("gas_path", plans[0].last_cycle - 200),))
    fleet = simulate_airline(plans, seed=1, mark_washes=False).fleet
    return train_detector(fleet, TrainingOptions(histories="healthy"))
