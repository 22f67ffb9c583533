import os
import subprocess
import sys

import numpy as np
import pytest

from reportgen.detector.bundle import open_detector
from reportgen.network.arrays import read_network
from reportgen.network.compiled.gradient import compiled_gradient
from reportgen.network.files.keras_file import read_layers
from reportgen.network.keras_scorer import model_to_bytes, score_gradient
from reportgen.network.tensorflow_setup import tf
from reportgen.resources import DEMO_DETECTOR
from tests.network.networks import COMPILED, STEPS, WINDOWS


def compiled(model, steps=STEPS):
    saved = model_to_bytes(model)
    return compiled_gradient(saved, read_network(read_layers(saved)), steps)


@pytest.mark.parametrize("name", COMPILED)
def test_gradients_equal_tensorflows(name):
    model, windows = COMPILED[name](), np.tile(WINDOWS, (2, 1, 1))
    expected = score_gradient(model, tf.constant(windows)).numpy()
    np.testing.assert_allclose(compiled(model).gradients(windows), expected, atol=1e-5 * np.abs(expected).max())


def test_a_long_window_is_left_to_tensorflow():
    assert compiled(COMPILED["lstm"](), steps=100) is None


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "reportgen"


def test_a_damaged_program_is_made_again(cache):
    model = COMPILED["dense only"]()
    expected = compiled(model).gradients(WINDOWS)
    [program] = [path for path in cache.iterdir() if not path.suffix]
    whole = program.read_bytes()
    program.write_bytes(whole[:-40] + bytes(40))
    np.testing.assert_array_equal(compiled(model).gradients(WINDOWS), expected)
    assert program.read_bytes() == whole
    assert cache.stat().st_mode & 0o077 == 0


def test_another_models_program_is_never_served(cache):
    model = COMPILED["dense only"]()
    before = compiled(model).gradients(WINDOWS)
    model.set_weights([2 * weight for weight in model.get_weights()])
    assert not np.allclose(compiled(model).gradients(WINDOWS), before)


def test_a_user_without_a_home_gets_the_same_program(cache, monkeypatch):
    model = COMPILED["dense only"]()
    expected = compiled(model).gradients(WINDOWS)
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.delenv("HOME")
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    monkeypatch.chdir(cache)
    np.testing.assert_array_equal(compiled(model).gradients(WINDOWS), expected)


def test_with_nowhere_to_keep_it_the_gradients_are_the_same_and_nothing_is_printed(tmp_path):
    (tmp_path / "file").touch()
    program = """
import sys
from reportgen import open_detector
from reportgen.resources import DEMO_DETECTOR
detector = open_detector(DEMO_DETECTOR)
sys.stdout.buffer.write(detector.differentiable.gradients(detector.reference).tobytes())
"""
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "file")}
    finished = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, check=True)
    detector = open_detector(DEMO_DETECTOR)
    assert (finished.stdout, finished.stderr) == (detector.differentiable.gradients(detector.reference).tobytes(), b"")
