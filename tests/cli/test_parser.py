import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest

from reportgen.cli.main import main
from reportgen.cli.parser import parse
from reportgen.cli.reference import reference


def options(arguments):
    return parse(arguments).options


def config(tmp_path, text):
    path = tmp_path / "options.toml"
    path.write_text(text)
    return str(path)


def test_a_file_can_hold_any_kind_of_option(tmp_path):
    path = config(
        tmp_path,
        """
        fleet_name = "--North"
        logo = "logo.png"
        lang = ["en", "es"]
        jobs = 3
        as-of = 2026-12-01
        replace = true
        use-settings = false
        smtp = "smtps://localhost:465"
        [columns]
        "EGT, hot" = "sensor4"
        [run]
        title = "Weekly"
        """,
    )
    args = options(["run", "--config", path])
    assert (args.fleet_name, args.title, args.lang, args.jobs) == ("--North", "Weekly", ("en", "es"), 3)
    assert (args.replace, args.use_settings) == (True, False)
    assert args.as_of == date(2026, 12, 1)
    assert args.logo == tmp_path / "logo.png"
    assert args.columns == {"EGT, hot": "sensor4"}


def test_the_command_line_replaces_what_the_file_says(tmp_path):
    path = config(tmp_path, '[mail]\nfrom = "a@example.org"\nto = ["all@example.org"]')
    args = options(["mail", "run", "--config", path, "--to=me@example.org"])
    assert (args.run, args.sender, args.to) == (Path("run"), "a@example.org", ("me@example.org",))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("titel = 'x'", "titel"), ("jobs = 'many'", "--jobs"), ("replace = 'yes'", "true or false"), ("a b", "TOML")],
)
def test_a_bad_file_names_the_cause(tmp_path, capsys, text, cause):
    assert main(["run", "--config", config(tmp_path, text)]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [[], ["rnu"], ["run", "--formt", "pdf"], ["run", "--columns", "EGT"], ["train"]])
def test_bad_usage_takes_one_line(capsys, arguments):
    assert main(arguments) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_parsing_imports_no_library():
    program = "import sys, reportgen.cli.main as m; m.main(['run', '--formt']); print('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"


def test_one_file_serves_training_and_running_a_named_detector(tmp_path):
    path = config(tmp_path, 'histories = "failed"\nmodel = "mine"')
    assert options(["run", "--config", path]).histories is None
    assert options(["train", "old.csv", "--config", path, "--out", "mine"]).histories == "failed"
    training = options(["run", "--config", path, "--train", "old.csv"])
    assert (training.model, training.histories) == (None, "failed")


def test_a_repeated_list_adds_up():
    args = options(["run", "--lang", "en", "--lang", "es", "--engines", "1,2", "--engines=3"])
    assert (args.lang, args.engines) == (("en", "es"), ("1", "2", "3"))


def test_data_may_be_several_files_around_the_options():
    assert options(["run", "a.csv", "--jobs", "1", "b.csv"]).data == [Path("a.csv"), Path("b.csv")]
    assert options(["evaluate", "a.csv"]).data == Path("a.csv")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run --as-of 01/12/2026", "--as-of must be a date such as 2026-11-01"),
        ("run --review-days 0", "--review-days must be at least 1"),
        ("run --recall nan", "--recall must be above 0 and at most 1"),
        ("run --format html,docx", "--format takes html or pdf"),
        ("run --model m --window 10", "--window is for training"),
        ("run a.csv --train-until 2026-11-01 --histories failed", "as healthy"),
        ("run a.csv --airline-demo", "either DATA or"),
        ("package run", "needs --out FILE.zip"),
    ],
)
def test_an_option_that_cannot_hold_is_refused_before_any_work(capsys, arguments, cause):
    assert main(arguments.split()) == 2
    assert cause in capsys.readouterr().err


def test_every_command_takes_debug(tmp_path):
    assert [parse(["verify", "a.zip", *more]).debug for more in ([], ["--debug"])] == [False, True]
    assert parse(["fetch", "--config", config(tmp_path, "debug = true")]).debug


def test_the_reference_is_current():
    page = Path(__file__).parents[2] / "docs/options.md"
    assert page.read_text() == reference(), "Run: python -m reportgen.cli.reference > docs/options.md"
