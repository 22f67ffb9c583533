import base64
import io
import json
import os
import re
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pypdf
import pytest
from PIL import Image

from reportgen.render.documents import render_engine, render_fleet
from reportgen.render.stamp import PDF_KEY, stamp_text_in
from reportgen.render.themes.typeface import printable
from tests import outside
from tests.render import cases
from tests.render.reading import assert_layout_holds, bookmarks, pages


def svg_logo(*sources):
    images = "".join(f'<image width="9" height="9" href="{source}"/>' for source in sources)
    return "image/svg+xml", f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9">{images}</svg>'.encode()


def png():
    file = io.BytesIO()
    Image.new("RGB", (7, 5), "red").save(file, "PNG")
    return file.getvalue()


def engine_pdf(name, **look):
    return render_engine(cases.context(formats=("pdf",), **look), cases.engine_case(name))["report.pdf"]


@pytest.mark.parametrize("standard", ["3a", "ua1"])
def test_verapdf_passes_every_status_in_both_languages(standard, reports, awkward_reports, tmp_path):
    logo = svg_logo("data:image/png;base64," + base64.b64encode(png()).decode())
    (tmp_path / "svg-logo.pdf").write_bytes(engine_pdf("normal", logo=logo))
    kinds = ("alert", "step", "short", "watch", "normal")
    assert {cases.engine_case(kind).assessment.status for kind in kinds} == set(cases.Status)
    files = [*reports.glob("*.pdf"), *awkward_reports.rglob("*.pdf"), tmp_path / "svg-logo.pdf"]
    files += [file for kind in kinds for file in (reports / "engines" / kind).glob("*.pdf")]
    command = [outside.program("verapdf"), "--flavour", standard, "--format", "text", "--verbose", *files]
    verdicts = subprocess.run(command, capture_output=True, text=True).stdout
    assert [line.split()[0] for line in verdicts.splitlines()] == ["PASS"] * len(files), verdicts


def test_every_page_has_the_id_its_number_and_the_simulated_label(reports):
    texts = pages((reports / "engines/alert/report.es.pdf").read_bytes())
    for number, text in enumerate(texts, 1):
        assert "RG-abcdef012345-E-alert-ES · Datos simulados" in text
        assert f"Página {number} de {len(texts)}" in text


def test_bookmarks_attachments_and_the_one_typeface(reports):
    reader = pypdf.PdfReader(reports / "engines/alert/report.pdf")
    assert {"Engine alert", "Trends", "The flagged cycles"} <= set(bookmarks(reader.outline))
    assert reader.attachments["scores.csv"] == [cases.engine_case("alert").attachments["scores.csv"]]
    fonts = reader.pages[0]["/Resources"]["/Font"].values()
    assert sorted(font["/BaseFont"].partition("+")[2] for font in fonts) == ["Report Sans", "Report Sans Semi-Bold"]


def test_layout_holds_and_a_normal_engine_has_one_page(reports, awkward_reports):
    for file in (*reports.rglob("*.pdf"), *awkward_reports.rglob("*.pdf")):
        assert_layout_holds(file.read_bytes())
        if file.name.startswith("report") and cases.engine_case(file.parent.name).assessment.status == "normal":
            assert len(pages(file.read_bytes())) == 1, file


def test_paper_sizes(reports, awkward_reports):
    boxes = [pypdf.PdfReader(folder / "fleet.pdf").pages[0].mediabox for folder in (reports, awkward_reports)]
    assert [(round(box.width), round(box.height)) for box in boxes] == [(595, 842), (612, 792)]


def test_awkward_text_stays_text_and_missing_glyphs_are_spelled_out(awkward_reports):
    expected = printable(cases.AWKWARD).replace(" ", "")
    assert "[U+6A5F][U+1F6E9]" in expected
    for file in awkward_reports.rglob("*.pdf"):
        assert pages(file.read_bytes())[0].replace(" ", "").count(expected) >= 4


@pytest.mark.parametrize("flagged", [1, 7, 300])
def test_the_pdf_summarises_flagged_cycles_that_the_html_lists(flagged):
    case = cases.engine_case("alert")
    cycles = [1000 + number + 30 * (number // 40) for number in range(flagged)]
    explanations = tuple(replace(case.explanations[-1], cycle=cycle) for cycle in cycles)
    files = render_engine(cases.context(), replace(case, explanations=explanations))
    assert_layout_holds(files["report.pdf"])
    table = " ".join(pages(files["report.pdf"])).partition("Cycle Score SHAP LIME IG")[2]
    stretches = re.findall(r" (1\d{3})(?:–(1\d{3}) \((\d+)\))? [\d.]+ \w+, ", table)
    assert len(stretches) <= 6
    assert sum(int(count or 1) for _, _, count in stretches) == flagged
    assert (stretches[0][0], stretches[-1][1] or stretches[-1][0]) == (str(cycles[0]), str(cycles[-1]))
    assert list(map(int, re.findall(rb"<tr><th>(\d+)<td>", files["report.html"]))) == cycles


def test_the_pdf_and_the_html_carry_one_stamp(reports):
    found, folder = cases.engine_case("alert").assessment, reports / "engines/alert"
    stamp = json.loads(stamp_text_in((folder / "report.html").read_bytes()))
    assert stamp == json.loads(pypdf.PdfReader(folder / "report.pdf").metadata[PDF_KEY])
    assert (stamp["engine"], stamp["status"], stamp["latest_score"]) == ("alert", "alert", found.latest_score)


def test_bytes_do_not_depend_on_what_was_rendered_before(reports):
    np.random.seed(7)
    context = cases.context(("en", "es"))
    for name in ("step", "alert"):
        for file, content in render_engine(context, cases.engine_case(name)).items():
            assert content == (reports / "engines" / name / file).read_bytes()
    for file, content in render_fleet(context, cases.fleet_case()).items():
        assert content == (reports / file).read_bytes()


def test_a_logo_or_template_can_fetch_no_url_and_read_no_file(tmp_path):
    requests = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    (tmp_path / "own.png").write_bytes(png())
    (tmp_path / "own.txt").write_text("mine")
    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, picture = f"http://127.0.0.1:{server.server_port}/x", (tmp_path / "own.png").as_uri()
        template = (
            f'{{% extends "default/engine.html" %}}{{% block notes %}}<img alt="a" src="{url}"><img alt="b" '
            f'src="{picture}"><link rel="attachment" href="{(tmp_path / "own.txt").as_uri()}">{{% endblock %}}'
        )
        templates = ("engine.html", template.encode()), ("custom.css", f"h1 {{ background: url({url}) }}".encode())
        pdf = engine_pdf("normal", logo=svg_logo(url, picture), templates=templates)
        server.shutdown()
    reader = pypdf.PdfReader(io.BytesIO(pdf))
    assert (requests, list(reader.pages[0].images), list(reader.attachments)) == ([], [], ["scores.csv"])


def test_no_system_font_is_needed_and_nothing_is_left_behind(tmp_path):
    (tmp_path / "fonts.conf").write_text("<fontconfig></fontconfig>")
    (tmp_path / "tmp").mkdir()
    script = (
        "import datetime, os, sys; from reportgen.render.pdf.writer import to_pdf;"
        "pdf = to_pdf('<p lang=en>−3 °R → σ²', 'p { font-family: Report Sans }', {}, {}, datetime.datetime.now());"
        "sys.stdout.buffer.write(pdf); sys.stdout.flush(); os._exit(0)"
    )
    environment = os.environ | {"FONTCONFIG_FILE": str(tmp_path / "fonts.conf"), "TMPDIR": str(tmp_path / "tmp")}
    finished = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
    assert pages(finished.stdout) == ["−3 °R → σ²"]
    assert (finished.stderr, list((tmp_path / "tmp").iterdir())) == (b"", [])
