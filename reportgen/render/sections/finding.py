"""An engine's status, its reason, and a few sentences on how that is known."""

from reportgen.assess.results import FindingKind, Reason, Status, Trend
from reportgen.assess.rules import ALERT_RUN
from reportgen.render.report import view
from reportgen.render.story.engine import Story
from reportgen.render.story.faults import finding_sentence


@view
def headline(story: Story) -> str:
    return story.brief.reason


@view
def finding(story: Story) -> str:
    _, found = story.page.language.gettext, story.found
    match found.status, found.reason:
        case Status.NORMAL, _reason:
            sentences = _normal(story)
        case Status.NOT_ASSESSED, _reason:
            sentences = _not_assessed(story)
        case Status.CHECK_DATA, _reason:
            sentences = _check_data(story)
        case _status, Reason.SHIFT:
            sentences = _shift(story)
        case _status, Reason.LIMIT:
            sentences = [_("The smoothed reading has passed its limit, so this is more than one stray flight.")]
        case _status, Reason.LIMIT_DUE:
            sentences = [_("No limit has been passed, but on its present trend one may be within 90 days.")]
        case _status, Reason.DUE:
            sentences = [_("The low end of its forecast falls before the next review."), _origin(story)]
        case _status, Reason.HIGH_SCORE:
            text = _(
                "The latest score is above the flag threshold, and an alert needs %(count)s in a row.", count=ALERT_RUN
            )
            sentences = [text, _origin(story)]
        case _:
            sentences = _wear(story)
    if found.silent_days and found.status != Status.NOT_ASSESSED:
        sentences.append(_("This was its state when its data stopped."))
    return " ".join(filter(None, sentences))


def _shift(story: Story) -> list[str]:
    language, event = story.page.language, story.event
    _ = language.gettext
    if event is None:
        return [_origin(story)]
    began = language.ngettext(
        "The readings left the engine’s own level on the latest flight.",
        "The readings left the engine’s own level %(num)s flights ago and have not come back.",
        story.found.last_cycle - event.first_cycle + 1,
    )
    return [
        began,
        _("The change is too small or too recent to be sure of.") if event.level == Status.WATCH else "",
        _("No other sensor can vouch for it, so the indication itself may be at fault.") if event.confirm else "",
        story.phrases.partners(event),
        _inference(story),
    ]


def _wear(story: Story) -> list[str]:
    _, found = story.page.language.gettext, story.found
    if story.page.context.follows_own_level:
        return [_("Its readings are steady, but at a level worse than that of any engine the detector learnt from.")]
    if found.trend == Trend.RISING:
        course = _("The readings have drifted from healthy values and are still moving away.")
    else:
        course = _("The readings have drifted from healthy values.")
    early = _("A watch is an early warning, and less sure than an alert.") if found.status == Status.WATCH else ""
    return [course, _origin(story), early, _inference(story)]


def _inference(story: Story) -> str:
    _, found, event = story.page.language.gettext, story.found, story.event
    if event and event.cause:
        return _("The cause is an inference from which readings moved; only an inspection can confirm it.")
    if found.pattern and found.reason == Reason.WEAR:
        return _(
            "The cause is an inference from the way %(sensors)s moved.", sensors=story.symbols(found.pattern_features)
        )
    return ""


def _origin(story: Story) -> str:
    _ = story.page.language.gettext
    count = len({story.page.names.feature(each.feature).sensor for each in story.moved})
    if count > 1:
        return _(
            "With %(count)s sensors outside their healthy band, this points to the engine rather than a sensor.",
            count=count,
        )
    if story.found.reason == Reason.DUE:
        return ""
    if story.leader and story.is_led_by_rounding and story.explains_status:
        return _(
            "This detector is known to react to the rounding step of %(sensor)s, so this may be an artefact.",
            sensor=story.symbols([story.leader]),
        )
    if count:
        return _("Only one sensor is outside its healthy band, so a sensor fault is not ruled out.")
    return _("No sensor is outside its healthy band yet, so the physical evidence is weak.")


def _check_data(story: Story) -> list[str]:
    _, found = story.page.language.gettext, story.found
    first = next(iter(story.current), None)
    if found.reason == Reason.GAPS or (first and first.kind == FindingKind.GAPS):
        cause = _("This is a fault in the record, and says nothing about the engine.")
    elif first and first.kind == FindingKind.STUCK:
        cause = _("A working sensor never reads so evenly, so the sensor is the likely cause, not the engine.")
    elif len({story.page.names.feature(each).sensor for each in story.suspects}) > 2:
        cause = _("No fault of an engine moves sensors like this, so they or their recording are the likely cause.")
    else:
        cause = _("The sensors that would move with it did not, so the sensor is the likely cause, not the engine.")
    if story.judged is None:
        engine = _not_known(story)
    elif watch := _watch_since(story):
        engine = _("The other readings have the engine on watch since %(when)s.", when=watch)
    else:
        engine = _("The other readings raise no alert.")
    return [finding_sentence(story.page, first, story.history.cycles) if first else "", cause, engine]


def _not_assessed(story: Story) -> list[str]:
    _, found = story.page.language.gettext, story.found
    if found.reason == Reason.STALE:
        why = _("Its last reading is from %(when)s.", when=story.when(found.last_cycle))
    elif found.reason == Reason.UNDATED:
        why = _("Its flights have no dates, so its readings may be of any age.")
    elif found.reason == Reason.TOO_FEW_CYCLES:
        flown = len(story.history.cycles) - story.row_of(story.visit or 0)
        count = story.page.language.ngettext("The data has %(num)s flight.", "The data has %(num)s flights.", flown)
        why = f"{story.why_unscored()} {count}"
    else:
        why = story.why_unscored()
    return [why, _not_known(story)]


def _not_known(story: Story) -> str:
    _ = story.page.language.gettext
    if (watch := _watch_since(story)) and story.found.reason == Reason.TOO_FEW_CYCLES:
        return _("Its scores so far are high, so treat it as on watch.")
    if watch:
        return _("The engine’s present condition is not known, and its watch since %(when)s stays open.", when=watch)
    return _("The engine’s present condition is not known: do not read this as normal.")


def _watch_since(story: Story) -> str:
    """A watch that lies beneath a status about the data."""
    found = story.found
    spells = [found.open_episode, *(each for each in found.open_events if each.level == Status.WATCH)]
    return next((story.when(each.first_cycle) for each in spells if each), "")


def _normal(story: Story) -> list[str]:
    language = story.page.language
    said = [language.gettext("No shift, wear, limit or sensor fault needs attention.")]
    if story.judged is None or not story.sound:
        return said
    if not story.moved:
        text = language.ngettext(
            "On average over %(span)s, the sensor that the detector scores was inside its healthy band.",
            "On average over %(span)s, the %(num)s parameters that the detector scores were inside their healthy band.",
            len(story.sound),
            span=story.span_to(story.judged),
        )
        return [*said, text]
    text = language.ngettext(
        "On average over %(span)s, %(sensor)s was outside its healthy band, at %(amount)s after correction.",
        "On average over %(span)s, %(num)s parameters were outside their healthy band, led by %(sensor)s at "
        "%(amount)s after correction.",
        len(story.moved),
        span=story.span_to(story.judged),
        sensor=story.symbols([story.moved[0].feature]),
        amount=story.amount(story.moved[0].feature, story.moved[0].difference),
    )
    return [*said, text]
