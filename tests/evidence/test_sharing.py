"""A package leaves the company, so it holds no trace of anything but the engines reported."""

import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import reportgen
from reportgen.detector.bundle import open_detector
from reportgen.evidence.replay import replay_run
from reportgen.evidence.sharing import share
from reportgen.fleet.datasets.demo import demo_fleet
from reportgen.pipeline.stored import open_run
from reportgen.resources import DEMO_DETECTOR
from tests.evidence.packages import sha256, unpack

OTHERS_READING = 643.21987


@pytest.fixture(scope="module")
def workbook(tmp_path_factory):
    """ACME-1 fell silent a month before the other customer's last flight. ACME-2 flew outside the domain."""
    fleet, parts = demo_fleet(), []
    for history, name, days in zip(fleet.histories, ("ACME-1", "ACME-2", "SECRET-7"), (0, 30, 30), strict=False):
        rows = pd.DataFrame(history.values[:40], columns=fleet.features)
        dates = pd.date_range("2026-01-01", periods=40) + pd.Timedelta(days=days)
        parts.append(rows.assign(engine=name, cycle=range(1, 41), date=dates, secret_column="secret cell"))
    parts[1]["setting1"] += 500
    parts[2].loc[5, "sensor2"] = OTHERS_READING
    parts[2].loc[9, "sensor3"] = None  # the reader makes a note of it
    path = tmp_path_factory.mktemp("customers") / "customers.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.concat(parts).to_excel(book, sheet_name="Fleet", index=False)
        pd.DataFrame({"price": ["secret price"]}).to_excel(book, sheet_name="Secret sheet")
    return path


@pytest.fixture(scope="module")
def run(workbook):
    detector = open_detector(DEMO_DETECTOR)
    card = detector.card
    card = replace(
        card,
        simulated=False,
        fitted_engines=tuple(f"secret-{name}" for name in card.fitted_engines),
        held_out_engines=(),
        fingerprints={f"secret-{name}": marks for name, marks in card.fingerprints.items()},
    )
    detector = replace(detector, card=card)
    log = workbook.with_name("log.csv")
    log.write_text("engine,cycle,event,note\nACME-1,30,acknowledged,Seen by us\nSECRET-7,30,acknowledged,Secret note\n")
    options = {"data": f"{workbook}#Fleet", "model": detector, "log": log, "jobs": 1}
    whole = reportgen.evaluate(**options, out=workbook.with_name("whole"))
    return reportgen.run(**options, previous=whole, engines="ACME-1,ACME-2", out=workbook.with_name("run")).folder


def readable(name, content):
    if not name.endswith(".pdf"):
        return content
    reader = PdfReader(io.BytesIO(content))
    text = " ".join(page.extract_text() for page in reader.pages) + str(reader.metadata)
    return b" ".join([text.encode(), *(part for parts in reader.attachments.values() for part in parts)])


def replayed(shared, folder):
    for name in ("run.json", *shared.run.record.outputs):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(shared.read(name))
    return replay_run(folder)


def test_no_file_holds_a_trace_of_what_was_not_reported(run, workbook, tmp_path, unconfirmed):
    files = unpack(reportgen.package(run, tmp_path / "evidence.zip"))
    traces = [b"secret", np.float64(OTHERS_READING).tobytes().lower()]
    contents = {name: (name.encode() + readable(name, content)).lower() for name, content in files.items()}
    assert [(name, trace) for name, content in contents.items() for trace in traces if trace in content] == []
    assert not [name for name in files if "original" in name]
    assert sha256(workbook.read_bytes()) in json.loads(files["data/run/run.json"])["inputs"].values()
    assert b"seen by us" in contents["data/dossier.pdf"] and b"Seen by us" in files["data/dossier.json"]


@pytest.mark.parametrize("with_originals", [False, True])
def test_it_replays_without_the_other_engines_or_the_previous_run(run, workbook, tmp_path, with_originals):
    shared = share(open_run(run), with_originals=with_originals)
    assert [engine.status for engine in shared.run.record.engines] == ["not_assessed"] * 2
    assert (workbook.read_bytes() in shared.rewritten.values()) == with_originals
    assert replayed(shared, tmp_path).differences == ()


def test_an_engine_that_would_be_refused_alone_still_replays(run, tmp_path):
    alone = reportgen.run(previous=run, engines="ACME-2", format="html", jobs=1, out=tmp_path / "run")
    assert replayed(share(open_run(alone), with_originals=False), tmp_path / "shared").differences == ()


def test_a_format_1_fleet_report_stays_out_since_it_names_ignored_columns(run):
    opened = open_run(run)
    shared = share(replace(opened, record=replace(opened.record, format_version=1)), with_originals=False)
    assert "index.html" not in shared.run.record.outputs and "fleet report is left out" in shared.remarks[0]
