"""An engine's status, judged with its suspect sensors set aside. `normal` is a finding, never the lack of one."""

from dataclasses import replace
from datetime import date

import numpy as np

from reportgen.arrays import Bools, Floats
from reportgen.assess.episodes import find_episodes
from reportgen.assess.events import episode_of, finding_events, not_explained_by, score_events
from reportgen.assess.left_out import left_out_changes
from reportgen.assess.limits import limit_events
from reportgen.assess.results import Assessment, Deviation, Episode, EventKind, Finding, FindingKind, Reason, Status
from reportgen.assess.rules import ALERT_RUN, CLEAR_RUN, STALE_DAYS
from reportgen.assess.sensor_faults.checks import check_data, in_order
from reportgen.assess.sensor_faults.gaps import unjudged_phase
from reportgen.assess.shifts import abrupt_moves, beyond_the_fleet, shift_events
from reportgen.assess.wear import deviations_at, pattern_of, telling_sensors, trend_of
from reportgen.detector.bundle import Detector
from reportgen.detector.healthy.model import stretches
from reportgen.detector.results import ScoredEngine, Unscored
from reportgen.detector.scoring import rescore, score_prepared
from reportgen.fleet.history import Fleet


def assess_engine(scored: ScoredEngine, detector: Detector, as_of: date | None = None) -> Assessment:
    """`as_of` is the day that the status speaks for, in a fleet that has dates."""
    history, healthy = scored.history, detector.healthy
    cycles, since_visit = history.cycles, stretches(history)[-1]
    checks = check_data(scored, healthy)
    judged = scored if checks.repaired is None else rescore(detector, scored, checks.repaired)
    found = [*checks.findings, *checks.unvouched]
    moves, found = (scored.moves, found) if scored.moves else abrupt_moves(scored, healthy, found)
    unvouched = [each for each in found if each in checks.unvouched]
    stuck = [each for each in checks.findings if healthy.level and each.kind is FindingKind.STUCK]
    shifts, blamed = shift_events(scored, moves, healthy, stuck)
    if blamed or stuck:
        judged = _without(blamed + stuck, scored, detector)
    left_out, dead = left_out_changes(scored, detector)
    findings = in_order([*(each for each in found if each not in unvouched), *blamed, *dead])
    current = [finding for finding in findings if finding.is_current]
    suspects = {finding.feature for finding in current}

    scores = np.where(scored.unscored == Unscored.DOES_NOT_FIT, np.nan, judged.scores)
    may_clear = np.isfinite(scored.scores) & (bool(healthy.level) | np.isfinite(scored.readings).all(axis=1))
    high = list(find_episodes(history, scores, may_clear, detector.threshold, detector.watch_threshold))
    if healthy.level:
        high = not_explained_by(moves.shifts, high, scored)
    if any(each.is_open and each.level is Status.ALERT for each in high):  # one wild flight adds nothing to an alert
        shifts = [each for each in shifts if each.level is not Status.WATCH]
    others = [
        *shifts,
        *left_out,
        *finding_events(unvouched, scored, unvouched=True),
        *beyond_the_fleet(scored, healthy),
        *limit_events(scored, suspects),
    ]
    began = min((each.first_cycle for each in shifts if each.is_open), default=np.inf)
    worn = [each for each in score_events(high, judged, healthy) if each.first_cycle < began]
    events = sorted([*worn, *others, *finding_events(findings, scored)], key=lambda event: event.first_cycle)
    episodes = high + [episode_of(event) for event in others if event.kind is not EventKind.RECOVERY]

    is_judged = ~np.isnan(scores)
    latest = since_visit.start + np.flatnonzero(is_judged[since_visit])[-CLEAR_RUN:]
    if len(latest) and scores[latest[-1]] > detector.threshold and not any(each.is_open for each in episodes):
        first = int(cycles[latest[len(latest) - np.argmin(np.r_[scores[latest][::-1] > detector.threshold, False])]])
        episodes.append(Episode(Status.WATCH, first, first, int(cycles[latest[-1]]), is_open=True))
    episodes.sort(key=lambda episode: episode.first_cycle)
    onsets = {each.level: each.first_cycle for each in reversed(episodes) if each.is_open}
    silent_days = _silent_days(scored, as_of)
    why_not = _why_not_assessed(scored, scores, len(latest), silent_days)
    why_not = why_not or (Reason.UNDATED if as_of and history.dates is None else None)

    def reason_for(level: Status) -> Reason:
        kinds = {each.kind for each in events if each.is_open and each.level is level}
        named = (reason for reason in (Reason.SHIFT, Reason.LIMIT, Reason.WEAR) if EventKind(reason) in kinds)
        return next(
            named, Reason.WEAR if any(each.is_open and each.level is level for each in high) else Reason.HIGH_SCORE
        )

    if Status.ALERT in onsets:
        status, reason = Status.ALERT, reason_for(Status.ALERT)
    elif current:
        status, reason = Status.CHECK_DATA, Reason.GAPS if current[0].kind is FindingKind.GAPS else Reason.SENSOR
    elif why_not:
        status, reason = Status.NOT_ASSESSED, why_not
    elif Status.WATCH in onsets:
        status, reason = Status.WATCH, reason_for(Status.WATCH)
    else:
        status, reason = Status.NORMAL, Reason.QUIET
    onset = current[0].first_cycle if status is Status.CHECK_DATA else onsets.get(status)
    telling = telling_sensors(scored, suspects)

    def deviations_at_last(rows: Bools) -> tuple[Deviation, ...]:
        return deviations_at(scored, int(np.flatnonzero(rows)[-1]), healthy.coupling) if rows.any() else ()

    return Assessment(
        engine=history.engine,
        status=status,
        reason=reason,
        last_cycle=int(cycles[-1]),
        last_date=history.date_of(int(cycles[-1])),
        silent_days=silent_days,
        fitting=history.fitting_at(int(cycles[-1])),
        latest_score=_last(scored.scores),
        unscored=Unscored(scored.unscored[-1]),
        flagged_cycles=int(scored.flagged.sum()),
        episodes=tuple(episodes),
        events=tuple(events),
        onset_cycle=onset,
        onset_date=None if onset is None else history.date_of(onset),
        trend=trend_of(scores[since_visit], detector.watch_threshold) if is_judged[-1] else None,
        pattern=pattern_of(judged, since_visit, telling) if onsets else None,
        pattern_features=tuple(scored.features[column] for column in telling),
        findings=findings,
        suspect_feature=current[0].feature if current else None,
        starts_mid_life=judged.starts_mid_life,
        judged_cycle=int(cycles[is_judged][-1]) if is_judged.any() else None,
        judged_score=_last(scores[is_judged]),
        judged_scores=None if judged is scored else scores,
        deviations=deviations_at_last(is_judged & np.isfinite(scored.scores)),
        flagged_deviations=deviations_at_last(scored.flagged),
        flag_is_recent=bool(len(latest) and scored.flagged[latest[0] :].any()),
    )


def _without(faults: list[Finding], scored: ScoredEngine, detector: Detector) -> ScoredEngine:
    """As if those sensors had stayed at the engine's own level."""
    inputs, cycles = scored.inputs.copy(), scored.history.cycles
    for fault in faults:
        during = (cycles >= fault.first_cycle) & (cycles <= fault.last_cycle)
        inputs[during, scored.features.index(fault.feature)] *= 0
    return score_prepared([replace(scored, inputs=inputs)], detector.scorer, detector.threshold)[0]


def newest_date(fleet: Fleet) -> date | None:
    days = (history.dates[~np.isnat(history.dates)] for history in fleet.histories if history.dates is not None)
    return max((each.max().astype("datetime64[D]").item() for each in days if len(each)), default=None)


def _silent_days(scored: ScoredEngine, as_of: date | None) -> int | None:
    dates = scored.history.dates
    if as_of is None or dates is None:
        return None
    dated = dates[~np.isnat(dates) & np.isfinite(scored.readings).any(axis=1)]
    days = int((np.datetime64(as_of, "D") - dated.max().astype("datetime64[D]")).astype(int)) if len(dated) else 0
    return days if days > STALE_DAYS else None


def _why_not_assessed(scored: ScoredEngine, scores: Floats, count: int, silent_days: int | None) -> Reason | None:
    if silent_days:
        return Reason.STALE
    if unscored := Unscored(scored.unscored[-1]) or unjudged_phase(scored):
        return Reason[unscored.name]
    if count < ALERT_RUN:
        return Reason.TOO_FEW_CYCLES
    return Reason.MISSING_DATA if np.isnan(scores[-1]) else None


def _last(scores: Floats) -> float | None:
    return float(scores[-1]) if len(scores) and not np.isnan(scores[-1]) else None
