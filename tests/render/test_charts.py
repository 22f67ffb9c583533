import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.detector.results import Detection
from reportgen.render.charts import attributions, axes, histories
from reportgen.render.charts import seaborn_and_shap as library
from reportgen.render.charts.drawing import BLUE, PURPLE, RED, Areas, Dots, Lines
from reportgen.render.charts.svg import to_svg
from reportgen.render.page import Page
from tests.render import cases


@pytest.fixture
def page():
    return Page(cases.context(), "en", "id")


def marks(drawing, kind, colour):
    return [shape for shape in drawing.shapes if isinstance(shape, kind) and shape.colour == colour]


def test_flagged_cycles_are_the_red_dots_and_lie_above_the_threshold(page):
    case = cases.engine_case("alert")
    drawing = histories.score_chart(page, case.scored, case.assessment)
    [dots], [threshold] = marks(drawing, Dots, RED), marks(drawing, Lines, RED)
    assert len(dots.points) == case.assessment.flagged_cycles
    assert all(y <= threshold.paths[0][0][1] + 0.05 for _, y in dots.points)


def test_the_score_without_a_faulty_sensor_stays_below_the_threshold_that_the_flags_pass(page):
    case = cases.engine_case("step")
    drawing = histories.score_chart(page, case.scored, case.assessment)
    [threshold], [line] = marks(drawing, Lines, RED), [each for each in marks(drawing, Lines, PURPLE) if each.dash]
    assert min(x for path in line.paths for x, _ in path) > 0.8  # it parts from the score at the step
    assert all(y > threshold.paths[0][0][1] for path in line.paths for _, y in path)


def test_attribution_lines_break_between_runs_of_flagged_cycles(page):
    last = cases.engine_case("alert").explanations[-1]
    drawing = attributions.over_cycles(page, [replace(last, cycle=cycle) for cycle in (10, 11, 12, 50, 90, 91)])
    assert [len(path) for path in marks(drawing, Lines, RED)[0].paths] == [3, 2]


def test_a_line_breaks_at_gaps_and_thinning_keeps_a_spike():
    cycles = np.concatenate([np.arange(1, 20_001), [10**9]])
    values = np.zeros(len(cycles))
    values[100], values[7_777] = np.nan, 1
    lines, lone = axes.series(cycles, values, axes.cycle_scale(cycles), axes.Scale(0, 1, 100, 0), BLUE, 1)
    heights = [y for path in lines.paths for _, y in path]
    assert (len(lines.paths), len(lone.points), min(heights)) == (2, 1, 0)
    assert len(heights) < 700


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_ticks_are_inside_the_scale_and_differ_in_print(low, span):
    labels = axes.Scale(low, low + span).tick_labels(Page(cases.context(), "en", "").language, 6)
    assert 2 <= len(set(labels.values())) == len(labels) <= 7
    assert all(low - span / 1000 <= tick <= low + span * 1.001 for tick in labels)


def test_the_waterfall_runs_from_base_value_to_score_in_readable_numbers(page):
    explanation = cases.engine_case("alert").explanations[-1]
    shap = explanation.shap
    tiny = replace(shap, by_feature=shap.by_feature / 1000, feature_stderr=shap.feature_stderr / 1000)
    base = explanation.base_value / 1000
    explanation = replace(explanation, shap=tiny, base_value=base, score=base + tiny.by_feature.sum())
    drawing = attributions.waterfall(page, explanation)
    printed = [label.text.replace("−", "-").split()[0] for label in drawing.labels if label.x == 1 and label.shift > 0]
    first, *steps, last = map(float, printed)
    assert all(steps)
    assert first + sum(steps) == pytest.approx(last, rel=0.01)
    bars = [shape.outlines[0] for shape in drawing.shapes if isinstance(shape, Areas)]
    assert [bar[0][0] for bar in bars[1:]] == [bar[1][0] for bar in bars[:-1]]


def test_a_heatmap_puts_sensors_in_rows_and_red_where_the_score_rises(page):
    cells = np.zeros((4, 3))
    cells[3, 0], cells[0, 2] = 1, -1
    pixels = library.heatmap(page.language, "", cells, 1, "abc", "1234").shapes[0].pixels.astype(int)
    redness = pixels[:, :, 0] - pixels[:, :, 2]
    assert redness[5, -10] > 50 > abs(redness[5, 10]) > -50 > redness[-5, 10]


def test_the_confusion_matrix_is_in_row_percentages(page):
    def percentages(*counts):
        drawing = library.confusion_matrix(Detection(1, *counts, None, None, None, None, None), page.language)
        return [label.text for label in drawing.labels if label.bold]

    assert percentages(101, 473, 2, 11_620) == ["96.1%", "3.9%", "1.9%", "98.1%"]
    assert percentages(0, 1, 0, 3) == ["75.0%", "25.0%", "–", "–"]


def test_the_summary_keeps_its_rows_beside_their_labels(page):
    values = np.column_stack([np.full(20, 0.1), np.full(20, 1.0)])
    drawing = library.shap_summary(page.language, "", values, np.arange(40.0).reshape(20, 2), ["small", "large"])
    pixels = drawing.shapes[0].pixels.astype(int)
    upper, lower = (np.flatnonzero((np.ptp(half, axis=2) > 40).any(axis=0)) for half in np.array_split(pixels, 2))
    assert upper.max() < pixels.shape[1] / 4 < lower.min()
    assert not re.search("nan|inf", re.sub(r'href="[^"]*"', "", to_svg(drawing)))
