import subprocess
import sys
from pathlib import Path

import pytest

from reportgen.cli.main import main
from reportgen.cli.parser import parse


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
        replace = true
        use-settings = false
        smtp = "smtps://localhost:465"
        [columns]
        "EGT, hot" = "sensor4"
        [run]
        title = "Weekly"
        """,
    )
    args = parse(["run", "--config", path])
    assert (args.fleet_name, args.title, args.lang, args.jobs) == ("--North", "Weekly", "en,es", 3)
    assert (args.replace, args.use_settings) == (True, False)
    assert args.logo == tmp_path / "logo.png"
    assert args.columns == [("EGT, hot", "sensor4")]


def test_the_command_line_replaces_what_the_file_says(tmp_path):
    path = config(tmp_path, '[mail]\nfrom = "a@example.org"\nto = ["all@example.org"]')
    args = parse(["mail", "run", "--config", path, "--to=me@example.org"])
    assert (args.run, args.sender, args.to) == (Path("run"), "a@example.org", ["me@example.org"])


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
    assert "histories" not in parse(["run", "--config", path])
    assert parse(["train", "--config", path, "--out", "mine"]).histories == "failed"
    training = parse(["run", "--config", path, "--train", "old.csv"])
    assert ("model" in training, training.histories) == (False, "failed")


def test_a_repeated_list_adds_up():
    args = parse(["run", "--lang", "en", "--lang", "es", "--engines", "1,2", "--engines=3"])
    assert (args.lang, args.engines) == ("en,es", "1,2,3")
