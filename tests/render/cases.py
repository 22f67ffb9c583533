"""A simulated fleet with one engine for each thing that a report can have to say, scored and assessed for real."""

from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache

import numpy as np

from reportgen.assess.results import Status
from reportgen.detector.bundle import open_detector
from reportgen.explainers.cycle import explain_window
from reportgen.explainers.methods.integrated_gradients import ig_values
from reportgen.explainers.ranking import leading_features
from reportgen.explainers.results import FleetSummary
from reportgen.fleet.simulator import EnginePlan, SensorFault, simulate_fleet
from reportgen.pipeline.analysis import analyse
from reportgen.pipeline.cases import engine_summary, make_context
from reportgen.pipeline.result_files import EngineWork
from reportgen.pipeline.tasks import problem_of
from reportgen.render.documents import render_engine
from reportgen.render.inputs import EngineCase, FleetCase, Look
from reportgen.resources import DEMO_DETECTOR
from reportgen.review.changes import compare
from reportgen.store.record import Settings

PLANS = (
    EnginePlan("normal", 230, 70),
    EnginePlan("alert", 196, 193),
    EnginePlan("watch", 210, 172),
    EnginePlan("step", 240, 80, faults=(SensorFault("step", "sensor4", 70, size=14),)),
    EnginePlan("stuck", 260, 90, faults=(SensorFault("stuck", "sensor9", 52),)),
    EnginePlan("gaps", 260, 80, faults=(SensorFault("empty", "sensor3", 74, 78),)),
    EnginePlan("short", 200, 6),
    EnginePlan("outside", 200, 60),
    EnginePlan("units", 200, 60),
    EnginePlan("mid-life", 270, 170, first_cycle=130),
    EnginePlan("overhauled", 380, 240, shop_visit=188),
    EnginePlan("suspect", 200, 198, faults=(SensorFault("step", "sensor4", 170, size=-25),)),
)
AWKWARD = ("""=<b id="own">"x'</b> $a^2$ {{ 7*7 }} %(id)s ../é 機 🛩 q\u0301 """ + "long" * 50)[:200]
PREVIOUS = {"alert": Status.WATCH, "watch": Status.NORMAL, "overhauled": Status.ALERT, "sold": Status.WATCH}


@cache
def detector():
    return open_detector(DEMO_DETECTOR)


@cache
def analysis():
    fleet = simulate_fleet(PLANS, seed=5, conditions=3, as_of=date(2026, 6, 30))
    values = {history.engine: history.values for history in fleet.histories}
    values["outside"][-12:, fleet.features.index("setting1")] = 60
    temperatures = [column for column, name in enumerate(fleet.features) if fleet.catalogue[name].unit == "°R"]
    values["units"][:, temperatures] /= 1.8
    return analyse(fleet, detector(), Settings())


def context(languages=("en",), formats=("html", "pdf"), **look):
    settings = Settings(formats=formats, languages=languages, previous_run_id="0123456789ab")
    return make_context(analysis(), "abcdef012345", datetime(2026, 7, 1, tzinfo=UTC), settings, Look(**look))


@cache
def changes():
    return compare(PREVIOUS, {name: engine.assessment.status for name, engine in analysis().engines.items()})


@cache
def engine_case(name):
    ranked = [(each.id, each.folder) for each in analysis().ranked]
    before, _, after = [None, *ranked, None][[each for each, _ in ranked].index(name) :][:3]
    change = next((change for change in changes() if change.engine == name), None)
    return replace(case_of(analysis().engines[name]), change=change, previous=before, next=after)


def case_of(engine, model=None):
    """The last flagged cycle is explained, and stands in for the earlier ones."""
    model, scored, cycles = model or detector(), engine.scored, engine.scored.history.cycles
    problem, explanations, latest, healthy = problem_of(model), (), None, None

    def explained(row):
        return explain_window(problem, scored.window_at(row), engine.id, int(cycles[row]))

    if len(rows := np.flatnonzero(scored.flagged)):
        last = explained(rows[-1])
        explanations = tuple(replace(last, cycle=int(cycles[row]), score=scored.scores[row]) for row in rows)
    if engine.assessment.status in (Status.WATCH, Status.ALERT) and scored.scores[-1] <= model.threshold:
        latest = explained(len(cycles) - 1)
    if explanations or latest:
        healthy = None, ig_values(problem, model.reference[0])
    attachments = {"scores.csv": b"engine,cycle,score,flagged\n"}
    found, handed = engine.assessment, (engine.forecast, engine.handling, latest)
    return EngineCase(engine.folder, scored, found, None, explanations, healthy, attachments, *handed)


def page_of(case, made_from=None, **changes):
    """The English HTML."""
    return render_engine(replace(made_from or context(), formats=("html",), **changes), case)["report.html"]


def renamed(case, engine=AWKWARD):
    return replace(case, assessment=replace(case.assessment, engine=engine))


def summary_of(name):
    leaders = tuple((each.cycle, leading_features(each.shap, each.features)) for each in engine_case(name).explanations)
    return engine_summary(analysis().engines[name], EngineWork(leaders))


def fleet_case(names=None):
    names = names or [engine.id for engine in analysis().ranked]
    explained = [engine_case(name).explanations[-1] for name in names if engine_case(name).explanations]
    windows, values = [each.window for each in explained], [each.shap.cells for each in explained]
    summary = FleetSummary(detector().features, np.array(windows), np.array(values, np.float32), len(explained))
    return FleetCase(
        engines=tuple(map(summary_of, names)),
        changes=changes(),
        data_as_of=date(2026, 6, 30),
        columns=(),
        summary=summary if explained else None,
        detection=analysis().detection,
        attachments={"engines.csv": b"engine,status\n"},
    )
