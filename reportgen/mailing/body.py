"""The subject and body of a message, in text and in HTML that mail programs show."""

from dataclasses import dataclass
from datetime import date

from reportgen.assess.results import Status
from reportgen.fleet.history import Catalogue
from reportgen.render.language import load_language, shipped_or_english
from reportgen.render.templating import environment
from reportgen.render.wording import Names
from reportgen.store.record import RunRecord

MAX_ROWS = 100  # Gmail cuts a longer body short; the fleet report has every engine


@dataclass(frozen=True)
class Enclosure:
    document_id: str
    engine: str | None
    sha256: str
    follows: str | None  # the id of the document that this one follows


@dataclass(frozen=True)
class MailCase:
    record: RunRecord
    catalogue: Catalogue
    language: str
    engines: frozenset[str] | None  # all that the reader may learn of; None for the whole fleet
    last_dates: dict[str, date]
    subject: str | None
    signer: str | None


@dataclass(frozen=True)
class Body:
    language: str
    subject: str
    text: str
    html: str


def render_mail(case: MailCase, enclosures: list[Enclosure], part: int, parts: int) -> Body:
    """The templates are given only what the reader may see, never the record."""
    record, settings = case.record, case.record.settings
    language = load_language(shipped_or_english(case.language))
    is_limited = case.engines is not None
    engines = [each for each in record.engines if case.engines is None or each.engine in case.engines]
    changes = [each for each in record.changes if case.engines is None or each.engine in case.engines]
    attention = [each for each in engines if each.status != Status.NORMAL]
    listed = engines if is_limited else attention
    is_selection = bool(settings.engines) and not is_limited
    if attention or is_selection:
        headline = language.ngettext(
            "%(num)s engine of %(total)s needs attention",
            "%(num)s engines of %(total)s need attention",
            len(attention),
            total=language.number(len(engines)),
        )
    elif not is_limited:
        headline = language.gettext("No engine needs attention")
    elif any(change.after is None for change in changes):
        headline = language.gettext("This run lacks one or more of your engines")
    else:
        headline = language.gettext("None of your engines needs attention")
    title = " · ".join(filter(None, (settings.title or language.gettext("Engine health reports"), settings.fleet_name)))
    subject = case.subject or f"{title}: {headline}"
    if record.simulated:
        subject += f" [{language.gettext('Simulated data')}]"
    if parts > 1:
        subject += f" ({part}/{parts})"
    shown = None if is_limited else MAX_ROWS
    values = {
        "language": language.code.replace("_", "-"),
        "names": Names(language, case.catalogue),
        "title": title,
        "headline": headline,
        "organisation": settings.organisation,
        "run_id": record.run_id,
        "created": record.created,
        "as_of": max((case.last_dates[e.engine] for e in engines if e.engine in case.last_dates), default=None),
        "is_selection": is_selection,
        "previous_run_id": settings.previous_run_id,
        "simulated": record.simulated,
        "nasa_subset": record.nasa_subset,
        "worst": engines[0].status if engines else Status.NOT_ASSESSED,
        "engines": listed[:shown],
        "more_engines": len(listed) - len(listed[:shown]),
        "changes": changes[:shown],
        "more_changes": len(changes) - len(changes[:shown]),
        "fleet_report_failed": record.fleet_report_failed and not is_limited,
        "enclosures": enclosures,
        "signer": case.signer,
        "part": part,
        "parts": parts,
    }
    text, html = (
        environment(language.code).get_template(f"mail/body.{kind}").render(values) for kind in ("txt", "html")
    )
    return Body(language.code.replace("_", "-"), subject, text, html)
