"""An engine's status, judged with its suspect sensors set aside, and the order in which engines need attention."""

from collections.abc import Iterable
from datetime import date

import numpy as np

from reportgen.arrays import Bools, Floats
from reportgen.assess.episodes import find_episodes
from reportgen.assess.results import Assessment, Deviation, Status
from reportgen.assess.rules import CLEAR_RUN
from reportgen.assess.sensor_faults.checks import check_data
from reportgen.assess.wear import deviations_at, pattern_of, telling_sensors, trend_of
from reportgen.detector.bundle import Detector
from reportgen.detector.healthy.model import stretches
from reportgen.detector.results import ScoredEngine, Unscored
from reportgen.detector.scoring import rescore
from reportgen.fleet.history import History, natural_order


def assess_engine(scored: ScoredEngine, detector: Detector) -> Assessment:
    history, coupling = scored.history, detector.healthy.coupling
    has_score = ~np.isnan(scored.scores)
    checks = check_data(scored, detector.healthy)
    current = [finding for finding in checks.findings if finding.is_current]

    judged = scored if checks.repaired is None else rescore(detector, scored, checks.repaired)
    scores = np.where(scored.unscored == Unscored.DOES_NOT_FIT, np.nan, judged.scores)
    episodes = find_episodes(history, scores, has_score, detector.threshold, detector.watch_threshold)
    onsets = {episode.level: episode.first_cycle for episode in episodes if episode.is_open}

    applies = {
        Status.ALERT: Status.ALERT in onsets,
        Status.CHECK_DATA: bool(current),
        Status.NOT_ASSESSED: not has_score[-1] or np.isnan(scores[-1]),
        Status.WATCH: Status.WATCH in onsets,
        Status.NORMAL: True,
    }
    status = next(status for status in Status if applies[status])
    onset = current[0].first_cycle if status is Status.CHECK_DATA else onsets.get(status)
    since_visit = stretches(history)[-1]
    telling = telling_sensors(scored, coupling, {finding.feature for finding in current})
    is_judged = ~np.isnan(scores)
    latest = since_visit.start + np.flatnonzero(is_judged[since_visit])[-CLEAR_RUN:]

    def deviations_at_last(rows: Bools) -> tuple[Deviation, ...]:
        return deviations_at(scored, int(np.flatnonzero(rows)[-1]), coupling) if rows.any() else ()

    return Assessment(
        engine=history.engine,
        status=status,
        last_cycle=int(history.cycles[-1]),
        last_date=_date_of(history, int(history.cycles[-1])),
        latest_score=_last(scored.scores),
        unscored=Unscored(scored.unscored[-1]),
        flagged_cycles=int(scored.flagged.sum()),
        episodes=episodes,
        onset_cycle=onset,
        onset_date=None if onset is None else _date_of(history, onset),
        trend=None if applies[Status.NOT_ASSESSED] else trend_of(scores[since_visit], detector.watch_threshold),
        pattern=pattern_of(judged, since_visit, telling) if onsets else None,
        pattern_features=tuple(scored.features[column] for column in telling),
        findings=checks.findings,
        suspect_feature=current[0].feature if current else None,
        starts_mid_life=judged.starts_mid_life,
        judged_cycle=int(history.cycles[is_judged][-1]) if is_judged.any() else None,
        judged_score=_last(scores[is_judged]),
        judged_scores=None if judged is scored else scores,
        deviations=deviations_at_last(is_judged),
        flagged_deviations=deviations_at_last(scored.flagged),
        flag_is_recent=bool(len(latest) and scored.flagged[latest[0] :].any()),
    )


def rank(assessments: Iterable[Assessment]) -> list[Assessment]:
    """By status, then by the latest score with suspect sensors set aside, so a wild sensor moves no engine up."""
    statuses = list(Status)
    return sorted(
        assessments, key=lambda one: (statuses.index(one.status), -(one.judged_score or 0), natural_order(one.engine))
    )


def _last(scores: Floats) -> float | None:
    return float(scores[-1]) if len(scores) and not np.isnan(scores[-1]) else None


def _date_of(history: History, cycle: int) -> date | None:
    """None where the file gives no date for that very cycle."""
    row = int(np.searchsorted(history.cycles, cycle))
    if history.dates is None or history.cycles[row] != cycle:
        return None
    day: date | None = history.dates[row].astype("datetime64[D]").item()
    return day
