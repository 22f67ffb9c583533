import errno
import io
import json
import os
import signal
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from reportgen.errors import InputError
from reportgen.evidence import replay
from reportgen.jobs.verify import verify
from reportgen.parallel import confinement
from reportgen.pipeline.stored import StoredRun, open_run
from tests import commands
from tests.evidence.packages import forged, pack, unpack

ARRAYS = "engines/SIM-102/explanations.npz"


@pytest.fixture(scope="module")
def explained(small_run):
    return list(open_run(small_run).explain_flagged(jobs=1))


@pytest.fixture
def replayed(unsigned, explained, tmp_path, monkeypatch):
    """Replays a forgery. The inputs stay the same, so their explanations are computed only once."""
    monkeypatch.setattr(StoredRun, "explain_flagged", lambda _: explained)
    monkeypatch.setattr(confinement, "call_confined", lambda _, function: function())
    return lambda changes: verify(pack(forged(unpack(unsigned), changes), tmp_path / "forged.zip"), replay=True)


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


@pytest.mark.parametrize("field", ["status", "onset_cycle", "flagged_cycles"])
def test_a_changed_finding_in_the_record_fails(replayed, unsigned, tmp_path, field):
    files = unpack(unsigned)
    record = json.loads(files["data/run/run.json"])
    record["engines"][0][field] = record["engines"][1][field]
    files = forged(files | {"data/run/run.json": json.dumps(record)}, {})
    [problem] = verify(pack(files, tmp_path / "forged.zip"), replay=True).problems
    assert problem.path == "data/run/run.json" and field in problem.what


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
    assert not list(replay._scores(moved, small_run / "results/scores.csv"))
    assert moved.analysis.engines["SIM-102"].scored.flagged.sum() == flagged.flagged.sum()


def test_an_engine_that_the_run_could_not_explain_is_not_tried_again(small_run, explained):
    run = open_run(small_run)
    engines = tuple(replace(each, report_failed=True) for each in run.record.engines)
    outputs = {name: digest for name, digest in run.record.outputs.items() if name != ARRAYS}
    failed = replace(run, record=replace(run.record, engines=engines, outputs=outputs))
    assert {engine.id for engine, _ in explained} - {engine.id for engine, _ in failed.explain_flagged(1)} == {
        "SIM-102"
    }
