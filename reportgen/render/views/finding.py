"""An engine's finding: two or three sentences in physical terms."""

from typing import assert_never

import numpy as np

from reportgen.assess.results import FindingKind, Status
from reportgen.assess.rules import CLEAR_RUN, WATCH_RUN
from reportgen.detector.card import CaveatKind
from reportgen.explainers.ranking import LEADING, leading_features
from reportgen.render.charts.histories import BAND_IN_NOISE
from reportgen.render.inputs import EngineCase
from reportgen.render.page import Page
from reportgen.render.views.sensors import (
    Readings,
    finding_sentence,
    share_of_rise,
    suspect_features,
    unscored_reason,
)


class Story:
    """The facts that the sentences share."""

    def __init__(self, page: Page, case: EngineCase) -> None:
        self.page, self.case, self.found = page, case, case.assessment
        scored, found = case.scored, case.assessment
        scored_rows, flagged_rows = np.flatnonzero(np.isfinite(scored.scores)), np.flatnonzero(scored.flagged)
        self.latest = Readings(page, scored, scored_rows[-1], found.deviations) if len(scored_rows) else None
        self.explanation = case.explanations[-1] if case.explanations else None
        self.flagged = Readings(page, scored, flagged_rows[-1], found.flagged_deviations) if self.explanation else None
        self.leading = leading_features(self.explanation.shap, scored.features) if self.explanation else ()
        self.current = [finding for finding in found.findings if finding.is_current]
        self.suspects = suspect_features(found.findings)
        self.sound = [each for each in found.deviations if each.feature not in self.suspects]
        self.moved = [each for each in self.sound if abs(each.in_noise) > BAND_IN_NOISE]
        # The explanation speaks for the status only if it is of this episode and no suspect sensor is in its score.
        is_open = found.status in (Status.ALERT, Status.WATCH)
        is_recent = (
            is_open
            and self.explanation
            and found.onset_cycle is not None
            and self.explanation.cycle >= found.onset_cycle
        )
        self.is_explained = bool(is_recent) and not self.suspects
        rounded = [each.feature for each in page.context.card.caveats if each.kind == CaveatKind.ROUNDING_STEP]
        self.is_led_by_rounding = any(leader in rounded for leader in self.leading[:1])
        self.may_be_artefact = self.is_explained and self.is_led_by_rounding and len(self.moved) < 2
        self.named = self.leading if self.is_explained else tuple(each.feature for each in self.sound[:LEADING])

    def symbols(self, features: list[str] | tuple[str, ...]) -> str:
        return self.page.language.join(map(self.page.names.symbol, features))

    def times_threshold(self, score: float | None) -> str:
        threshold = self.page.context.threshold
        ratio = score / threshold if score is not None and threshold > 0 else None
        return self.page.language.significant(ratio, 3 if ratio and 0.95 < ratio < 2 else 2)

    def against_threshold(self, score: float | None) -> dict[str, str]:
        significant = self.page.language.significant
        return {"score": significant(score), "limit": significant(self.page.context.threshold)}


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
    _, found = story.page.language.gettext, story.found
    facts = {"cycle": found.onset_cycle, "ratio": story.times_threshold(found.judged_score or found.latest_score)}
    if found.status == Status.WATCH:
        return _(
            "The score passed the watch threshold at cycle %(cycle)s and is now %(ratio)s times the flag threshold.",
            **facts,
        )
    if story.suspects:
        return _(
            "With %(sensors)s set aside as suspect, the score passed the flag threshold at cycle %(cycle)s and was "
            "last %(ratio)s times that threshold.",
            sensors=story.symbols(story.suspects),
            **facts,
        )
    if found.latest_score is None:
        return _(
            "The score passed the flag threshold at cycle %(cycle)s; the latest cycle could not be scored, so the "
            "alert stays open.",
            **facts,
        )
    if found.latest_score <= story.page.context.threshold:
        return _(
            "The score passed the flag threshold at cycle %(cycle)s and is back below it, but the alert holds until "
            "it has stayed there for %(count)s cycles.",
            count=CLEAR_RUN,
            **facts,
        )
    return _(
        "The score passed the flag threshold at cycle %(cycle)s and is now %(ratio)s times that threshold.", **facts
    )


def _sensors(story: Story) -> str:
    language, named = story.page.language, story.named[:2]
    _ = language.gettext
    readings = story.flagged if story.is_explained else story.latest
    if readings is None or not named:
        return ""
    facts = {"cycle": readings.cycle, "readings": language.join(map(readings.phrase, named))}
    explanation = story.explanation if story.is_explained else None
    shares = [share_of_rise(explanation, feature) for feature in named] if explanation else [None]
    if None in shares:
        return _("At cycle %(cycle)s, %(readings)s.", **facts)
    return _(
        "At cycle %(cycle)s, %(readings)s, which accounts for %(share)s of the score’s rise.",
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
    elif story.explanation is None or not story.is_explained:
        sureness = _("the sensors are ranked by distance from healthy, as no explanation covers this score")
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
    else:
        cause = _("The sensors that normally move with it did not, so the sensor is the likely cause, not the engine.")
    score = story.against_threshold(found.judged_score)
    watch = next((each for each in found.episodes if each.is_open and each.level == Status.WATCH), None)
    if found.latest_score is None:
        engine = _("The latest cycle could not be scored, so the engine’s present condition is not known.")
    elif watch:
        engine = _("The other readings put the engine on watch since cycle %(cycle)s.", cycle=watch.first_cycle)
    else:
        engine = _(
            "The other readings raise no alert: they score %(score)s, against a threshold of %(limit)s.", **score
        )
    return [finding_sentence(story.page, first), cause, engine]


def _not_assessed(story: Story) -> list[str]:
    _ = story.page.language.gettext
    if story.latest is None:
        history = _("No cycle of this engine could be scored.")
    else:
        history = _(
            "The last score, at cycle %(cycle)s, was %(score)s, against a flag threshold of %(limit)s.",
            cycle=story.latest.cycle,
            **story.against_threshold(story.case.scored.scores[np.isfinite(story.case.scored.scores)][-1]),
        )
    unknown = _("The engine’s present condition is not known: do not read this as normal.")
    return [unscored_reason(story.page, story.found.unscored, story.case.scored.misfit), history, unknown]


def _normal(story: Story) -> list[str]:
    language, found = story.page.language, story.found
    _ = language.gettext
    score = story.against_threshold(found.latest_score)
    sentences = [
        _("No alert or watch is open: the latest score is %(score)s, against a flag threshold of %(limit)s.", **score)
    ]
    if story.latest and story.sound:
        reading = story.latest.phrase(story.sound[0].feature)
        if story.moved:
            sentences.append(_("Furthest outside its healthy band, %(reading)s.", reading=reading))
        else:
            sentences.append(_("Every sensor is inside its healthy band; at most, %(reading)s.", reading=reading))
    if story.flagged is None:
        return [*sentences, _("No cycle was flagged.")]
    if story.flagged.cycle == found.last_cycle:
        return [*sentences, _("The latest cycle is flagged, but a watch needs %(count)s in a row.", count=WATCH_RUN)]
    past = language.ngettext(
        "%(num)s earlier cycle was flagged, cycle %(cycle)s, led by %(sensor)s.",
        "%(num)s earlier cycles were flagged, the last at cycle %(cycle)s, led by %(sensor)s.",
        found.flagged_cycles,
        cycle=story.flagged.cycle,
        sensor=story.symbols(story.leading[:1]),
    )
    return [*sentences, past]
