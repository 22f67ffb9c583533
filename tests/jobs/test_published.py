"""The published FD001 detector, through the two commands that a user types."""

import json

import numpy as np
import pytest

from reportgen.store.tables import read_table
from tests import commands


def test_the_published_detector_gives_its_known_answers_and_every_report(public_data, tmp_path):
    nasa = (public_data / "cmapss", "--subset", "FD001")
    models, out = public_data / "models", tmp_path / "run"
    imported = commands.reportgen(
        *("import-model", models / "pmodel_lstm_1.keras", "--scaler", models / "scaler_1.pkl"),
        *("--threshold", "0.023106834152995456", "--train", *nasa, "--out", tmp_path / "published"),
    )
    assert imported.returncode == 0, imported.stderr
    finished = commands.reportgen("run", *nasa, "--model", tmp_path / "published", "--out", out)
    assert finished.returncode == 0, finished.stderr

    scores = read_table(out / "results/scores.csv")
    flagged = scores.query("flagged == 1")
    assert (len(scores), len(flagged), flagged.engine.nunique()) == (12_196, 574, 35)
    metrics = json.loads((out / "results/metrics.json").read_text())
    assert (metrics["true_alarms"], metrics["missed"], metrics["false_alarms"]) == (101, 2, 473)
    known = {("1", 31): 0.00822093, ("34", 203): 0.04117261, ("81", 213): 0.04398371}
    assert scores.set_index(["engine", "cycle"]).score[list(known)].to_dict() == pytest.approx(known, rel=1e-5)

    attributions = read_table(out / "results/attributions.csv")
    assert np.isfinite(attributions.value).all()
    for method in ("shap", "lime", "ig"):
        explained = attributions[attributions.method == method][["engine", "cycle"]].drop_duplicates()
        assert explained.values.tolist() == flagged[["engine", "cycle"]].values.tolist()
    assert [len(list(out.glob(f"engines/*/report.{end}"))) for end in ("html", "pdf")] == [100, 100]
