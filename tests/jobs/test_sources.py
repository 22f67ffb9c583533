"""DATA and the training file are each read with the options meant for them."""

import pytest

from reportgen.detector.bundle import open_detector
from reportgen.errors import InputError
from reportgen.fleet.simulator import simulate_fleet
from reportgen.jobs import sources
from reportgen.jobs.options import RunOptions
from reportgen.progress import SILENT
from tests.fleet.frames import FLEET, assert_same, frame_of

TRAINING = simulate_fleet(2, seed=1, to_failure=True)
DATA = frame_of().rename(columns={"sensor4": "EGT"})


@pytest.fixture
def load(monkeypatch, file_detector):
    """The two fleets as they were read, without training."""
    read = []
    monkeypatch.setattr(
        sources, "kept_detector", lambda training, *_: read.append(training) or open_detector(file_detector)
    )
    return lambda data, **options: (
        sources.load_sources(RunOptions.of(data=data, **options), None, SILENT)[0],
        read[-1],
    )


@pytest.mark.parametrize(
    ("header", "own"), [("EGT", None), ("T5", {"T5": "sensor4"}), ("sensor4", {})], ids=["same", "other", "none"]
)
def test_each_file_may_have_its_own_columns(load, header, own):
    train = frame_of(TRAINING).rename(columns={"sensor4": header})
    fleet, training = load(DATA, train=train, columns={"EGT": "sensor4"}, train_columns=own)
    assert_same(fleet)
    assert_same(training, TRAINING)


@pytest.mark.parametrize("columns", [{"EGT": "sensor4"}, {"9": "sensor4"}])
def test_columns_that_suit_only_one_file_are_refused(load, columns):
    with pytest.raises(InputError, match="give --train-columns"):
        load(DATA, train=frame_of(TRAINING).iloc[:, ::-1], columns=columns)


def test_no_option_is_ignored(load):
    assert_same(load(DATA, train=TRAINING, columns={"EGT": "sensor4"})[0])
    with pytest.raises(InputError, match="already read"):
        load(FLEET, train=TRAINING, rul=[1, 2, 3])
    with pytest.raises(InputError, match="--train-columns describes"):
        load(DATA, train_columns={})
