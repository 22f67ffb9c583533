import numpy as np
import pandas as pd
import pytest

from reportgen.errors import InputError
from reportgen.fleet.reading.read import describe_reading, read_fleet
from tests.fleet.frames import LIVES, frame_of, lives


@pytest.mark.parametrize(
    "text",
    [
        "170 \n156 \n5 \n\n",
        "RUL\r\n170.0\r\n156.0\r\n5.0",
        "Truth for May\n\ncycles to go\n170\n156\n5\n",
        "RUL\n[cycles]\n170\n156\n5\n",
        "170,0\n156,0\n5,0\n".replace(",0", ",0;"),
        ",RUL\n0,170\n1,156\n2,5\n",
        ",0\n0,170\n1,156\n2,5\n",
        "10 5\n1 170\n2 156\n",
        "Remaining life;Unit;Note\n5;010;worn\n156;2.0;\n170;1;\n",
        "Report\nengine,left\n2,156\n1,170\n10,5\n",
    ],
)
def test_files(saved, text):
    fleet = read_fleet(frame_of(), rul=saved(text, "rul.txt"))
    assert lives(fleet) == LIVES
    assert [source.name for source in fleet.sources] == ["rul.txt"]


@pytest.mark.parametrize(
    "given",
    [
        LIVES,
        np.array(LIVES, float)[:, None],
        {10: 5, "2": 156, 1.0: 170},
        pd.Series(LIVES),
        pd.Series([5, 170, 156], index=[10, 1, 2]),
        pd.DataFrame(LIVES),
        pd.DataFrame({"rul": [5, 170, 156], "unit": [10, 1, 2]}),
    ],
)
def test_python_values(given):
    assert lives(read_fleet(frame_of(), rul=given)) == LIVES


def test_unknown_lives_are_left_empty(saved):
    assert lives(read_fleet(frame_of(), rul=saved("engine,rul\n1,\n2,156\n10,n/a\n"))) == [None, 156, None]
    assert lives(read_fleet(frame_of(), rul=[None, 156, np.nan])) == [None, 156, None]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("170\n156\n", "has 2 remaining lives, but the data has 3 engines"),
        ("170\n156\n5\n9\n", "has 4 remaining lives"),
        ("170\n-1\n5\n", "row 2, column '1': '-1' is not a remaining life"),
        ("RUL\n170\n0.5\n5\n", "row 3, column 'RUL'"),
        ("engine,rul\n1,170\n2,156\n", "lacks 1 of the data's 3 engines: '10'"),
        ("engine,rul\n1,170\n2,156\n10,5\n11,9\n", "does not have: '11'"),
        ("engine,rul\n1,170\n1,169\n2,156\n10,5\n", "engine '1' more than one"),
        ("RUL,Triebwerk\n5,10\n156,2\n170,1\n", "If 'Triebwerk' holds the ids"),
        ("engine,RUL (hours)\n1,340\n2,312\n10,10\n", "in hours"),
        ("1 1 5.5\n1 2 5.5\n1 3 5.5\n", "not a list of remaining lives"),
    ],
)
def test_refusals(saved, text, cause):
    with pytest.raises(InputError, match=rf"rul\.txt.*{cause}"):
        read_fleet(frame_of(), rul=saved(text, "rul.txt"))


def test_engine_order_is_by_number_and_is_never_guessed_for_names():
    frame = frame_of().sort_values(["engine", "cycle"])  # 1, 10, 2
    fleet = read_fleet(frame, rul=LIVES)
    assert lives(fleet) == LIVES
    assert "in order of engine number" in describe_reading(fleet)

    named = frame.assign(engine="N" + frame.engine)
    with pytest.raises(InputError, match="Add a column of ids"):
        read_fleet(named, rul=LIVES)
    assert lives(read_fleet(named.sample(frac=1, random_state=0), rul=LIVES)) == LIVES


def counting_down(frame):
    return frame.engine.map({"1": 200, "2": 170, "10": 180}) - frame.cycle


@pytest.mark.parametrize(
    ("column", "expected", "note"),
    [
        (counting_down, LIVES, ""),
        (lambda f: counting_down(f).where(~f.engine.duplicated(keep="last")), LIVES, ""),
        (lambda f: counting_down(f).where(f.engine.duplicated(keep="last")), LIVES, ""),
        (lambda f: f.engine.map({"1": 170, "2": 156, "10": 5}), LIVES, ""),
        (lambda f: counting_down(f).clip(upper=125), [None, None, 5], "capped"),
        (lambda f: counting_down(f).clip(upper=160), [None, 156, 5], "capped"),
        (lambda f: 125, [None] * 3, "capped"),
        (lambda f: counting_down(f) / 200, [None] * 3, "does not count down"),
    ],
)
def test_a_column(column, expected, note):
    fleet = read_fleet(frame_of().assign(RUL=column))
    assert lives(fleet) == expected
    assert note in " ".join(fleet.notes) and bool(note) == bool(fleet.notes)


def test_what_is_given_overrides_a_column():
    assert lives(read_fleet(frame_of().assign(RUL=counting_down), rul=[1, 2, 3])) == [1, 2, 3]
