import logging
import signal
from argparse import Namespace

import pytest

from reportgen.cli import main as cli
from reportgen.cli.console import Console


@pytest.fixture
def run(monkeypatch, capsys):
    def run_with(handler, debug=False):
        monkeypatch.setattr(cli, "parse", lambda _: Namespace(handler=handler, debug=debug))
        return cli.main([]), capsys.readouterr().err

    return run_with


def faulty(*_):
    raise ValueError("two\nlines")


def test_an_unexpected_error_is_one_line_that_points_to_debug(run):
    status, said = run(faulty)
    assert (status, said.count("\n")) == (70, 1)
    assert "ValueError: two lines" in said and "--debug" in said


def test_debug_shows_the_traceback(run):
    status, said = run(faulty, debug=True)
    assert status == 70 and "Traceback" in said and "in faulty" in said


def test_warnings_are_said_once_and_the_rest_only_with_debug(run):
    def logs(*_):
        for _ in range(3):
            logging.getLogger("reportgen.somewhere").warning("A fallback.")
        logging.getLogger("reportgen.somewhere").debug("A detail.")
        return 0

    assert run(logs) == (0, "A fallback.\n")
    assert "A detail." in run(logs, debug=True)[1]


def test_a_closed_pipe_needs_no_posix_signal(run, monkeypatch):
    def closed(*_):
        raise BrokenPipeError

    monkeypatch.delattr(signal, "SIGPIPE")
    assert run(closed) == (141, "")


def test_long_work_says_the_time_left_at_least_every_half_minute(capsys):
    now = 0
    console = Console(lambda: now)
    for done in range(1001):
        now = 2 * done
        console.step("Explaining", done, 1000)
    lines = capsys.readouterr().err.splitlines()
    assert lines[:2] == ["Explaining: 0 of 1000", "Explaining: 15 of 1000, about 33 min left"]
    assert lines[-2:] == ["Explaining: 995 of 1000, about 10 s left", "Explaining: 1000 of 1000"]
