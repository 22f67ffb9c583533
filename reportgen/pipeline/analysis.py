"""Scores and statuses for a fleet: all that a run knows before it explains."""

from dataclasses import dataclass
from functools import cached_property

from reportgen.arguments import Names, listed
from reportgen.assess.fleet import assess_fleet
from reportgen.assess.outcomes import outcome
from reportgen.assess.results import Assessment, Outcome
from reportgen.assess.status import rank
from reportgen.detector.bundle import Detector
from reportgen.detector.metrics import evaluate_detection
from reportgen.detector.results import Detection, ScoredEngine
from reportgen.detector.validation.misfit import score_checked
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet
from reportgen.store.names import engine_folders
from reportgen.store.record import Settings
from reportgen.tables.cells import engine_id


@dataclass(frozen=True, eq=False)
class Engine:
    id: str
    folder: str
    scored: ScoredEngine
    assessment: Assessment
    outcome: Outcome | None


@dataclass(frozen=True, eq=False)
class Analysis:
    fleet: Fleet
    detector: Detector
    engines: dict[str, Engine]  # those asked for, in the fleet's order

    @cached_property
    def detection(self) -> Detection | None:
        return evaluate_detection([engine.scored for engine in self.engines.values()])

    @cached_property
    def ranked(self) -> list[Engine]:
        return [self.engines[each.engine] for each in rank([engine.assessment for engine in self.engines.values()])]


def analyse(fleet: Fleet, detector: Detector, settings: Settings) -> Analysis:
    folders = engine_folders([history.engine for history in fleet.histories])
    # The whole fleet is scored even for a few engines, since a misfit may show only in the whole.
    scored = {each.history.engine: each for each in score_checked(detector, fleet, scaled=settings.scaled)}
    assessments = assess_fleet(list(scored.values()), detector, fleet, as_of=settings.as_of, wanted=settings.engines)
    engines = {
        name: Engine(name, folders[name], scored[name], found, outcome(scored[name], found))
        for name, found in assessments.items()
    }
    return Analysis(fleet, detector, engines)


def select_engines(fleet: Fleet, names: Names | None) -> tuple[str, ...] | None:
    """The wanted engines in the fleet's order, so that the order they were asked in makes no other run."""
    if names is None:
        return None
    wanted, present = {engine_id(name, None) for name in listed(names)}, [history.engine for history in fleet.histories]
    if not wanted:
        raise InputError("--engines names no engine.")
    if unknown := sorted(wanted.difference(present)):
        raise InputError(
            f"The data has no engine {', '.join(unknown)}. Its ids run from {present[0]} to {present[-1]}."
        )
    return tuple(engine for engine in present if engine in wanted)
