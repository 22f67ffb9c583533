"""What users stored in each released format still opens. The files hold simulated engines, and are never made again."""

import io
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pypdf import PdfReader

import reportgen
from reportgen.evidence.dossier import render_dossier
from reportgen.evidence.figures import measure
from reportgen.evidence.sharing import share
from reportgen.pipeline.stored import open_run
from reportgen.store.record import read_record
from tests.explainers.games import distance
from tests.mailing.mail_server import serving

STORED = Path(__file__).parents[1] / "store"
SENDER = "reports@example.org"


def run_in(package, folder):
    with zipfile.ZipFile(STORED / package) as archive:
        archive.extractall(folder)
    return next(folder.glob("evidence-*/data/run"))


@pytest.fixture(params=["format-1", "format-2"])
def format(request):
    return request.param


@pytest.fixture
def run(format, tmp_path):
    return run_in(f"{format}/evidence.zip", tmp_path)


def test_the_package_verifies_and_replays(format):
    verification = reportgen.verify(STORED / format / "evidence.zip", replay=True)
    assert verification.passed and verification.replayed, str(verification)
    assert format != "format-1" or "judged by the rules of an earlier release" in str(verification)


def test_the_run_is_explained_and_its_detector_used_again(run, tmp_path):
    record = read_record(run)
    alerting, healthy = record.engines
    with np.load(run / f"engines/{alerting.folder}/explanations.npz") as stored:
        explained = reportgen.explain(run, alerting.engine, int(stored["cycles"][-1]))
        assert distance(explained.ig.cells, stored["ig"][-1]) < 0.02
    later = reportgen.run(previous=run, engines=healthy.engine, format="html", jobs=1, out=tmp_path / "later")
    assert (later.record.settings.previous_run_id, later.record.detector_id) == (record.run_id, record.detector_id)


def test_the_run_is_mailed_and_packed_again(run, tmp_path, unconfirmed):
    [message] = reportgen.mail(run, sender=SENDER, to="b@example.org", out=tmp_path / "eml").messages
    assert f"1 new alert ({read_record(run).engines[0].engine})" in message.path.read_text()
    assert reportgen.verify(reportgen.package(run, tmp_path / "again.zip")).passed


def test_the_ledger_still_prevents_a_repeat(run, format, tmp_path):
    ledger = shutil.copy(STORED / format / "ledger.jsonl", tmp_path)
    with serving(tmp_path) as room:
        options = {"smtp": room.url, "smtp_ca": room.ca, "ledger": ledger, "out": tmp_path / "eml"}
        reportgen.mail(run, sender=SENDER, to="a@example.org", **options)
    assert not room.asked_for
    assert Path(ledger).read_bytes() == (STORED / format / "ledger.jsonl").read_bytes()


def test_a_stamped_package_of_a_weekly_run_is_trusted_and_replays():
    """Its detector was trained on the fleet's own flights, which have two snapshots. Its signer was valid for a day."""
    verification = reportgen.verify(STORED / "format-2/in-service.zip", trust=STORED / "format-2/CA.pem", replay=True)
    assert verification.passed and verification.trusted and verification.replayed, str(verification)
    assert "judged at the stamped time" in str(verification)


def test_the_dossier_of_that_run_says_what_is_particular_to_it(tmp_path):
    run = open_run(run_in("format-2/in-service.zip", tmp_path))
    limited = replace(run.record.settings, limits={"max_training_alerts_per_1000": 1.0, "max_shared_engines": 0.0})
    shared = share(replace(run, record=replace(run.record, settings=limited)), with_originals=False)
    figures = measure(shared.run, lambda: None)
    assert [verdict.met for verdict in figures.limits] == [True, False]
    pages = PdfReader(io.BytesIO(render_dossier(shared, figures, None))).pages
    text = " ".join(" ".join(page.extract_text() for page in pages).split())
    for words in ("own flights up to 15 May 2026", "take-off and cruise", "follows run", "Acknowledged Removal booked"):
        assert words in text
