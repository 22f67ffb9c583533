import errno
import io
import json
import os
import re
import shutil
import signal
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from reportgen import verify
from reportgen.errors import InputError
from reportgen.evidence.replay.comparison import Comparison
from reportgen.evidence.replay.explanations import compare_explanations
from reportgen.evidence.replay.findings import compare_findings
from reportgen.evidence.replay.reports import compare_reports
from reportgen.evidence.replay.scores import compare_scores
from reportgen.parallel import confinement
from reportgen.pipeline.stored import StoredRun, open_run
from tests import commands
from tests.evidence.packages import forged, pack, unpack

PAGE = "engines/SIM-102/report.html"
ARRAYS = "engines/SIM-102/explanations.npz"


@pytest.fixture(scope="module")
def explained(small_run):
    run = open_run(small_run)
    scored = run.analysis.engines["SIM-102"].scored
    return dict(run.explain({"SIM-102": scored.history.cycles[scored.flagged].tolist()}, jobs=1))


@pytest.fixture
def replayed(unsigned, explained, tmp_path, monkeypatch):
    """Replays a forgery. The inputs stay the same, so their explanations are computed only once."""
    monkeypatch.setattr(StoredRun, "explain", lambda _, cycles: {name: explained[name] for name in cycles}.items())
    monkeypatch.setattr(confinement, "call_confined", lambda _, function: function())

    def replayed(changes, edit_record=lambda record: None):
        files = unpack(unsigned)
        record = json.loads(files["data/run/run.json"])
        edit_record(record)
        files = forged(files | {"data/run/run.json": json.dumps(record)}, changes)
        return verify(pack(files, tmp_path / "forged.zip"), replay=True)

    return replayed


def at_fault(verification):
    return [problem.path.removeprefix("data/run/") for problem in verification.problems]


def edited(run, name, column, edit):
    table = pd.read_csv(run / "results" / name, dtype=str, keep_default_na=False)
    table.loc[len(table) - 1, column] = str(edit(table[column].iloc[-1]))
    return {f"results/{name}": table.to_csv(index=False).encode()}


def edited_array(run, name, edit):
    arrays, buffer = dict(np.load(run / ARRAYS)), io.BytesIO()
    np.savez(buffer, **arrays | {name: edit(arrays[name])})
    return {ARRAYS: buffer.getvalue()}


def test_a_package_replays_on_its_own_and_leaves_nothing_behind(unsigned, tmp_path, monkeypatch):
    for name in ("HOME", "TMPDIR", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "KERAS_HOME", "MPLCONFIGDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    finished = commands.reportgen("verify", unsigned.path, "--replay", cwd=tmp_path)
    assert finished.returncode == 0 and "Replay: reproduced" in finished.stdout, finished
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "column", "edit"),
    [
        ("scores.csv", "score", lambda score: float(score) * 1.001),
        ("scores.csv", "score", lambda _: ""),
        ("scores.csv", "score", lambda _: "high"),
        ("scores.csv", "flagged", lambda flag: 1 - int(flag)),
        ("scores.csv", "cycle", lambda cycle: int(cycle) + 1),
        ("scores.csv", "engine", lambda _: "another"),
        ("engines.csv", "status", lambda _: "normal"),
        ("engines.csv", "leading_feature", lambda _: "sensor1"),
        ("engines.csv", "onset_cycle", lambda _: 1),
        ("engines.csv", "reason", lambda _: "quiet"),
        ("engines.csv", "cycles_left_low", lambda low: int(low) + 2),
        ("engines.csv", "cycles_left", lambda _: ""),
        ("engines.csv", "due_date", lambda _: "2030-01-01"),
        ("engines.csv", "tail", lambda _: "N1"),
        ("engines.csv", "acknowledged", lambda _: 1),
        ("events.csv", "kind", lambda _: "recovery"),
        ("events.csv", "size", lambda size: float(size) * 0.9),
        ("forecasts.csv", "high", lambda high: int(high) + 2),
        ("forecasts.csv", "cycle", lambda cycle: int(cycle) + 1),
        ("attributions.csv", "value", lambda value: float(value) + 0.001),
        ("attributions.csv", "method", lambda _: "shap"),
        ("checks.csv", "base_value", lambda value: float(value) * 2),
        ("checks.csv", "shap_error", lambda value: float(value) + 0.02),
        ("checks.csv", "shap_error", lambda _: ""),
        ("checks.csv", "lime_r2", lambda value: float(value) - 0.15),
        ("checks.csv", "lime_r2", lambda _: 1.01),
        ("checks.csv", "ig_residual", lambda value: float(value) + 0.01),
        ("checks.csv", "clearing_features", lambda _: ""),
        ("checks.csv", "clearing_features", lambda names: names.rpartition(" ")[0]),
        ("checks.csv", "clearing_features", lambda names: f"{names} sensor99"),
        ("checks.csv", "score_after_clearing", lambda value: float(value) * 0.99),
    ],
)
def test_a_changed_table_fails_though_every_hash_fits(replayed, small_run, name, column, edit):
    verification = replayed(edited(small_run, name, column, edit))
    assert verification.replayed is False and not verification.passed
    assert [problem.path for problem in verification.problems] == [f"data/run/results/{name}"]


@pytest.mark.parametrize("name", ["shap", "ig", "lime", "windows", "base_value", "cycles"])
def test_a_changed_explanation_fails(replayed, small_run, name):
    verification = replayed(edited_array(small_run, name, lambda values: values * 1.5))
    assert f"data/run/{ARRAYS}" in [problem.path for problem in verification.problems]


def test_changed_results_of_checks_fail(replayed, small_run):
    table = pd.read_csv(small_run / "results/checks.csv")
    table["deletion"] = 1 - table["deletion"]
    assert "another result than the replay" in str(replayed({"results/checks.csv": table.to_csv(index=False).encode()}))


def test_another_set_of_sensors_passes_if_it_clears_the_flag_as_stated(replayed, small_run):
    table = pd.read_csv(small_run / "results/checks.csv")
    table["clearing_features"] = " ".join(open_run(small_run).detector.features)
    assert not replayed({"results/checks.csv": table.to_csv(index=False).encode()}).passed
    table["score_after_clearing"] = table["base_value"]
    assert replayed({"results/checks.csv": table.to_csv(index=False).encode()}).passed


@pytest.mark.parametrize("field", ["status", "onset_cycle", "flagged_cycles", "cycles_left_low"])
def test_a_changed_finding_in_the_record_fails(replayed, field):
    [problem] = replayed({}, lambda record: record["engines"][0].update({field: record["engines"][1][field]})).problems
    assert problem.path == "data/run/run.json" and field in problem.what


@pytest.mark.parametrize(
    ("forge", "cause"),
    [
        (lambda own, healthy: healthy, "is the document RG-"),
        (lambda own, healthy: healthy.replace(b"SIM-101", b"SIM-102"), "the status 'normal', not 'alert'"),
        (lambda own, healthy: re.sub(rb"(flagged_cycles&quot;: )", rb"\g<1>1", own), "the flagged_cycles"),
        (lambda own, healthy: own.replace(b"Alerta", b"Normal"), "does not show its engine's status"),
        (lambda own, healthy: re.sub(rb'<meta name="reportgen"[^>]*>', b"", own), "does not state its figures"),
    ],
)
def test_a_report_that_is_not_its_engines_fails(replayed, small_run, forge, cause):
    pages = [(small_run / f"engines/{engine}/report.html").read_bytes() for engine in ("SIM-102", "SIM-101")]
    verification = replayed({PAGE: forge(*pages)})
    assert at_fault(verification) == [PAGE] and cause in str(verification)


def test_reports_do_not_escape_by_a_change_of_the_settings(replayed):
    assert PAGE in at_fault(replayed({}, lambda record: record["settings"].update(formats=[])))


def test_a_fleet_report_with_other_statuses_fails(replayed, small_run):
    page = (small_run / "index.html").read_bytes().replace(b"alert&quot;: 1", b"alert&quot;: 0")
    assert at_fault(replayed({"index.html": page})) == ["index.html"]


def test_a_swapped_pdf_is_found_and_the_others_pass(demo_run, tmp_path):
    run = open_run(shutil.copytree(demo_run, tmp_path / "run"))
    shutil.copy(run.folder / "engines/SIM-101/report.pdf", run.folder / "engines/SIM-102/report.pdf")
    (run.folder / "engines/SIM-107/report.es.pdf").write_bytes(b"%PDF-1.7")
    comparison = Comparison(run, run.analysis)
    compare_reports(comparison, compare_findings(comparison, compare_scores(comparison)))
    assert comparison.differences.keys() == {"engines/SIM-102/report.pdf", "engines/SIM-107/report.es.pdf"}


def test_another_releases_statuses_are_reported_but_its_scores_must_hold(replayed, small_run):
    def as_earlier(record):
        record["versions"]["reportgen"] = "0.0.1"
        record["engines"][1]["status"] = "watch"

    table = (small_run / "results/engines.csv").read_bytes().replace(b"SIM-101,normal", b"SIM-101,watch")
    header, _, *rows = (small_run / "results/scores.csv").read_bytes().splitlines(keepends=True)
    page = (small_run / "engines/SIM-101/report.html").read_bytes().replace(b"&quot;normal&", b"&quot;watch&")
    changes = {"results/engines.csv": table, "results/scores.csv": b"".join([header, *rows])}
    verification = replayed(changes | {"engines/SIM-101/report.html": page}, as_earlier)
    assert set(at_fault(verification)) == {"index.html", "results/metrics.json"}  # they count what was edited
    assert "Engine SIM-101: watch then, normal now" in str(verification) and "also scores 1 cycles" in str(verification)
    wrong_score = edited(small_run, "scores.csv", "score", lambda score: float(score) * 1.001)
    assert "results/scores.csv" in at_fault(replayed(wrong_score, as_earlier))


@pytest.mark.parametrize(
    "place", ["evidence.replay.explanations.tolerances.disagreements", "evidence.verifying.inspect"]
)
def test_our_own_bug_is_no_verdict(replayed, monkeypatch, place):
    monkeypatch.setattr(f"reportgen.{place}", lambda *_: {}["bug"])
    with pytest.raises(InputError, match=r"No verdict .* KeyError"):
        replayed({})


def test_a_package_that_has_failed_still_fails_if_the_replay_stops(unsigned, tmp_path, monkeypatch):
    monkeypatch.setattr(confinement, "call_confined", lambda *_: {}["bug"])
    verification = verify(pack(unpack(unsigned) | {"data/new": b""}, tmp_path / "added.zip"), replay=True)
    assert not verification.passed and verification.replayed is None and "no verdict" in str(verification)


@pytest.mark.parametrize("sign_of_progress", ["*/TMPDIR", "*/NUMBA_CACHE_DIR/*/*.nbc"])
def test_an_interrupted_replay_ends_with_one_line_and_leaves_nothing(unsigned, tmp_path, monkeypatch, sign_of_progress):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    process = commands.start("verify", unsigned.path, "--replay")
    while process.poll() is None and not (list(tmp_path.glob(sign_of_progress)) and commands.workers(process)):
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGINT)
    finished = commands.finish(process)
    assert finished.returncode == 130 and finished.stderr.splitlines()[-1].startswith("reportgen: Interrupted")
    assert "Warning" not in finished.stderr and "Traceback" not in finished.stderr and not list(tmp_path.iterdir())


def test_a_full_disk_is_no_verdict_on_the_package(unsigned, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(confinement, "call_confined", no_room)
    with pytest.raises(InputError, match="no room"):
        verify(unsigned, replay=True)


def test_a_pickle_among_the_arrays_is_not_loaded(replayed, small_run):
    verification = replayed(edited_array(small_run, "base_value", lambda value: np.array(value.item(), object)))
    assert "cannot be read" in str(verification) and not verification.passed


@pytest.mark.parametrize("name", ["results/metrics.json", "results/checks.csv", "inputs/fleet.json", ARRAYS])
def test_nonsense_is_a_failed_replay_not_a_crash(replayed, name):
    assert replayed({name: b"{}"}).replayed is False


def test_another_processors_rounding_passes(replayed, small_run):
    assert replayed(edited(small_run, "scores.csv", "score", lambda score: float(score) * 1.00002)).passed


def test_a_score_at_the_threshold_may_fall_either_way(small_run):
    run = open_run(small_run)
    flagged = run.analysis.engines["SIM-102"].scored
    just_above_the_lowest_flag = flagged.scores[flagged.flagged].min() * 1.00001
    moved = replace(run, detector=replace(run.detector, threshold=just_above_the_lowest_flag))
    assert moved.analysis.engines["SIM-102"].scored.flagged.sum() == flagged.flagged.sum() - 1
    comparison = Comparison(moved, moved.analysis)
    compare_scores(comparison)
    assert not comparison.differences
    assert comparison.analysis.engines["SIM-102"].assessment.flagged_cycles == flagged.flagged.sum()


def test_an_engine_that_the_run_could_not_explain_is_not_tried_again(small_run):
    run = open_run(small_run)
    engines = tuple(replace(each, report_failed=True) for each in run.record.engines)
    outputs = {name: digest for name, digest in run.record.outputs.items() if name != ARRAYS}
    comparison = Comparison(replace(run, record=replace(run.record, engines=engines, outputs=outputs)), run.analysis)
    assert compare_explanations(comparison, compare_scores(comparison)) == 0
