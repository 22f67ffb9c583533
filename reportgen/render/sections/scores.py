"""The detector's score over the engine's flights."""

from dataclasses import dataclass

import numpy as np

from reportgen.assess.results import Reason, Status
from reportgen.render.charts import drawing as d
from reportgen.render.charts.drawing import Drawing
from reportgen.render.charts.histories import score_chart, where_it_differs, with_unscored
from reportgen.render.charts.timeline import Marks
from reportgen.render.report import view
from reportgen.render.story.engine import Story


@dataclass(frozen=True)
class ScoreContext:
    has_scores: bool
    life: Drawing | None  # beside a chart of the recent flights
    key: tuple[tuple[str, str, str], ...]
    shows: str


@view
def scores(story: Story) -> Drawing:
    judged = where_it_differs(story.found.judged_scores, story.scored.scores)
    return score_chart(story.page, story.scored, judged, story.recent, _marks(story), "large")


@view
def score_context(story: Story) -> ScoreContext:
    _, scored, marks = story.page.language.gettext, story.scored, _marks(story)
    judged = where_it_differs(story.found.judged_scores, scored.scores)
    context, significant = story.page.context, story.page.language.significant
    key = [
        ("– –", d.RED, _("Flag threshold %(value)s", value=significant(context.threshold))),
        ("···", d.DARK_AMBER, _("Watch threshold %(value)s", value=significant(context.watch_threshold))),
    ]
    key += [("•", d.RED, _("Flagged cycle"))] if scored.flagged.any() else []
    key += [("···", d.PURPLE, _("Score with faulty readings set aside"))] if np.isfinite(judged).any() else []
    life = None if story.recent is story.life else score_chart(story.page, scored, judged, story.life, marks, "beside")
    said = (_latest(story), _onset(story), _flags(story))
    return ScoreContext(
        bool(np.isfinite(scored.scores).any()),
        life,
        (*key, *marks.key()),
        " ".join(filter(None, said)),
    )


def _marks(story: Story) -> Marks:
    return with_unscored(story.page, story.scored, story.marks)


def _latest(story: Story) -> str:
    language, found, scores = story.page.language, story.found, story.scored.scores
    _ = language.gettext
    if not len(rows := np.flatnonzero(np.isfinite(scores))):
        return _("No cycle of this engine could be scored.")
    own, cycle = float(scores[rows[-1]]), story.history.cycles[rows[-1]]
    said = _("The latest score, at cycle %(cycle)s, is %(score)s.", cycle=cycle, score=language.significant(own))
    if story.judged is None or language.significant(found.judged_score) == language.significant(own):
        return said
    judged = language.significant(found.judged_score)
    return said + " " + _("With faulty readings set aside it is %(score)s, which the status follows.", score=judged)


def _onset(story: Story) -> str:
    """An episode starts with the run of high scores that opened it, which need not be the first of them."""
    _, episode = story.page.language.gettext, story.found.open_episode
    if episode is None or story.found.reason != Reason.WEAR or story.page.context.follows_own_level:
        return ""
    if episode.level == Status.ALERT:
        return _("The run of high scores that raised the alert began at cycle %(cycle)s.", cycle=episode.first_cycle)
    return _("The run of high scores that started the watch began at cycle %(cycle)s.", cycle=episode.first_cycle)


def _flags(story: Story) -> str:
    language, flagged = story.page.language, story.history.cycles[story.scored.flagged]
    if not len(flagged):
        return language.gettext("No cycle was flagged.") if np.isfinite(story.scored.scores).any() else ""
    return language.ngettext(
        "One cycle was flagged: %(last)s.",
        "%(num)s cycles were flagged, the first %(first)s and the last %(last)s.",
        len(flagged),
        first=flagged[0],
        last=flagged[-1],
    )
