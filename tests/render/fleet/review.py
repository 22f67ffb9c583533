"""An airline's weekly review, written out by hand, with one engine for each thing that the fleet report can say."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np

from reportgen.assess.results import (
    Ageing,
    Assessment,
    Event,
    EventKind,
    Finding,
    FindingKind,
    Move,
    Partner,
    Reason,
    Status,
)
from reportgen.detector.card import LeftOut, LeftOutReason, ModelCard, SettingRange, ThresholdRule
from reportgen.detector.results import Unscored
from reportgen.explainers.results import FleetSummary
from reportgen.fleet.history import Catalogue, Correction, Feature, Fitting, LogEntry, LogEvent
from reportgen.forecast.results import Forecast, ForecastKind, Plan, Removals, Withheld
from reportgen.render.inputs import Context, EngineSummary, FleetCase, Look
from reportgen.review.results import Change, ChangeKind, Handling, Reopened, Standing

TODAY = date(2027, 1, 4)
LAST = 3400
CATALOGUE = Catalogue(
    (
        Feature("altitude", "Altitude", "altitude", "ft", is_setting=True),
        Feature("egt", "EGT", "exhaust gas temperature", "°C"),
        Feature("margin", "EGT margin", "EGT margin", "°C", low=0),
        Feature("fuel", "Fuel flow", "fuel flow", "kg/h"),
        Feature("p30", "P30", "HPC outlet pressure", "psia"),
        Feature("vibration", "Fan vibration", "fan vibration"),
        Feature("oil", "Oil pressure", "oil pressure", "psi"),
    )
)
CARD = ModelCard(
    recipe="default",
    architecture="LSTM 16 → repeat → LSTM 16 → dense",
    parameters=4000,
    seed=0,
    sources={},
    simulated=True,
    histories="healthy",
    fitted_engines=("1", "2"),
    held_out_engines=("3",),
    fingerprints={},
    domain=((SettingRange("altitude@cruise", 31000, 39000),),),
    threshold_rule=ThresholdRule.FALSE_ALARM_RATE,
    threshold_target=0.001,
    detection=None,
    no_network=None,
    caveats=(),
    left_out=(LeftOut("oil@takeoff", LeftOutReason.CONSTANT),),
    trained_until=date(2026, 11, 1),
    alerts_per_1000=0.08,
)
HOT = (
    Move("egt@cruise", 20.3, 6),
    Move("egt@takeoff", 19.1, 5),
    Move("fuel@takeoff", 171.2, 4.5),
    Move("fuel@cruise", 61.4, 4),
    Move("margin@takeoff", -19.6, -4),
)
BOOKED = LogEntry(LogEvent.ACKNOWLEDGED, 3370, date(2026, 12, 29), "Borescope booked", "Powerplant desk")


def context(languages=("en",), formats=("html",), **changes):
    made = Context(
        run_id="abcdef012345",
        created=datetime(2027, 1, 4, tzinfo=UTC),
        languages=languages,
        formats=formats,
        look=Look(),
        catalogue=CATALOGUE,
        sources={"export.csv": "0" * 64},
        simulated=True,
        nasa_subset=None,
        versions={"reportgen": "0"},
        detector_id="0123456789ab",
        card=CARD,
        features=("egt@takeoff", "egt@cruise", "fuel@cruise", "p30@cruise", "vibration@cruise", "oil@cruise"),
        window=6,
        threshold=1.0,
        watch_threshold=0.6,
        previous_run_id="ba9876543210",
        as_of=TODAY,
        follows_own_level=True,
    )
    return replace(made, **changes)


def event(kind, level, moves=HOT, **more):
    return Event(kind, LAST - 40, None, LAST, moves, level, is_open=True, **more)


def assessment(name="1", status=Status.NORMAL, reason=Reason.QUIET, *events, score=0.2, **changes):
    made = Assessment(
        engine=name,
        status=status,
        last_cycle=LAST,
        last_date=TODAY,
        latest_score=score,
        unscored=Unscored.SCORED,
        flagged_cycles=0,
        episodes=(),
        onset_cycle=LAST - 40 if events else None,
        onset_date=TODAY - timedelta(9) if events else None,
        trend=None,
        pattern=None,
        pattern_features=(),
        findings=(),
        suspect_feature=None,
        starts_mid_life=False,
        judged_cycle=LAST,
        judged_score=score,
        judged_scores=None,
        deviations=(),
        flagged_deviations=(),
        flag_is_recent=False,
        reason=reason,
        events=events,
    )
    return replace(made, **changes)


def to_limit(left, low, high):
    due = TODAY + timedelta(low // 5)
    return Forecast(ForecastKind.LIMIT, None, left, low, high, due, 5.0, "margin@takeoff", 0.0)


FAR = to_limit(None, 2000, None)
SHIFTED = Forecast(withheld=Withheld.OPEN_SHIFT)


def summary(found, tail, standing=Standing.QUIET, forecast=FAR, came_from=None, flights=300, **handling):
    fittings = (Fitting(1, came_from, "2"), Fitting(LAST - 79, tail, "1")) if came_from else (Fitting(1, tail, "1"),)
    scores = 0.2 * np.exp(
        np.convolve(np.random.default_rng(len(tail) + ord(tail[3])).normal(0, 0.12, flights), [1] * 6, "same")
    )
    scores[-40:] *= (found.latest_score or np.nan) / scores[-1]
    return EngineSummary(
        folder=found.engine,
        assessment=replace(found, fitting=fittings[-1]),
        cycles=np.arange(LAST - flights, LAST) + 1,
        scores=scores,
        flagged=scores > 1,
        unscored=np.zeros(flights, int),
        gaps=(),
        failed_checks={},
        outcome=None,
        report_failed=False,
        leaders_by_cycle=(),
        forecast=forecast,
        handling=Handling(standing, **handling),
        fittings=fittings,
    )


def engines():
    """Ranked by status, as the pipeline hands them over."""
    alert, watch, shift = Status.ALERT, Status.WATCH, EventKind.SHIFT
    hot = event(shift, alert, cause="hot_section", partners=(Partner("30", False),))
    fan = event(shift, alert, (Move("vibration@cruise", 2.04, 12),), cause="fan_damage", confirm=True)
    bleed = event(
        shift, alert, (Move("p30@cruise", -3.1, -5), HOT[0]), cause="bleed_leak", partners=(Partner("7", True),)
    )
    probe = event(EventKind.SENSOR, Status.CHECK_DATA, (Move("egt@cruise", 55, 16),))
    nearing = event(EventKind.LIMIT, watch, (Move("margin@takeoff", 2.1, 0.6),), limit=0.0)
    fault = {
        "findings": (Finding(FindingKind.STEP, "egt@cruise", LAST - 40, LAST, 55, True),),
        "suspect_feature": "egt@cruise",
        "judged_score": 0.25,
    }
    stale = {"silent_days": 45, "last_date": TODAY - timedelta(45)}
    removal = LogEntry(LogEvent.REMOVED, LAST, TODAY, "To the shop")
    return (
        summary(
            assessment("booked", alert, Reason.SHIFT, hot, score=6), "N701XA", Standing.IN_HAND, SHIFTED, entry=BOOKED
        ),
        summary(assessment("open", alert, Reason.SHIFT, bleed, score=4), "N702XA", Standing.OPEN, SHIFTED),
        summary(assessment("fan", alert, Reason.SHIFT, fan, score=3), "N703XA", Standing.NEW, SHIFTED),
        summary(
            assessment("worse", alert, Reason.SHIFT, hot, score=5),
            "N704XA",
            Standing.NEW,
            SHIFTED,
            entry=BOOKED,
            reopened=Reopened.WORSE,
        ),
        summary(
            assessment("absent", alert, Reason.SHIFT, hot, score=2), "N705XA", Standing.OPEN, SHIFTED, is_missing=True
        ),
        summary(
            assessment("off", alert, Reason.SHIFT, hot, score=2.5), "N706XA", Standing.REMOVED, SHIFTED, entry=removal
        ),
        summary(
            assessment("probe", Status.CHECK_DATA, Reason.SENSOR, probe, nearing, score=40, **fault),
            "N707XA",
            Standing.OPEN,
            Forecast(withheld=Withheld.SUSPECT_SENSOR),
        ),
        summary(
            assessment("lost", Status.NOT_ASSESSED, Reason.DOES_NOT_FIT, score=None), "N708XA", Standing.NEW, Forecast()
        ),
        summary(assessment("silent", Status.NOT_ASSESSED, Reason.STALE, **stale), "N709XA", Standing.OPEN),
        summary(
            assessment("margin", watch, Reason.LIMIT_DUE, nearing), "N711XA", Standing.NEW, to_limit(240, 110, 420)
        ),
        summary(assessment("130"), "N712XA", forecast=to_limit(700, 400, 1100), came_from="N701XA"),
        summary(assessment("7"), "N330XA"),
        summary(assessment("30"), "N714XA"),
        summary(assessment("away"), "N715XA", is_missing=True),
    )


def fleet(**changes):
    made = FleetCase(
        engines=engines(),
        changes=(
            Change("fan", ChangeKind.NEW, Status.NORMAL, Status.ALERT),
            Change("worse", ChangeKind.WORSE, Status.WATCH, Status.ALERT),
            Change("lost", ChangeKind.UNASSESSED, Status.ALERT, Status.NOT_ASSESSED),
            Change("absent", ChangeKind.MISSING, Status.ALERT, None),
        ),
        data_as_of=TODAY,
        columns=(),
        summary=None,
        detection=None,
        attachments={"engines.csv": b"engine,status\n"},
        plan=Plan(
            "days",
            TODAY,
            ("margin", "130"),
            tuple(map(Removals, (30, 60, 90), (0.2, 0.7, 1.1), (0, 0, 1), (1, 1, 2), strict=False)),
        ),
        ageing=Ageing(0.12, (("egt@cruise", 1.8),), 0.9),
        corrections=(Correction("7", 3301, 3320, 12),),
    )
    return replace(made, **changes)


def shap_values():
    windows = np.random.default_rng(0).normal(size=(30, 2, len(context().features))).astype(np.float32)
    return FleetSummary(context().features, windows, windows**2, 10)
