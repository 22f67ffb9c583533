import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.assess.results import Status
from reportgen.cli.main import main
from reportgen.detector.bundle import save_detector
from reportgen.fleet.catalogue import cmapss_catalogue
from reportgen.fleet.datasets.demo import demo_fleet, demo_training_fleet
from reportgen.fleet.history import Catalogue
from reportgen.fleet.simulator import EnginePlan, simulate_fleet
from reportgen.jobs.options import RunOptions
from reportgen.jobs.sources import load_sources
from reportgen.progress import SILENT
from reportgen.resources import DEMO_DETECTOR
from reportgen.store.record import changed_files, read_record
from reportgen.store.tables import read_table
from tests import commands
from tests.fleet.frames import frame_of


def small_fleet(*plans):
    return simulate_fleet(list(plans), seed=5)


def test_the_demo_writes_every_file_and_shows_every_status(demo_run):
    record = read_record(demo_run)
    assert not changed_files(demo_run, record)
    assert commands.digests(demo_run).keys() == {*record.outputs, "run.json"}
    assert {engine.status for engine in record.engines} == set(Status)
    expected = {"index.html", "fleet.pdf", "index.es.html", "fleet.es.pdf", "detector/model.keras"}
    expected |= {f"results/{name}" for name in ("scores.csv", "engines.csv", "attributions.csv", "metrics.json")}
    for engine in record.engines:
        expected |= {f"engines/{engine.folder}/report.{end}" for end in ("html", "pdf", "es.html", "es.pdf")}
        assert (f"engines/{engine.folder}/explanations.npz" in record.outputs) == (engine.flagged_cycles > 0)
    assert expected <= record.outputs.keys()


def test_every_flagged_cycle_is_explained_three_ways_and_the_files_agree(demo_run):
    scores = read_table(demo_run / "results/scores.csv").query("flagged == 1")
    attributions = read_table(demo_run / "results/attributions.csv")
    engines = read_table(demo_run / "results/engines.csv").set_index("engine")
    assert len(scores) > 10
    for engine, flagged in scores.groupby("engine"):
        arrays = np.load(demo_run / "engines" / engines.folder[engine] / "explanations.npz")
        assert arrays["cycles"].tolist() == flagged.cycle.tolist()
        np.testing.assert_allclose(arrays["shap"].sum(axis=(1, 2)) + arrays["base_value"], flagged.score, rtol=1e-5)
        by_feature = {"shap": arrays["shap"].sum(axis=1), "ig": arrays["ig"].sum(axis=1), "lime": arrays["lime"]}
        for method, values in by_feature.items():
            rows = attributions[(attributions.engine == engine) & (attributions.method == method)]
            np.testing.assert_allclose(rows.value, values.ravel(), rtol=1e-6, atol=1e-12)
        assert engines.leading_feature[engine] == arrays["features"][by_feature["shap"][-1].argmax()]


def test_one_job_gives_the_same_bytes_as_several(demo_run, tmp_path):
    finished = commands.reportgen("run", "--lang", "en,es", "--jobs", "1", "--out", tmp_path)
    assert finished.returncode == 0, finished.stderr
    assert commands.digests(tmp_path) == commands.digests(demo_run)
    assert f"Open {tmp_path / 'index.html'}" in finished.stdout
    assert "tensorflow" not in finished.stderr.lower()
    assert "\r" not in finished.stderr


def test_choosing_engines_or_asking_later_changes_no_number(demo_run, tmp_path):
    top = read_record(demo_run).engines[0]
    result = reportgen.run(engines=[top.engine], format="html", jobs=1, out=tmp_path)
    name = f"engines/{top.folder}/explanations.npz"
    assert (tmp_path / name).read_bytes() == (demo_run / name).read_bytes()
    assert result.engines.engine.tolist() == [top.engine]
    arrays = np.load(demo_run / name)
    explanation = reportgen.explain(result, top.engine, arrays["cycles"][0])
    np.testing.assert_array_equal(explanation.shap.cells, arrays["shap"][0])
    np.testing.assert_array_equal(explanation.ig.cells, arrays["ig"][0])


def test_an_unflagged_cycle_is_explained_on_request_and_an_unscored_one_says_why(demo_run):
    engine = "SIM-101"
    explanation = reportgen.explain(demo_run, engine, 15)
    assert not explanation.flagged
    assert explanation.shap.by_feature.sum() == pytest.approx(explanation.score - explanation.base_value, rel=1e-4)
    with pytest.raises(reportgen.InputError, match="too few cycles"):
        reportgen.explain(demo_run, engine, 2)
    with pytest.raises(reportgen.InputError, match="no cycle 9999"):
        reportgen.explain(demo_run, engine, 9999)


def test_evaluate_gives_the_runs_scores_and_stops_there(demo_run, tmp_path):
    result = reportgen.evaluate(out=tmp_path)
    assert {name.split("/")[0] for name in result.record.outputs} == {"results", "inputs", "detector"}
    for name in ("scores.csv", "events.csv", "forecasts.csv", "metrics.json"):
        assert (tmp_path / "results" / name).read_bytes() == (demo_run / "results" / name).read_bytes()
    assert result.metrics["true_alarms"] + result.metrics["false_alarms"] == result.scores.flagged.sum()


def test_each_distinct_run_gets_its_own_folder(tmp_path, monkeypatch, file_detector):
    monkeypatch.chdir(tmp_path)
    data = frame_of(demo_fleet())
    first, again = (reportgen.evaluate(data, model=file_detector) for _ in range(2))
    other = reportgen.evaluate(data.assign(sensor4=data.sensor4 + 0.01), model=file_detector)
    assert first.folder == again.folder != other.folder
    assert first.folder.parent.name == "output"


def test_awkward_ids_get_their_own_folders_and_a_short_history_is_not_assessed(tmp_path):
    ids = ["../x", "=1+1", "<b>é</b>", "a", "A", "L" * 200]
    data = small_fleet(*(EnginePlan(name, 200, 30) for name in ids), EnginePlan("short", 200, 4))
    result = reportgen.run(data, model=DEMO_DETECTOR, format="html", jobs=1, out=tmp_path / "run")
    assert dict(zip(result.engines.engine, result.engines.status, strict=True)) == dict.fromkeys(ids, "normal") | {
        "short": "not_assessed"
    }
    assert len(list(tmp_path.glob("run/engines/*/report.html"))) == len(ids) + 1
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.fixture(scope="module")
def files(tmp_path_factory, file_detector):
    folder = tmp_path_factory.mktemp("files")
    shutil.copytree(file_detector, folder / "detector")
    data = frame_of(small_fleet(EnginePlan("1", 200, 40), EnginePlan("2", 200, 40)))
    data.to_csv(folder / "fleet.csv", index=False)
    data.drop(columns="sensor4").to_csv(folder / "fewer.csv", index=False)
    (folder / "rul.txt").write_text("10\n20\n30\n")
    return folder


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv", "--model", "detector"], "absent.csv"),
        (["fewer.csv", "--model", "detector"], "sensor4"),
        (["fleet.csv", "--model", "detector", "--rul", "rul.txt"], "rul.txt"),
        (["fleet.csv", "--model", "detector", "--engines", "7"], "no engine 7"),
        (["fleet.csv", "--model", "detector", "--cell", "gru"], "--cell"),
        (["fleet.csv", "--model", "nowhere"], "not a detector"),
        (["fleet.csv", "--model", DEMO_DETECTOR], "simulated engines"),
        (["fleet.csv"], "reportgen train"),
        (["fleet.csv", "--train", "fleet.csv", "--histories", "healthy"], "must not learn"),
        (["--lang", "xx"], "xx"),
        (["--format", "docx"], "docx"),
    ],
)
def test_bad_input_names_its_cause_and_spares_the_earlier_run(
    demo_run, files, tmp_path, monkeypatch, capsys, arguments, cause
):
    out = shutil.copytree(demo_run, tmp_path / "run")
    monkeypatch.chdir(files)
    assert main(["run", *map(str, arguments), "--jobs", "1", "--out", str(out), "--replace"]) == 2
    message = capsys.readouterr().err.partition("reportgen: ")[2]
    assert cause in message
    assert len(message.splitlines()) <= 2
    assert commands.digests(out) == commands.digests(demo_run)


def test_python_values_serve_as_they_come(files, tmp_path):
    table, detector = pd.read_csv(files / "fleet.csv"), reportgen.open_detector(files / "detector")
    for engines in (table.engine.iloc[-1], [2.0]):
        result = reportgen.evaluate(table, model=detector, engines=engines, threshold=None, out=tmp_path)
        assert result.engines.engine.tolist() == ["2"]


def test_a_detector_brings_the_catalogue_it_was_trained_with(files, tmp_path):
    detector, known = reportgen.open_detector(files / "detector"), cmapss_catalogue()
    own = Catalogue(tuple(replace(feature, description=f"our {feature.name}") for feature in known.features))
    save_detector(replace(detector, catalogue=own), tmp_path)
    assert load_sources(RunOptions.of(data=files / "fleet.csv", model=tmp_path), None, SILENT)[0].catalogue == own


def test_a_mistyped_keyword_is_not_swallowed():
    with pytest.raises(TypeError, match="langs"):
        reportgen.run(langs="es")


def test_a_run_of_a_later_format_is_refused_by_name(demo_run, tmp_path):
    record = json.loads((demo_run / "run.json").read_text()) | {"format_version": 99}
    (tmp_path / "run.json").write_text(json.dumps(record))
    with pytest.raises(reportgen.InputError, match="format version 99"):
        reportgen.explain(tmp_path, "1", 1)


def test_a_detector_is_found_again_by_content_and_settings_not_by_name(files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Only whether it trains matters here, and the weekly tests train for real.
    monkeypatch.setattr(
        "reportgen.training.train.train_detector", lambda *_: reportgen.open_detector(files / "detector")
    )
    training = frame_of(simulate_fleet(4, seed=9, to_failure=True))
    training.to_csv("train.csv", index=False)
    training.to_csv("renamed.tsv", index=False, sep="\t")

    def detectors_after(data=files / "fleet.csv", **options):
        reportgen.evaluate(data, **options)
        return len(list(tmp_path.glob("models/*")))

    assert detectors_after(train="train.csv", histories="failed") == 1
    assert detectors_after(train="renamed.tsv", histories="failed") == 1
    assert detectors_after(train="train.csv", histories="failed", threshold=0.5) == 2
    training.assign(sensor4=training.sensor4 + 0.5).to_csv("train.csv", index=False)
    assert detectors_after(train="train.csv", histories="failed") == 3

    dated = training.assign(date=pd.Timestamp("2026-01-01") + pd.to_timedelta(training.cycle, "D"))
    assert detectors_after(dated[dated.cycle < 80], train_until="2026-03-01") == 4
    assert detectors_after(dated[dated.cycle < 90], train_until="2026-03-01") == 4
    assert detectors_after(dated[dated.cycle < 90], train_until="2026-03-02") == 5


def test_a_run_never_imports_tensorflow(demo_run, tmp_path):
    program = f"""
import sys, reportgen
assert not reportgen.run(out={str(tmp_path)!r}, engines="SIM-102", format="html", jobs=1).failures
assert not {{"tensorflow", "keras"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    name = "engines/SIM-102/explanations.npz"
    assert (tmp_path / name).read_bytes() == (demo_run / name).read_bytes()


def test_the_fleet_report_says_when_its_figures_come_from_training_engines(demo_run, tmp_path):
    training = demo_training_fleet()
    young = [replace(each, cycles=each.cycles[:60], values=each.values[:60]) for each in training.histories[:2]]
    fleet = replace(training, histories=tuple(replace(each, remaining_life=100) for each in young))
    reportgen.run(fleet, model=DEMO_DETECTOR, out=tmp_path, format="html", jobs=1)
    assert "training data holds 2 of these engines" in (tmp_path / "index.html").read_text()
    assert "optimistic" not in (demo_run / "index.html").read_text()


def test_a_fleet_too_large_to_hold_whole_gives_the_same_files(tmp_path, monkeypatch):
    def files(name):
        fleet = small_fleet(EnginePlan("worn", 200, 184), EnginePlan("young", 200, 40), EnginePlan("new", 200, 30))
        return commands.digests(
            reportgen.run(fleet, model=DEMO_DETECTOR, format="html", jobs=1, out=tmp_path / name).folder
        )

    monkeypatch.setenv("SOURCE_DATE_EPOCH", commands.EPOCH)
    whole = files("whole")
    monkeypatch.setattr("reportgen.jobs.analysing._READINGS_KEPT", 0)
    for bound in ("analysis._ROWS_AT_ONCE", "analysis._ROWS_WORTH_WORKERS", "schedule._ROWS_PER_WAVE"):
        monkeypatch.setattr(f"reportgen.pipeline.{bound}", 1)
    assert files("in parts") == whole
