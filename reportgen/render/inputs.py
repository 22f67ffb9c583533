"""Everything that the documents are made from."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal

from reportgen.arrays import Bools, Floats, Ints
from reportgen.assess.results import Ageing, Assessment, Outcome
from reportgen.detector.card import ModelCard
from reportgen.detector.results import Detection, ScoredEngine
from reportgen.explainers.findings import Attribution
from reportgen.explainers.results import CycleExplanation, FleetSummary
from reportgen.fleet.history import Catalogue, ColumnReading, Correction, Fitting, Gap
from reportgen.forecast.results import Forecast, Plan
from reportgen.review.results import Change, Handling


@dataclass(frozen=True)
class Look:
    """The user's own look. It holds content, not paths, because workers may share no disk with the driver."""

    organisation: str | None = None
    title: str | None = None
    fleet_name: str | None = None
    paper: Literal["a4", "letter"] = "a4"
    logo: tuple[str, bytes] | None = None  # media type and content
    templates: tuple[tuple[str, bytes], ...] = ()  # the user's template folder: relative name and content


@dataclass(frozen=True)
class Context:
    """What all documents of one run have in common."""

    run_id: str
    created: datetime
    languages: tuple[str, ...]  # the first gets the plain file names, the others `report.es.pdf` and so on
    formats: tuple[str, ...]  # "html", "pdf"
    look: Look
    catalogue: Catalogue
    sources: dict[str, str]  # input file name → SHA-256
    simulated: bool
    nasa_subset: str | None
    versions: dict[str, str]  # reportgen and its libraries
    detector_id: str
    card: ModelCard
    features: tuple[str, ...]
    window: int
    threshold: float
    watch_threshold: float
    previous_run_id: str | None
    as_of: date | None = None  # the day that the statuses speak for
    follows_own_level: bool = False  # the detector scores departures from each engine's own level


@dataclass(frozen=True, eq=False)
class EngineCase:
    folder: str
    scored: ScoredEngine
    assessment: Assessment
    change: Change | None
    explanations: tuple[CycleExplanation, ...]  # every flagged cycle, in order
    # Integrated Gradients of the engine's lowest-scoring unflagged window and its cycle, or of a reference window
    # and None. Absent when nothing is flagged.
    healthy_ig: tuple[int | None, Attribution] | None
    attachments: dict[str, bytes]  # the engine's rows of the result files, by file name
    forecast: Forecast = field(default_factory=Forecast)
    handling: Handling | None = None
    latest: CycleExplanation | None = None  # of the latest scored cycle, if it needs attention and is not flagged
    previous: tuple[str, str] | None = None  # the id and folder of the engine ranked before it
    next: tuple[str, str] | None = None


@dataclass(frozen=True, eq=False)
class EngineSummary:
    """One engine as the fleet report needs it."""

    folder: str
    assessment: Assessment
    cycles: Ints
    scores: Floats  # NaN where not scored
    flagged: Bools
    unscored: Ints
    gaps: tuple[Gap, ...]
    failed_checks: dict[str, int]  # check → explained cycles that failed it
    outcome: Outcome | None
    report_failed: bool
    leaders_by_cycle: tuple[tuple[int, tuple[str, ...]], ...]  # each flagged cycle and SHAP's leading sensors
    forecast: Forecast = field(default_factory=Forecast)
    handling: Handling | None = None
    fittings: tuple[Fitting, ...] = ()


@dataclass(frozen=True, eq=False)
class FleetCase:
    engines: tuple[EngineSummary, ...]  # ranked, most urgent first
    changes: tuple[Change, ...]
    data_as_of: date | None
    columns: tuple[ColumnReading, ...]
    summary: FleetSummary | None  # None when no window could be scored
    detection: Detection | None
    attachments: dict[str, bytes]
    training_engines: int = 0  # of these engines, how many the detector was made from
    plan: Plan | None = None
    ageing: Ageing | None = None
    corrections: tuple[Correction, ...] = ()
