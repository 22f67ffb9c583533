import csv
import io
import re
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pypdf
import pytest

from reportgen.assess.results import Deviation, Status
from reportgen.detector.card import Caveat, CaveatKind
from reportgen.fleet.history import Catalogue
from reportgen.render.documents import render_engine, render_fleet
from tests.render import cases
from tests.render.reading import assert_layout_holds, pages, visible_text


def text_of(case, **changes):
    return visible_text(render_engine(replace(cases.context(formats=("html",)), **changes), case)["report.html"])


def table(file):
    return list(csv.DictReader(io.StringIO(file.read_text())))


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("normal", ["✓ Normal at cycle 70 (30 Jun 2026)", "No cycle was flagged.", "Largest deviations at cycle 70"]),
        ("alert", ["▲ Alert since cycle", "previous run: Watch", "points to the engine", "HPC wear, an inference"]),
        ("watch", ["△ Watch since cycle", "less sure than an alert"]),
        ("step", ["◆ Check data since cycle 70", "T50 (LPT outlet temperature) stepped by +5", "calibration of T50"]),
        ("stuck", ["Nc (core speed) was stuck at", "the sensor is the likely cause"]),
        ("gaps", ["T30 (HPC outlet temperature) has readings missing at cycles 74–78", "condition is not known"]),
        ("short", ["? Not assessed", "needs 10 cycles in a row", "No cycle of this engine could be scored"]),
        ("outside", ["settings that the detector was not trained on", "The last score, at cycle 57"]),
        ("units", ["Readings at cycles 1–60 do not fit", "in other units", "do not read this as normal"]),
        ("mid-life", ["starts in mid-life"]),
        ("overhauled", ["✓ Normal", "earlier cycles were flagged", "closed by a shop visit", "Why cycle 187 was"]),
        ("suspect", ["▲ Alert", "With T50 set aside, the score", "T50, LPT outlet temperature (suspect)"]),
    ],
)
def test_each_kind_of_engine_gets_its_own_finding(reports, name, phrases):
    text = visible_text((reports / "engines" / name / "report.html").read_bytes())
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_words_that_must_never_appear(reports):
    never = r"(?i)sensor\d|setting\d|root cause|causa raíz|approved|compliant|\bnan\b|\binf\b|\bNone\b|%\(|\w_\w*data"
    for file in reports.rglob("*.html"):
        assert re.findall(never, visible_text(file.read_bytes())) == [], file


def test_numbers_agree_in_pdf_html_and_csv(demo_run):
    def shown(value):
        return f"{Decimal(f'{float(value):.2e}'):f}"

    def both(html, pdf):
        return visible_text(html.read_bytes()), " ".join(pages(pdf.read_bytes()))

    scores, attributions = table(demo_run / "results/scores.csv"), table(demo_run / "results/attributions.csv")
    fleet_texts, compared = both(demo_run / "index.html", demo_run / "fleet.pdf"), 0
    for engine in table(demo_run / "results/engines.csv"):
        name, folder = engine["engine"], demo_run / "engines" / engine["folder"]
        latest = shown(engine["latest_score"]) if engine["latest_score"] else "–"
        summary = f" {engine['last_cycle']} {latest} {engine['flagged_cycles']} "
        assert all(re.search(rf"{name} \D+{re.escape(summary)}", text) for text in fleet_texts), name
        own = [row for row in scores if row["engine"] == name]
        flagged = [row for row in own if row["flagged"] == "1"]
        texts = both(folder / "report.html", folder / "report.pdf")
        for text in texts:
            assert summary in text
            assert all(f" {row['cycle']} {shown(row['score'])} " in text for row in flagged)
        if flagged:
            last = [row for row in attributions if (row["engine"], row["cycle"]) == (name, flagged[-1]["cycle"])]
            largest = max(float(row["value"]) for row in last if row["method"] == "shap")
            assert all(f"adds most: {shown(largest)}," in text for text in texts)
            compared += 1
        attached = pypdf.PdfReader(folder / "report.pdf").attachments["scores.csv"][0].decode()
        assert list(csv.DictReader(io.StringIO(attached))) == own
    assert compared >= 2


def test_a_failed_check_is_shown_on_the_first_page_and_in_its_row():
    case = cases.engine_case("alert")
    last = case.explanations[-1]
    failed = replace(
        last,
        agreement=replace(last.agreement, passed=True),
        lime=replace(last.lime, error=0.75),
        clearing=replace(last.clearing, passed=False),
    )
    text = text_of(replace(case, explanations=(failed,)))
    assert "2 checks failed (LIME fit, Clearing the flag)" in text
    assert "LIME fit Failed R² on fresh samples is 0.250" in text
    assert "No set of sensors clears the flag" in text


def test_nasa_is_credited_and_its_data_is_not_called_ours():
    text = text_of(cases.engine_case("normal"), simulated=False, nasa_subset="FD003")
    assert "C-MAPSS FD003, simulated benchmark data by A. Saxena and K. Goebel" in text
    assert "Simulated data" not in text


@pytest.mark.parametrize("kind", CaveatKind)
def test_every_caveat_is_worded(kind):
    context = cases.context(formats=("html",))
    context = replace(context, card=replace(context.card, caveats=(Caveat(kind, "sensor6", 0.65),)))
    html = render_fleet(context, cases.fleet_case(["normal"]))["index.html"].decode()
    assert len(re.search(r'<p class="caution">(.*?)</p>', html, re.DOTALL)[1].split()) > 8


def test_a_failed_report_is_marked_and_not_linked_and_links_keep_language_and_format():
    fleet = cases.fleet_case(["watch", "normal"])
    fleet = replace(fleet, engines=(replace(fleet.engines[0], report_failed=True), fleet.engines[1]))
    files = render_fleet(cases.context(("es", "en")), fleet)
    assert re.findall(r'<a href="(.*?)"', files["index.en.html"].decode()) == ["engines/normal/report.en.html"]
    assert "watch (report failed) △ Watch" in visible_text(files["index.en.html"])
    notes = [note for page in pypdf.PdfReader(io.BytesIO(files["fleet.pdf"])).pages for note in page.annotations or ()]
    assert [note["/A"]["/URI"] for note in notes] == ["engines/normal/report.pdf"]


def test_the_fleet_report_opens_with_attention_and_changes(reports):
    text = visible_text((reports / "index.html").read_bytes())
    needing = [each for each in cases.analysis().ranked if each.assessment.status != Status.NORMAL]
    order = [f"{len(needing)} engines of 12 need attention", *(f" {each.id} " for each in needing)]
    order += ["Worse (1): alert (Watch → Alert)", "Cleared (1): overhauled", "Missing (1): sold", "All engines"]
    order += ["SHAP summary", "leading sensors move", "Confusion matrix", "Data quality", "Model card", "Provenance"]
    assert re.search(".*".join(map(re.escape, order)), text)


@pytest.mark.parametrize(("steps", "count"), [(1, 1), (50, 40)])
def test_any_window_and_catalogue_with_a_setting_in_the_lead(steps, count):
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
    methods = {method: resized(getattr(last, method)) for method in ("shap", "lime", "ig")}
    explanation = replace(last, features=names, clearing=replace(last.clearing, features=names[:9]), **methods)
    arrays = {name: getattr(scored, name)[:, columns] for name in ("readings", "healthy", "noise")}
    case = replace(
        case,
        scored=replace(scored, features=names, window=steps, **arrays),
        assessment=replace(case.assessment, deviations=(), flagged_deviations=(), pattern=None, pattern_features=()),
        explanations=(explanation,),
        healthy_ig=(3 * steps, resized(case.healthy_ig[1])),
    )
    files = render_engine(replace(context, catalogue=catalogue, features=names, window=steps), case)
    assert_layout_holds(files["report.pdf"])
    assert re.search(r"\$Oil_f\d+ (wide){9} \(LPC outlet temperature\) read ", visible_text(files["report.html"]))


def test_an_alert_led_by_a_rounding_step_says_so_in_its_finding():
    case, card = cases.engine_case("alert"), cases.context().card
    leader = case.scored.features[case.explanations[-1].shap.by_feature.argmax()]
    quiet = tuple(replace(each, in_noise=0.1) for each in case.assessment.deviations)
    card = replace(card, caveats=(Caveat(CaveatKind.ROUNDING_STEP, leader, 0.65),))
    text = text_of(replace(case, assessment=replace(case.assessment, deviations=quiet)), card=card)
    assert "may be an artefact" in text.partition("Latest cycle")[0]
    assert "points to the engine" not in text


def test_healthy_and_difference_add_up_to_observed_as_printed():
    case = cases.engine_case("normal")
    deviation = Deviation("sensor11", 47.166, 0.897, 8.8)
    assert "47.17 48.07 +0.90" in text_of(replace(case, assessment=replace(case.assessment, deviations=(deviation,))))
