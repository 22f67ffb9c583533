"""The evidence dossier and the package's README.txt, in the run's first language."""

import hashlib
from dataclasses import replace

from reportgen import clock
from reportgen.evidence.figures import Figures
from reportgen.evidence.frameworks import framework_index
from reportgen.evidence.robustness import JUDGED_NOISE_LEVEL
from reportgen.evidence.sharing import SharedRun
from reportgen.explainers.checks import CHECKS
from reportgen.explainers.methods import EXPLAINERS
from reportgen.forecast.results import ForecastKind
from reportgen.pipeline.stored import StoredRun
from reportgen.render.language import shipped_or_english
from reportgen.render.naming import document_id
from reportgen.render.page import Page
from reportgen.store.record import RECORD_NAME, encode_json


def render_dossier(shared: SharedRun, figures: Figures, signer: str | None) -> bytes:
    run, record = shared.run, shared.run.record
    has = {
        "detection": figures.detection is not None,
        "own_training": run.detector.card.recipe != "imported",
        "independence": figures.independence.result == "independent",
        "explanations": figures.validity is not None,
        "robustness": figures.robustness is not None,
        "compiled": run.detector.parity is not None,
    }
    page, engines = _page(run), run.analysis.engines.values()
    return page.pdf(
        "dossier.html",
        {"dossier.json": encode_json(figures)},
        made_from=run.context,
        figures=figures,
        record=record,
        fleet=run.fleet,
        has_originals=shared.has_originals,
        unmet=[verdict for verdict in figures.limits if not verdict.met],
        total_cycles=sum(figures.cycles.values()),
        engines_with_gaps=sum(bool(history.gaps) for history in run.fleet.histories),
        mid_life_engines=sum(engine.assessment.starts_mid_life for engine in engines),
        failed_reports=sum(engine.report_failed for engine in record.engines) + record.fleet_report_failed,
        parity=run.detector.parity,
        references=len(run.detector.reference),
        checks={check.name: check for check in CHECKS},
        methods=[explainer.label for explainer in EXPLAINERS],
        phases=list(dict.fromkeys(filter(None, map(page.names.phase, run.detector.features)))),
        to_limit=sum(each.forecast.kind is ForecastKind.LIMIT and each.forecast.low is not None for each in engines),
        words=page.language,
        judged_noise=JUDGED_NOISE_LEVEL,
        frameworks=framework_index(has, [RECORD_NAME, *record.outputs]),
        record_hash=hashlib.sha256(shared.read(RECORD_NAME)).hexdigest(),
        signer=signer,
    )


def render_note(shared: SharedRun, signer: str | None, is_stamped: bool) -> str:
    values = {"signer": signer, "is_stamped": is_stamped, "has_originals": shared.has_originals}
    return _page(shared.run).text("dossier-readme.txt", **values)


def _page(run: StoredRun) -> Page:
    language = shipped_or_english(run.record.settings.languages[0])
    identifier = document_id(run.record.run_id, None, language).replace("FLEET", "DOSSIER")
    return Page(replace(run.context, created=clock.now()), language, identifier)
