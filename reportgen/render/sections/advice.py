"""What follows an engine's finding: what else to know, and what to check next."""

from reportgen.assess.results import FindingKind, Status, WearPattern
from reportgen.detector.card import CaveatKind
from reportgen.detector.results import Unscored
from reportgen.render.report import view
from reportgen.render.sections.finding import Story
from reportgen.render.sections.sensors import (
    cycle_span,
    finding_sentence,
    misfit_sentence,
    outside_domain,
)

_MOST_FINDINGS = 3  # in the notes, which must leave the first page one page
_MOST_PROBES = 2  # more seldom fail at once than what they share


@view
def notes(story: Story) -> tuple[str, ...]:
    """What else bears on how far the finding can be trusted."""
    page, found, scored = story.page, story.found, story.case.scored
    _ = page.language.gettext
    said = []
    if story.flagged and not story.explanation and found.status != Status.NORMAL:  # else the finding or table has it
        said.append(story.earlier_flags())
    if story.flagged and story.is_led_by_rounding and not story.may_be_artefact:  # else the finding says so
        text = _(
            "This detector is known to react to the rounding step of %(sensor)s, so the flag at cycle %(cycle)s may "
            "be an artefact.",
            cycle=story.flagged.cycle,
            sensor=story.symbols(story.leading[:1]),
        )
        said.append(text)
    if any(caveat.kind == CaveatKind.SCALED_UNITS for caveat in page.context.card.caveats):
        said.append(_("The data came already scaled, so readings are not in physical units."))
    others = found.findings[1:] if found.status == Status.CHECK_DATA else found.findings
    said += [finding_sentence(page, each, scored.history.cycles) for each in others[:_MOST_FINDINGS]]
    if (more := len(others) - _MOST_FINDINGS) > 0:
        said.append(
            page.language.ngettext("The data has %(num)s more fault.", "The data has %(num)s more faults.", more)
        )
    if found.status != Status.NOT_ASSESSED and found.unscored == Unscored.TOO_FEW_CYCLES:
        said.append(story.why_unscored())
    if scored.misfit and (found.status, found.unscored) != (Status.NOT_ASSESSED, Unscored.DOES_NOT_FIT):
        said.append(misfit_sentence(page, scored, scored.misfit))
    said += outside_domain(page, scored.history.cycles, scored.unscored)
    if closed := [each for each in found.episodes if each.level == Status.ALERT and not each.is_open]:
        span = cycle_span(page, closed[-1].first_cycle, closed[-1].last_cycle)
        if closed[-1].closed_by_visit:
            said.append(_("An earlier alert, over %(span)s, was closed by a shop visit.", span=span))
        else:
            said.append(_("An earlier alert, over %(span)s, closed when the score stayed down.", span=span))
    if story.visit is not None:
        said.append(
            _("The engine is judged afresh from cycle %(cycle)s, after its last shop visit.", cycle=story.visit)
        )
    if found.starts_mid_life:
        said.append(_("The history starts in mid-life, so the engine is judged against the fleet’s baseline alone."))
    elif page.context.card.recipe == "default" and not scored.own_baseline and story.latest:
        said.append(_("The first cycles are unlike a new engine’s, so the healthy values are the fleet’s."))
    if failing := sum(not all(each.checks.values()) for each in story.case.explanations):
        counts = {"failing": failing, "total": len(story.case.explanations)}
        said.append(_("The explanation failed a check at %(failing)s of the %(total)s flagged cycles.", **counts))
    return tuple(said)


@view
def next_steps(story: Story) -> tuple[str, ...]:
    _, found = story.page.language.gettext, story.found
    steps = _engine_steps(story) if found.status == Status.ALERT else []
    if len(story.suspects) > _MOST_PROBES:
        count = len(story.suspects)
        steps.append(_("Consider checking the recorder and its wiring, as %(count)s sensors are suspect.", count=count))
    elif story.suspects:
        sensors = story.symbols(story.suspects)
        steps.append(_("Consider checking the probe, wiring and calibration of %(sensors)s.", sensors=sensors))
    if any(each.kind == FindingKind.GAPS for each in story.current) or found.unscored == Unscored.MISSING_DATA:
        steps.append(_("Consider recovering the missing readings from the recorder or the export, and running again."))
    elif found.unscored == Unscored.TOO_FEW_CYCLES:
        steps.append(_("Consider running again once the engine has flown more cycles."))
    elif found.unscored == Unscored.OUTSIDE_DOMAIN:
        steps.append(_("Consider checking the recorded settings, or training a detector on data that covers them."))
    elif found.unscored == Unscored.DOES_NOT_FIT:
        steps.append(_("Consider checking those cycles in the export: their values, units and column order."))
    if found.latest_score is None:
        steps.append(_("Until then, rely on your other monitoring of this engine."))
    if found.status != Status.ALERT and found.open_episode:
        steps += _engine_steps(story)
    if found.status == Status.WATCH:
        steps.append(_("Consider reporting on this engine more often, so that an alert is seen at once."))
    return tuple(steps) or (_("Nothing here suggests more than routine monitoring."),)


def _engine_steps(story: Story) -> list[str]:
    _, found = story.page.language.gettext, story.found
    steps, telling = [], story.symbols(found.pattern_features)
    if story.named:
        sensors = story.symbols(story.named)
        steps.append(_("Consider comparing %(sensors)s with your trend monitoring and the logbook.", sensors=sensors))
    if found.pattern == WearPattern.HPC:
        steps.append(
            _("The way %(sensors)s moved suggests HPC wear, an inference that a borescope could test.", sensors=telling)
        )
    elif found.pattern == WearPattern.FAN:
        steps.append(
            _(
                "The way %(sensors)s moved suggests fan wear, an inference that an inspection could test.",
                sensors=telling,
            )
        )
    elif found.status == Status.ALERT and len(story.moved) > 1:
        steps.append(_("The deviations fit no known wear pattern. A wider review of the engine may be worthwhile."))
    return steps
