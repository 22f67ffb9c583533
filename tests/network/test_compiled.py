import multiprocessing
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.detector.bundle import scorer_for
from reportgen.errors import InputError
from reportgen.network.arrays import Kind
from reportgen.network.compiled import KernelError, compiled_scorer, known_answers
from reportgen.network.files.foreign_model import load_model
from reportgen.network.keras_scorer import KerasScorer, model_to_bytes, score_gradient
from tests.network.networks import COMPILED, OTHERS, WINDOWS, keras, keras_scores, layers, randomised


def assert_equals_keras(scorer, model, windows, score):
    np.testing.assert_allclose(scorer.scores(windows), keras_scores(model, windows, score), rtol=1e-5)
    np.testing.assert_allclose(scorer.reconstruct(windows), model(windows), rtol=1e-4, atol=1e-5)
    expected = score_gradient(model, windows, score).numpy()
    np.testing.assert_allclose(scorer.gradients(windows), expected, atol=2e-5 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("name", "score"), [*((name, "mse") for name in COMPILED), ("gru", "mae"), ("repeat last", "mae")]
)
def test_compiled_scores_outputs_and_gradients_equal_keras(name, score):
    model = COMPILED[name]()
    scorer = scorer_for(model, score)
    assert not isinstance(scorer, KerasScorer)
    assert_equals_keras(scorer, model, WINDOWS, score)


@pytest.mark.parametrize("name", OTHERS)
def test_other_networks_are_left_to_tensorflow(name, caplog):
    with caplog.at_level("INFO", "reportgen"):
        assert isinstance(scorer_for(OTHERS[name]()), KerasScorer)
    assert "does not reproduce its network" in caplog.text


@pytest.mark.parametrize("score", ["mse", "mae"])
def test_tensorflow_scores_by_either_error(score):
    model = OTHERS["convolution"]()
    scorer = scorer_for(model, score)
    np.testing.assert_allclose(scorer.scores(WINDOWS), keras_scores(model, WINDOWS, score), rtol=1e-5)
    direction = np.random.default_rng(2).normal(size=WINDOWS.shape).astype(np.float32)
    slope = (scorer.scores(WINDOWS + 1e-3 * direction) - scorer.scores(WINDOWS - 1e-3 * direction)) / 2e-3
    assert np.median(np.abs((scorer.gradients(WINDOWS) * direction).sum(axis=(1, 2)) - slope)) < 3e-4


@pytest.mark.parametrize(("steps", "features", "units"), [(100, 3, 1), (1, 200, 2)])
def test_long_and_wide_windows_need_no_tensorflow(steps, features, units):
    chain = [layers.GRU(units), layers.RepeatVector(steps), layers.LSTM(units, return_sequences=True)]
    model = randomised(keras.Sequential([keras.Input((steps, features)), *chain, layers.Dense(features)]))
    scorer = scorer_for(model)
    assert not isinstance(scorer, KerasScorer)
    assert_equals_keras(scorer, model, np.resize(WINDOWS, (3, steps, features)), "mse")


def known_model():
    gru, first, lstm, second, last = known = known_answers.NETWORK.layers
    model = keras.Sequential(
        [
            *(keras.Input((3, 2)), layers.GRU(gru.units), layers.Dense(first.units, "relu"), layers.RepeatVector(3)),
            layers.LSTM(lstm.units, return_sequences=True),
            *(layers.Dense(second.units, "sigmoid"), layers.Dense(last.units)),
        ]
    )
    for layer, arrays in zip((each for each in model.layers if each.weights), known, strict=True):
        bias = np.stack([arrays.bias, arrays.recurrent_bias]) if arrays.kind == Kind.GRU else arrays.bias
        layer.set_weights([each for each in (arrays.kernel, arrays.recurrent_kernel, bias) if each.size])
    return model


class Eager:
    def __init__(self, model, score):
        self.scores = lambda windows: keras_scores(model, windows, score)
        self.reconstruct = lambda windows: model(windows).numpy()
        self.gradients = lambda windows: score_gradient(model, windows, score).numpy()


def test_the_known_answers_are_tensorflows_and_no_other_networks():
    assert known_answers.are_given_by(lambda _, score: Eager(known_model(), score))
    assert not known_answers.are_given_by(lambda network, score: compiled_scorer(replace(network, sign=0.99), score))


def test_tensorflow_takes_over_from_a_kernel_that_fails_its_check(monkeypatch, caplog):
    def failing(*_):
        raise KernelError("the kernel is wrong")

    monkeypatch.setattr("reportgen.detector.bundle.compiled_scorer", failing)
    assert isinstance(scorer_for(known_model()), KerasScorer)
    assert "because the kernel is wrong" in caplog.text


@pytest.fixture(scope="module")
def model():
    return COMPILED["input minus net"]()


@pytest.fixture(scope="module")
def scorer(model):
    return scorer_for(model)


@given(rows=st.lists(st.integers(0, len(WINDOWS) - 1), max_size=80))
def test_a_result_does_not_depend_on_its_batch(scorer, rows):
    np.testing.assert_array_equal(scorer.scores(WINDOWS[rows]), scorer.scores(WINDOWS)[rows])
    np.testing.assert_array_equal(scorer.gradients(WINDOWS[rows]), scorer.gradients(WINDOWS)[rows])


def test_threads_change_no_score(scorer):
    many = np.tile(WINDOWS, (300, 1, 1))
    np.testing.assert_array_equal(scorer.scores(many), np.tile(scorer.scores(WINDOWS), 300))


def test_a_missing_value_spoils_only_its_window(scorer):
    spoilt = WINDOWS.copy()
    spoilt[3, 2, 1] = np.nan
    assert np.flatnonzero(np.isnan(scorer.scores(spoilt))).tolist() == [3]
    assert np.flatnonzero(np.isnan(scorer.gradients(spoilt)).any(axis=(1, 2))).tolist() == [3]


def test_windows_of_another_shape_are_refused(scorer):
    with pytest.raises(ValueError, match="shape"):
        scorer.scores(WINDOWS[:, 1:])


def test_saving_a_model_again_gives_the_same_bytes(model):
    saved = model_to_bytes(model)
    assert model_to_bytes(load_model(saved)) == saved


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_compiled_gradients_and_is_refused_tensorflows(model, scorer):
    expected = scorer.gradients(WINDOWS)

    def child():
        np.testing.assert_array_equal(scorer.gradients(WINDOWS), expected)
        with pytest.raises(InputError, match="forked"):
            KerasScorer(model).gradients(WINDOWS)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
