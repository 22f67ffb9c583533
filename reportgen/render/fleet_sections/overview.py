"""The top of the fleet report: the verdict, the counts, and what must not be missed."""

from collections import Counter
from dataclasses import dataclass

from reportgen.assess.results import Status
from reportgen.render.brief import is_also_on_watch
from reportgen.render.fleet_sections.story import MISSING, FleetStory, is_missing, standing_of
from reportgen.render.report import view
from reportgen.review.results import ChangeKind, Standing


@dataclass(frozen=True)
class Count:
    status: str  # a status, a standing or MISSING
    name: str
    count: str
    note: str


@dataclass(frozen=True)
class Notice:
    title: str
    text: str
    command: str = ""


@view
def status(story: FleetStory) -> Status:
    """The most urgent of any engine in service."""
    found = {group for row in story.rows for group in row.groups}
    found |= {Status.NOT_ASSESSED} if MISSING in found else set()
    return next((each for each in Status if each in found), Status.NOT_ASSESSED)


@view
def headline(story: FleetStory) -> str:
    language, needing = story.language, len(story.attention)
    alerts = [each for each in story.attention if each.assessment.status == Status.ALERT]
    if not needing:
        if any(map(is_missing, story.engines)):
            return language.gettext("No engine in this export needs attention")
        return language.gettext("No engine needs attention")
    said = language.ngettext(
        "%(num)s engine of %(total)s needs attention",
        "%(num)s engines of %(total)s need attention",
        needing,
        total=language.number(len(story.engines)),
    )
    if not alerts:
        return said
    parts = [language.ngettext("%(num)s alert", "%(num)s alerts", len(alerts))]
    if story.page.context.previous_run_id:
        new = sum(standing_of(each) == Standing.NEW for each in alerts)
        text = language.ngettext("%(num)s new alert", "%(num)s new alerts", new)
        parts = [text if new else language.gettext("No new alert")]
        if earlier := len(alerts) - new:
            parts.append(language.ngettext("%(num)s from before", "%(num)s from before", earlier))
    return f"{', '.join(parts)}; {said}"


@view
def lead(story: FleetStory) -> str:
    language, case, context = story.language, story.case, story.page.context
    _ = language.gettext
    said = [_("Data as of %(date)s.", date=language.date(case.data_as_of))] if case.data_as_of else []
    if context.as_of and context.as_of != case.data_as_of:
        said.append(_("Statuses as of %(date)s.", date=language.date(context.as_of)))
    ahead = {each.assessment.engine: each.forecast for each in story.engines if each.forecast.cycles_left}
    if first := next((name for name in (case.plan.engines if case.plan else ()) if name in ahead), None):
        said.append(_("Next due: engine %(id)s, with %(left)s.", id=first, left=story.phrases.time_left(ahead[first])))
    if context.previous_run_id is None:
        said.append(_("No previous run was given to compare with."))
    elif count := Counter(change.kind for change in case.changes):
        listed = ", ".join(
            f"{story.page.names.change(kind).lower()} {count[kind]}" for kind in ChangeKind if count[kind]
        )
        said.append(_("Since the previous run: %(changes)s.", changes=listed))
    else:
        said.append(_("No engine is new, worse, cleared or missing since the previous run."))
    if failed := sum(each.report_failed for each in case.engines):
        said.append(
            language.ngettext("The report of %(num)s engine failed.", "The reports of %(num)s engines failed.", failed)
        )
    if context.card.caveats:
        said.append(_("Read the cautions in the model card."))
    return " ".join(said)


@view
def counts(story: FleetStory) -> tuple[Count, ...]:
    """The five statuses, then whichever other groups have an engine."""
    language, phrases = story.language, story.phrases
    sizes = Counter(group for row in story.rows for group in row.groups)
    beneath = sum(is_also_on_watch(each.assessment) for each in story.attention)
    note = language.ngettext("%(num)s under another status", "%(num)s under another status", beneath) if beneath else ""
    names: dict[str, str] = {each: story.page.names.status(each) for each in Status}
    others = {each: phrases.standing(each) for each in (Standing.NEW, Standing.IN_HAND, Standing.REMOVED)}
    names |= {group: name for group, name in (*others.items(), (MISSING, language.gettext("Missing"))) if sizes[group]}
    return tuple(
        Count(group, name, language.number(sizes[group]), note if group == Status.WATCH else "")
        for group, name in names.items()
    )


@view
def notices(story: FleetStory) -> tuple[Notice, ...]:
    """Engines that the run cannot vouch for, each by name, and a detector that the fleet has outgrown."""
    language = story.language
    _ = language.gettext
    serving = [each for each in story.engines if standing_of(each) != Standing.REMOVED]
    lost = [change.engine for change in story.case.changes if change.kind == ChangeKind.UNASSESSED]
    missing = [
        f"{each.assessment.engine} ({story.page.names.status(each.assessment.status)})"
        for each in serving
        if is_missing(each)
    ]
    stale = [
        f"{each.assessment.engine} ({story.last_seen(each.assessment)})"
        for each in serving
        if each.assessment.silent_days
    ]
    found = []
    if lost:
        text = _("No data has cleared the alert of %(engines)s.", engines=language.join(lost))
        found.append(Notice(_("In alert before, and no longer assessed."), text))
    if missing:
        found.append(Notice(_("Not in this export."), _("Last status: %(engines)s.", engines=", ".join(missing))))
    if stale:
        found.append(Notice(_("No recent data."), _("Last reading: %(engines)s.", engines=", ".join(stale))))
    return (*found, *_ageing(story))


def _ageing(story: FleetStory) -> list[Notice]:
    language, ageing, card = story.language, story.case.ageing, story.page.context.card
    _ = language.gettext
    if ageing is None:
        return []
    said = []
    if ageing.outside_domain:
        share = language.percent(ageing.outside_domain)
        said.append(_("%(share)s of recent flights were in conditions that it was not trained on.", share=share))
    if ageing.noisier:
        listed = (f"{story.page.names.symbol(name)} ×{language.number(ratio, 1)}" for name, ratio in ageing.noisier)
        said.append(_("Readings are noisier than in training: %(sensors)s.", sensors=", ".join(listed)))
    if ageing.alerts_per_1000:
        rate = language.significant(ageing.alerts_per_1000, 2)
        said.append(_("%(rate)s alerts in 1,000 flights cleared by themselves, more than its card allows.", rate=rate))
    day = story.page.context.as_of or story.case.data_as_of
    if card.histories == "healthy" and day:
        said.append(_("Retrain it, with your export as DATA and this run’s folder as RUN:"))
        command = f"reportgen run DATA --previous RUN --train-until {day.isoformat()}"
    else:
        said.append(_("Retrain it, with recent histories as DATA, and then run with --model DIR:"))
        command = f"reportgen train DATA{' --histories healthy' * (card.histories == 'healthy')} --out DIR"
    return [Notice(_("The fleet has left what the detector knows."), " ".join(said), command)]
