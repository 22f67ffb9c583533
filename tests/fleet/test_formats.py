"""Every way of saving the same fleet gives the same values, and so the same scores."""

import gzip
import re
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reportgen.detector.bundle import open_detector
from reportgen.detector.scoring import score_fleet
from reportgen.errors import InputError
from reportgen.fleet.catalogue import cmapss_catalogue
from reportgen.fleet.reading.headers import NASA_ORDER
from reportgen.fleet.reading.read import read_fleet
from reportgen.fleet.simulator import simulate_fleet
from reportgen.resources import DEMO_DETECTOR
from reportgen.tables import text as text_tables
from tests.fleet.frames import FLEET, LIVES, assert_same, frame_of, lives

CATALOGUE = [cmapss_catalogue()[name] for name in NASA_ORDER]
HEADERS = [
    ["engine", "cycle", *NASA_ORDER],
    ["unit", "time", "p1", "p2", "p3", *(f"s{n}" for n in range(1, 22))],
    [
        "Unit No.",
        "Time, in cycles",
        *(f"Op. Setting {n}" for n in (1, 2, 3)),
        *(f"SENSOR_{n:02}" for n in range(1, 22)),
    ],
    ["ESN", "CSN", *(f"{feature.symbol} ({feature.unit or '-'})" for feature in CATALOGUE)],
    ["Tail number", "flightCycle", *(feature.description.title() for feature in CATALOGUE)],
    ["id", "cycles", *(f"os{n}" for n in range(3)), *(f"sensor measurement {n}" for n in range(21))],
    ["Engine", "Cycles", *(f"Sensor{n}" for n in range(1, 25))],
]
IDS = [
    (["1", "2", "10"], ["1", "2", "10"]),
    ([1.0, 2.0, 10.0], ["1", "2", "10"]),
    (["N9ÑA", "N10ÑA", "NA"], ["N9ÑA", "N10ÑA", "NA"]),
    (["1e3", "007", "a;b, =c"], ["1e3", "007", "a;b, =c"]),
]


@settings(max_examples=50, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    kind=st.sampled_from(["csv", "csv", "csv", "xlsx", "parquet", "frame"]),
    header=st.sampled_from([*HEADERS, None]),
    ids=st.sampled_from(IDS),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    habits=st.sets(
        st.sampled_from(["index", "extra", "rows", "columns", "quotes", "commas", "title", "blank", "trailing", "rul"])
    ),
    seed=st.integers(0, 9),
)
def test_any_combination_of_habits(saved, kind, header, ids, separator, encoding, line_end, habits, seed):
    frame = frame_of()
    if "rul" in habits:
        frame["RUL"] = frame.engine.map({"1": 200, "2": 170, "10": 180}) - frame.cycle
    frame["engine"] = frame.engine.map(dict(zip(["1", "2", "10"], ids[0], strict=True)))
    frame.columns = [*(header or range(26)), *frame.columns[26:]] if header else range(frame.shape[1])
    if "rows" in habits:
        frame = frame.sample(frac=1, random_state=seed)
    if header and "extra" in habits:
        frame.insert(3, "Remarks", 'ok, "so far"')
        frame["sensor_2_mean"] = 1.5
    if header and "columns" in habits:
        frame = frame.sample(frac=1, axis="columns", random_state=seed)
    options = {"index": "index" in habits, "header": header is not None}
    if kind == "frame":
        data = frame
    elif kind == "parquet":
        data = saved(frame.rename(columns=str), "fleet.parquet", index="index" in habits)
    elif kind == "xlsx":
        data = saved(frame, "fleet.xlsx", startrow=2 * ("title" in habits), startcol=int("blank" in habits), **options)
    else:
        decimal = "," if "commas" in habits else "."
        lines = frame.to_csv(sep=separator, decimal=decimal, quoting=int("quotes" in habits), **options).splitlines()
        if "blank" in habits:
            lines[5:5] = ["", separator * 8]
        if "title" in habits:
            lines[:0] = ["Engine data, 2024", f"Exported{separator}31.01.2024", ""]
        data = saved("".join(line + separator * ("trailing" in habits) + line_end for line in lines), encoding=encoding)

    fleet = read_fleet(data)
    assert_same(fleet, ids=ids[1])
    assert lives(fleet) == (LIVES if "rul" in habits else [None] * 3)


def test_a_saved_file_scores_as_the_fleet_it_came_from(saved):
    fleet = simulate_fleet(3, seed=8, conditions=3)
    frame = frame_of(fleet).sample(frac=1, random_state=0).set_axis(HEADERS[3], axis="columns")
    detector = open_detector(DEMO_DETECTOR)
    expected = np.concatenate([engine.scores for engine in score_fleet(detector, fleet)])
    assert np.isfinite(expected).sum() > 100
    for path in (saved(frame, sep=";", decimal=","), saved(frame, "fleet.xlsx"), saved(frame, "fleet.parquet")):
        scores = np.concatenate([engine.scores for engine in score_fleet(detector, read_fleet(path))])
        np.testing.assert_array_equal(scores, expected)


def plain(**options):
    return frame_of().to_csv(index=False, **options)


def with_line(text, place, line):
    lines = text.splitlines()
    return "\n".join([*lines[:place], line, *lines[place:]])


TEXTS = {
    "NASA's": lambda: plain(sep=" ", header=False).replace("\n", "  \n"),
    "aligned": lambda: frame_of().to_string(index=False, float_format="{:.4f}".format),
    "numpy's savetxt": lambda: "# " + frame_of().astype(float).to_csv(sep=" ", index=False, float_format="%.18e"),
    "R's write.table": lambda: frame_of().to_csv(sep=" ", index_label=False, quoting=2),
    "numbered by pandas": lambda: frame_of().set_axis(range(26), axis="columns").to_csv(),
    "numbered by R": lambda: plain(header=[f"V{n}" for n in range(1, 27)]),
    "a header in another language": lambda: plain(header=["Triebwerk", "Flug", *(f"Wert {n}" for n in range(24))]),
    "no header and a column more": lambda: frame_of().assign(note="ok").to_csv(index=False, header=False),
    "no header and the settings last": lambda: plain(header=False, columns=["engine", "cycle", *FLEET.features]),
    "empty sensors 22 and 23": lambda: frame_of().assign(sensor22=None, sensor23=None).to_csv(index=False),
    "sensors named by column": lambda: plain(header=["unit", "cycle", *(f"s{n}" for n in range(2, 26))]),
    "spaces after commas": lambda: plain(quoting=2).replace(",", ", "),
    "Excel's hint": lambda: "sep=;\n" + plain(sep=";"),
    "figures above the header": lambda: "Engines,3,Rows,70" + "," * 22 + "\n" + plain(),
    "figures above rows without header": lambda: "Week 12 2024\n" + plain(sep=" ", header=False),
    "thousands commas": lambda: plain(float_format="{:,.4f}".format),
    "thousands points": lambda: plain(sep=";", float_format="{:_.4f}".format).translate({46: ",", 95: "."}),
    "typographic minus": lambda: plain().replace("-", "−"),
    "trailing minus": lambda: re.sub(r"-([0-9.]+)", r"\1-", plain()),
    "spaces and decimal commas": lambda: plain(sep=" ", decimal=","),
    "a row of units": lambda: with_line(plain(), 1, ",," + ",".join(feature.unit for feature in CATALOGUE)),
    "a repeated header": lambda: with_line(plain(), 31, plain().splitlines()[0]),
    "a comment": lambda: with_line(plain(), 20, "# checked by the night shift"),
    "a row of totals": lambda: plain() + "Total" + ",12" * 25,
    "a row of totals named in the cycle's column": lambda: plain() + ",Total" + ",12" * 24,
    "Excel's subtotals": lambda: with_line(plain(), 31, "1 Ergebnis" + ",465" * 25) + "\n10 Total" + ",12" * 25,
    "a total under each engine": lambda: with_line(plain(), 31, "Total" + ",465" * 25) + "\nTotal" + ",12" * 25,
    "statistics": lambda: (
        plain() + "".join(name + ",12.5" * 25 + "\n" for name in ("mean", "min", "max", "std", "count"))
    ),
    "a row commented out": lambda: with_line(plain(), 5, "#1,4" + ",0" * 24),
    "NASA's with a row commented out": lambda: with_line(plain(sep=" ", header=False), 5, "# 1 4" + " 0" * 24),
    "a comment with numbers": lambda: with_line(plain(), 20, "# washed engines 1,2,10"),
    "a title over an engine": lambda: with_line(plain(sep=" ", header=False), 30, "Engine 2"),
    "a repeated header of numbers": lambda: with_line(plain(header=list(range(26))), 31, ",".join(map(str, range(26)))),
    "repeated rows": lambda: plain() + plain(header=False),
    "ids given once": lambda: frame_of().assign(engine=lambda f: f.engine.mask(f.engine.duplicated())).to_csv(),
    "line breaks in cells": lambda: frame_of().assign(note="one\ntwo\n").to_csv(index=False),
}


@pytest.mark.parametrize("block", [2500, 1_000_000])
@pytest.mark.parametrize("name", TEXTS)
def test_text_as_people_and_programs_write_it(saved, monkeypatch, name, block):
    monkeypatch.setattr(text_tables, "_BLOCK_CHARACTERS", block)
    assert_same(read_fleet(saved(TEXTS[name]())))


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.set_index(["engine", "cycle"]),
        lambda frame: frame.astype(dict.fromkeys(NASA_ORDER, "float32")),
        lambda frame: frame.astype(str),
        lambda frame: frame.astype({"engine": "category", "sensor2": "category"}),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.assign(tags=[[1, 2]] * len(frame)),
    ],
)
def test_data_frames_and_parquet_of_any_type(saved, change):
    frame = change(frame_of())
    before = frame.copy()
    assert_same(read_fleet(frame))
    assert_same(read_fleet(saved(frame, "fleet.parquet", index=None)))
    pd.testing.assert_frame_equal(frame, before)


def test_parquet_is_read_without_the_notes_that_pandas_leaves_in_it(tmp_path):
    table = pa.Table.from_pandas(frame_of()).replace_schema_metadata({"pandas": "{damaged"})
    pq.write_table(table, tmp_path / "fleet.parquet")
    assert_same(read_fleet(tmp_path / "fleet.parquet"))


def test_merged_cells_of_ids(saved):
    assert_same(read_fleet(saved(frame_of().set_index(["engine", "cycle"]), "fleet.xlsx", index=True)))


def test_the_content_decides_and_not_the_extension(saved):
    assert_same(read_fleet(saved(saved(frame_of(), "fleet.xlsx").read_bytes(), "fleet.csv")))
    assert_same(read_fleet(saved(plain(), "fleet.xlsx")))


def test_packed_files(saved, tmp_path):
    assert_same(read_fleet(saved(gzip.compress(plain().encode()), "fleet.csv.gz")))
    with zipfile.ZipFile(tmp_path / "one.zip", "w") as archive:
        archive.writestr("export/fleet.csv", plain())
        archive.writestr("__MACOSX/export/._fleet.csv", "")
    assert_same(read_fleet(tmp_path / "one.zip"))
    with zipfile.ZipFile(tmp_path / "one.zip", "a") as archive:
        archive.writestr("other.csv", plain())
    with pytest.raises(InputError, match=r"one\.zip#NAME"):
        read_fleet(tmp_path / "one.zip")
    assert_same(read_fleet(f"{tmp_path}/one.zip#fleet.csv"))


def test_the_one_sheet_of_histories_is_found_and_two_are_never_chosen_between(tmp_path):
    path = tmp_path / "fleet.xlsx"
    with pd.ExcelWriter(path) as workbook:
        pd.DataFrame({"Read me": ["Exported weekly"]}).to_excel(workbook, sheet_name="About")
        pd.DataFrame().to_excel(workbook, sheet_name="Blank")
        frame_of().to_excel(workbook, sheet_name="May")
        pd.DataFrame({"engine": [1, 2, 10], "RUL": LIVES}).to_excel(workbook, sheet_name="Life", index=False)
    fleet = read_fleet(path, rul=f"{path}#Life")
    assert_same(fleet)
    assert lives(fleet) == LIVES

    with pd.ExcelWriter(path, mode="a") as workbook:
        frame_of().head(20).to_excel(workbook, sheet_name="April")
    with pytest.raises(InputError, match=r"'May', 'April'.*fleet\.xlsx#May"):
        read_fleet(path)
    assert_same(read_fleet(f"{path}#May"), FLEET)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    kind=st.sampled_from(["csv", "xlsx", "parquet"]),
    place=st.floats(0, 1),
    junk=st.binary(max_size=6),
    cut=st.booleans(),
)
def test_a_damaged_file_is_read_or_refused_in_plain_words(saved, tmp_path, kind, place, junk, cut):
    whole = tmp_path / f"whole.{kind}"
    content = (whole if whole.exists() else saved(frame_of(), whole.name)).read_bytes()
    at = int(place * len(content))
    try:
        fleet = read_fleet(saved(content[:at] + junk + (b"" if cut else content[at + len(junk) :]), "damaged"))
    except InputError as error:
        assert "damaged" in str(error)
        assert len(str(error).splitlines()) == 1
    else:
        assert all((np.diff(history.cycles) > 0).all() for history in fleet.histories)
