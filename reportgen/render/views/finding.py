"""What an engine's first page says: the finding, the notes and what to check next."""

from typing import assert_never

import numpy as np

from reportgen.assess.results import FindingKind, Status, WearPattern
from reportgen.assess.rules import CLEAR_RUN, WATCH_RUN
from reportgen.detector.card import CaveatKind
from reportgen.detector.results import Unscored
from reportgen.explainers.ranking import LEADING, leading_features
from reportgen.render.charts.histories import BAND_IN_NOISE
from reportgen.render.inputs import EngineCase
from reportgen.render.page import Page
from reportgen.render.views.sensors import (
    Readings,
    cycle_span,
    finding_sentence,
    share_of_rise,
    suspect_features,
    unscored_reason,
)

_MOST_FINDINGS = 3  # in the notes, which must leave the first page one page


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
        is_recent = self.explanation and found.onset_cycle is not None and self.explanation.cycle >= found.onset_cycle
        self.is_explained = bool(is_recent) and not self.suspects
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
    share = share_of_rise(story.explanation, named) if story.explanation and story.is_explained else None
    if share is None:
        return _("At cycle %(cycle)s, %(readings)s.", **facts)
    return _(
        "At cycle %(cycle)s, %(readings)s, which accounts for %(share)s of the score’s rise.",
        share=language.percent(share),
        **facts,
    )


def _confidence(story: Story) -> str:
    language = story.page.language
    _ = language.gettext
    if len(story.moved) > 1:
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


def notes(story: Story) -> tuple[str, ...]:
    """What else bears on how far the finding can be trusted."""
    page, found, scored = story.page, story.found, story.case.scored
    _ = page.language.gettext
    said = []
    for caveat in page.context.card.caveats:
        if caveat.kind == CaveatKind.ROUNDING_STEP and caveat.feature in story.leading[:1]:
            text = _(
                "%(sensor)s leads, and this detector is known to raise alarms on that sensor’s rounding step: the "
                "flag may be an artefact.",
                sensor=story.symbols(story.leading[:1]),
            )
            said.append(text)
        elif caveat.kind == CaveatKind.SCALED_UNITS:
            said.append(_("The data came already scaled, so readings are not in physical units."))
    others = found.findings[1:] if found.status == Status.CHECK_DATA else found.findings
    said += [finding_sentence(page, each) for each in others[:_MOST_FINDINGS]]
    if (more := len(others) - _MOST_FINDINGS) > 0:
        said.append(
            page.language.ngettext("The data has %(num)s more fault.", "The data has %(num)s more faults.", more)
        )
    if found.status in (Status.ALERT, Status.CHECK_DATA) and found.unscored not in (
        Unscored.SCORED,
        Unscored.MISSING_DATA,
    ):
        said.append(unscored_reason(page, found.unscored, scored.misfit))
    if outside := int((scored.unscored == Unscored.OUTSIDE_DOMAIN).sum()):
        said.append(_("Windows not scored because of settings outside the training domain: %(count)s.", count=outside))
    if closed := [each for each in found.episodes if each.level == Status.ALERT and not each.is_open]:
        span = cycle_span(page, closed[-1].first_cycle, closed[-1].last_cycle)
        if closed[-1].closed_by_visit:
            said.append(_("An earlier alert, over %(span)s, was closed by a shop visit.", span=span))
        else:
            said.append(_("An earlier alert, over %(span)s, closed when the score stayed down.", span=span))
    if visits := scored.history.shop_visits:
        said.append(_("The engine is judged afresh from cycle %(cycle)s, after its last shop visit.", cycle=visits[-1]))
    if scored.starts_mid_life:
        said.append(_("The history starts in mid-life, so the engine is judged against the fleet’s baseline alone."))
    if failing := sum(not all(each.checks.values()) for each in story.case.explanations):
        counts = {"failing": failing, "total": len(story.case.explanations)}
        said.append(_("The explanation failed a check at %(failing)s of the %(total)s flagged cycles.", **counts))
    return tuple(said)


def next_steps(story: Story) -> tuple[str, ...]:
    _, found = story.page.language.gettext, story.found
    steps = []
    if found.status in (Status.ALERT, Status.WATCH):
        if story.named:
            sensors = story.symbols(story.named)
            steps.append(
                _("Consider comparing %(sensors)s with your trend monitoring and the logbook.", sensors=sensors)
            )
        if found.pattern == WearPattern.HPC:
            steps.append(_("The signs of the deviations suggest HPC wear, an inference that a borescope could test."))
        elif found.pattern == WearPattern.FAN:
            steps.append(_("The signs of the deviations suggest fan wear, an inference that an inspection could test."))
        elif found.status == Status.ALERT:
            steps.append(_("The deviations fit no known wear pattern. A wider review of the engine may be worthwhile."))
        if found.status == Status.WATCH:
            steps.append(_("Consider reporting on this engine more often, so that an alert is seen at once."))
    if story.suspects:
        sensors = story.symbols(story.suspects)
        steps.append(_("Consider checking the probe, wiring and calibration of %(sensors)s.", sensors=sensors))
    if any(each.kind == FindingKind.GAPS for each in story.current) or found.unscored == Unscored.MISSING_DATA:
        steps.append(_("Consider recovering the missing readings from the recorder or the export, and running again."))
    elif found.unscored == Unscored.TOO_FEW_CYCLES:
        steps.append(_("Consider running again once the engine has flown more cycles."))
    elif found.unscored == Unscored.OUTSIDE_DOMAIN:
        steps.append(_("Consider checking the recorded settings, or training a detector on data that covers them."))
    elif found.unscored == Unscored.DOES_NOT_FIT:
        steps.append(_("Consider checking this engine’s units and column order against the training data."))
    if found.latest_score is None:
        steps.append(_("Until then, rely on your other monitoring of this engine."))
    return tuple(steps) or (_("Nothing here suggests more than routine monitoring."),)
