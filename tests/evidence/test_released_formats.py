"""What users stored in format 1 still opens. The files hold two simulated engines, and are never made again."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import reportgen
from tests.explainers.games import distance
from tests.mailing.mail_server import serving

STORED = Path(__file__).parents[1] / "store" / "format-1"


@pytest.fixture
def run(tmp_path):
    zipfile.ZipFile(STORED / "evidence.zip").extractall(tmp_path)
    return next(tmp_path.glob("evidence-*/data/run"))


def test_the_package_verifies_and_replays():
    verification = reportgen.verify(STORED / "evidence.zip", replay=True)
    assert verification.passed and verification.replayed, str(verification)


def test_the_run_is_explained_and_its_detector_used_again(run, tmp_path):
    with np.load(run / "engines/SIM-1/explanations.npz") as stored:
        assert distance(reportgen.explain(run, "SIM-1", 188).ig.cells, stored["ig"][-1]) < 0.02
    later = reportgen.run(previous=run, engines="SIM-2", format="html", jobs=1, out=tmp_path / "later")
    assert later.record.settings.previous_run_id == run.parents[1].name.removeprefix("evidence-")


def test_the_ledger_still_prevents_a_repeat(run, tmp_path):
    ledger = shutil.copy(STORED / "ledger.jsonl", tmp_path)
    with serving(tmp_path) as room:
        options = {"smtp": room.url, "smtp_ca": room.ca, "ledger": ledger, "out": tmp_path / "eml"}
        reportgen.mail(run, sender="reports@example.org", to="a@example.org", **options)
    assert not room.asked_for
    assert Path(ledger).read_bytes() == (STORED / "ledger.jsonl").read_bytes()
