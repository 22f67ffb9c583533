"""How the flags fared against the truth, where remaining life is known."""

from dataclasses import dataclass

import numpy as np

from reportgen.detector.results import Detection
from reportgen.render.charts.drawing import Drawing
from reportgen.render.charts.fleet_painted import confusion_matrix
from reportgen.render.fleet_sections.story import FleetStory
from reportgen.render.inputs import EngineSummary
from reportgen.render.report import view


@dataclass(frozen=True)
class DetectionView:
    figures: Detection
    matrix: Drawing | None  # None for one engine, like the summary's figures
    warnings: str
    by_engine: str  # each open alert's cycles before failure


@view
def detection(story: FleetStory) -> DetectionView | None:
    language, case, engines = story.language, story.case, story.engines
    _ = language.gettext
    if case.detection is None:
        return None
    outcomes = [each.outcome for each in engines if each.outcome]
    warnings = {each.engine: each.warning_cycles for each in outcomes if each.warning_cycles is not None}
    said = []
    if case.training_engines:
        text = _(
            "These figures are optimistic: the detector’s training data holds %(count)s of these engines.",
            count=language.number(case.training_engines),
        )
        said.append(text)
    if warnings:
        text = language.ngettext(
            "The open alert was raised %(least)s cycles before failure.",
            "The open alerts were raised a median of %(median)s cycles before failure, and at least %(least)s.",
            len(warnings),
            median=language.number(float(np.median(list(warnings.values())))),
            least=min(warnings.values()),
        )
        said.append(text)
    said.append(_("False alerts: %(count)s.", count=language.number(sum(each.false_alerts for each in outcomes))))
    if from_faults := sum(_flags_from_faults(each, story.page.context.threshold) for each in engines if each.outcome):
        text = _(
            "Flags count as the detector gave them, including %(count)s that are due to suspect readings.",
            count=language.number(from_faults),
        )
        said.append(text)
    by_engine = ", ".join(f"{engine}\xa0({cycles})" for engine, cycles in warnings.items() if len(warnings) > 1)
    matrix = confusion_matrix(case.detection, language) if len(engines) > 1 else None
    return DetectionView(case.detection, matrix, " ".join(said), by_engine)


def _flags_from_faults(engine: EngineSummary, threshold: float) -> int:
    judged = engine.assessment.judged_scores
    return 0 if judged is None else int((engine.flagged & ~(judged > threshold)).sum())
