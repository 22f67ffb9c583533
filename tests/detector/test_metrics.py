from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from reportgen.detector.metrics import evaluate_detection, truth
from reportgen.fleet.history import History

WINDOW = 10


def engine(scores, remaining_life, cycles=None):
    scores = np.array(scores, float)
    scores[: WINDOW - 1] = np.nan
    cycles = np.arange(1, len(scores) + 1) if cycles is None else np.array(cycles)
    history = History("1", cycles, np.zeros((len(scores), 1)), remaining_life)
    return SimpleNamespace(history=history, window=WINDOW, scores=scores, flagged=scores > 1.5)


def random_fleet(seed, engines, decimals=6):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(60, 200, engines)
    return [
        engine((rng.normal(0, 0.5, n) + rng.uniform(1, 4) * np.linspace(0, 1, n) ** 6).round(decimals), int(left))
        for n, left in zip(lengths, [0, *rng.integers(0, 20, engines - 1)], strict=True)
    ]


def by_sklearn(fleet):
    faulty = np.concatenate([truth(one)[WINDOW - 1 :] for one in fleet])
    scores = np.concatenate([one.scores[WINDOW - 1 :] for one in fleet])
    normal, false_alarms, _, _ = metrics.confusion_matrix(faulty, scores > 1.5).ravel()
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(faulty, scores > 1.5, average="binary")
    return (
        recall,
        precision,
        f1,
        false_alarms / (false_alarms + normal),
        metrics.average_precision_score(faulty, scores),
    )


def estimates(found):
    return found.recall, found.precision, found.f1, found.false_alarm_rate, found.average_precision


@given(rows=st.integers(WINDOW, 400), left=st.integers(0, 200))
def test_truth_is_the_classic_rule(rows, left):
    windows = rows - WINDOW + 1
    expected = [False] * (WINDOW - 1) + [index >= int((windows + left) * 0.9) for index in range(windows)]
    assert truth(engine(np.zeros(rows), left)).tolist() == expected


def test_a_gap_does_not_move_the_truth():
    kept = np.r_[0:30, 70:100]
    assert (truth(engine(np.zeros(60), 0, kept + 1)) == truth(engine(np.zeros(100), 0))[kept]).all()


@given(seed=st.integers(0, 1000), engines=st.integers(3, 40), decimals=st.sampled_from([0, 1, 6]))
def test_figures_equal_sklearns_also_with_tied_scores(seed, engines, decimals):
    fleet = random_fleet(seed, engines, decimals)
    found = estimates(evaluate_detection(fleet))
    assert [one.value for one in found] == pytest.approx(by_sklearn(fleet), rel=1e-12)
    assert all(0 <= one.low <= one.value <= one.high <= 1 for one in found)


def test_intervals_agree_with_resampling_engines_through_sklearn():
    fleet, rng = random_fleet(1, 60), np.random.default_rng(5)
    draws = [by_sklearn([fleet[at] for at in rng.integers(60, size=60)]) for _ in range(300)]
    found = evaluate_detection(fleet)
    for one, (low, high) in zip(estimates(found), np.percentile(draws, [2.5, 97.5], axis=0).T, strict=True):
        assert (one.low, one.high) == pytest.approx((low, high), abs=0.15 * (high - low))
    assert found == evaluate_detection(fleet)


def test_undefined_rates_are_none():
    found = evaluate_detection([engine(np.zeros(50), 200), engine(np.zeros(50), 300)])
    assert (found.recall, found.precision, found.f1, found.average_precision) == (None,) * 4
    assert (found.false_alarm_rate.value, found.true_normal) == (0, 82)


def test_engines_without_truth_or_scores_are_left_out():
    useless = [engine(np.ones(50), None), engine(np.ones(5), 0)]
    assert evaluate_detection(useless) is None
    assert evaluate_detection([*useless, *random_fleet(0, 4)]).engines == 4


def test_one_engine_gives_no_false_certainty():
    recall = evaluate_detection(random_fleet(0, 1)).recall
    assert (recall.low, recall.high) == (0, 1)


def test_engines_without_a_fault_add_no_certainty_to_the_recall():
    found = evaluate_detection([*random_fleet(0, 1), *(engine(np.zeros(50), 200) for _ in range(5))])
    assert (found.recall.low, found.recall.high) == (0, 1)
    assert found.false_alarm_rate.high < 1
