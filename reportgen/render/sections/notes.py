"""What else bears on how far the finding can be trusted."""

from collections.abc import Iterator

from reportgen.assess.results import Reason, Status
from reportgen.detector.card import CaveatKind
from reportgen.render.report import view
from reportgen.render.story.engine import Story
from reportgen.render.story.faults import finding_sentence, misfit_sentence, outside_domain

_MOST_FINDINGS = 3
_MOST_LEFT_OUT = 8


@view
def notes(story: Story) -> tuple[str, ...]:
    return (*_on_the_data(story), *_on_the_detector(story))


def _on_the_data(story: Story) -> Iterator[str]:
    page, found, scored = story.page, story.found, story.scored
    others = list(found.findings)
    if found.status == Status.CHECK_DATA and story.current:  # the first page has told of these
        others = [
            each
            for each in others[1:]
            if each.first_cycle != others[0].first_cycle or each.feature not in story.leading
        ]
    most = 1 if story.is_normal else _MOST_FINDINGS  # its report is one page
    yield from (finding_sentence(page, each, story.history.cycles) for each in others[:most])
    if (more := len(others) - most) > 0:
        yield page.language.ngettext("The data has %(num)s more fault.", "The data has %(num)s more faults.", more)
    if scored.misfit and found.reason != Reason.DOES_NOT_FIT:
        yield misfit_sentence(page, scored, scored.misfit)
    yield from outside_domain(page, story.history.cycles, scored.unscored)
    if story.is_normal and (alerts := [each for each in found.events if each.level == Status.ALERT]):
        span = {"first": story.when(alerts[-1].first_cycle), "last": alerts[-1].last_cycle}
        text = page.language.gettext("Its last alert ran from %(first)s to cycle %(last)s.", **span)
        yield f"{text} {story.phrases.event(alerts[-1])}."
    if story.visit is not None:
        yield page.language.gettext(
            "The engine is judged afresh from %(when)s, after its last shop visit.", when=story.when(story.visit)
        )


def _on_the_detector(story: Story) -> Iterator[str]:
    context, explanations = story.page.context, story.case.explanations
    _ = story.page.language.gettext
    if story.leader and story.explained and story.is_led_by_rounding and story.explained.flagged:
        yield _(
            "This detector is known to react to the rounding step of %(sensor)s, so the flag at cycle %(cycle)s may "
            "be an artefact.",
            cycle=story.explained.cycle,
            sensor=story.symbols([story.leader]),
        )
    if any(caveat.kind == CaveatKind.SCALED_UNITS for caveat in context.card.caveats):
        yield _("The data came already scaled, so readings are not in physical units.")
    if not context.follows_own_level:
        if story.found.starts_mid_life:
            yield _("The history starts in mid-life, so the engine is judged against the fleet’s baseline alone.")
        elif context.card.recipe == "default" and not story.scored.own_baseline and story.judged is not None:
            yield _("The first cycles are unlike a new engine’s, so the healthy values are the fleet’s.")
    if left_out := [each.feature for each in context.card.left_out]:
        named = story.page.names.in_brief(left_out[:_MOST_LEFT_OUT]) + "…" * (len(left_out) > _MOST_LEFT_OUT)
        yield _("Not scored, and watched only for a gross change: %(sensors)s.", sensors=named)
    if not story.is_normal and (failing := sum(not all(each.checks.values()) for each in explanations)):
        counts = {"failing": failing, "total": len(explanations)}
        yield _("The explanation failed a check at %(failing)s of the %(total)s flagged cycles.", **counts)
