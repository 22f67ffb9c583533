"""What is wrong with a file is refused with its place, or costs only the cells it touches."""

import numpy as np
import pandas as pd
import pytest

from reportgen.errors import InputError
from reportgen.fleet.catalogue import cmapss_catalogue
from reportgen.fleet.history import Gap, GapKind
from reportgen.fleet.reading.headers import NASA_ORDER
from reportgen.fleet.reading.numbering import feature_names
from reportgen.fleet.reading.read import describe_reading, read_fleet
from reportgen.tables import text as text_tables
from tests.fleet.frames import FLEET, assert_same, frame_of


def with_cell(row, column, value):
    frame = frame_of().astype(object)
    frame.loc[row, column] = value
    return frame


@pytest.mark.parametrize("name", ["fleet.csv", "fleet.xlsx"])
@pytest.mark.parametrize(
    "cell", [None, " ", "NA", "n/a", "NaN", "(null)", "k.A.", "-", "#DIV/0!", "inf", "-Infinity", 9.9e37]
)
@pytest.mark.parametrize("row", [0, 7])
def test_an_empty_cell_costs_only_itself(saved, name, cell, row):
    history = read_fleet(saved(with_cell(row, "sensor4", cell), name)).histories[0]
    expected = FLEET.histories[0].values.copy()
    expected[row, 3] = np.nan
    np.testing.assert_array_equal(history.values, expected)
    assert history.gaps == (Gap(GapKind.EMPTY_CELLS, row + 1, row + 1, "sensor4"),)


def test_gaps_empty_rows_and_conflicts_are_told_apart(saved):
    frame = frame_of().drop(index=[4, 5, 6])
    frame.loc[0, list(NASA_ORDER)] = np.nan
    disputed = frame.loc[[19, 20]].assign(sensor2=1.0)
    partial = frame.loc[[24]].assign(sensor3=np.nan)
    fleet = read_fleet(saved(pd.concat([frame, disputed, partial])))
    history = fleet.histories[0]

    assert history.gaps == (
        Gap(GapKind.EMPTY_CELLS, 1, 1),
        Gap(GapKind.MISSING_CYCLES, 5, 7),
        Gap(GapKind.CONFLICTING_ROWS, 20, 21),
    )
    assert [(history.cycles[row], column) for row, column in np.argwhere(np.isnan(history.values))[24:]] == [
        (20, 1),
        (21, 1),
    ]
    assert "disagree" in describe_reading(fleet)


@pytest.mark.parametrize("separator", [" ", ","])
def test_a_row_that_lost_a_cell_is_never_shifted(saved, separator):
    lines = frame_of().to_csv(index=False, header=False, sep=separator).splitlines()
    cells = lines[9].split(separator)
    lines[9] = separator.join(cells[:6] + cells[7:])
    fleet = read_fleet(saved("\n".join(lines)))
    assert fleet.histories[0].gaps == (Gap(GapKind.EMPTY_CELLS, 10, 10),)
    assert "too few cells, whose readings count as empty: 10." in describe_reading(fleet)


def test_a_huge_gap_takes_no_room(saved):
    history = read_fleet(saved(with_cell(29, "cycle", 999_999_999))).histories[0]
    assert (len(history.cycles), history.gaps) == (30, (Gap(GapKind.MISSING_CYCLES, 30, 999_999_998),))


@pytest.mark.parametrize("name", ["fleet.csv", "fleet.xlsx"])
@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("sensor7", "about 5", "'about 5' is not a number"),
        ("sensor7", "1_000", "'1_000' is not a number"),
        ("sensor7", True, "'True' is not a number"),
        ("cycle", 2.5, "'2.5' is not a cycle"),
        ("cycle", -1, "'-1' is not a cycle"),
        ("cycle", 1_700_000_000, "'1700000000' is not a cycle"),
        ("cycle", None, "the cycle is empty"),
        ("engine", None, "the engine is empty"),
    ],
)
def test_errors_name_the_file_row_and_column(saved, monkeypatch, name, column, cell, cause):
    monkeypatch.setattr(text_tables, "_BLOCK_CHARACTERS", 1000)
    with pytest.raises(InputError, match=f"{name}, row 42, column '{column}': {cause}"):
        read_fleet(saved(with_cell(40, column, cell), name))


def test_row_numbers_count_titles_and_empty_lines(saved):
    lines = with_cell(40, "sensor7", "x").to_csv(index=False).splitlines()
    with pytest.raises(InputError, match="row 46, column 'sensor7'"):
        read_fleet(saved("\n".join(["Title", "", *lines[:20], "", "", *lines[20:]])))


REFUSED = {
    "is empty": lambda f: "\n\n",
    "a header but no rows": lambda f: f.head(0),
    "no engine column": lambda f: f.drop(columns="engine"),
    "no cycle column and no date .not understood: 'hours'": lambda f: f.rename(columns={"cycle": "hours"}),
    "no known sensor column.*--catalogue": lambda f: f[["engine", "cycle"]].assign(Probe=1.5),
    "'sensor2'.*'T24'.* both mean sensor2": lambda f: f.assign(T24=1.0),
    "no header and 25 columns": lambda f: f.drop(columns="sensor5").to_csv(index=False, header=False),
    "only one row per engine": lambda f: f.drop(columns="sensor5").to_csv(header=False),
    "one row per engine.*already scaled": lambda f: (
        f.groupby("engine").tail(1).assign(**dict.fromkeys(NASA_ORDER, 0.5))
    ),
    "share an id": lambda f: pd.concat([f, f.assign(sensor2=f.sensor2 + 1)]),
    "numbers its sensors from 1 to 24": lambda f: f.assign(**dict.fromkeys(NASA_ORDER, 0.5)).set_axis(
        ["engine", "cycle", *(f"Sensor{n}" for n in range(1, 25))], axis="columns"
    ),
    "row 12: it has 27 cells": lambda f: with_cell(10, "sensor2", "642_5").to_csv(index=False).replace("_", ","),
    "row 12: a quotation mark": lambda f: with_cell(10, "sensor21", "_1").to_csv(index=False).replace("_", '"'),
    "'1,589' could have a decimal mark": lambda f: "engine;cycle;T30\n1;1;1,589\n1;2;1,590\n",
    "row 72, column 'sensor8': another header has 'NRf'": lambda f: (
        f.to_csv(index=False) + f.rename(columns={"sensor8": "NRf", "sensor13": "Nf"}).to_csv(index=False)
    ),
    "row 5.*'23,419' could have": lambda f: "engine;cycle;W32\n1;1;23.41\n1;2;23.42\n1;3;23,4\n1;4;23,419\n",
    "row 5.*another decimal mark": lambda f: "engine;cycle;W32\n1;1;23.41\n1;2;23.42\n1;3;23,419\n1;4;23,4\n",
    "engine '1' has two different sets of rows.*start again": lambda f: pd.concat([f, f[30:36].assign(engine="1")]),
    "engine '10' flew its last cycles before its first": lambda f: pd.concat(
        [f.assign(date="2024-01-31"), f[30:36].assign(engine="10", date="2024-06-30")]
    ),
    "is JSON": lambda f: f.to_json(orient="records"),
    "a MATLAB file": lambda f: b"MATLAB 5.0 MAT-file\0\xa0",
    "a pickle": lambda f: b"\x80\x04\x95abc",
    r"an \.xls workbook": lambda f: b"\xd0\xcf\x11\xe0abc",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_cause(saved, cause):
    with pytest.raises(InputError, match=rf"fleet\.csv.*{cause}"):
        read_fleet(saved(REFUSED[cause](frame_of())))


def test_what_is_no_file(tmp_path):
    for data, cause in [(tmp_path / "absent.csv", "does not exist"), (tmp_path, "folder"), ([1, 2], "not int")]:
        with pytest.raises(InputError, match=cause):
            read_fleet(data)


def test_a_mapping_settles_what_the_header_cannot(saved):
    frame = frame_of().rename(columns={"engine": "Pylon", "sensor4": "EGT, hot"}).assign(T24=0.0)
    path = saved(frame)
    fleet = read_fleet(path, columns={"pylon": "engine", "EGT, hot": "T50", "27": "ignore"})
    assert_same(fleet)
    assert "'Pylon' = engine" in describe_reading(fleet)
    assert "Ignored columns: 'T24'." in describe_reading(fleet)
    for mapping, cause in [({"EPR2": "sensor4"}, "no column"), ({"Pylon": "sensor99"}, "unknown meaning")]:
        with pytest.raises(InputError, match=cause):
            read_fleet(path, columns=mapping)


def test_a_mapping_by_number_for_a_file_without_header(saved):
    frame = frame_of()
    swapped = saved(frame[["cycle", "engine", *NASA_ORDER]], header=False)
    assert_same(read_fleet(swapped, columns={"1": "cycle", "2": "engine"}))
    few = saved(frame[["sensor4", "engine", "sensor2", "cycle"]], header=False)
    fleet = read_fleet(few, columns={"1": "sensor4", "2": "engine", "4": "cycle"})
    assert fleet.features == ("sensor4",)
    np.testing.assert_array_equal(fleet.histories[0].values[:, 0], FLEET.histories[0].values[:, 3])


def test_numbering_from_zero_is_seen_when_sensor_zero_was_dropped(saved):
    kept = [2, 3, 4, 7, 11, 12, 15]
    frame = frame_of()[["engine", "cycle", *(f"sensor{n}" for n in kept)]]
    fleet = read_fleet(saved(frame, header=["engine", "cycle", *(f"s_{n - 1}" for n in kept)]))
    assert fleet.features == tuple(f"sensor{n}" for n in kept)
    assert "'s_1' was read as sensor2" in describe_reading(fleet)


def test_an_engine_far_from_healthy_keeps_its_numbering():
    frame = frame_of()
    fleet = read_fleet(frame.assign(sensor2=frame.sensor2 * 3, sensor7=-1.0))
    assert (fleet.features, fleet.notes) == (FLEET.features, ())


def test_stated_units_reach_the_catalogue(saved):
    fleet = read_fleet(saved(frame_of().rename(columns={"sensor2": "T24 [K]", "sensor3": "T30_degC"})))
    assert [fleet.catalogue[f"sensor{n}"].unit for n in (2, 3, 4)] == ["K", "°C", "°R"]
    assert "T24 in K, T30 in °C" in describe_reading(fleet)


def test_ids_that_look_alike_stay_apart_and_are_pointed_out(saved):
    frame = frame_of()
    fleet = read_fleet(saved(frame.assign(engine=frame.engine.map({"1": "007", "2": "7", "10": "7.5"}))))
    assert_same(fleet, ids=["007", "7", "7.5"])
    assert "'007' and '7' were read as different engines" in describe_reading(fleet)


@pytest.mark.parametrize("ids", [["737 MAX", "All", "Max"], ["#1", "#2", "#10"]])
def test_engines_may_be_called_like_totals_and_comments(saved, ids):
    frame = frame_of().replace({"engine": dict(zip(["1", "2", "10"], ids, strict=True))})
    assert_same(read_fleet(saved(frame.sample(frac=1, random_state=0))), ids=ids)


@pytest.mark.parametrize("first", [20, 300])
@pytest.mark.parametrize("other", [{"sep": "\t"}, {"sep": " ", "header": False}, {"sep": ";", "decimal": ","}])
def test_rows_added_with_another_separator_are_never_dropped(saved, first, other):
    frame = pd.concat([frame_of().assign(engine=lambda f, copy=copy: f.engine + copy) for copy in "12345"])
    with pytest.raises(InputError, match=r"row \d+: its cells are separated"):
        read_fleet(saved(frame[:first].to_csv(index=False) + frame[first:].to_csv(index=False, **other)))


def test_a_subset_is_refused_for_a_single_table(saved):
    for data in (saved(frame_of()), frame_of()):
        with pytest.raises(InputError, match=r"--subset .* is a single table"):
            read_fleet(data, subset="FD001")


def test_a_column_without_readings_is_left_out(saved):
    fleet = read_fleet(saved(frame_of().assign(sensor5=None)))
    assert fleet.features == tuple(name for name in FLEET.features if name != "sensor5")
    assert "left out: 'sensor5'" in describe_reading(fleet)


@pytest.mark.parametrize(
    ("header", "meaning"),
    [
        ("sm_11", "sensor11"),
        ("SensorMeasure11", "sensor11"),
        ("Sensor 11 (Ps30)", "sensor11"),
        ("s11_Ps30", "sensor11"),
        ("(HPC outlet Static pressure) (psia)", "sensor11"),
        ("Total temperature at LPC outlet", "sensor2"),
        ("(Physical fan speed) (rpm)", "sensor8"),
        ("(Ratio of fuel flow to Ps30) (pps/psia)", "sensor12"),
        ("NF_DMD", "sensor18"),
        ("P2", "sensor5"),
        ("operational setting 3", "setting3"),
        ("Altitude", "setting1"),
        ("sensor2.1", None),
        ("sensor_2_rolling_mean", None),
        ("T24_diff", None),
        ("s2_T30", None),
    ],
)
def test_spellings(header, meaning):
    assert feature_names([header], cmapss_catalogue()) == [meaning]


def test_a_subset_that_the_file_is_named_for_is_accepted(tmp_path):
    frame_of().to_csv(tmp_path / "test_FD001.csv", index=False)
    assert_same(read_fleet(tmp_path / "test_FD001.csv", subset="fd001"))
