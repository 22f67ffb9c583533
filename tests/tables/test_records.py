import subprocess
import sys

import pytest

from reportgen.errors import InputError
from reportgen.tables import text as text_tables
from reportgen.tables.records import read_records

PATTERNS = {"email": "e?mail", "engines": "engines?"}


def read(tmp_path, text):
    (tmp_path / "list.csv").write_text(text)
    table = read_records(tmp_path / "list.csv", PATTERNS, required=["email"])
    return [(row.number, row.cells["email"], row.cells["engines"], *row.others) for row in table.rows]


@pytest.mark.parametrize("block", [5, 1000])
@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("E-mail\nA B <a@x>, b@x\n", [(2, "A B <a@x>, b@x", "")]),
        ("email,engines\na@x,3;34;81\nb@x\n", [(2, "a@x", "3;34;81"), (3, "b@x", "")]),
        ("Our list, May\n\nnote;email\n# none, yet\n\nx, y;a@x\nnote;email\n", [(6, "a@x", "", "x, y")]),
        ('email,engines\na@x,"1\n2\n""3"""\nb@x, "4,5"', [(2, "a@x", '1\n2\n"3"'), (3, "b@x", "4,5")]),
        ('email,engines\na@x,5" fan\nb@x,7\n', [(2, "a@x", '5" fan'), (3, "b@x", "7")]),
    ],
)
def test_rows_of_words(tmp_path, monkeypatch, text, rows, block):
    monkeypatch.setattr(text_tables, "_BLOCK_CHARACTERS", block)
    assert read(tmp_path, text) == rows


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("engines\n1\n", "needs a header with email"),
        ("email,mail\na@x,b@x\n", "more than one email column"),
        ("email,engines\na@x,3,34\n", "row 2: it has 3 cells where 2"),
        ('email,engines\na@x,"3\nb@x,4\n', "row 2: a quotation mark"),
        ('email,note,engines\na@x,,"3\nb@x,,4\nc@x,,"5\n', "row 2: a quotation mark"),
    ],
)
def test_no_cell_or_row_is_lost_in_silence(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_a_text_file_is_read_without_importing_pandas(tmp_path):
    (tmp_path / "fleet.csv").write_text("engine,cycle,date,EGT\n1,1,2026-01-01 10:00,700.5\n1,2,2026-01-02 10:00,\n")
    code = "import sys, reportgen; reportgen.read_fleet(sys.argv[1]); sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, tmp_path / "fleet.csv"], check=True)
