import csv
import re

from hypothesis import example, given
from hypothesis import strategies as st

from reportgen.store.names import engine_folders
from reportgen.store.tables import csv_lines, guard, read_table

AWKWARD = [
    "=1+1",
    "'=1",
    "+1",
    "@a",
    " =a",
    "NA",
    "007",
    "a,b",
    "a\r=b",
    "a\nb",
    'a"b',
    "../x",
    "A",
    "a",
    "CON",
    "x.",
    "é" * 200,
]
ids = st.lists(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1), min_size=1, unique=True)


@given(engines=ids)
@example(engines=AWKWARD)
def test_ids_come_back_from_a_csv_file_and_none_is_a_formula(tmp_path_factory, engines):
    path = tmp_path_factory.mktemp("table") / "engines.csv"
    path.write_bytes(csv_lines([("engine", "cycle"), *((guard(engine), 1) for engine in engines)]))
    assert read_table(path)["engine"].tolist() == engines
    with path.open(newline="", encoding="utf-8") as file:
        assert not any(row[0].lstrip().startswith(("=", "+", "-", "@")) for row in csv.reader(file))


@given(engines=ids)
@example(engines=AWKWARD)
def test_folders_are_safe_and_distinct_even_where_case_is_ignored(engines):
    folders = engine_folders(engines).values()
    assert len({folder.lower() for folder in folders}) == len(engines)
    assert all(re.fullmatch(r"[A-Za-z0-9][\w.~-]{0,63}", folder, re.ASCII) for folder in folders)


def test_a_safe_id_is_its_own_folder():
    assert engine_folders(["34", "N123-AB.2"]) == {"34": "34", "N123-AB.2": "N123-AB.2"}
