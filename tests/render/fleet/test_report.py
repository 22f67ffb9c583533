import io
import re
import subprocess
from dataclasses import replace

import numpy as np
import pypdf
import pytest

from reportgen.assess.results import Reason, Status
from reportgen.detector.card import Caveat, CaveatKind
from reportgen.detector.life_model import ErrorBand, ForecastFigures
from reportgen.detector.results import Detection
from reportgen.fleet.history import ColumnReading, Correction, Gap, GapKind
from reportgen.forecast.results import Forecast
from reportgen.render.charts.drawing import Areas, Dots
from reportgen.render.charts.fleet import timeline
from reportgen.render.charts.fleet_painted import confusion_matrix, deviation_map, shap_summary
from reportgen.render.documents import render_fleet
from reportgen.render.fleet_sections import engines as table
from reportgen.render.fleet_sections.story import FleetStory
from reportgen.render.inputs import Look
from reportgen.render.language import load_language
from reportgen.render.page import Page
from tests import outside
from tests.render import cases
from tests.render.fleet import review
from tests.render.reading import assert_layout_holds, pages, visible_text

DOCUMENTED_BLOCKS = [
    "heading",
    "overview",
    "attention",
    "changes",
    "scores",
    "engines",
    "plan",
    "other_engines",
    "summary",
    "detection",
    "quality",
    "model_card",
    "method",
    "provenance",
]


def text_of(fleet=None, **context):
    fleet = fleet or review.fleet(engines=review.engines()[:1])
    return visible_text(render_fleet(review.context(**context), fleet)["index.html"])


def only(*names):
    return tuple(each for each in review.engines() if each.folder in names)


@pytest.fixture(scope="module", params=["html", "pdf"])
def text(request, site):
    if request.param == "html":
        return visible_text((site / "index.html").read_bytes())
    return " ".join(pages((site / "fleet.pdf").read_bytes()))


def test_engines_rank_by_status_then_new_before_open_with_those_in_hand_after_and_each_once(text):
    order = ["fan", "worse", "open", "absent", "probe", "lost", "silent", "margin", "booked", "off", "130", "7", "30"]
    assert re.findall(r"(\w+)(?: ·)? N\d+XA, position 1", text) == [*order, "away"]


@pytest.mark.parametrize(
    "said",
    [
        "2 new alerts, 3 from before; 9 engines of 14 need attention",
        "In hand: Borescope booked (Powerplant desk, 29 Dec 2026)",
        "Worse since it was acknowledged: Borescope booked",
        "Removed: To the shop (4 Jan 2027)",
        "No data has cleared the alert of lost.",
        "Not in this export. Last status: absent (Alert), away (Normal).",
        "No recent data. Last reading: silent (20 Nov 2026).",
        "Another engine on this aircraft moved too",
        "Swapped: moved from N701XA, position 2, 80 cycles ago.",
        "Corrected by a newer export (1): 7 (12 flights in cycles 3301–3320)",
        "No longer assessed (1): lost (Alert → Not assessed)",
        "12% of recent flights were in conditions that it was not trained on.",
        "reportgen run DATA --previous RUN --train-until 2027-01-04",
        "0.2 (0 to 1) 0.7 (0 to 1) 1.1 (1 to 2)",
        "7 engines that need attention have no forecast",
        "240 (110–420) due 26 Jan 2027",
        "Suspect sensor; also on watch",
        "Next due: engine margin, with 240 cycles (110 to 420)",
        "Without the suspect readings the score is 0.250.",
        "Trained until 1 Nov 2026",
        "0.08 in 1,000 flights",
        "Constant in training: Oil pressure (take-off).",
    ],
)
def test_the_review_says(text, said):
    assert said in text


def test_a_missing_engine_is_not_shown_as_normal():
    text = text_of(review.fleet(engines=only("away"), changes=(), ageing=None))
    assert "No engine in this export needs attention" in text
    assert "0 ✓ Normal" in text
    assert text.count("✓") == 1


def test_every_stale_engine_is_named_and_a_short_history_had_no_shop_visit():
    (silent,) = only("silent")
    engines = [cases.renamed(silent, f"S{number}") for number in range(40)]
    engines.append(review.summary(review.assessment("short", Status.NOT_ASSESSED, Reason.TOO_FEW_CYCLES), "N701XA"))
    text = text_of(review.fleet(engines=tuple(engines)))
    assert all(f"S{number} (20 Nov 2026)" in text for number in range(40))
    assert "Too few flights to judge" in text
    assert "shop visit" not in text


def test_nothing_is_called_new_without_a_previous_run():
    text = text_of(review.fleet(engines=only("fan"), changes=()), previous_run_id=None)
    assert "1 alert; 1 engine of 1 needs attention" in text
    assert "New" not in text


def test_without_a_forecast_it_says_how_to_get_one():
    engines = tuple(replace(each, forecast=Forecast()) for each in only("7"))
    text = text_of(review.fleet(engines=engines, plan=None))
    assert "There is no forecast of cycles left: train the detector" in text
    assert "Cycles left" not in text


def test_the_timeline_puts_an_interval_at_its_dates():
    drawing = timeline(Page(review.context(), "en", ""), review.fleet().plan, only("margin"))
    day = next(label.x for label in drawing.labels if label.text == "30") / 30
    (bar,) = next(shape.outlines for shape in drawing.shapes if isinstance(shape, Areas))
    ((dot, _),) = next(shape.points for shape in drawing.shapes if isinstance(shape, Dots))
    assert [bar[0][0] / day, dot / day, bar[1][0] / day] == pytest.approx([110 / 5, 240 / 5, 420 / 5])


def test_the_model_card_gives_the_forecasts_figures_and_the_kind_of_score():
    near, overall = ErrorBand(0, 30, 900, 3.14, 0.31, 0.91, 11.2), ErrorBand(0, None, 5000, 10.46, 2.2, 0.9, None)
    card = replace(review.CARD, score="mae", forecast=ForecastFigures(100, 125, overall, (near,)))
    text = text_of(card=card)
    assert "0 to 30 900 3.1 0.31 91% 11 All 5,000 10.5 2.20 90% –" in text
    assert "mean absolute error" in text
    assert "squared" not in text


@pytest.mark.parametrize("kind", CaveatKind)
def test_every_caveat_is_worded(kind):
    context = review.context(card=replace(review.CARD, caveats=(Caveat(kind, "egt@cruise", 0.65),)))
    html = render_fleet(context, review.fleet(engines=only("7")))["index.html"].decode()
    assert len(re.search(r'<p class="caution">(.*?)</p>', html, re.DOTALL)[1].split()) > 8


def test_routine_gaps_are_counted_and_a_rare_one_is_named():
    (engine,) = only("7")
    gaps = tuple(Gap(GapKind.MISSING_CYCLES, cycle, cycle) for cycle in range(1, 600, 2))
    text = text_of(review.fleet(engines=(replace(engine, cycles=2 * np.arange(300), gaps=gaps),)))
    assert "Flown, but not in the data: 299." in text
    assert "No readings at" not in text
    assert "No readings at cycle 1." in text_of(review.fleet(engines=(replace(engine, gaps=gaps[:1]),)))


def test_a_sensors_fault_in_two_phases_is_said_once():
    (engine,) = only("probe")
    (fault,) = engine.assessment.findings
    found = replace(engine.assessment, findings=(fault, replace(fault, feature="egt@takeoff")))
    assert text_of(review.fleet(engines=(replace(engine, assessment=found),))).count("stepped by") == 1


def test_it_names_no_ignored_column_and_no_engine_that_it_does_not_report():
    columns, corrections = (ColumnReading("Lease rate", None),), (Correction("OTHER", 1, 2, 2),)
    text = text_of(review.fleet(engines=only("booked"), columns=columns, corrections=corrections, changes=()))
    assert "Columns ignored: 1." in text
    assert not re.search("Lease|OTHER|margin,|130", text)


def test_a_failed_report_is_marked_and_not_linked_and_links_keep_language_and_format():
    failed, sound = only("margin", "7")
    fleet = review.fleet(engines=(replace(failed, report_failed=True), sound))
    files = render_fleet(review.context(("es", "en"), ("html", "pdf")), fleet)
    links = re.findall(r'<a [^>]*?href="([^#].*?)"', files["index.en.html"].decode())
    assert links == ["fleet.en.pdf", "index.html", "engines/7/report.en.html"]
    assert "margin (report failed)" in visible_text(files["index.en.html"])
    notes = [note for page in pypdf.PdfReader(io.BytesIO(files["fleet.pdf"])).pages for note in page.annotations or ()]
    assert [note["/A"]["/URI"] for note in notes] == ["engines/7/report.pdf"]


def test_every_documented_block_can_be_overridden():
    blocks = "".join(
        f"{{% block {name} %}}{{{{ super() }}}}<p>[{name}]</p>{{% endblock %}}" for name in DOCUMENTED_BLOCKS
    )
    text = text_of(look=Look(templates=(("fleet.html", ('{% extends "default/fleet.html" %}' + blocks).encode()),)))
    assert sorted(re.findall(r"\[(\w+)\]", text)) == sorted(DOCUMENTED_BLOCKS)


def test_the_figures_of_a_real_run_are_its_results(reports):
    text = visible_text((reports / "index.html").read_bytes())
    significant = load_language("en").significant
    for engine in cases.analysis().ranked:
        (row,) = re.findall(rf'data-id="{engine.id}".*?</tr>', (reports / "index.html").read_text(), re.DOTALL)
        assert f" {significant(engine.assessment.latest_score)} " in visible_text(row.encode()) + " "
    flags = cases.engine_case("step").assessment.flagged_cycles
    assert int(re.search(r"including (\d+) that are due to suspect readings", text)[1]) >= flags > 0
    assert re.search("Figure 1.*SHAP summary.*leading sensors move.*Confusion matrix.*Data quality.*Provenance", text)


def test_the_layout_holds_and_the_pdf_is_accessible(site):
    for file in site.glob("*.pdf"):
        assert_layout_holds(file.read_bytes())
    command = [outside.program("verapdf"), "--flavour", "ua1", "--format", "text", "--verbose", site / "fleet.es.pdf"]
    assert subprocess.run(command, capture_output=True, text=True).stdout.startswith("PASS")


def test_a_large_fleets_pdf_lists_the_engines_that_its_table_leaves_out(monkeypatch):
    monkeypatch.setattr(table, "MOST_PRINTED", 8)
    pdf = render_fleet(review.context(formats=("pdf",)), review.fleet())["fleet.pdf"]
    assert "Alert: booked Removed: off Normal: 130 (700), 7 (> 2,000), 30 (> 2,000) Missing: away" in " ".join(
        pages(pdf)
    )


def test_the_pdf_spares_only_rows_that_say_nothing(monkeypatch):
    monkeypatch.setattr(table, "MOST_UNEVENTFUL", 1)
    case = review.fleet(engines=only("off", "130", "7", "30", "away"))
    printed = table.printed(FleetStory(Page(review.context(), "en", ""), case))
    assert [row.engine for row in printed.others] == ["off", "130", "7", "away"]
    assert printed.listed == (("Normal", "30\xa0(>\xa02,000)"),)


def test_the_confusion_matrix_is_in_row_percentages():
    def percentages(*counts):
        drawing = confusion_matrix(Detection(1, *counts, None, None, None, None, None), load_language("en"))
        return [label.text for label in drawing.labels if label.bold]

    assert percentages(101, 473, 2, 11_620) == ["96.1%", "3.9%", "1.9%", "98.1%"]
    assert percentages(0, 1, 0, 3) == ["75.0%", "25.0%", "–", "–"]


def test_the_summary_keeps_its_rows_beside_their_labels():
    values = np.column_stack([np.full(20, 0.1), np.full(20, 1.0)])
    drawing = shap_summary(load_language("en"), "", values, np.arange(40.0).reshape(20, 2), ["small", "large"])
    pixels = drawing.shapes[0].pixels.astype(int)
    upper, lower = (np.flatnonzero((np.ptp(half, axis=2) > 40).any(axis=0)) for half in np.array_split(pixels, 2))
    assert upper.max() < pixels.shape[1] / 4 < lower.min()


def test_the_heatmap_has_an_engine_in_each_column_and_red_for_a_rise():
    drawing = deviation_map(load_language("en"), np.array([[0, -6], [6, 0.0]]), ["A", "B"], ["EGT", "Oil"])
    pixels = drawing.shapes[0].pixels.astype(int)
    redness = pixels[:, :, 0] - pixels[:, :, 2]
    assert redness[5, -10] > 50 > abs(redness[5, 10]) > -50 > redness[-5, 10]
    assert "A: Oil; B: EGT" in drawing.description
