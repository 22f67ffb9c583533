"""Warning time and false alerts, for an engine whose remaining life is known."""

from reportgen.assess.results import Assessment, Episode, Outcome, Status
from reportgen.detector.healthy.model import stretches
from reportgen.detector.results import ScoredEngine

_EARLY_LIFE = 0.5
_LATE_LIFE = 0.9  # as in the truth rule of the detection figures


def outcome(scored: ScoredEngine, assessment: Assessment) -> Outcome | None:
    """An alert is false if it came in the first half of life, or cleared by itself before the last tenth."""
    history = scored.history
    if history.remaining_life is None:
        return None
    failure = assessment.last_cycle + history.remaining_life
    since_visit = stretches(history)[-1].start
    born = int(history.cycles[since_visit]) - 1
    age_is_known = since_visit > 0 or not assessment.starts_mid_life

    def is_false(alert: Episode) -> bool:
        if alert.closed_by_visit:
            return False  # nobody knows when that life would have ended
        too_early = age_is_known and alert.raised_cycle - born <= _EARLY_LIFE * (failure - born)
        return too_early or (not alert.is_open and alert.last_cycle - born <= _LATE_LIFE * (failure - born))

    alerts = [episode for episode in assessment.episodes if episode.level is Status.ALERT]
    warning = next((failure - alert.raised_cycle for alert in alerts if alert.is_open), None)
    return Outcome(history.engine, warning, sum(map(is_false, alerts)))
