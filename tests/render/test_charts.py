from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.fleet.history import History, LogEntry, LogEvent
from reportgen.render.charts import attributions, axes
from reportgen.render.charts.drawing import AMBER, BLUE, LIGHT_BLUE, PURPLE, RED, Areas, Dots, Lines
from reportgen.render.charts.timeline import Timeline
from reportgen.render.page import Page
from reportgen.render.sections.engine import EngineView
from reportgen.render.story.engine import Story
from tests.render import cases


@pytest.fixture
def page():
    return Page(cases.context(), "en", "id")


def marks(drawing, kind, colour):
    return [shape for shape in drawing.shapes if isinstance(shape, kind) and shape.colour == colour]


def off_the_scale(drawing):
    return sum(len(each.points) for each in marks(drawing, Dots, AMBER))


def report_of(case, **changes):
    return EngineView.of(Story(Page(replace(cases.context(), **changes), "en", "id"), case))


def values_of(drawing, points):
    """Read off the chart, between the labels of its value axis."""
    ticks = [
        (each.y, float(each.text.replace("−", "-").replace(",", ""))) for each in drawing.labels if each.shift == -6
    ]
    return np.polyval(np.polyfit(*zip(*ticks, strict=True), 1), np.asarray(points)[:, 1])


def test_flagged_cycles_are_the_red_dots_and_lie_above_the_threshold():
    case = cases.engine_case("alert")
    drawing = report_of(case).scores
    [dots], [threshold] = marks(drawing, Dots, RED), marks(drawing, Lines, RED)
    assert len(dots.points) == case.assessment.flagged_cycles
    assert all(y <= threshold.paths[0][0][1] + 0.05 for _, y in dots.points)


def test_the_score_without_a_faulty_sensor_stays_below_the_threshold_that_the_flags_pass():
    drawing = report_of(cases.engine_case("step")).scores
    [threshold], [line] = marks(drawing, Lines, RED), [each for each in marks(drawing, Lines, PURPLE) if each.dash]
    assert min(x for path in line.paths for x, _ in path) > 0.8  # it parts from the score at the step
    assert all(y > threshold.paths[0][0][1] for path in line.paths for _, y in path)


def test_a_trend_plots_the_reading_less_the_fleets_healthy_value_with_the_recent_flights_large():
    case = cases.engine_case("alert")
    recent, life = report_of(case).trends.panels[:2]
    column = case.scored.features.index(recent.data["series"])
    truth = (case.scored.readings - case.scored.expected)[:, column]
    for drawing, flights in ((recent, 60), (life, len(truth))):
        [dots] = marks(drawing, Dots, LIGHT_BLUE)
        assert len(dots.points) + off_the_scale(drawing) == flights
        first, last = map(float, drawing.data["span"].split())
        rows = np.round(first + dots.points[:, 0] * (last - first)).astype(int) - 1
        assert values_of(drawing, dots.points) == pytest.approx(truth[rows], abs=np.ptp(truth) / 1000)


@pytest.mark.parametrize("name", ["alert", "watch", "step", "outside"])
def test_every_parameter_of_an_engine_that_needs_attention_is_charted(name):
    case = cases.engine_case(name)
    report = report_of(case)
    assert {each.data["series"] for each in (*report.trends.panels, *report.other_trends.panels)} == set(
        case.scored.features
    )


@pytest.mark.parametrize("rows", [[100], [191, 192], range(150, 170)])
@pytest.mark.parametrize("glitch", [0, 9999, 65535])
def test_glitches_are_shown_on_the_edge_and_do_not_flatten_a_chart(rows, glitch):
    case = cases.engine_case("alert")
    clean = report_of(case).trends.panels[1]
    readings = case.scored.readings.copy()
    readings[list(rows), case.scored.features.index(clean.data["series"])] = glitch
    drawing = report_of(replace(case, scored=replace(case.scored, readings=readings))).trends.panels[1]
    heights = [np.ptp(np.concatenate(marks(each, Lines, BLUE)[0].paths)[:, 1]) for each in (drawing, clean)]
    assert heights[0] > 0.85 * heights[1]
    assert off_the_scale(drawing) > off_the_scale(clean)


def test_the_log_and_maintenance_are_marked_where_they_happened():
    case = cases.engine_case("alert")
    history = replace(case.scored.history, washes=(160,), log=(LogEntry(LogEvent.ACKNOWLEDGED, 185, None),))
    trends = report_of(replace(case, scored=replace(case.scored, history=history))).trends
    first, last = map(float, trends.panels[0].data["span"].split())
    places = {each.text: first + each.x * (last - first) for each in trends.panels[0].labels}
    meanings = {meaning: places.get(glyph) for glyph, _, meaning in trends.key}
    assert (meanings["Wash"], meanings["Acknowledged"]) == pytest.approx((159.5, 185.5))


@given(st.integers(4, 6000), st.integers(1, 6), st.integers(2, 5))
def test_a_date_stands_at_the_first_flight_on_or_after_it(days, flights_a_day, most):
    cycles = np.arange(days * flights_a_day)
    dates = np.datetime64("2011-03-09") + cycles // flights_a_day
    history = History("", cycles, np.empty((len(cycles), 0)), dates=dates)
    language = Page(cases.context(), "en", "").language
    timeline = Timeline(language, history, 0)
    assert 1 <= len(timeline.ticks(most)) <= most + 1
    for x, text in timeline.ticks(most).items():
        row = int(timeline.x.searchsorted(x))
        day: date = dates[row].item()
        assert dates[row - 1] < dates[row]
        assert text in ({f"{day.day} {day:%b}"} | ({f"{day:%b %Y}", str(day.year)} if day.day == 1 else set()))


def test_attribution_lines_break_between_runs_of_flagged_cycles(page):
    last = cases.engine_case("alert").explanations[-1]
    drawing = attributions.over_cycles(page, [replace(last, cycle=cycle) for cycle in (10, 11, 12, 50, 90, 91)])
    assert [len(path) for path in marks(drawing, Lines, RED)[0].paths] == [3, 2]


def test_a_line_breaks_only_at_long_gaps_and_thinning_keeps_a_spike():
    cycles = np.concatenate([np.arange(1, 20_001), [10**9]])
    values = np.zeros(len(cycles))
    values[50], values[100:130], values[7_777] = np.nan, np.nan, 1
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
    methods = {**explanation.attributions, "shap": tiny}
    explanation = replace(explanation, attributions=methods, base_value=base, score=base + tiny.by_feature.sum())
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
    pixels = attributions.heatmap(page, "", cells, 1, "abc", "1234").shapes[0].pixels.astype(int)
    redness = pixels[:, :, 0] - pixels[:, :, 2]
    assert redness[0, 3] > 50 > abs(redness[0, 0]) > -50 > redness[2, 0]


def test_an_alert_is_shaded_from_its_own_onset_and_the_watch_before_it_as_a_watch():
    case = cases.engine_case("alert")
    life = report_of(case).trends.panels[1]
    first, last = map(float, life.data["span"].split())
    [edge] = marks(life, Areas, RED)
    start = first + min(outline[0][0] for outline in edge.outlines) * (last - first)
    assert start == pytest.approx(case.assessment.onset_cycle, abs=1)
    assert case.assessment.events[-1].first_cycle < start - 10
