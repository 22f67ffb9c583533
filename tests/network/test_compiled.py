import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.detector.bundle import scorer_for
from reportgen.network.compiled.scorer import CompiledScorer
from reportgen.network.files.foreign_model import load_model
from reportgen.network.keras_scorer import KerasScorer, model_to_bytes
from tests.network.networks import COMPILED, OTHERS, WINDOWS, keras_scores


@pytest.mark.parametrize("name", [*COMPILED, *OTHERS])
def test_scores_and_outputs_equal_keras(name):
    model = (COMPILED | OTHERS)[name]()
    scorer = scorer_for(model)
    assert isinstance(scorer, CompiledScorer if name in COMPILED else KerasScorer)
    np.testing.assert_allclose(scorer.scores(WINDOWS), keras_scores(model, WINDOWS), rtol=1e-5)
    np.testing.assert_allclose(scorer.reconstruct(WINDOWS), model(WINDOWS), rtol=1e-4, atol=1e-5)


@pytest.fixture(scope="module")
def model():
    return COMPILED["input minus net"]()


@pytest.fixture(scope="module")
def scorer(model):
    return scorer_for(model)


@given(rows=st.lists(st.integers(0, len(WINDOWS) - 1), max_size=80))
def test_a_score_does_not_depend_on_its_batch(scorer, rows):
    np.testing.assert_array_equal(scorer.scores(WINDOWS[rows]), scorer.scores(WINDOWS)[rows])


def test_threads_change_no_score(scorer):
    many = np.tile(WINDOWS, (300, 1, 1))
    np.testing.assert_array_equal(scorer.scores(many), np.tile(scorer.scores(WINDOWS), 300))


def test_a_missing_value_spoils_only_its_window(scorer):
    spoilt = WINDOWS.copy()
    spoilt[3, 2, 1] = np.nan
    assert np.flatnonzero(np.isnan(scorer.scores(spoilt))).tolist() == [3]


def test_windows_of_another_shape_are_refused(scorer):
    with pytest.raises(ValueError, match="shape"):
        scorer.scores(WINDOWS[:, 1:])


def test_gradients_match_finite_differences(model, scorer):
    direction = np.random.default_rng(2).normal(size=WINDOWS.shape).astype(np.float32)
    slope = (scorer.scores(WINDOWS + 0.01 * direction) - scorer.scores(WINDOWS - 0.01 * direction)) / 0.02
    np.testing.assert_allclose((KerasScorer(model).gradients(WINDOWS) * direction).sum(axis=(1, 2)), slope, atol=2e-4)


def test_saving_a_model_again_gives_the_same_bytes(model):
    saved = model_to_bytes(model)
    assert model_to_bytes(load_model(saved)) == saved


def test_the_scorer_works_where_its_code_cannot_be_cached(tmp_path):
    (tmp_path / "file").touch()
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": str(tmp_path / "file/x")}
    program = "import reportgen.network.compiled.kernel as kernel; assert kernel.forward.stats.cache_path is None"
    subprocess.run([sys.executable, "-c", program], env=os.environ | nowhere, check=True)
