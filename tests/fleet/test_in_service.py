"""Dates, shop visits and catalogues."""

import numpy as np
import pandas as pd
import pytest

from reportgen.errors import InputError
from reportgen.fleet.catalogue import read_catalogue
from reportgen.fleet.history import Feature
from reportgen.fleet.reading.read import read_fleet
from tests.fleet.frames import FLEET, assert_same, frame_of

DAYS = pd.Series(pd.date_range("2024-01-02 23:30", periods=len(frame_of())))


def dates_of(fleet):
    return np.concatenate([history.dates for history in fleet.histories]).tolist()


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S-05:00", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y"),
        *("%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y", "%d/%m/%y", "%d-%m-%y"),
        *("%d-%b-%y %I.%M.%S.000 %p", "%d%b%Y:%H:%M:%S", "%Y%m%dT%H%M%S"),
    ],
)
def test_dates_in_any_one_spelling(saved, spelling):
    fleet = read_fleet(saved(frame_of().assign(Date=DAYS.dt.strftime(spelling))))
    assert dates_of(fleet) == DAYS.dt.date.tolist()


def test_dates_of_spreadsheets_and_data_frames(saved):
    serials = (DAYS - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    for data in (
        saved(frame_of().assign(timestamp=DAYS), "fleet.xlsx"),
        saved(frame_of().assign(time=DAYS.dt.tz_localize("America/Lima")), "fleet.parquet"),
        frame_of().assign(flight_date=DAYS.dt.date),
        frame_of().assign(date=serials),
        frame_of().assign(date=serials + 693_960),  # MATLAB's
        frame_of().assign(date=DAYS.dt.strftime("%d. %b %Y").str.replace("Mar", "Mär").str.replace("Feb", "févr.")),
    ):
        assert dates_of(read_fleet(data)) == DAYS.dt.date.tolist()


def test_ambiguous_dates_are_refused_until_their_order_is_given(saved):
    path = saved(frame_of().assign(Date="01/02/2024"))
    with pytest.raises(InputError, match=r"row 2, column 'Date'.*2024-02-01 or 2024-01-02.*date_dmy or date_mdy"):
        read_fleet(path)
    assert str(dates_of(read_fleet(path, columns={"Date": "date_dmy"}))[0]) == "2024-02-01"
    assert str(dates_of(read_fleet(path, columns={"Date": "date_mdy"}))[0]) == "2024-01-02"


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("soon", "not a date"), ("19725", "not a date"), ("30/02/2024", "not a date"), ("01/31/2024", "order")],
)
def test_a_wrong_date_is_named(saved, cell, cause):
    frame = frame_of().assign(date=DAYS.dt.strftime("%d/%m/%Y"))
    frame.loc[50, "date"] = cell
    with pytest.raises(InputError, match=f"row 52, column 'date': .*{cause}"):
        read_fleet(saved(frame))


@pytest.mark.parametrize("spelling", ["%y/%m/%d", "%y.%m.%d", "%y-%b-%d"])
def test_a_short_year_in_front_is_never_taken_for_the_day(spelling):
    frame = frame_of().assign(date=DAYS.dt.strftime(spelling))
    with pytest.raises(InputError, match="date_ymd"):
        read_fleet(frame)
    assert dates_of(read_fleet(frame, columns={"date": "date_ymd"})) == DAYS.dt.date.tolist()


def test_an_empty_date_costs_no_reading(saved):
    fleet = read_fleet(saved(frame_of().assign(date=DAYS.mask(DAYS.index == 3))))
    assert_same(fleet)
    assert np.flatnonzero(np.isnat(fleet.histories[0].dates)).tolist() == [3]


@pytest.mark.parametrize(
    "column",
    [
        lambda cycle: cycle.isin([8, 21]),
        lambda cycle: cycle.isin([8, 21]).astype(float),
        lambda cycle: cycle.map({8: "x", 21: "Overhaul"}),
        lambda cycle: np.where(cycle.isin([8, 21]), "Yes", "No"),
        lambda cycle: (cycle >= 8) * 1 + (cycle >= 21),
        lambda cycle: ((cycle >= 8) * 1 + (cycle >= 21) + 3).mask(cycle == 12),
        lambda cycle: np.select([cycle >= 21, cycle >= 8], ["2024-03-01", "2024-02-01"], "2019-05-01"),
    ],
)
def test_shop_visits_as_marks_counts_or_dates(saved, column):
    frame = frame_of()
    fleet = read_fleet(saved(frame.assign(**{"Shop visit": column(frame.cycle)}).sample(frac=1, random_state=1)))
    assert [history.shop_visits for history in fleet.histories] == [(8, 21), (8,), ()]


def test_a_maintenance_label_is_no_shop_visit_unless_the_user_says_so():
    frame = frame_of().assign(maintenance=lambda f: f.cycle == 170)
    assert read_fleet(frame).histories[2].shop_visits == ()
    assert read_fleet(frame, columns={"maintenance": "shop_visit"}).histories[2].shop_visits == (170,)


CATALOGUE = """name,symbol,description,unit,kind
egt,EGT,stage 1 gas temperature,°C,sensor
s1,,,,
alt,ALT,altitude,ft,setting
"""
FEATURES = (
    Feature("egt", "EGT", "stage 1 gas temperature", "°C"),
    Feature("s1", "s1", "s1"),
    Feature("alt", "ALT", "altitude", "ft", is_setting=True),
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        CATALOGUE,
        "Our sensors\n\n" + CATALOGUE.replace(",", ";").replace("\n", ";\r\n"),
        CATALOGUE.replace(",", "\t")
        .replace("kind", "Is setting")
        .replace("sensor", "no")
        .replace("ft\tsetting", "ft\tYES"),
    ],
)
def test_catalogues(saved, text, encoding):
    assert read_catalogue(saved(text, "sensors.csv", encoding=encoding)).features == FEATURES


def test_a_catalogue_of_names_alone(saved):
    assert [f.name for f in read_catalogue(saved("name\nProbe 1\nProbe 2\n")).features] == ["Probe 1", "Probe 2"]


def test_a_catalogue_gives_limits_and_the_way_a_sensor_gets_worse(saved):
    features = read_catalogue(saved("name;worse;low;high\negt;Up;;950,5\noil;down;25;\nn2;;;\n")).features
    assert [(f.worse, f.low, f.high) for f in features] == [("up", None, 950.5), ("down", 25, None), (None, None, None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("egt,EGT\n", "needs a header"),
        (CATALOGUE + "EGT,,,,\n", "row 5, column 'name': 'EGT' is listed twice"),
        (CATALOGUE + "cycle,,,,\n", "cannot be the name"),
        (CATALOGUE + "n1,,,,input\n", "row 5, column 'kind'"),
        ("name,kind\nalt,setting\n", "lists no sensor"),
        ("name,worse\negt,hot\n", "row 2, column 'worse'"),
        ("name,low,high\negt,9,8\n", "not above the low one"),
        ("name,high\negt,950 C\n", "not a number"),
    ],
)
def test_refused_catalogues(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_catalogue(saved(text))


def test_a_fleet_that_is_not_cmapss(saved):
    catalogue = read_catalogue(saved(CATALOGUE, "sensors.csv"))
    frame = frame_of()[["engine", "cycle", "sensor4", "sensor9", "setting1"]]
    named = frame.set_axis(["ESN", "CSN", "EGT (°C)", "S1", "Altitude"], axis="columns").iloc[:, ::-1]
    for path in (saved(named), saved(frame, "plain.csv", header=False)):
        fleet = read_fleet(path, catalogue=catalogue)
        assert (fleet.features, fleet.catalogue) == (("egt", "s1", "alt"), catalogue)
        np.testing.assert_array_equal(fleet.histories[0].values, FLEET.histories[0].values[:, [3, 8, 21]])


def test_a_header_may_repeat_or_correct_the_catalogues_unit(saved):
    catalogue = saved("name,unit\nff,kg/h\negt,°C\nvib_f,mm/s\noil,psi\n", "sensors.csv")
    headers = ["ESN", "CSN", "FF kg/h", "EGT (°F)", "vib_f", "Oil [psi]"]
    fleet = read_fleet(frame_of().iloc[:, :6].set_axis(headers, axis="columns"), catalogue=catalogue)
    assert [fleet.catalogue[name].unit for name in fleet.features] == ["kg/h", "°F", "mm/s", "psi"]


def test_cmapss_in_other_units_keeps_nasas_order(saved):
    catalogue = read_fleet(frame_of().rename(columns={"sensor2": "T24 (K)"})).catalogue
    assert_same(read_fleet(saved(frame_of(), header=False), catalogue=catalogue))
