"""The subject and body of a message, in text and in HTML that mail programs show."""

from dataclasses import dataclass
from datetime import date

from reportgen.assess.results import Status
from reportgen.fleet.history import Catalogue
from reportgen.mailing.digest import NEEDING_ATTENTION, Digest
from reportgen.render.language import Language, load_language, shipped_or_english
from reportgen.render.templating import environment
from reportgen.render.wording import Names
from reportgen.review.news import urgency
from reportgen.review.results import Standing
from reportgen.store.briefs import Brief, Briefs
from reportgen.store.record import EngineRecord, RunRecord

MAX_ROWS = 40  # of each list. Gmail cuts a body short at 100 kB; the fleet report has every engine
MAX_DUE = 10
_MOST_IDS_IN_SUBJECT = 3


@dataclass(frozen=True)
class Enclosure:
    document_id: str
    engine: str | None
    sha256: str
    follows: str | None  # the id of the document that this one follows


@dataclass(frozen=True)
class Source:
    """What all messages about one run are written from."""

    record: RunRecord
    briefs: Briefs
    catalogue: Catalogue
    last_dates: dict[str, date]
    subject: str | None
    signer: str | None


@dataclass(frozen=True)
class Body:
    language: str
    subject: str
    text: str
    html: str


def render_mail(source: Source, digest: Digest, code: str, enclosures: list[Enclosure], part: int, parts: int) -> Body:
    """The templates are given only what the reader may see, never the record."""
    record, settings = source.record, source.record.settings
    language = load_language(shipped_or_english(code))
    names, briefs = Names(language, source.catalogue), source.briefs.get(code, {})
    engines = [each for group in digest.engines.values() for each in group]
    attention = [each for standing in NEEDING_ATTENTION for each in digest.engines[standing]]
    is_selection = bool(settings.engines) and not digest.is_limited
    headline, *tally = _news(language, digest, is_selection)
    title = " · ".join(filter(None, (settings.title or language.gettext("Engine health reports"), settings.fleet_name)))
    subject = source.subject or f"{'; '.join([headline, *tally])} - {settings.fleet_name or title}"
    if record.simulated:
        subject += f" [{language.gettext('Simulated data')}]"
    if parts > 1:
        subject += f" ({part}/{parts})"
    # Someone limited to some engines has no fleet report to find the rest in.
    most, most_due = (None, None) if digest.is_limited else (MAX_ROWS, MAX_DUE)
    shown = {each.engine for each in attention[:most]}
    calm = Status.NOT_ASSESSED if digest.missing else Status.NORMAL
    values = {
        "language": language.code.replace("_", "-"),
        "names": names,
        "title": title,
        "headline": headline,
        "tally": tally,
        "organisation": settings.organisation,
        "run_id": record.run_id,
        "created": record.created,
        "as_of": max((source.last_dates[e.engine] for e in engines if e.engine in source.last_dates), default=None),
        "is_selection": is_selection,
        "previous_run_id": settings.previous_run_id,
        "simulated": record.simulated,
        "nasa_subset": record.nasa_subset,
        "worst": min((Status(each.status) for each in attention), key=urgency, default=calm),
        "digest": digest,
        "briefs": {e.engine: briefs.get(e.engine) or _plain_brief(language, names, e) for e in engines},
        "groups": {name: [e for e in digest.engines[name] if e.engine in shown] for name in NEEDING_ATTENTION},
        "more_engines": len(attention) - len(shown),
        "most": most,
        "most_due": most_due,
        "fleet_report_failed": record.fleet_report_failed and not digest.is_limited,
        "enclosures": enclosures,
        "signer": source.signer,
        "part": part,
        "parts": parts,
    }
    text, html = (
        environment(language.code).get_template(f"mail/body.{kind}").render(values) for kind in ("txt", "html")
    )
    return Body(language.code.replace("_", "-"), subject, text, html)


def _news(language: Language, digest: Digest, is_selection: bool) -> list[str]:
    """The headline, and then the other counts."""
    _, ngettext = language.gettext, language.ngettext
    new, still_open, in_hand = (digest.engines[standing] for standing in NEEDING_ATTENTION)
    alerts = [each.engine for each in new if each.status == Status.ALERT]
    open_alerts = sum(each.status == Status.ALERT for each in still_open)
    others, open_others = len(new) - len(alerts), len(still_open) - open_alerts
    missing, removed = len(digest.missing), len(digest.engines[Standing.REMOVED])
    tally = [
        others and ngettext("%(num)s other new finding", "%(num)s other new findings", others),
        open_alerts and ngettext("%(num)s alert still open", "%(num)s alerts still open", open_alerts),
        open_others and ngettext("%(num)s other finding still open", "%(num)s other findings still open", open_others),
        len(in_hand) and _("%(count)s in hand", count=language.number(len(in_hand))),
        missing and ngettext("%(num)s engine missing", "%(num)s engines missing", missing),
    ]
    if alerts:
        headline = ngettext("%(num)s new alert", "%(num)s new alerts", len(alerts))
        headline += f" ({', '.join(alerts)})" if len(alerts) <= _MOST_IDS_IN_SUBJECT else ""
    elif any(tally):
        headline = _("No new alert")
    elif digest.is_limited:
        headline = _("None of your engines needs attention")
    else:
        headline = _("None of the chosen engines needs attention") if is_selection else _("No engine needs attention")
    tally.append(removed and ngettext("%(num)s removed", "%(num)s removed", removed))
    return [headline, *(said for said in tally if isinstance(said, str))]


def _plain_brief(language: Language, names: Names, engine: EngineRecord) -> Brief:
    """For a format 1 run, which stored none."""
    _, reason = language.gettext, ""
    if engine.suspect_feature:
        reason = _("Suspect sensor: %(sensor)s", sensor=names.in_prose(engine.suspect_feature))
    elif engine.leading_feature and engine.status == Status.ALERT:  # a watch's last flagged cycle may be long past
        reason = _("Leading sensor: %(sensor)s", sensor=names.in_prose(engine.leading_feature))
    since = "" if engine.onset_cycle is None else _("cycle %(cycle)s", cycle=engine.onset_cycle)
    return Brief(reason=reason, aircraft="", since=since, amounts="", time_left="", next_step="")
