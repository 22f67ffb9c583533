"""Every amount that a report prints agrees with the planted truth or with the raw readings."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from reportgen.fleet.simulator import AirlineEngine, EnginePlan, Fault, SensorFault, simulate_airline, simulate_fleet
from reportgen.pipeline.analysis import analyse
from reportgen.render.language import load_language
from reportgen.render.wording import Names
from reportgen.store.record import Settings
from tests.render import cases
from tests.render.reading import facts, visible_text

NUMBER = r"[−+]?[\d,]+(?:\.\d+)?"
KINDS = ("gas_path", "bleed_leak", "fan_vibration", "oil_pressure", "oil_leak", "egt_probe")


def number(text):
    return float(re.match(NUMBER, text)[0].replace("−", "-").replace(",", ""))


def table_rows(html, fleet):
    """Each row's feature, cycle, and its observed, healthy and change cells."""
    names, table = Names(load_language("en"), fleet.catalogue), html.partition(b'class="figures sensors"')[2]
    for row in re.findall(rb'<tr><th scope="row">.*?</tr>', table.partition(b"</table>")[0]):
        name, *cells = map(visible_text, re.split(rb"</t[hd]>", row))
        [feature] = (
            each
            for each in fleet.features
            if re.fullmatch(rf"{re.escape(names.sensor(each))}(, suspect)?(, at .*)?", name)
        )
        cycle = re.search(r"at cycle (\d+)", name)
        yield feature, int(cycle[1]) if cycle else fleet.histories[0].cycles[-1], *cells[:3]


def assert_observed_is_raw(html, fleet):
    history, names, checked = fleet.histories[0], Names(load_language("en"), fleet.catalogue), 0

    def raw(feature, cycle):
        return pytest.approx(
            history.values[history.cycles.searchsorted(cycle), fleet.features.index(feature)], rel=6e-6
        )

    for feature, cycle, observed, _healthy, _change in table_rows(html, fleet):
        assert number(observed) == raw(feature, cycle)
        checked += 1
    explained = re.search(r"(?:Why|raises the score at) cycle (\d+)", html.decode())
    for feature in fleet.features if explained else ():
        label = rf'["; ]{re.escape(names.symbol(feature))}(?:, [^:;]+)?: \w+ {NUMBER}, Observed ({NUMBER})'
        for observed in re.findall(label, html.decode()):
            assert number(observed) == raw(feature, int(explained[1]))
            checked += 1
    assert checked >= 3


@settings(max_examples=8, phases=[Phase.generate])
@given(st.sampled_from(KINDS), st.floats(7, 30), st.integers(25, 120), st.floats(25, 85), st.integers(10, 999))
def test_an_engine_in_service_is_said_to_have_moved_by_what_was_planted(airline, kind, size, age, margin, seed):
    """Its margin puts the engine anywhere in the fleet's range, which must not leak into the amounts."""
    plan = AirlineEngine("own", "T", 1, 3001, 3500, margin, (Fault(kind, 3500 - age, size),), washes=())
    simulated = simulate_airline([plan], seed=seed, glitches=0.003)
    fleet, truth = simulated.fleet, simulated.truth["own"]
    html = airline.page_in(fleet, "own")
    assert_observed_is_raw(html, fleet)

    def planted(feature):
        return pytest.approx(truth.sizes[0].get(feature, 0), rel=0.15, abs=1.5 * truth.noise[feature])

    rows = list(table_rows(html, fleet))
    assert all(number(change) == planted(feature) for feature, *_, change in rows if change != "–")
    names, text = Names(load_language("en"), fleet.catalogue), visible_text(html)
    quoted = 0
    for said, phase in re.findall(
        r"((?:[\w ]+ [−+][\d.,]+[^,;()]*,? )+)\((take-off|cruise)\)", text.partition("Why cycle")[0]
    ):
        for feature in (each for each in fleet.features if names.phase(each) == phase):
            for amount in re.findall(rf"\b{fleet.catalogue[feature].symbol} ([−+][\d.,]*\d)", said):
                assert number(amount) == planted(feature)
                quoted += 1
    if moved := facts(html).get("What moved"):
        assert quoted
        assert moved.endswith("Corrected for operating conditions.")
        assert abs(int(re.search(r"\(cycle (\d+)\)", moved)[1]) - (3500 - age)) <= 5
    else:
        assert "(smoothed)" in facts(html)["Reading"]
    assert "The change is corrected for operating conditions" in text


def report_on(plan):
    fleet = simulate_fleet([plan, EnginePlan("sound", 200, 40)], seed=3, conditions=3)
    engine = analyse(fleet, cases.detector(), Settings()).engines["own"]
    return cases.page_of(cases.case_of(engine)), replace(fleet, histories=fleet.histories[:1]), engine.scored


@settings(max_examples=8, phases=[Phase.generate])
@given(st.sampled_from(["sensor2", "sensor4", "sensor11"]), st.sampled_from([-30, -14, 14, 30]), st.integers(12, 40))
def test_a_sensors_step_is_given_at_its_size(sensor, size, age):
    plan = EnginePlan("own", 300, 90)
    html, fleet, _ = report_on(replace(plan, faults=(SensorFault("step", sensor, 90 - age, size=size),)))
    sound = simulate_fleet([plan], seed=3, conditions=3).histories[0]
    step = pytest.approx(
        (fleet.histories[0].values - sound.values)[-10:, fleet.features.index(sensor)].mean(), rel=0.15
    )
    assert_observed_is_raw(html, fleet)
    assert number(re.search(rf"stepped by ({NUMBER})", visible_text(html))[1]) == step
    assert number(facts(html)["What moved"].split()[1]) == step
    assert number(next(table_rows(html, fleet))[-1]) == step


def test_a_stuck_sensor_is_observed_at_the_value_that_it_shows():
    html, fleet, _ = report_on(EnginePlan("own", 260, 90, faults=(SensorFault("stuck", "sensor9", 52),)))
    feature, _cycle, observed, *_ = next(table_rows(html, fleet))
    assert (feature, number(observed)) == ("sensor9", fleet.histories[0].values[-1, fleet.features.index("sensor9")])
    assert f"Nc stuck at {observed} rpm" in facts(html)["Reading"]


@settings(max_examples=5, phases=[Phase.generate])
@given(st.integers(160, 260), st.integers(1, 30), st.sampled_from(["hpc", "fan"]))
def test_wear_is_the_mean_distance_from_what_the_detector_compared_with(life, left, wear):
    html, fleet, scored = report_on(EnginePlan("own", life, life - left, wear=wear))
    assert_observed_is_raw(html, fleet)
    for feature, _cycle, _observed, healthy, change in table_rows(html, fleet):
        column = scored.features.index(feature)
        raw, close = fleet.histories[0].values[-10:, fleet.features.index(feature)], scored.noise[-1, column] / 15
        assert number(healthy) == pytest.approx(scored.healthy[-1, column], abs=close)
        assert number(change) == pytest.approx(np.mean(raw - scored.healthy[-10:, column]), abs=close)
