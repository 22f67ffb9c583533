"""Whether an assessment says anything that its readers have not been told."""

from reportgen.assess.results import Assessment, Event, EventKind, Status
from reportgen.review.memory import Concern, Told
from reportgen.review.results import Reopened


def urgency(status: Status | None) -> int:
    """0 for the most urgent."""
    return [*Status, None].index(status)


def is_worse(before: Status, after: Status) -> bool:
    return urgency(after) < urgency(before)


def news_in(assessment: Assessment, told: Told | None) -> Reopened | None:
    if told is None:
        return Reopened.NEW_EVENT
    known = _matched(assessment, told)
    events = _concerning(assessment)
    if any(event not in known for event in events):
        return Reopened.NEW_EVENT
    status = assessment.status
    # A watch is news after "not assessed", and that is news after any status, as nobody is watching the engine now.
    assessed = [each for each in told.statuses if each is not Status.NOT_ASSESSED]
    is_new_status = status not in told.statuses and (
        status is Status.NOT_ASSESSED or all(is_worse(each, status) for each in assessed)
    )
    return Reopened.WORSE if is_new_status or any(is_worse(known[each].level, each.level) for each in events) else None


def after_telling(assessment: Assessment, told: Told | None) -> Told:
    told = told if told and assessment.status is not Status.NORMAL else Told((), assessment.last_cycle, ())
    known = _matched(assessment, told)
    concerns = []
    for event in _concerning(assessment):
        level = known[event].level if event in known and is_worse(event.level, known[event].level) else event.level
        concerns.append(Concern(event.kind, event.first_cycle, assessment.last_cycle, level, _feature(event)))
    statuses = [status for status in Status if status in (*told.statuses, assessment.status)]
    return Told(tuple(statuses), assessment.last_cycle, tuple(concerns))


def _concerning(assessment: Assessment) -> list[Event]:
    return [event for event in assessment.open_events if event.level is not Status.NORMAL]


def _feature(event: Event) -> str | None:
    return event.moves[0].feature if event.moves else None


def _matched(assessment: Assessment, told: Told) -> dict[Event, Concern]:
    """Later flights move the estimate of where an event began, so each concern takes the nearest that it can be."""
    if told.concerns is None:
        return {
            event: Concern(event.kind, event.first_cycle, told.last_cycle, told.statuses[0], None)
            for event in assessment.events
            if event.first_cycle <= told.last_cycle
        }
    pairs = [(event, concern) for event in assessment.events for concern in told.concerns if _may_be(event, concern)]
    known: dict[Event, Concern] = {}
    for event, concern in sorted(pairs, key=_distance):
        if event not in known and concern not in known.values():
            known[event] = concern
    return known


def _distance(pair: tuple[Event, Concern]) -> tuple[bool, int, bool]:
    event, concern = pair
    return event.kind is not concern.kind, abs(event.first_cycle - concern.first_cycle), not event.is_open


def _may_be(event: Event, concern: Concern) -> bool:
    if EventKind.LIMIT in (event.kind, concern.kind):  # one that was due and is now passed is the same, but worse
        return event.kind is concern.kind and event.is_open and _feature(event) == concern.feature
    overlaps = event.first_cycle <= concern.last_cycle and (event.is_open or event.last_cycle >= concern.first_cycle)
    # What began as a small shift may prove to be wear or a sensor; it is then news only if it is more urgent.
    return overlaps and event.kind is not EventKind.RECOVERY
