"""An engine's finding: two or three sentences in physical terms."""

from typing import assert_never

import numpy as np

from reportgen.assess.results import FindingKind, Status
from reportgen.assess.rules import ALERT_RUN, CLEAR_RUN, WATCH_CLEAR_RUN, WATCH_RUN
from reportgen.detector.card import CaveatKind
from reportgen.detector.results import Unscored
from reportgen.explainers.ranking import leading_features
from reportgen.render.inputs import EngineCase
from reportgen.render.page import Page
from reportgen.render.report import view
from reportgen.render.sections.sensors import (
    Readings,
    finding_sentence,
    is_outside_band,
    misfit_sentence,
    named_sensors,
    share_of_rise,
    signed_difference,
    suspect_features,
    unscored_reason,
)


class Story:
    """The facts that the sentences share."""

    def __init__(self, page: Page, case: EngineCase) -> None:
        self.page, self.case, self.found = page, case, case.assessment
        scored, found = case.scored, case.assessment
        self.visit = max(scored.history.shop_visits, default=None)
        self.latest = self.flagged = None
        if found.judged_cycle is not None and (self.visit is None or found.judged_cycle >= self.visit):
            self.latest = Readings(page, scored, found.judged_cycle, found.deviations)
        self.leading: tuple[str, ...] = ()
        last = case.explanations[-1] if case.explanations else None
        if last:
            self.flagged = Readings(page, scored, last.cycle, found.flagged_deviations)
            self.leading = leading_features(last.shap, scored.features)
        self.explanation = last if found.flag_is_recent else None  # an old flag says nothing about the status
        self.quoted = self.flagged if self.explanation else self.latest
        self.named = named_sensors(found, self.leading)
        self.current = [finding for finding in found.findings if finding.is_current]
        self.suspects = suspect_features(found.findings)
        self.sound = [each for each in found.deviations if each.feature not in self.suspects]
        self.moved = [each for each in self.sound if is_outside_band(each)]
        rounded = [each.feature for each in page.context.card.caveats if each.kind == CaveatKind.ROUNDING_STEP]
        self.is_led_by_rounding = any(leader in rounded for leader in self.leading[:1])
        self.may_be_artefact = (
            found.status in (Status.ALERT, Status.WATCH)
            and self.explanation is not None
            and self.is_led_by_rounding
            and len(self.moved) < 2
        )

    def symbols(self, features: list[str] | tuple[str, ...]) -> str:
        return self.page.language.join(map(self.page.names.symbol, features))

    def against_threshold(self, score: float | None) -> dict[str, str]:
        significant = self.page.language.significant
        return {"score": significant(score), "limit": significant(self.page.context.threshold)}

    def why_unscored(self) -> str:
        scored = self.case.scored
        if scored.misfit and self.found.unscored == Unscored.DOES_NOT_FIT:
            return misfit_sentence(self.page, scored, scored.misfit)
        return unscored_reason(self.page, self.found.unscored)

    def earlier_flags(self) -> str:
        return self.page.language.ngettext(
            "One earlier cycle was flagged: cycle %(cycle)s, led by %(sensor)s.",
            "%(num)s earlier cycles were flagged; the last was cycle %(cycle)s, led by %(sensor)s.",
            self.found.flagged_cycles,
            cycle=self.case.explanations[-1].cycle,
            sensor=self.symbols(self.leading[:1]),
        )


@view
def finding(story: Story) -> str:
    match story.found.status:
        case Status.ALERT | Status.WATCH:
            sentences = [_onset(story), _sensors(story), _confidence(story)]
        case Status.CHECK_DATA:
            sentences = _check_data(story)
        case Status.NOT_ASSESSED:
            sentences = _not_assessed(story)
        case Status.NORMAL:
            sentences = _normal(story)
        case other:
            assert_never(other)
    return " ".join(filter(None, sentences))


def _onset(story: Story) -> str:
    language, found, context = story.page.language, story.found, story.page.context
    _, score = language.gettext, found.judged_score or 0
    facts = {"the_score": _the_score(story), "cycle": found.onset_cycle, **story.against_threshold(score)}
    if found.status == Status.WATCH:
        if score > context.threshold:
            now = _("is now above the flag threshold too, but an alert needs %(count)s in a row", count=ALERT_RUN)
        elif score > context.watch_threshold:
            now = _("is now %(score)s, still below the flag threshold of %(limit)s", **facts)
        else:
            now = _("is back below it, but must stay there for %(count)s cycles to clear", count=WATCH_CLEAR_RUN)
        return _("%(the_score)s passed the watch threshold at cycle %(cycle)s and %(now)s.", now=now, **facts)
    if found.judged_cycle != found.last_cycle:
        now = _("cannot be computed for the latest cycle, so the alert stays open")
    elif score > context.threshold:
        ratio = score / context.threshold if context.threshold > 0 else None
        times = language.significant(ratio, 3 if ratio and ratio < 1.1 else 2)
        now = _("is now %(score)s, or %(ratio)s times that threshold", ratio=times, **facts)
    elif found.latest_score is None:
        now = _("is back below it, but only complete readings can clear the alert")
    else:
        now = _("is back below it, but must stay there for %(count)s cycles to clear", count=CLEAR_RUN)
    return _("%(the_score)s passed the flag threshold at cycle %(cycle)s and %(now)s.", now=now, **facts)


def _the_score(story: Story) -> str:
    """Names what was set aside wherever the score that is quoted is not the detector's own."""
    _, found, scored = story.page.language.gettext, story.found, story.case.scored
    quoted = scored.history.cycles == found.onset_cycle
    quoted[-1] = found.judged_cycle == found.last_cycle
    if found.judged_scores is None or np.allclose(found.judged_scores[quoted], scored.scores[quoted]):
        return _("The score")
    if features := list(dict.fromkeys(each.feature for each in story.current if each.feature)):
        return _("With %(sensors)s set aside, the score", sensors=story.symbols(features))
    return _("With earlier faulty readings set aside, the score")


def _sensors(story: Story) -> str:
    language, named, explanation = story.page.language, story.named[:2], story.explanation
    _ = language.gettext
    if story.quoted is None or not named:
        return ""
    facts = {"span": story.quoted.span, "readings": story.quoted.phrase(*named)}
    shares = [share_of_rise(explanation, each) for each in named] if explanation and not story.suspects else [None]
    if None in shares:
        return _("On average over %(span)s, %(readings)s.", **facts)
    return _(
        "On average over %(span)s, %(readings)s, which accounts for %(share)s of the score’s rise.",
        share=language.percent(sum(round(share or 0, 2) for share in shares)),  # as the table's rows add up
        **facts,
    )


def _confidence(story: Story) -> str:
    language = story.page.language
    _ = language.gettext
    if story.may_be_artefact:
        origin = _(
            "This detector is known to react to the rounding step of %(sensor)s, so this may be an artefact",
            sensor=story.symbols(story.leading[:1]),
        )
    elif len(story.moved) > 1:
        origin = _(
            "With %(count)s sensors outside their healthy band, this points to the engine rather than a sensor",
            count=len(story.moved),
        )
    elif story.moved:
        origin = _("Only one sensor is outside its healthy band, so a sensor fault is not ruled out")
    else:
        origin = _("No sensor is outside its healthy band, so the physical evidence is weak")
    if story.found.status == Status.WATCH:
        sureness = _("a watch is an early warning, and less sure than an alert")
    elif story.explanation is None:
        sureness = _("the sensors are ranked by distance from healthy, as no recent cycle was flagged")
    elif failed := [check for check, passed in story.explanation.checks.items() if not passed]:
        sureness = language.ngettext(
            "read the ranking with care, as one check failed (%(checks)s)",
            "read the ranking with care, as %(num)s checks failed (%(checks)s)",
            len(failed),
            checks=", ".join(map(story.page.names.check, failed)),
        )
    else:
        sureness = _("the three explanation methods agree, and passed every check")
    return f"{origin}; {sureness}."


def _check_data(story: Story) -> list[str]:
    _, found, first = story.page.language.gettext, story.found, story.current[0]
    if first.kind == FindingKind.GAPS:
        cause = _("This is a fault in the record, and says nothing about the engine.")
    elif first.kind == FindingKind.STUCK:
        cause = _("A working sensor never reads so evenly, so the sensor is the likely cause, not the engine.")
    elif len(story.suspects) > 1:
        cause = _("Wear does not move sensors like this, so they or their recording are the likely cause.")
    else:
        cause = _("No related sensor shows this, so the sensor is the likely cause, not the engine.")
    if found.latest_score is None:
        engine = _not_known(story)
    elif watch := found.open_episode:
        engine = _("The other readings have the engine on watch since cycle %(cycle)s.", cycle=watch.first_cycle)
    else:
        engine = _(
            "The other readings raise no alert: they score %(score)s, against a flag threshold of %(limit)s.",
            **story.against_threshold(found.judged_score),
        )
    return [finding_sentence(story.page, first, story.case.scored.history.cycles), cause, engine]


def _not_assessed(story: Story) -> list[str]:
    _ = story.page.language.gettext
    if story.latest:
        history = _(
            "The last score, at cycle %(cycle)s, was %(score)s, against a flag threshold of %(limit)s.",
            cycle=story.latest.cycle,
            **story.against_threshold(story.found.judged_score),
        )
    elif story.visit is not None:
        history = _("No cycle has been scored since the shop visit.")
    else:
        history = _("No cycle of this engine could be scored.")
    return [story.why_unscored(), history, _not_known(story)]


def _not_known(story: Story) -> str:
    _ = story.page.language.gettext
    if watch := story.found.open_episode:
        return _(
            "The engine’s present condition is not known, and its watch since cycle %(cycle)s stays open.",
            cycle=watch.first_cycle,
        )
    return _("The engine’s present condition is not known: do not read this as normal.")


def _normal(story: Story) -> list[str]:
    language, found = story.page.language, story.found
    _ = language.gettext
    score = story.against_threshold(found.latest_score)
    sentences = [
        _("No alert or watch is open: the latest score is %(score)s, against a flag threshold of %(limit)s.", **score)
    ]
    if story.latest and story.moved:
        text = language.ngettext(
            "On average over %(span)s, one sensor was outside its healthy band: %(sensor)s, at %(amount)s.",
            "On average over %(span)s, %(num)s sensors were outside their healthy band, led by %(sensor)s at "
            "%(amount)s.",
            len(story.moved),
            span=story.latest.span,
            sensor=story.page.names.in_prose(story.moved[0].feature),
            amount=signed_difference(story.page, story.moved[0]),
        )
        sentences.append(text)
    elif story.latest and story.sound:
        span = story.latest.span
        sentences.append(_("On average over %(span)s, every sensor was inside its healthy band.", span=span))
    if story.flagged is None:
        return [*sentences, _("No cycle was flagged.")]
    if story.flagged.cycle == found.last_cycle:
        return [*sentences, _("The latest cycle is flagged, but a watch needs %(count)s in a row.", count=WATCH_RUN)]
    return [*sentences, story.earlier_flags()]
