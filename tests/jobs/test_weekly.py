"""An airline's weeks, from end to end."""

import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reportgen
from benchmarks import weekly
from reportgen.fleet.simulator import EnginePlan, SensorFault, simulate_fleet
from reportgen.store.tables import read_table
from tests.fleet.frames import frame_of

PLANTED = {
    "SIM-001": [(1, "gas_path", 6)],
    "SIM-002": [(2, "fan_vibration", 8)],
    "SIM-003": [(1, "core_vibration", 7), (3, "core_vibration", 7)],
}
WEEKS = weekly.exports(PLANTED, weeks=3, engines=6, seed=3)


@pytest.fixture(scope="module")
def airline_detector(tmp_path_factory):
    folder = tmp_path_factory.mktemp("airline")
    day, history = WEEKS[0]
    reportgen.train(history, train_until=day, out=folder)
    return folder


@pytest.fixture(scope="module", params=["airline", "to failure"])
def whole(request, tmp_path_factory):
    """Rows in the order that they were flown, their detector, and one run on them all."""
    if request.param == "airline":
        rows = pd.concat(rows for _, rows in WEEKS).query("engine <= 'SIM-003'").sort_values("timestamp", kind="stable")
        model = request.getfixturevalue("airline_detector")
    else:
        faults = (SensorFault("step", "sensor4", 150, size=14), SensorFault("missing", None, 90, 93))
        plans = [EnginePlan("worn", 200, 197), EnginePlan("probe", 300, 190, faults=faults)]
        rows = frame_of(simulate_fleet(plans, seed=5, conditions=3)).sort_values("cycle", kind="stable")
        model = request.getfixturevalue("file_detector")
    result = reportgen.evaluate(rows, model=model, out=tmp_path_factory.mktemp("whole"))
    assert "alert" in set(result.engines.status)
    assert len(result.events)
    assert len(result.forecasts)
    return rows, model, result


@settings(max_examples=6)
@given(st.lists(st.tuples(st.floats(0.3, 0.999), st.integers(0, 9)), min_size=1, max_size=4))
def test_any_split_into_weeks_gives_the_results_of_one_run(whole, cuts):
    rows, model, expected = whole
    ends = sorted({int(share * len(rows)): overlap for share, overlap in cuts}.items())
    with tempfile.TemporaryDirectory() as folder:
        result, start = None, 0
        for end, overlap in [*ends, (len(rows), 0)]:
            rows[start:end].to_csv(file := Path(folder, f"{end}.csv"), index=False)
            result = reportgen.evaluate(
                file, model=None if result else model, previous=result, out=Path(folder, str(end))
            )
            start = end - overlap
        for name in ("scores.csv", "events.csv", "forecasts.csv"):
            assert (result.folder / "results" / name).read_bytes() == (expected.folder / "results" / name).read_bytes()
        assert result.engines.drop(columns="change").equals(expected.engines.drop(columns="change"))


def test_by_the_manuals_script_each_event_is_new_once_and_a_worse_engine_leaves_hand(airline_detector, tmp_path):
    mails = weekly.review(tmp_path, WEEKS, "--model", airline_detector)
    assert weekly.new_alerts(mails) == [("SIM-001", 1), ("SIM-002", 2), ("SIM-003", 1), ("SIM-003", 3)]
    assert [mails[-1][engine][0] for engine in PLANTED] == ["IN HAND", "STILL OPEN", "NEW"]

    last = tmp_path / "runs" / str(weekly.END)
    attributions = read_table(last / "results/attributions.csv")
    assert set(attributions.phase) == {"takeoff", "cruise"}
    assert {"egt", "fuel_flow"} <= set(attributions.feature)
