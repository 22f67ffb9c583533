import gzip
import struct
import zipfile

import openpyxl
import pandas as pd
import pytest

from reportgen.errors import InputError
from reportgen.fleet.reading.read import read_fleet
from reportgen.tables import limits
from tests.fleet.frames import assert_same, frame_of


@pytest.mark.parametrize(
    ("limit", "value", "cause", "names"),
    [
        ("ROWS", 60, "60 rows", ["fleet.csv", "fleet.csv.gz", "fleet.zip", "fleet.parquet"]),
        ("ENGINES", 2, "2 engines", ["fleet.csv", "fleet.xlsx", "fleet.parquet"]),
        ("COLUMNS", 25, "25 columns", ["fleet.csv", "fleet.parquet"]),
        ("BYTES", 9000, "9,000 bytes", ["fleet.csv", "fleet.csv.gz", "fleet.zip", "fleet.parquet"]),
        ("WORKBOOK_BYTES", 9000, "9,000 bytes", ["fleet.xlsx"]),
        ("READINGS", 1000, "1,000 readings", ["fleet.csv", "fleet.xlsx", "fleet.parquet"]),
        ("SHEET_CELLS", 1000, "1,000 cells", ["fleet.xlsx"]),
    ],
)
def test_each_limit_holds_in_each_format(saved, monkeypatch, limit, value, cause, names):
    paths = [saved(frame_of(), name) for name in names]
    for path in paths:
        assert_same(read_fleet(path))
    monkeypatch.setattr(limits, limit, value)
    for path in paths:
        with pytest.raises(InputError, match=f"limit of {cause}"):
            read_fleet(path)


def test_a_file_of_exactly_the_most_rows_is_read(saved, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", len(frame_of()))
    assert_same(read_fleet(saved(frame_of(), lineterminator="\r\n")))


def test_small_files_that_unpack_to_too_much(saved):
    with pytest.raises(InputError, match="30,000,000 rows"):
        read_fleet(saved(gzip.compress(b"1\n" * 30_000_002, 1)))
    with pytest.raises(InputError, match="a line of over"):
        read_fleet(saved(gzip.compress(b"1," * 2_000_000, 1)))
    with pytest.raises(InputError, match="nearly empty"):
        read_fleet(saved(frame_of().to_csv() * 4 + "1\n" * 100_000 + "1," * 1900))
    with pytest.raises(InputError, match="100,000 engines"):
        read_fleet(pd.DataFrame({"engine": range(100_001), "cycle": 1, "T24": 1.0}))


def test_a_stray_cell_in_the_far_corner_of_a_sheet(saved):
    path = saved(frame_of(), "fleet.xlsx")
    workbook = openpyxl.load_workbook(path)
    workbook.active["XFD1048576"].number_format = "0.0"
    workbook.save(path)
    assert_same(read_fleet(path))
    workbook.active["XFD1048576"] = 1
    workbook.save(path)
    with pytest.raises(InputError, match="row 1,048,576 and column 16,384"):
        read_fleet(path)


def test_a_workbook_that_understates_its_size(saved):
    path = saved(frame_of(), "fleet.xlsx")
    size = zipfile.ZipFile(path).getinfo("xl/worksheets/sheet1.xml").file_size
    with pytest.raises(InputError, match="cannot be read"):
        read_fleet(saved(path.read_bytes().replace(struct.pack("<I", size), struct.pack("<I", 100)), "small.xlsx"))


def test_one_long_text_shared_by_many_cells(tmp_path):
    with zipfile.ZipFile(tmp_path / "fleet.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>a</t></si><si><t>{'a' * 3_000_000}</t></si></sst>")
        archive.writestr("xl/worksheets/sheet1.xml", "".join(f'<c r="A{n}" t="s"><v>1</v></c>' for n in range(1, 1000)))
    with pytest.raises(InputError, match="2,000,000,000 bytes"):
        read_fleet(tmp_path / "fleet.xlsx")
