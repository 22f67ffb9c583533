"""The functions as a notebook calls them."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest

import reportgen
from reportgen.fleet.simulator import simulate_fleet
from reportgen.jobs.calls import as_keywords
from tests.fleet.frames import frame_of


def test_none_is_the_default_and_a_tilde_is_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    plain = reportgen.evaluate(out="plain")
    result = reportgen.evaluate(None, out="~/run", scaled=None, progress=None, replace=np.False_)
    assert (result.folder, result.record.run_id) == (tmp_path / "run", plain.record.run_id)


@pytest.mark.parametrize(
    ("job", "keywords", "message"),
    [
        ("explain", {"run": "run", "engine": 1, "cycle": "203"}, "`cycle` must be a whole number, not '203'"),
        ("explain", {"run": "run", "engine": 1, "cycle": [1, 2]}, "`cycle` must be a whole number, not a list"),
        ("explain", {"run": None, "engine": 1, "cycle": 1}, "`run` must be a path, not None"),
        ("train", {"out": "model", "window": 5.5}, "`window` must be a whole number"),
        ("train", {"out": "model", "threshold": "0.1"}, "`threshold` must be a number"),
        ("evaluate", {"replace": "no"}, "`replace` must be True or False"),
        ("evaluate", {"progress": True}, "`progress` must be a reportgen.progress.Progress"),
        ("evaluate", {"columns": ["a"]}, "`columns` must be a dictionary"),
        ("evaluate", {"model": object()}, "import_model makes one"),
        ("import_model", {"file": object(), "train": "data", "out": "model"}, "model.save"),
        ("run", {"title": 3}, "`title` must be text"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(job, keywords, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TypeError, match=message):
        getattr(reportgen, job)(**keywords)


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("Give --replace to replace it, or another --out.", "Give replace=True to replace it, or another out=."),
        ("Give --histories healthy if they didn't fail.", "Give histories='healthy' if they didn't fail."),
        ('Drop one with --columns "3=ignore".', "Drop one with columns={'3': 'ignore'}."),
        ("as in --features sensor9,sensor14.", "as in features='sensor9,sensor14'."),
        ("--from takes one address.", "sender= takes one address."),
        ("Row 3: 'use --out' is no number. See --rul.", "Row 3: 'use --out' is no number. See rul=."),
        ("a/--out, --out.csv and --outer stay", None),
        ("Run `reportgen train FILE --out DIR`.", None),
    ],
)
def test_flags_become_keywords_and_nothing_else_changes(message, reworded):
    assert as_keywords(message) == (reworded or message)


def test_a_python_caller_is_told_of_keywords_and_keeps_its_own_text(tmp_path):
    (taken := tmp_path / "my --replace notes").touch()
    with pytest.raises(reportgen.InputError, match="my --replace notes is a file; out= needs a folder"):
        reportgen.evaluate(out=taken)
    with pytest.raises(reportgen.InputError, match="columns= names 'T5'"):
        reportgen.read_fleet(frame_of(), columns={"T5": "sensor4"})


def test_help_lists_every_keyword():
    names = inspect.signature(reportgen.run).parameters
    assert {"data", "train_until", "fleet_name", "progress"} <= names.keys()
    assert all(f"\n{name}: " in reportgen.run.__doc__ for name in names)
    assert "--" not in reportgen.run.__doc__


def test_a_job_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(reportgen.evaluate)) is reportgen.evaluate


def test_a_notebooks_numbers_and_precision_give_the_same_detector(tmp_path):
    from reportgen.network.tensorflow_setup import keras

    frame = frame_of(simulate_fleet(8, seed=1, to_failure=True))
    options = {"recipe": "classic", "cell": "gru", "histories": "failed"}
    plain = reportgen.train(frame, out=tmp_path / "plain", window=2, seed=1, multiplier=3.0, **options)
    keras.config.set_dtype_policy("mixed_float16")
    try:
        other = reportgen.train(frame, out=tmp_path / "other", window=2.0, seed=np.int64(1), multiplier=3, **options)
        assert keras.config.dtype_policy().name == "mixed_float16"
    finally:
        keras.config.set_dtype_policy("float32")
    assert repr(other) == repr(plain)
    assert repr(plain).startswith(f"<Detector {plain.id}: GRU 16")


def test_training_leaves_the_callers_generators_and_logging_alone(tmp_path):
    program = """
import logging, random, numpy as np, reportgen
from reportgen.fleet.simulator import simulate_fleet

random.seed(7), np.random.seed(7)
reportgen.train(simulate_fleet(8, seed=1, to_failure=True), out="model", recipe="classic", window=2, seed=1)
assert random.random() == random.Random(7).random()
assert np.random.random() == np.random.RandomState(7).random()
assert not logging.root.handlers
"""
    finished = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
