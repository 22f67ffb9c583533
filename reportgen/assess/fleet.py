"""Assessing a whole fleet: the door that runs go through."""

from collections.abc import Collection, Sequence
from datetime import date

import numpy as np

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
    """`scored` may be any part of the fleet. Without `as_of`, the statuses speak for the fleet's newest date."""
    as_of = as_of or newest_date(fleet)
    chosen = (each for each in scored if wanted is None or each.history.engine in wanted)
    return {each.history.engine: assess_engine(each, detector, as_of) for each in chosen}


def newest_date(fleet: Fleet) -> date | None:
    days = (history.dates[~np.isnat(history.dates)] for history in fleet.histories if history.dates is not None)
    return max((each.max().astype("datetime64[D]").item() for each in days if len(each)), default=None)
