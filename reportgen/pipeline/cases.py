"""Gathers what the documents are made from."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from reportgen.detector.bundle import Detector
from reportgen.detector.card import CaveatKind
from reportgen.explainers.results import FleetSummary
from reportgen.fleet.history import Catalogue, Fleet
from reportgen.pipeline.journal import Journal
from reportgen.pipeline.result_files import ENGINES, EngineWork, engine_table
from reportgen.pipeline.results import Analysis, Engine
from reportgen.pipeline.tasks import Window, problem_of
from reportgen.render.inputs import Context, EngineSummary, FleetCase, Look
from reportgen.store.record import Settings
from reportgen.versions import library_versions


def catalogue_for(fleet: Fleet, detector: Detector) -> Catalogue:
    """Without units where the readings are the user's scaled values and the scaler is unknown."""
    if any(caveat.kind == CaveatKind.SCALED_UNITS for caveat in detector.card.caveats):
        return Catalogue(tuple(replace(feature, unit="") for feature in fleet.catalogue.features))
    return fleet.catalogue


def make_context(analysis: Analysis, run_id: str, created: datetime, settings: Settings, look: Look) -> Context:
    fleet, detector = analysis.fleet, analysis.detector
    return Context(
        run_id=run_id,
        created=created,
        languages=settings.languages,
        formats=settings.formats,
        look=look,
        catalogue=catalogue_for(fleet, detector),
        sources={source.name: source.sha256 for source in fleet.sources},
        simulated=fleet.simulated,
        nasa_subset=fleet.nasa_subset,
        versions=library_versions(),
        detector_id=detector.id,
        card=detector.card,
        features=detector.features,
        window=detector.window,
        threshold=detector.threshold,
        watch_threshold=detector.watch_threshold,
        previous_run_id=settings.previous_run_id,
        as_of=analysis.as_of,
        follows_own_level=detector.healthy.follows_own_level,
    )


def shap_summary(detector: Detector, journal: Journal, sample: list[tuple[Window, Any]]) -> FleetSummary | None:
    parts = list(journal.flagged_shap())
    flagged = sum(len(windows) for windows, _ in parts)
    parts += [(window.values[None], cells[None].astype(np.float32)) for window, cells in sample]
    if not parts:
        return None
    windows, shap = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return FleetSummary(detector.features, windows, shap, flagged, span=problem_of(detector).span)


def fleet_case(analysis: Analysis, work: dict[str, EngineWork], summary: FleetSummary | None) -> FleetCase:
    dates = [engine.assessment.last_date for engine in analysis.ranked]
    return FleetCase(
        engines=tuple(engine_summary(engine, work[engine.id]) for engine in analysis.ranked),
        changes=analysis.changes,
        data_as_of=max(filter(None, dates), default=None),
        columns=analysis.fleet.columns,
        summary=summary,
        detection=analysis.detection,
        attachments={ENGINES: engine_table(analysis, work)},
        training_engines=analysis.training_engines if analysis.detection else 0,  # it qualifies only those figures
        plan=analysis.plan,
        ageing=analysis.ageing,
        corrections=tuple(each for each in analysis.fleet.corrections if each.engine in analysis.engines),
    )


def engine_summary(engine: Engine, work: EngineWork) -> EngineSummary:
    scored = engine.scored
    return EngineSummary(
        folder=engine.folder,
        assessment=engine.assessment,
        cycles=scored.history.cycles,
        scores=scored.scores,
        flagged=scored.flagged,
        unscored=scored.unscored,
        gaps=scored.history.gaps,
        leaders_by_cycle=work.leaders_by_cycle,
        failed_checks=work.failed_checks,
        outcome=engine.outcome,
        report_failed=work.failure is not None,
        forecast=engine.forecast,
        handling=engine.handling,
        fittings=scored.history.fittings,
    )
