"""Every flagged cycle with each method's leading sensors, and the same in a few stretches for paper."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from reportgen.explainers.checks import CHECKS
from reportgen.explainers.methods import EXPLAINERS
from reportgen.explainers.ranking import leading_of
from reportgen.explainers.results import CycleExplanation
from reportgen.render.charts.axes import long_gaps
from reportgen.render.report import view
from reportgen.render.story.engine import Story

_MOST_PRINTED = 5  # rows
_NEGLIGIBLE = 0.04  # of the leader's part
_MOST_WHOLE = 1500  # rows with every method on a page; earlier ones give the first method's leader, to bound its size


@dataclass(frozen=True)
class CycleRow:
    cycles: str
    score: str
    leaders: tuple[str, ...]  # for each method
    failed_checks: str


@dataclass(frozen=True)
class FlaggedCycles:
    methods: tuple[str, ...]
    every: tuple[CycleRow, ...]
    stretches: tuple[CycleRow, ...]
    is_summary: bool  # a stretch holds more than one cycle
    is_abridged: bool


@view
def flagged_cycles(story: Story) -> FlaggedCycles | None:
    explanations, formats = story.case.explanations, story.page.context.formats
    if not explanations:
        return None
    first_whole = len(explanations) - _MOST_WHOLE
    every = (_row(story, each, number >= first_whole) for number, each in enumerate(explanations))
    return FlaggedCycles(
        methods=tuple(each.short_label for each in EXPLAINERS),
        every=tuple(every) if "html" in formats else (),
        stretches=() if story.is_normal else tuple(_stretch(story, each) for each in _stretches(explanations)),
        is_summary=len(explanations) > _MOST_PRINTED,
        is_abridged=first_whole > 0,
    )


def _row(story: Story, explanation: CycleExplanation, is_whole: bool) -> CycleRow:
    language, rise = story.page.language, explanation.score - explanation.base_value
    cells = []
    for way in EXPLAINERS if is_whole else EXPLAINERS[:1]:
        leaders = list(_leaders(story, [explanation], way.method).items())[: None if is_whole else 1]
        shares = (f"{symbol}\xa0{language.percent(part / rise if rise > 0 else None)}" for symbol, part in leaders)
        cells.append(" · ".join(shares))
    score = language.significant(explanation.score)
    return CycleRow(str(explanation.cycle), score, tuple(cells), _failed(story, [explanation]))


def _leaders(story: Story, explanations: Sequence[CycleExplanation], method: str) -> dict[str, float]:
    """The leading sensors' symbols, each with its total over its phases and these cycles."""
    names, totals = story.page.names, defaultdict[str, float](float)
    for each in explanations:
        for feature, value in zip(each.features, each.attributions[method].by_feature.tolist(), strict=True):
            totals[names.feature(feature).sensor] += value
    first, *others = leading_of(np.array([*totals.values()]), tuple(totals))
    others = [each for each in others if totals[each] > _NEGLIGIBLE * totals[first]]
    return {names.symbol(each): totals[each] for each in (first, *others)}


def _stretches(explanations: Sequence[CycleExplanation]) -> list[Sequence[CycleExplanation]]:
    """Cut at the longest pauses in the flags, and then the longest stretch in half, until there are enough."""
    cycles = np.array([each.cycle for each in explanations])
    pauses = sorted(long_gaps(cycles).tolist(), key=lambda row: cycles[row] - cycles[row + 1])
    cuts = sorted({0, len(cycles), *(row + 1 for row in pauses[: _MOST_PRINTED - 1])})
    while len(cuts) <= (len(cycles) if len(cycles) <= _MOST_PRINTED else 3):
        longest = int(np.diff(cuts).argmax())
        cuts.insert(longest + 1, (cuts[longest] + cuts[longest + 1]) // 2)
    return [explanations[start:stop] for start, stop in pairwise(cuts)]


def _stretch(story: Story, explanations: Sequence[CycleExplanation]) -> CycleRow:
    first, last = explanations[0], explanations[-1]
    return CycleRow(
        str(first.cycle) if first is last else f"{first.cycle}–{last.cycle} ({len(explanations)})",
        story.page.language.significant(max(each.score for each in explanations)),
        tuple(", ".join(_leaders(story, explanations, way.method)) for way in EXPLAINERS),
        _failed(story, explanations),
    )


def _failed(story: Story, explanations: Sequence[CycleExplanation]) -> str:
    language = story.page.language
    counts = Counter(check.title(language) for check in CHECKS for each in explanations if not check.passed(each))
    return ", ".join(f"{name} ({count})" if len(explanations) > 1 else name for name, count in counts.items())
