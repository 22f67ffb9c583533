import csv
import io
import re
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pypdf
import pytest

from reportgen.detector.card import Caveat, CaveatKind
from reportgen.explainers.checks import CHECKS
from reportgen.fleet.history import Catalogue
from reportgen.render.documents import render_engine
from reportgen.render.language import load_language
from reportgen.render.naming import without_links
from tests.render import cases
from tests.render.reading import assert_layout_holds, pages, visible_text


def text_of(case, **changes):
    return visible_text(cases.page_of(case, **changes))


def table(file):
    return list(csv.DictReader(io.StringIO(file.read_text())))


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("normal", ["Data to 30 Jun 2026 (cycle 70) ✓ Normal", "No cycle was flagged.", "that the detector scores"]),
        ("alert", ["▲ Alert · ", "previous run: Watch", "points to the engine", "is an inference"]),
        ("watch", ["△ Watch · Wear", "less sure than an alert", "What raises the score at cycle 172", "SHAP:"]),
        ("step", ["◆ Check data", "T50 (LPT outlet temperature) stepped by +5", "(cycle 70)", "calibration"]),
        ("stuck", ["Nc (core speed) was stuck at", "the sensor is the likely cause"]),
        ("short", ["? Not assessed", "needs 10 flights, and", "has 6 flights", "No cycle of this engine could be"]),
        ("outside", ["settings that the detector was not trained on", "The latest score, at cycle 48"]),
        ("units", ["Readings at cycles 1–60 do not fit", "in other units", "do not read this as normal"]),
        ("mid-life", ["starts in mid-life"]),
        ("overhauled", ["✓ Normal", "cycles were flagged", "Shop visit.", "Why cycle 187 was flagged This is an earl"]),
        ("suspect", ["▲ Alert", "With faulty readings set aside it is", "include suspect readings of T50"]),
    ],
)
def test_each_kind_of_engine_gets_its_own_finding(reports, name, phrases):
    text = visible_text((reports / "engines" / name / "report.html").read_bytes())
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_words_that_must_never_appear(reports):
    never = r"(?i)sensor\d|setting\d|root cause|causa raíz|approved|compliant|\bnan\b|\binf\b|\bNone\b|%\(|\w_\w*data"
    never += "|every sensor|Consider compar"
    for file in reports.glob("engines/*/*.html"):
        assert re.findall(never, visible_text(file.read_bytes())) == [], file


def test_numbers_agree_in_pdf_html_and_csv(demo_run):
    def shown(value):
        return f"{Decimal(f'{float(value):.2e}'):f}"

    def both(html, pdf):
        return visible_text(html.read_bytes()), " ".join(pages(pdf.read_bytes()))

    scores, attributions = table(demo_run / "results/scores.csv"), table(demo_run / "results/attributions.csv")
    compared = 0
    for engine in table(demo_run / "results/engines.csv"):
        name, folder = engine["engine"], demo_run / "engines" / engine["folder"]
        own = [row for row in scores if row["engine"] == name]
        flagged = [row for row in own if row["flagged"] == "1"]
        texts = both(folder / "report.html", folder / "report.pdf")
        if engine["latest_score"]:
            assert all(
                f"at cycle {engine['last_cycle']}, is {shown(engine['latest_score'])}." in text for text in texts
            )
        assert all(f" {row['cycle']} {shown(row['score'])} " in texts[0] for row in flagged)
        if flagged and engine["status"] == "alert":
            last = [row for row in attributions if (row["engine"], row["cycle"]) == (name, flagged[-1]["cycle"])]
            largest = max(float(row["value"]) for row in last if row["method"] == "shap")
            assert all(f"adds most: {shown(largest)}," in text for text in texts)
            compared += 1
        attached = pypdf.PdfReader(folder / "report.pdf").attachments["scores.csv"][0].decode()
        assert list(csv.DictReader(io.StringIO(attached))) == own
    assert compared >= 2


def failing(explanation):
    methods = {**explanation.attributions, "lime": replace(explanation.lime, error=0.75)}
    return replace(explanation, attributions=methods, clearing=replace(explanation.clearing, passed=False))


def test_a_failed_check_is_shown_in_the_notes_and_in_its_rows():
    case = cases.engine_case("alert")
    text = text_of(replace(case, explanations=(failing(case.explanations[-1]),)))
    assert "failed a check at 1 of the 1 flagged cycles" in text
    assert "Failed: LIME fit R² on fresh samples is 0.250" in text
    assert "No set of sensors clears the flag" in text
    assert re.search(r"The flagged cycles .* LIME fit,.* Clearing the flag", text)
    assert all(f": {check.title(load_language('en'))} " in text for check in CHECKS)


def test_a_watchs_pdf_hides_no_failed_check():
    case = cases.engine_case("watch")
    pdf = render_engine(cases.context(formats=("pdf",)), replace(case, latest=failing(case.latest)))["report.pdf"]
    assert "Failed: LIME fit" in " ".join(pages(pdf))


def test_the_caption_says_what_was_divided_in_a_large_window():
    case = cases.engine_case("alert")
    last = case.explanations[-1]
    coarse = replace(last, attributions={**last.attributions, "shap": replace(last.shap, span=5)})
    assert "spans of up to 5 cycles" in text_of(replace(case, explanations=(coarse,)))


def test_figures_are_numbered_in_order_whichever_are_shown(reports):
    for name in ("alert", "watch", "normal"):
        numbers = re.findall(r"Figure (\d+)\.", visible_text((reports / "engines" / name / "report.html").read_bytes()))
        assert len(numbers) >= 3
        assert numbers == [str(number + 1) for number in range(len(numbers))]


def test_a_mailed_page_has_no_link_and_names_no_other_engine():
    case = replace(cases.engine_case("alert"), previous=("ESN-1", "ESN-1"), next=("ESN-3", "ESN-3"))
    page = cases.page_of(case)
    assert re.findall(rb'<a href="(.*?)"', page) == [
        b"../../index.html",
        b"../ESN-1/report.html",
        b"../ESN-3/report.html",
    ]
    assert not re.search(rb"<a |ESN-", without_links(page))


def test_nasa_is_credited_and_its_data_is_not_called_ours():
    text = text_of(cases.engine_case("normal"), simulated=False, nasa_subset="FD003")
    assert "C-MAPSS FD003, simulated benchmark data by A. Saxena and K. Goebel" in text
    assert "Simulated data" not in text


@pytest.mark.parametrize(("steps", "count"), [(1, 1), (50, 40)])
def test_any_window_and_catalogue(steps, count):
    case, context = cases.engine_case("alert"), cases.context()
    columns, rows = np.arange(count) % len(context.features), np.arange(steps) % context.window
    names = tuple(f"f{number}" for number in range(count))
    sensor = context.catalogue["sensor2"]
    catalogue = Catalogue(tuple(replace(sensor, name=name, symbol=f"$Oil_{name} " + "wide" * 9) for name in names))

    def resized(attribution):
        cells = None if attribution.cells is None else attribution.cells[rows][:, columns]
        errors = None if attribution.feature_stderr is None else attribution.feature_stderr[columns]
        return replace(attribution, by_feature=attribution.by_feature[columns], cells=cells, feature_stderr=errors)

    last, scored = case.explanations[-1], case.scored
    methods = {method: resized(each) for method, each in last.attributions.items()}
    clearing = replace(last.clearing, features=names[:9])
    explanation = replace(last, features=names, clearing=clearing, attributions=methods)
    arrays = {name: getattr(scored, name)[:, columns] for name in ("readings", "expected", "healthy", "noise")}
    found = replace(case.assessment, deviations=(), flagged_deviations=(), pattern=None, pattern_features=(), events=())
    case = replace(
        case,
        scored=replace(scored, features=names, window=steps, **arrays),
        assessment=found,
        explanations=(explanation,),
        healthy_ig=(3 * steps, resized(case.healthy_ig[1])),
    )
    card = replace(context.card, left_out=())
    files = render_engine(replace(context, catalogue=catalogue, features=names, window=steps, card=card), case)
    assert_layout_holds(files["report.pdf"])
    assert re.search(r"\$Oil_f\d+ (wide){9} adds most", visible_text(files["report.html"]))


def test_an_alert_led_by_a_rounding_step_says_so_in_its_finding():
    case, card = cases.engine_case("alert"), cases.context().card
    leader = case.scored.features[case.explanations[-1].shap.by_feature.argmax()]
    quiet = tuple(replace(each, in_noise=0.1) for each in case.assessment.deviations)
    card = replace(card, caveats=(Caveat(CaveatKind.ROUNDING_STEP, leader, 0.65),))
    text = text_of(replace(case, assessment=replace(case.assessment, deviations=quiet)), card=card)
    assert "may be an artefact" in text.partition("Next step")[0]
    assert "points to the engine" not in text
