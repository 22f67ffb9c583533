"""Conversions, text and the stock methods."""

from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest

import reportgen
from reportgen.assess.results import Deviation
from reportgen.errors import InputError
from reportgen.explainers import storing
from reportgen.explainers.cross_check import confirm_by_permutation, stock_answers
from reportgen.explainers.describing import describe
from reportgen.explainers.findings import StockMethod
from reportgen.fleet.catalogue import cmapss_catalogue
from tests.explainers.games import Model, distance, exact_shapley, explain, problem_for, random_case


def changed(explanation, method, **values):
    attributions = explanation.attributions
    return replace(explanation, attributions={**attributions, method: replace(attributions[method], **values)})


@pytest.fixture(scope="module")
def case():
    problem, window = random_case(0, bend=1.0)
    window[:, 3] += 2
    return problem, window


@pytest.fixture(scope="module")
def explanation(case):
    return replace(explain(*case), catalogue=cmapss_catalogue(), deviations=(Deviation("sensor4", 1400.5, 12.25, 3),))


@pytest.fixture(scope="module")
def cross_checks(case, explanation):
    return {check.method: check for check in stock_answers(case[0], explanation)}


@pytest.mark.parametrize(("by", "name"), [("sensor", "T50"), ("cell", "T50, t−1")])
@pytest.mark.parametrize("plot", ["waterfall", "bar"])
def test_shaps_own_plots_take_an_explanation(explanation, by, name, plot):
    import matplotlib.pyplot as plt
    import shap

    converted = explanation.to_shap(by)
    assert converted.base_values + converted.values.sum() == pytest.approx(explanation.score)
    plt.switch_backend("agg")
    axes = getattr(shap.plots, plot)(converted, show=False)
    labels = [label.get_text() for each in axes.figure.axes for label in each.get_yticklabels()]
    plt.close("all")
    assert any(name in label for label in labels)


@pytest.mark.parametrize("by", ["sensor", "cell"])
def test_several_explanations_make_a_beeswarm(case, explanation, by):
    import matplotlib.pyplot as plt
    import shap

    other = explain(case[0], case[1] / 2)
    converted = reportgen.to_shap([explanation, other], by)
    assert converted.base_values + converted.values.sum(axis=1) == pytest.approx([explanation.score, other.score])
    plt.switch_backend("agg")
    labels = [label.get_text() for label in shap.plots.beeswarm(converted, show=False).get_yticklabels()]
    plt.close("all")
    assert "T50" in labels[-1]
    with pytest.raises(InputError, match="different detectors"):
        reportgen.to_shap([explanation, replace(other, base_value=9.0)])


def test_frames_hold_each_methods_values(explanation):
    sensors, cells = explanation.to_frame(), explanation.to_frame("cell")
    assert sensors.loc["sensor4", "lime"] == explanation.lime.by_feature[3]
    assert cells.loc[(0, "sensor2"), "shap"] == explanation.shap.cells[-1, 1]
    np.testing.assert_allclose(cells.groupby("feature")[["shap", "ig"]].sum(), sensors[["shap", "ig"]])
    with pytest.raises(InputError, match="'sensor' or 'cell'"):
        explanation.to_frame("time")


def test_text_gives_physical_values_and_shows_a_failed_check(explanation):
    text = describe(explanation)
    assert "Engine 7, cycle 42: flagged" in text
    assert "1412.75 °R, healthy 1400.5" in text
    assert "adjusted" in text
    assert "FAILED" not in text
    assert "FAILED  IG completeness" in describe(changed(explanation, "ig", error=0.2))


def test_text_labels_simulated_data(explanation):
    assert "simulated" in describe(replace(explanation, simulated=True))


def test_names_stay_text_in_a_notebook(explanation):
    named = replace(explanation, engine="<script>", catalogue=None, features=("<img>", "b", "c", "<i>"))
    html = named._repr_html_()
    assert "&lt;script&gt;" in html
    assert not any(tag in html for tag in ("<script>", "<img>", "<i>"))


def test_stock_shap_confirms_ours(case, cross_checks):
    truth = exact_shapley(*case)
    assert cross_checks[StockMethod.PERMUTATION].confirmed
    assert distance(cross_checks[StockMethod.PERMUTATION].cells, truth) < 0.05
    assert distance(cross_checks[StockMethod.KERNEL].cells, truth) < 1e-6  # it tries every coalition of eight cells


def test_stock_shap_refuses_wrong_values(case, explanation):
    wrong = changed(explanation, "shap", cells=explanation.shap.cells * [1, 1, 1, 0.85])
    assert not confirm_by_permutation(case[0], wrong).confirmed


def test_the_zero_baseline_adds_up_to_the_whole_score(explanation, cross_checks):
    check = cross_checks[StockMethod.ZERO_BASELINE]
    assert check.cells.sum() == pytest.approx(explanation.score, rel=1e-3)
    assert check.distance == pytest.approx(distance(check.cells, explanation.ig.cells))


def test_cross_checks_repeat_and_leave_numpys_generator_alone(case, explanation, cross_checks):
    np.random.seed(1)
    expected = np.random.random()
    np.random.seed(1)
    again = stock_answers(case[0], explanation)
    assert np.random.random() == expected
    assert all(np.array_equal(check.cells, cross_checks[check.method].cells) for check in again)


def test_text_gives_each_cross_checks_distance(explanation, cross_checks):
    text = describe(replace(explanation, cross_checks=tuple(cross_checks.values())))
    assert len(cross_checks) == 4
    assert all(f"{check.distance:.1%}" in text for check in cross_checks.values())


def bits(value):
    if is_dataclass(value):
        return type(value), bits({each.name: getattr(value, each.name) for each in fields(value)})
    if isinstance(value, dict | tuple):
        return type(value), [bits(each) for each in (value.items() if isinstance(value, dict) else value)]
    return (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value


def test_a_stored_explanation_comes_back_bit_for_bit(explanation, cross_checks):
    whole = replace(explanation, cross_checks=tuple(cross_checks.values()))
    assert [bits(each) for each in storing.loads(storing.dumps([whole, explanation]))] == [
        bits(whole),
        bits(explanation),
    ]


def test_damaged_or_foreign_stored_explanations_are_refused(explanation):
    content = storing.dumps([explanation])
    fewer = storing.dumps([replace(explanation, attributions={"shap": explanation.shap})])
    for bad in (b"", content[:-9], content.replace(b"<f8", b"|O8"), fewer):
        with pytest.raises(ValueError, match="explanations"):
            storing.loads(bad)


@pytest.mark.parametrize("plot", ["waterfall", "bar"])
def test_shaps_plots_of_small_scores_print_numbers_and_their_factor(case, plot):
    import matplotlib.pyplot as plt
    import shap

    small = explain(problem_for(Model(0.03 * case[0].scorer.mixing), case[0].reference), case[1])
    plt.switch_backend("agg")
    axes = getattr(shap.plots, plot)(small.to_shap(), show=False).figure.axes[0]
    printed = [float(text.get_text().replace("−", "-")) for text in axes.texts]
    labels = [label.get_text() for label in axes.get_yticklabels()]
    plt.close("all")
    assert sorted(printed) == pytest.approx(sorted(1e5 * small.shap.by_feature), abs=0.006)
    assert any("sensor4 (SHAP ×100,000)" in label for label in labels)
    assert np.array_equal(small.to_shap(factor=1).values, small.shap.by_feature)


def test_phases_are_named(explanation):
    phased = replace(explanation, features=("sensor4@cruise", "sensor4@takeoff", "sensor2", "sensor3"))
    assert "T50 (takeoff)" in describe(phased)
    assert phased.to_shap().feature_names[0] == "T50 (cruise)"
