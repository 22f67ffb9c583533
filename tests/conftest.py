from dataclasses import replace

import pytest
from filelock import FileLock
from hypothesis import settings

from reportgen.detector.bundle import open_detector, save_detector
from reportgen.fleet.simulator import Fault, plan_airline, simulate_airline
from reportgen.training.options import TrainingOptions
from reportgen.training.train import train_detector
from tests import commands, outside
from tests.fleet import frames

pytest_plugins = ["tests.delivery"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")  # halves veraPDF's short runs
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Gives a folder that `make` filled, in whichever of the parallel test processes asked first."""
    base = tmp_path_factory.getbasetemp()

    def made(name, make):
        folder = (base if worker_id == "master" else base.parent) / name
        with FileLock(folder.with_suffix(".lock")):
            if not folder.with_suffix(".made").exists():
                make(folder)
                folder.with_suffix(".made").touch()
        return folder

    return made


@pytest.fixture(scope="session")
def public_data():
    return outside.public_data()


@pytest.fixture(scope="session")
def file_detector(tmp_path_factory):
    return frames.save_detector_for_files(tmp_path_factory.mktemp("detector"))


@pytest.fixture(scope="session")
def demo_run(made_once):
    """The demo in English and Spanish, at a fixed time. Tests that change it must work on a copy."""

    def make(folder):
        finished = commands.reportgen("run", "--lang", "en,es", "--out", folder)
        assert finished.returncode == 0, finished.stderr

    return made_once("demo-run", make)


@pytest.fixture(scope="session")
def airline_detector(made_once):
    """Trained on a simulated airline's healthy histories, with unmarked washes and one unmarked fault."""

    def make(folder):
        plans = list(plan_airline(16, seed=1, flights=1500))
        plans[0] = replace(plans[0], faults=(Fault("gas_path", plans[0].last_cycle - 200),))
        fleet = simulate_airline(plans, seed=1, mark_washes=False).fleet
        save_detector(train_detector(fleet, TrainingOptions(histories="healthy")), folder)

    return open_detector(made_once("airline-detector", make))
