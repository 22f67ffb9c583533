"""Assessing a whole fleet: the door that runs go through."""

from collections.abc import Collection, Sequence
from datetime import date

from reportgen.assess.results import Assessment
from reportgen.assess.status import assess_engine
from reportgen.detector.bundle import Detector
from reportgen.detector.results import ScoredEngine
from reportgen.fleet.history import Fleet


def assess_fleet(
    scored: Sequence[ScoredEngine],
    detector: Detector,
    fleet: Fleet,
    *,
    as_of: date | None = None,
    wanted: Collection[str] | None = None,
) -> dict[str, Assessment]:
    chosen = (each for each in scored if wanted is None or each.history.engine in wanted)
    return {each.history.engine: assess_engine(each, detector) for each in chosen}
