"""Replay of the reports: each must be the document that its place says, with the status and figures of its engine."""

import html
import io
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
import pypdf

from reportgen.assess.results import Status
from reportgen.evidence.replay.comparison import Comparison, DifferenceError, reading
from reportgen.evidence.replay.findings import as_cells
from reportgen.pipeline.recording import INPUTS, RESULTS
from reportgen.pipeline.result_files import SCORES
from reportgen.render.language import load_language
from reportgen.render.naming import document_id, file_name
from reportgen.render.stamp import PDF_KEY, fleet_stamp, stamp_text_in
from reportgen.render.wording import Names
from reportgen.store.record import RECORD_NAME
from reportgen.store.tables import csv_lines, guard

_VERDICT_LENGTH = 600  # characters of HTML, in which the status stands
_ALWAYS_STAMPED = ("engine", "status", "last_cycle", "latest_score", "flagged_cycles")


@dataclass(frozen=True)
class _Report:
    id: str | None  # a user's template may leave it out
    stamp: dict[str, Any] | None  # format 1 has none
    opening: str  # a PDF's first page, or an HTML page's verdict
    scores: bytes | None  # the attached scores.csv


def compare_reports(comparison: Comparison, engines: pd.DataFrame) -> int:
    """Returns the number of reports."""
    record, settings = comparison.run.record, comparison.run.record.settings
    rows, compared = engines.set_index("engine", drop=False), set()
    scores = _score_lines(comparison)
    subjects = [None, *(each for each in record.engines if each.engine in rows.index)]
    for engine, language, format in product(subjects, settings.languages, settings.formats):
        name = file_name(engine is None, format, language, settings.languages)
        name = f"engines/{engine.folder}/{name}" if engine else name
        if name not in record.outputs and (engine is None or engine.report_failed):
            continue
        compared.add(name)
        with comparison.file(name) as path:
            report = _read_pdf(path) if format == "pdf" else _read_html(path)
            identifier = document_id(record.run_id, engine.folder if engine else None, language)
            found = report.stamp.get("document") if report.stamp else report.id
            if found != identifier and (found or record.format_version > 1):
                raise DifferenceError(f"is the document {found}, not {identifier}")
            if report.stamp is None and record.format_version > 1:
                raise DifferenceError("does not state its figures")
            if engine is None:
                _fleet_report(comparison, report, identifier, rows)
                continue
            _engine_report(comparison, report, language, rows.loc[[engine.engine]])
            attached, own = (report.scores or b"").partition(b"\n")[2], csv_lines([[guard(engine.engine)]])[:-1]
            if report.scores and scores is not None and attached != b"".join(scores[own]):
                raise DifferenceError("has other scores attached than its engine's")
    if RECORD_NAME not in comparison.differences:
        for name in record.outputs.keys() - compared:
            if name.endswith((".pdf", ".html")) and not name.startswith(INPUTS):
                comparison.differences[name] = "is none of the reports that the run's settings call for"
    return len(compared)


def _fleet_report(comparison: Comparison, report: _Report, identifier: str, rows: pd.DataFrame) -> None:
    engines = comparison.analysis.engines
    found = (
        replace(engines[name].assessment, status=Status(status)) for name, status in rows[["engine", "status"]].values
    )
    if report.stamp and not fleet_stamp(identifier, found).items() <= report.stamp.items():
        raise DifferenceError("gives the engines other statuses than they have")


def _engine_report(comparison: Comparison, report: _Report, language: str, row: pd.DataFrame) -> None:
    if report.stamp is None:
        return
    stated = as_cells([dict.fromkeys([*_ALWAYS_STAMPED, "cycles_left_low"]) | report.stamp])
    comparison.require_same(stated, row, stated.columns.intersection(row.columns))
    if not (report.stamp.get("own_templates") or comparison.has_other_rules):
        status = Names(load_language(language), comparison.run.fleet.catalogue).status(row["status"].iloc[0])
        if not any("".join(form.split()) in "".join(report.opening.split()) for form in (status, status.upper())):
            raise DifferenceError(f"does not show its engine's status, {status}")


def _score_lines(comparison: Comparison) -> dict[bytes, list[bytes]] | None:
    """The lines of scores.csv by their first cell, unless that file is itself at fault."""
    if RESULTS + SCORES in comparison.differences:
        return None
    lines = defaultdict(list)
    for line in (comparison.run.folder / RESULTS / SCORES).read_bytes().splitlines(keepends=True)[1:]:
        lines[line.rsplit(b",", 3)[0]].append(line)
    return lines


def _read_html(path: Path) -> _Report:
    with reading(msgspec.DecodeError):
        content = path.read_bytes()
        page, stamp = content.decode(), _decoded(stamp_text_in(content))
    identifier = re.search(r'<meta name="description" content="(RG-[^"]*)"', page)
    verdict = re.search(rf'class="(?:[^"]* )?verdict[ "][^>]*>(.{{0,{_VERDICT_LENGTH}}})', page, re.DOTALL)
    opening = html.unescape(re.sub(r"<[^>]*>", "", verdict[1])) if verdict else ""
    return _Report(identifier and html.unescape(identifier[1]), stamp, opening, None)


def _read_pdf(path: Path) -> _Report:
    with reading(Exception):  # a damaged PDF raises errors of nearly every type
        reader = pypdf.PdfReader(io.BytesIO(path.read_bytes()))
        about = {key: str(reader.metadata[key]) for key in reader.metadata} if reader.metadata else {}
        stamp, opening = _decoded(about.get(PDF_KEY)), reader.pages[0].extract_text()
        scores = next(iter(reader.attachments.get(SCORES, ())), None)
    subject = about.get("/Subject", "")
    return _Report(subject if subject.startswith("RG-") else None, stamp, opening, scores)


def _decoded(stamp: str | None) -> dict[str, Any] | None:
    return None if stamp is None else msgspec.json.decode(stamp, type=dict[str, Any])
