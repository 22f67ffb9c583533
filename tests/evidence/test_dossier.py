import io
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from pypdf import PdfReader

from reportgen.errors import InputError
from reportgen.evidence import bag
from reportgen.evidence.dossier import render_dossier
from reportgen.evidence.figures import Verdict, measure
from reportgen.evidence.frameworks import read_frameworks
from reportgen.evidence.limits import LIMIT_NAMES, read_limits
from reportgen.evidence.robustness import measure_robustness
from reportgen.evidence.sharing import share
from reportgen.evidence.validity import confirming
from reportgen.fleet.datasets.demo import demo_training_fleet
from reportgen.pipeline.stored import open_run
from reportgen.resources import TEMPLATES
from tests.evidence.packages import unpack

METRICS = "results/metrics.json"


def pages(pdf):
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(pdf)).pages]


@pytest.fixture(scope="module")
def run(demo_run):
    return open_run(demo_run)


def with_limits(run, **limits):
    return replace(run, record=replace(run.record, settings=replace(run.record.settings, limits=limits)))


def test_says_that_no_limits_were_set_and_claims_nothing(signed):
    text = pages(unpack(signed)[bag.DOSSIER])
    assert "No acceptance limits were set" in text[0] and "Simulated data" in text[0]
    assert not re.search("complian|complies|approv|certified", " ".join(text), re.IGNORECASE)
    assert all(f"Page {number} of {len(text)}" in page for number, page in enumerate(text, 1))
    assert "Review and signature" in text[-1] and "Test Signer" in text[-1]


def test_the_first_page_names_the_failed_limit_in_the_runs_language(unsigned):
    first = pages(unpack(unsigned)[bag.DOSSIER])[0]
    assert "Límites de aceptación no superados: 1 de 3" in first and "min_flags_kept_without_sensor" in first
    assert {each.name: each.met for each in unsigned.figures.limits} == {
        "min_recall": True,
        "max_not_assessed": True,
        "min_flags_kept_without_sensor": False,
    }


def test_its_figures_are_the_runs(signed, demo_run):
    files = unpack(signed)
    figures, metrics = json.loads(files[bag.FIGURES]), json.loads((demo_run / "results/metrics.json").read_text())
    assert figures["detection"]["f1"]["value"] == metrics["f1"]
    assert f"F1 {metrics['f1']:.3f}" in pages(files[bag.DOSSIER])[0]
    assert figures["validity"]["cycles"] == len((demo_run / "results/checks.csv").read_text().splitlines()) - 1
    assert figures["cycles"]["scored"] == len((demo_run / "results/scores.csv").read_text().splitlines()) - 1
    assert figures["independence"]["result"] == "independent"


def test_a_later_release_that_scores_otherwise_still_judges_the_runs_own_figures(run):
    later = replace(run, detector=replace(run.detector, threshold=run.detector.threshold * 1.5))
    assert measure(later, lambda: None).detection == run.analysis.detection != later.analysis.detection


def test_the_first_page_says_when_engines_were_chosen(signed, unsigned):
    assert "se limitó a algunos motores" in pages(unpack(unsigned)[bag.DOSSIER])[0]
    assert "chosen engines" not in " ".join(pages(unpack(signed)[bag.DOSSIER]))


def test_the_top_alert_is_confirmed(signed, run):
    confirmation = signed.figures.confirmation
    assert (confirmation.engine, confirmation.status) == (run.record.engines[0].engine, "alert")
    assert confirmation.confirmed and 0 < confirmation.distance < 0.1


def test_wrong_stored_values_are_not_confirmed(small_run, tmp_path):
    copy = shutil.copytree(small_run, tmp_path / "run")
    path = copy / "engines/SIM-102/explanations.npz"
    arrays = dict(np.load(path))
    np.savez(path, **arrays | {"shap": arrays["shap"] * 1.3})
    with confirming(open_run(copy)) as confirmation:
        assert not confirmation().confirmed


def test_every_limit_can_be_measured_and_has_words(run, signed):
    limited = with_limits(run, **dict.fromkeys(LIMIT_NAMES, 0.5))
    figures = measure(limited, lambda: signed.figures.confirmation)
    assert [verdict.name for verdict in figures.limits if verdict.met is None] == ["max_training_alerts_per_1000"]
    assert all(f"'{name}': _(" in (TEMPLATES / "dossier-parts.html").read_text() for name in LIMIT_NAMES)


def test_what_cannot_be_measured_never_passes(run):
    record = replace(
        run.record, outputs={name: run.record.outputs[name] for name in run.record.outputs.keys() - {METRICS}}
    )
    card = replace(run.detector.card, recipe="imported", fitted_engines=(), held_out_engines=())
    unknown = replace(run, record=record, detector=replace(run.detector, card=card))
    unknown = with_limits(unknown, min_recall=0.0, min_held_out_f1=0.0, max_shared_engines=1.0)
    figures = measure(unknown, lambda: None)
    assert [verdict.met for verdict in figures.limits] == [None] * 3 and figures.independence.result == "unknown"
    text = pages(render_dossier(share(unknown, with_originals=False), figures, None))
    assert "could not be measured: 3 of 3" in text[0] and "✓ Pass" not in " ".join(text)
    assert "Independent data sets Applicant supplies *" in " ".join(text)


def test_a_renamed_training_engine_is_found_by_its_content(run):
    seen = demo_training_fleet().histories[4]
    leaky = replace(run, fleet=replace(run.fleet, histories=(*run.fleet.histories, replace(seen, engine="<b>new"))))
    figures = measure(with_limits(leaky, max_shared_engines=0.0), lambda: None)
    assert figures.independence.shared == (("<b>new", seen.engine),) and figures.limits[0].met is False
    text = pages(render_dossier(share(leaky, with_originals=False), figures, None))
    assert "Some engines are on both sides" in text[0] and "<b>new" in " ".join(text)


def test_a_training_engine_on_both_sides_of_the_split_is_found(run):
    card = run.detector.card
    held_out, fitted = card.held_out_engines[0], card.fitted_engines[0]
    card = replace(card, fingerprints=card.fingerprints | {held_out: card.fingerprints[fitted]})
    figures = measure(replace(run, detector=replace(run.detector, card=card)), lambda: None)
    assert figures.independence.split_twins == ((held_out, fitted),)


def test_flags_that_one_sensor_causes_go_with_that_sensor(run):
    suspects = [engine for engine in run.analysis.engines.values() if engine.assessment.status == "check_data"]
    stepped = max(suspects, key=lambda engine: engine.assessment.flagged_cycles)
    worst, *_, least = measure_robustness(run.detector, [stepped.scored], run.fleet).lost_sensors
    assert (worst.feature, worst.flags_kept) == (stepped.assessment.suspect_feature, 0) and least.flags_kept > 0.9


def test_the_index_points_at_files_and_sections_that_exist(run):
    template = (TEMPLATES / "dossier.html").read_text()
    for row in (row for framework in read_frameworks() for row in framework.rows):
        assert bool(row.sections or row.files) == (row.coverage != "applicant")
        assert all((run.folder / name).exists() for name in row.files)
        assert all(f"heading('{section}')" in template for section in row.sections)


def test_the_index_has_every_item_of_annex_iv_from_2_on():
    [annex] = (framework for framework in read_frameworks() if "Annex IV" in framework.name)
    assert [row.ids for row in annex.rows[1:]] == [*(f"2({letter})" for letter in "abcdefgh"), *"3456789"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("min_recal = 0.9", "no limit called 'min_recal'"),
        ("min_recall = 95", "from 0 to 1"),
        ("max_forecast_rmse = -1", "of 0 or more"),
        ("min_recall = nan", "from 0 to 1"),
        ("min_recall = true", "from 0 to 1"),
        ("min_recall: 0.9", "not a TOML file"),
        ("", "sets no limit"),
    ],
)
def test_a_bad_limits_file_is_refused(tmp_path, text, cause):
    (tmp_path / "limits.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_limits(tmp_path / "limits.toml")


@pytest.mark.parametrize(
    ("limit", "measured", "met", "decimals"),
    [(0.95, 0.96, True, 4), (0.95, 0.95, True, 4), (0.95, 0.94996, False, 5), (0.000005, None, None, 6)],
)
def test_a_limit_is_printed_as_given_and_apart_from_a_value_that_fails_it(limit, measured, met, decimals):
    assert Verdict("min_recall", limit, measured, met).decimals == decimals
