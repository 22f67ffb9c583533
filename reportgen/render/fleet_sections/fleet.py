"""The fleet report."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby
from urllib.parse import quote

import numpy as np

from reportgen.assess.results import Status, WearPattern
from reportgen.detector.card import CaveatKind
from reportgen.render.charts.histories import fleet_scores
from reportgen.render.fleet_sections.fleet_evidence import (
    DetectionView,
    Quality,
    detection_view,
    quality_view,
    summary_figure,
)
from reportgen.render.inputs import EngineSummary, FleetCase
from reportgen.render.page import Page
from reportgen.render.sections.evidence import Figure
from reportgen.render.sections.sensors import (
    finding_sentence,
    named_sensors,
    signed_difference,
    suspect_features,
    telling_deviations,
    unscored_reason,
)
from reportgen.review.results import Change, ChangeKind

MOST_TABULATED = 300  # engines in the PDF; past it, those with nothing to show are only listed
MOST_PRINTED = 2000  # rows in a table of the PDF, whose layout holds 0.2 MB for each


@dataclass(frozen=True)
class Number:
    text: str
    order: float  # what the table sorts by; −1 when there is no value


@dataclass(frozen=True)
class EngineRow:
    engine: str
    folder: str | None  # as part of a URL; None when its report failed
    status: Status
    rank: int
    since: str
    why: str
    change: str
    last_cycle: int
    score: Number
    flagged_cycles: int
    leading: str
    warning: Number
    movement: tuple[str, ...]  # the leading sensors at the first, middle and last flagged cycle


@dataclass(frozen=True)
class StatusCount:
    status: Status
    count: str


@dataclass(frozen=True)
class ChangeGroup:
    name: str
    count: str
    engines: str


@dataclass(frozen=True)
class FleetView:
    status: Status  # the most urgent of any engine
    headline: str
    lead: str
    counts: tuple[StatusCount, ...]
    attention: tuple[EngineRow, ...]
    changes: tuple[ChangeGroup, ...]
    scores: Figure
    engines: tuple[EngineRow, ...]
    summary: Figure | None
    detection: DetectionView | None
    quality: Quality
    listed: tuple[EngineRow, ...] = ()  # left out of `engines`


def fleet_view(page: Page, case: FleetCase) -> FleetView:
    language = page.language
    changed = {change.engine: page.names.change(change.kind) for change in case.changes}
    rows = tuple(
        _row(page, rank, each, changed.get(each.assessment.engine, "")) for rank, each in enumerate(case.engines, 1)
    )
    attention = tuple(row for row in rows if row.status != Status.NORMAL)
    counts = Counter(row.status for row in rows)
    changes = tuple(
        _change_group(page, kind, found)
        for kind in ChangeKind
        if (found := [change for change in case.changes if change.kind == kind])
    )
    return FleetView(
        status=next((status for status in Status if counts[status]), Status.NOT_ASSESSED),
        headline=_headline(page, len(attention), len(rows)),
        lead=_lead(page, case),
        counts=tuple(StatusCount(status, language.number(counts[status])) for status in Status),
        attention=attention,
        changes=changes,
        scores=_scores(page, case),
        engines=rows,
        summary=summary_figure(page, case.summary) if case.summary and len(case.summary.shap) else None,
        detection=detection_view(page, case.detection, case) if case.detection else None,
        quality=quality_view(page, case),
    )


def for_print(page: Page, view: FleetView) -> FleetView:
    """Spares the reader of a large fleet's report dozens of pages of rows that say only "normal"."""
    if len(view.engines) <= MOST_TABULATED:
        return view
    view = _most_urgent(page, view)
    telling, quiet = list[EngineRow](), list[EngineRow]()
    for row in view.engines:
        (telling if row.status != Status.NORMAL or row.flagged_cycles or not row.folder else quiet).append(row)
    return replace(view, engines=tuple(telling), listed=tuple(quiet))


def _most_urgent(page: Page, view: FleetView) -> FleetView:
    """A very large fleet's most urgent engines, with a sentence that says so."""
    if len(view.engines) <= MOST_PRINTED:
        return view
    notice = page.language.gettext(
        "Tables and charts here stop at the %(count)s most urgent engines; the attached engines.csv has them all.",
        count=page.language.number(MOST_PRINTED),
    )
    panels = view.scores.panels[: len(view.scores.panels) * MOST_PRINTED // len(view.engines) + 1]
    return replace(
        view,
        lead=f"{view.lead} {notice}",
        attention=view.attention[:MOST_PRINTED],
        engines=view.engines[:MOST_PRINTED],
        scores=replace(view.scores, panels=panels),
        quality=replace(view.quality, engines=view.quality.engines[:MOST_PRINTED]),
    )


def _headline(page: Page, attention: int, engines: int) -> str:
    language = page.language
    if not attention:
        return language.gettext("No engine needs attention")
    return language.ngettext(
        "%(num)s engine of %(total)s needs attention",
        "%(num)s engines of %(total)s need attention",
        attention,
        total=language.number(engines),
    )


def _lead(page: Page, case: FleetCase) -> str:
    language = page.language
    _ = language.gettext
    said = [_("Data as of %(date)s.", date=language.date(case.data_as_of))] if case.data_as_of else []
    dated = [(each.assessment.last_date, each.assessment.engine) for each in case.engines if each.assessment.last_date]
    if dated and (oldest := min(dated))[0] != case.data_as_of:  # a status is only as fresh as the engine's own data
        text = _("The oldest data, from engine %(id)s, ends on %(date)s.", id=oldest[1], date=language.date(oldest[0]))
        said.append(text)
    if page.context.previous_run_id is None:
        said.append(_("No previous run was given to compare with."))
    elif count := Counter(change.kind for change in case.changes):
        counted = {
            ChangeKind.NEW: language.ngettext("%(num)s new", "%(num)s new", count[ChangeKind.NEW]),
            ChangeKind.WORSE: language.ngettext("%(num)s worse", "%(num)s worse", count[ChangeKind.WORSE]),
            ChangeKind.CLEARED: language.ngettext("%(num)s cleared", "%(num)s cleared", count[ChangeKind.CLEARED]),
            ChangeKind.MISSING: language.ngettext("%(num)s missing", "%(num)s missing", count[ChangeKind.MISSING]),
        }
        listed = language.join(text for kind, text in counted.items() if count[kind])
        said.append(_("Since the previous run: %(changes)s.", changes=listed))
    else:
        said.append(_("No engine is new, worse, cleared or missing since the previous run."))
    if failed := sum(each.report_failed for each in case.engines):
        said.append(
            language.ngettext("The report of %(num)s engine failed.", "The reports of %(num)s engines failed.", failed)
        )
    if page.context.card.caveats:
        said.append(_("Read the cautions in the model card."))
    return " ".join(said)


def _change_group(page: Page, kind: ChangeKind, changes: list[Change]) -> ChangeGroup:
    def status(value: Status | None) -> str:
        return page.language.gettext("absent") if value is None else page.names.status(value)

    listed = "; ".join(
        f"{', '.join(each.engine for each in alike)} ({status(before)}\xa0→\xa0{status(after)})"
        for (before, after), alike in groupby(changes, lambda change: (change.before, change.after))
    )
    return ChangeGroup(page.names.change(kind), page.language.number(len(changes)), listed)


def _row(page: Page, rank: int, engine: EngineSummary, change: str) -> EngineRow:
    language, found = page.language, engine.assessment
    since = "" if found.onset_cycle is None else str(found.onset_cycle)
    warning = engine.outcome.warning_cycles if engine.outcome else None
    moves = engine.leaders_by_cycle
    picked = [moves[index] for index in (0, len(moves) // 2, -1)] if moves else []
    return EngineRow(
        engine=found.engine,
        folder=None if engine.report_failed else quote(engine.folder),
        status=found.status,
        rank=rank,
        since=f"{since} ({language.date(found.onset_date)})" if found.onset_date else since,
        why="" if found.status == Status.NORMAL else _why(page, engine),
        change=change,
        last_cycle=found.last_cycle,
        score=Number(
            language.significant(found.latest_score), -1 if found.latest_score is None else found.latest_score
        ),
        flagged_cycles=found.flagged_cycles,
        leading=", ".join(map(page.names.symbol, engine.leading_features)),
        warning=Number("" if warning is None else str(warning), -1 if warning is None else warning),
        movement=tuple(f"{cycle}: {', '.join(map(page.names.symbol, features))}" for cycle, features in picked),
    )


def _why(page: Page, engine: EngineSummary) -> str:
    language, names, found = page.language, page.names, engine.assessment
    _ = language.gettext
    if found.status in (Status.CHECK_DATA, Status.NOT_ASSESSED):
        if found.status == Status.CHECK_DATA:
            cause = finding_sentence(page, found.findings[0], engine.cycles)
        else:
            cause = unscored_reason(page, found.unscored)
        watch = found.open_episode
        return cause + (" " + _("Also on watch since cycle %(cycle)s.", cycle=watch.first_cycle) if watch else "")
    suspects, named = suspect_features(found.findings), named_sensors(found, engine.leading_features)
    known = {each.feature: each for each in telling_deviations(found)}
    amounts = [f"{names.symbol(each)}\xa0{signed_difference(page, known[each])}" for each in named if each in known]
    said = [", ".join(amounts[:2])]
    rounded = [each.feature for each in page.context.card.caveats if each.kind == CaveatKind.ROUNDING_STEP]
    if found.flag_is_recent and any(leader in rounded for leader in engine.leading_features[:1]):
        said.append(_("may be a rounding artefact"))
    if found.pattern:
        said.append(_("suggests HPC wear") if found.pattern == WearPattern.HPC else _("suggests fan wear"))
    if suspects:
        said.append(_("%(sensors)s set aside as suspect", sensors=language.join(map(names.symbol, suspects))))
    if found.latest_score is None:
        said.append(_("latest cycle not scored"))
    return "; ".join(filter(None, said))


def _scores(page: Page, case: FleetCase) -> Figure:
    language = page.language
    panels, scale = fleet_scores(page, case.engines)
    shows = language.gettext(
        "All share one logarithmic scale, from %(low)s to %(high)s. Here %(flagged)s of %(scored)s scored cycles are "
        "flagged.",
        low=language.significant(scale.low, 2),
        high=language.significant(scale.high, 2),
        flagged=language.number(sum(each.assessment.flagged_cycles for each in case.engines)),
        scored=language.number(sum(int(np.isfinite(each.scores).sum()) for each in case.engines)),
    )
    return Figure(tuple(panels), shows)
