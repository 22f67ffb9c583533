"""What follows an engine's finding: what else to know, and what to check next."""

from reportgen.assess.results import FindingKind, Status, WearPattern
from reportgen.detector.card import CaveatKind
from reportgen.detector.results import Unscored
from reportgen.render.views.finding import Story
from reportgen.render.views.sensors import (
    cycle_span,
    finding_sentence,
    unscored_reason,
)

_MOST_FINDINGS = 3  # in the notes, which must leave the first page one page


def notes(story: Story) -> tuple[str, ...]:
    """What else bears on how far the finding can be trusted."""
    page, found, scored = story.page, story.found, story.case.scored
    _ = page.language.gettext
    said = []
    if story.is_led_by_rounding and not story.may_be_artefact:  # else the finding says so
        text = _(
            "%(sensor)s leads, and this detector is known to raise alarms on that sensor’s rounding step: the flag "
            "may be an artefact.",
            sensor=story.symbols(story.leading[:1]),
        )
        said.append(text)
    if any(caveat.kind == CaveatKind.SCALED_UNITS for caveat in page.context.card.caveats):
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
        elif found.status == Status.ALERT and len(story.moved) > 1:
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
