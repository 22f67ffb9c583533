import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest

from reportgen.detector.bundle import open_detector, save_detector
from reportgen.resources import DEMO_DETECTOR
from reportgen.store.record import read_record
from reportgen.store.tables import read_table
from tests import commands, outside

RUN = ("run", "--engines", "SIM-101,SIM-102,SIM-103,SIM-105,SIM-107,SIM-108", "--format", "html", "--jobs", "2")


@pytest.fixture(scope="module")
def undisturbed(made_once):
    return commands.digests(
        made_once("undisturbed", lambda folder: commands.reportgen(*RUN, "--out", folder).check_returncode())
    )


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def done(folder):
    return list(folder.glob(".reportgen-work/notes/done/[!.]*"))


def alive(session):
    def is_member(process):
        try:
            return os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE
        except OSError, psutil.Error:
            return False

    return list(filter(is_member, psutil.process_iter()))


@pytest.mark.parametrize("engines_done", [1, 4])
def test_a_killed_run_continues_with_the_remaining_engines(tmp_path, undisturbed, engines_done):
    process = commands.start(*RUN, "--out", tmp_path)
    wait_until(lambda: len(done(tmp_path)) >= engines_done)
    process.kill()
    commands.finish(process)
    wait_until(lambda: not alive(process.pid))
    staged = tmp_path / ".reportgen-work/files"
    reports = [f"engines/{note.name}/report.html" for note in done(tmp_path)]
    written = [(staged / name).stat().st_mtime_ns for name in reports]

    assert commands.reportgen(*RUN, "--out", tmp_path).returncode == 0
    assert commands.digests(tmp_path) == undisturbed
    assert [(tmp_path / name).stat().st_mtime_ns for name in reports] == written


def test_work_done_with_other_settings_is_not_reused(tmp_path, undisturbed):
    process = commands.start(*RUN, "--title", "Other", "--out", tmp_path)
    wait_until(lambda: done(tmp_path))
    process.kill()
    commands.finish(process)
    assert commands.reportgen(*RUN, "--out", tmp_path).returncode == 0
    assert commands.digests(tmp_path) == undisturbed


@pytest.mark.parametrize("engines_done", [0, 2])
def test_a_killed_worker_costs_nothing(tmp_path, undisturbed, engines_done):
    process = commands.start(*RUN, "--out", tmp_path)
    wait_until(lambda: len(done(tmp_path)) >= engines_done and commands.workers(process))[0].kill()
    finished = commands.finish(process)
    assert finished.returncode == 0, finished.stderr
    assert "Traceback" not in finished.stderr
    assert commands.digests(tmp_path) == undisturbed


@pytest.mark.parametrize("engines_done", [0, 1])
def test_ctrl_c_ends_with_a_plain_message_and_no_process(tmp_path, engines_done):
    process = commands.start(*RUN, "--out", tmp_path)
    wait_until(lambda: commands.workers(process) and len(done(tmp_path)) >= engines_done)
    os.killpg(process.pid, signal.SIGINT)
    finished = commands.finish(process)
    assert finished.returncode == 130
    assert finished.stderr.splitlines()[-1].startswith("reportgen: Interrupted")
    assert "Traceback" not in finished.stderr
    wait_until(lambda: not alive(process.pid))


def test_closed_standard_streams_change_nothing(tmp_path, undisturbed):
    assert commands.reportgen(*RUN, "--out", tmp_path, preexec_fn=lambda: os.closerange(0, 3)).returncode == 0
    assert commands.digests(tmp_path) == undisturbed


@pytest.mark.parametrize("jobs", [1, 2])
def test_python_without_standard_streams_makes_every_report(tmp_path, jobs):
    program = f"""
import sys, reportgen
sys.stdout = sys.stderr = None
sys.exit(len(reportgen.run(engines="SIM-102", format="html", jobs={jobs}).failures))
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("descriptor", [1, 2])
def test_a_log_on_a_full_disk_gives_the_status_of_a_full_disk(tmp_path, monkeypatch, descriptor):
    def redirect():
        os.dup2(os.open("/dev/full", os.O_WRONLY), descriptor)

    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    finished = commands.reportgen("evaluate", "--out", tmp_path, preexec_fn=redirect)
    assert (finished.returncode, "Exception" in finished.stderr) == (2, False)


def test_a_name_outside_the_terminals_encoding_is_escaped(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert commands.reportgen("evaluate", "--out", tmp_path / "año").stdout.endswith("a\\xf1o/results\n")


def test_a_disk_that_takes_no_more_ends_the_run_plainly(tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    process = commands.start(*RUN, "--out", tmp_path, preexec_fn=small_disk)
    finished = commands.finish(process)
    assert finished.returncode == 2
    assert finished.stderr.splitlines()[-1].startswith("reportgen: File too large")
    assert not (tmp_path / "run.json").exists()
    wait_until(lambda: not alive(process.pid))


def test_a_detector_that_cannot_be_written_whole_spares_the_earlier_one(tmp_path, file_detector):
    shutil.copytree(file_detector, tmp_path, dirs_exist_ok=True)
    demo = open_detector(DEMO_DETECTOR)
    larger = replace(demo, reference=np.tile(demo.reference, (4, 1, 1)), model_file=demo.model_file + b"\0")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2 * demo.reference.nbytes, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            save_detector(larger, tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert commands.digests(tmp_path) == commands.digests(file_detector)


def test_a_read_only_folder_is_named(tmp_path):
    tmp_path.chmod(0o555)
    finished = commands.reportgen(*RUN, "--out", tmp_path, prefix=outside.without_privileges())
    assert finished.returncode == 2
    assert finished.stderr.splitlines()[-1].startswith(f"reportgen: Permission denied: {tmp_path}")


def test_an_engine_whose_report_fails_keeps_its_status_and_costs_no_other(tmp_path, demo_run):
    top = read_record(demo_run).engines[0]
    (tmp_path / "templates").mkdir()
    (tmp_path / "templates/engine.html").write_text(
        '{% extends "default/engine.html" %}{% block notice %}'
        f'{{% if "-E-{top.folder}-" in document_id %}}{{{{ 1 / 0 }}}}{{% endif %}}'
        "{% endblock %}"
    )
    out = tmp_path / "run"
    finished = commands.reportgen(*RUN, "--templates", tmp_path / "templates", "--out", out)
    engines = read_table(out / "results/engines.csv")
    assert finished.returncode == 1
    assert f"engine {top.engine}" in finished.stderr
    assert engines.query("report_failed == 1")[["engine", "status"]].values.tolist() == [[top.engine, "alert"]]
    assert len(list(out.glob("engines/*/report.html"))) == len(engines) - 1
    page = (out / "index.html").read_text()
    assert "report failed" in page.lower()
    assert f"engines/{top.folder}/report.html" not in page
    again = commands.reportgen(*RUN, "--templates", tmp_path / "templates", "--out", out)
    assert (again.returncode, "1 remain" in again.stderr, (out / "index.html").read_text()) == (1, True, page)
