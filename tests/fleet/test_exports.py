"""An airline's own export: its parameters, phases, aircraft, marks, and flights that only times tell apart."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from reportgen.errors import InputError
from reportgen.fleet.catalogue import cmapss_catalogue, usual_name
from reportgen.fleet.history import Feature, Fitting, Gap, GapKind
from reportgen.fleet.reading.read import describe_reading, read_fleet
from reportgen.fleet.simulator import plan_airline, simulate_airline
from tests.fleet.frames import assert_identical, assert_same, export_of, frame_of

EXPORT = export_of()
FLEET = read_fleet(EXPORT)


def test_a_flights_snapshots_stand_side_by_side(saved):
    fleet = read_fleet(saved(EXPORT.sample(frac=1, random_state=0)))
    assert fleet.features[:5] == (
        "egt@takeoff",
        "egt@cruise",
        "egt_margin@takeoff",
        "fuel_flow@takeoff",
        "fuel_flow@cruise",
    )
    for history, (_, rows) in zip(fleet.histories, EXPORT.groupby("ESN"), strict=True):
        wide = rows.pivot(index="CSN", columns="Phase", values="EGT")
        np.testing.assert_array_equal(history.cycles, wide.index)
        np.testing.assert_array_equal(history.values[:, :2], wide[["TAKEOFF", "CRUISE"]])
        assert history.dates.tolist() == rows.groupby("CSN").Timestamp.min().dt.date.tolist()
    first = fleet.histories[0]
    assert (first.washes, first.fittings) == ((110, 130), (Fitting(100, "N0", "1"), Fitting(125, "N9", "1")))
    assert "Phases: takeoff, cruise." in describe_reading(fleet)
    assert_identical(fleet, FLEET)


def test_the_only_shipped_limit_is_a_margin_of_zero():
    limits = {f.name: (f.low, f.high) for f in FLEET.catalogue.features if (f.low, f.high) != (None, None)}
    assert limits == {"egt_margin": (0, None)}


def test_a_missing_snapshot_is_one_gap():
    whole = export_of(1, missing=0)
    history = read_fleet(whole[(whole.CSN != 105) | (whole.Phase != "CRUISE")]).histories[0]
    assert history.gaps == (Gap(GapKind.EMPTY_CELLS, 105, 105, phase="cruise"),)


def test_one_phase_gives_plain_names_and_every_tenth_flight_is_read():
    whole = export_of(flights=300, missing=0)
    fleet = read_fleet(whole[(whole.Phase == "CRUISE") & (whole.CSN % 10 == 0)])
    assert fleet.features == ("egt", "fuel_flow", "vibration_fan", "altitude")
    assert fleet.histories[0].cycles.tolist() == list(range(100, 400, 10))


def test_usual_spellings_of_headers_and_phases():
    headers = {
        "ESN": "Engine S/N",
        "Tail": "A/C Reg",
        "FF": "WF",
        "VIB1": "N1 Vib",
        "EGTM": "EGT Margin",
        "ALT": "PALT",
    }
    frame = EXPORT.replace({"Phase": {"TAKEOFF": "T/O", "CRUISE": "Crz "}}).rename(columns=headers)
    assert_identical(read_fleet(frame), FLEET)
    assert usual_name(Feature("Sensed_WFuel", "WF", "a flow").in_phase("3")) == "fuel_flow"


def test_units_are_only_those_that_can_be_known():
    def units(frame):
        return [read_fleet(frame).catalogue[name].unit for name in ("egt", "egt_margin", "fuel_flow", "altitude")]

    assert units(EXPORT) == ["°C", "°C", "", "ft"]
    assert units(EXPORT.rename(columns={"FF": "FF (pph)", "EGT": "EGT [K]"})) == ["K", "°C", "lb/h", "ft"]
    assert units(EXPORT.assign(EGT=EXPORT.EGT * 1.8 + 132, ALT=EXPORT.ALT / 1000)) == ["", "", "", ""]


def test_a_switch_may_say_on_or_off():
    fleet = read_fleet(EXPORT.assign(Bleed=np.where(EXPORT.Phase == "CRUISE", "ON", "off")))
    assert np.nanmean(fleet.histories[0].values[:, -2:], axis=0).tolist() == [0, 1]


def test_cmapss_keeps_its_catalogue_beside_columns_that_airlines_have():
    frame = frame_of().rename(columns={"setting1": "altitude", "setting2": "Mach", "sensor9": "core speed"})
    fleet = read_fleet(
        frame.assign(EGT=1.0, N2=2.0, position=frame.sensor2, phase=np.where(frame.cycle > 9, "worn", "new"))
    )
    assert fleet.catalogue == cmapss_catalogue()
    assert_same(fleet)


def test_without_serial_numbers_a_place_on_an_aircraft_is_an_engine():
    fleet = read_fleet(export_of(2, 20).drop(columns="ESN").assign(Tail="N1"))
    assert [(h.engine, h.fittings[0].position) for h in fleet.histories] == [("N1-1", "1"), ("N1-2", "2")]


TIMES = {
    "ISO": lambda f: f,
    "day first": lambda f: f.assign(Timestamp=f.Timestamp.dt.strftime("%d/%m/%Y %I:%M %p")),
    "two columns": lambda f: f.assign(Timestamp=f.Timestamp.dt.date, Time=f.Timestamp.dt.strftime("%H:%M")),
    "beside a date": lambda f: f.assign(Date=f.Timestamp.dt.date),
    "Excel's": lambda f: f.assign(Timestamp=(f.Timestamp - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)),
    "Unix": lambda f: f.assign(Timestamp=f.Timestamp.astype("datetime64[s]").astype("int64")),
    "local times": lambda f: f.assign(
        Timestamp=(f.Timestamp - pd.Timedelta(hours=5))
        .dt.strftime("%FT%T-05:00")
        .where(f.Phase == "CRUISE", f.Timestamp.dt.strftime("%FT%TZ"))
    ),
    "beside flight numbers": lambda f: f.assign(Flight=400 + f.index % 7),
    "beside flight codes": lambda f: f.assign(Flight="XA12"),
}


@pytest.mark.parametrize("name", TIMES)
def test_flights_are_numbered_by_their_times(saved, name):
    fleet = read_fleet(saved(TIMES[name](EXPORT.drop(columns="CSN"))))
    for history, counted in zip(fleet.histories, FLEET.histories, strict=True):
        assert history.cycles.tolist() == list(range(1, len(counted.cycles) + 1))
        np.testing.assert_array_equal(history.values, counted.values)
        np.testing.assert_array_equal(history.dates, counted.dates)


@pytest.mark.parametrize("phases", [("TAKEOFF", "CRUISE"), ("z", "m", "a"), (1, 2, 3)])
def test_two_halves_of_different_flights_are_never_taken_for_one(phases):
    export = export_of(2, 400, missing=0.35, phases=phases)
    timed = read_fleet(export.drop(columns="CSN"))
    for history, counted in zip(timed.histories, read_fleet(export).histories, strict=True):
        np.testing.assert_array_equal(history.values, counted.values)


REFUSED = {
    'name their column "phase"': lambda f: f.drop(columns="Phase"),
    "lack the time of day": lambda f: f.drop(columns="CSN").assign(Timestamp=f.Timestamp.dt.date),
    "row 7, column 'Phase': the phase is empty": lambda f: f.assign(Phase=f.Phase.mask(f.index == 5)),
    "row 7, column 'Timestamp': the date is empty": lambda f: f.drop(columns="CSN").assign(
        Timestamp=f.Timestamp.mask(f.index == 5)
    ),
    "row 7, column 'Wash': 'planned' does not clearly": lambda f: f.assign(Wash=f.Wash.mask(f.index == 5, "planned")),
    "changes aircraft or position": lambda f: f.assign(ESN="1", CSN=f.index),
    "'E1' and 'e1' look like one engine": lambda f: f[f.ESN == "875001"].assign(
        ESN=lambda f: np.where(f.CSN < 120, "E1", "e1")
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_cause(saved, cause):
    with pytest.raises(InputError, match=cause):
        read_fleet(saved(REFUSED[cause](EXPORT)))


def test_words_in_the_shop_visit_column():
    frame = frame_of()
    history = read_fleet(
        frame.assign(shop_visit=frame.cycle.map({5: "not required", 9: "wash", 20: "Done"}))
    ).histories[0]
    assert (history.shop_visits, history.washes) == ((20,), (9,))


def test_ids_that_look_the_same_are_one_engine(saved):
    frame = frame_of()
    spellings = np.array(["É 1", "E\u0301 1", "É\xa01", "É\u202f1\u200e", "É  1"])[frame.index % 5]
    assert_same(
        read_fleet(
            saved(frame.assign(engine=frame.engine.map({"2": "É 2", "10": "É 10"}).fillna(pd.Series(spellings))))
        ),
        ids=["É 1", "É 2", "É 10"],
    )


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Łódź", "cp1250"), ("Plzeň", "cp1250"), ("Двигатель", "cp1251"), ("Señal", "cp1252"), ("µm°", "cp1252")],
)
def test_windows_code_pages(saved, name, encoding):
    frame = frame_of().assign(engine=lambda f: f"{name}-" + f.engine)
    fleet = read_fleet(saved(frame, encoding=encoding))
    assert_same(fleet, ids=[f"{name}-{number}" for number in (1, 2, 10)])
    assert (f"Windows-{encoding[2:]}" in describe_reading(fleet)) == name.isalpha()


def test_a_catalogue_with_the_usual_names_takes_the_usual_spellings(saved):
    rows = simulate_airline(2, seed=1, flights=30).table()
    export = saved(rows.rename(columns={"fuel_flow": "FF", "egt_margin": "EGTM", "altitude": "ALT"}))
    catalogue = saved("name,kind\nfuel_flow,sensor\negt_margin,sensor\naltitude,setting\n", "catalogue.csv")
    fleet = read_fleet(export, catalogue=catalogue)
    assert {fleet.catalogue[name].sensor for name in fleet.features} == {"fuel_flow", "egt_margin", "altitude"}


@pytest.mark.parametrize("typed", [33400, 334])
def test_a_mistyped_cycle_is_named(saved, typed):
    plan = replace(plan_airline(1, seed=1)[0], first_cycle=3200, last_cycle=3500)
    rows = simulate_airline([plan], seed=1, missing=0).table()
    with pytest.raises(InputError, match=f"cycle {typed} of engine 'SIM-001' is far out of order"):
        read_fleet(saved(rows.assign(cycle=rows.cycle.replace(3340, typed))))
