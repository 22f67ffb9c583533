"""The options of the jobs that score a fleet. A group's docstring is its heading in the help."""

from dataclasses import KW_ONLY, dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from reportgen.arguments import PATH_OR_OBJECT, PATHS_OR_OBJECT, Checked, Help, Kind, Options, listed, options_of
from reportgen.errors import InputError
from reportgen.jobs.options.detectors import DATA, FleetData, Reading, Training

if TYPE_CHECKING:
    from reportgen.detector.bundle import Detector

RUN = Help("the run's folder", "RUN", positional=True)
_CODES = Kind("a list, or text with commas", lambda codes: listed(map(str.lower, listed(codes))), repeats=True)


def _detector(value: Any) -> Any:
    from reportgen.detector.bundle import Detector

    return value if isinstance(value, Detector) else Path(PATH_OR_OBJECT.from_python(value))


_DETECTOR = Kind("a detector or its folder (import_model makes one from a Keras file)", _detector, is_path=True)


@dataclass(frozen=True, kw_only=True)
class TrainingFirst(Training):
    """Training"""

    train: Annotated[
        FleetData | None, Help("train on these histories, once, and keep the result", "FILE", kind=PATHS_OR_OBJECT)
    ] = None
    train_columns: Annotated[
        dict[str, str] | None, Help("what the --train file's columns mean, if not the same", "HEADER=MEANING,...")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Reviewing(Checked):
    """The weekly review"""

    previous: Annotated[
        Path | None, Help("continue this run: its histories, its detector, and what has changed since", "RUN")
    ] = None
    log: Annotated[
        Path | None, Help("the engineers' log of washes, repairs, acknowledgements and removals", "FILE")
    ] = None
    as_of: Annotated[
        date | None,
        Help("the day that the statuses speak for (default and earliest: that of the newest reading)", "DATE"),
    ] = None
    review_days: Annotated[
        int, Help("days to the next review; an engine due by then is never normal", "DAYS", least=1, most=3650)
    ] = 14


@dataclass(frozen=True, kw_only=True)
class Reports(Checked):
    """Reports"""

    format: Annotated[tuple[Literal["html", "pdf"], ...], Help("kinds of file", "html,pdf", kind=_CODES)] = (
        "html",
        "pdf",
    )
    lang: Annotated[tuple[str, ...], Help("languages; the first gets the plain file names", "en,es", kind=_CODES)] = (
        "en",
    )
    limits: Annotated[Path | None, Help("acceptance limits to record for the evidence package", "FILE")] = None
    organisation: Annotated[str | None, Help("the name at the head of each page", "TEXT")] = None
    title: Annotated[str | None, Help("replaces the reports' title", "TEXT")] = None
    fleet_name: Annotated[str | None, Help("what the reports call the fleet", "TEXT")] = None
    logo: Annotated[Path | None, Help("a picture for the head of each page", "FILE")] = None
    paper: Annotated[Literal["a4", "letter"], Help("the PDFs' page size")] = "a4"
    templates: Annotated[Path | None, Help("templates that override single blocks", "DIR")] = None


@dataclass(frozen=True, kw_only=True)
class Workers(Checked):
    """Workers"""

    jobs: Annotated[int | None, Help("how many processes (default: one for each core)", "N", least=1)] = None
    scheduler: Annotated[str | None, Help("use this Dask cluster", "ADDRESS")] = None


@dataclass(frozen=True)
class RunOptions(Workers, Reports, Reviewing, TrainingFirst, Reading, Options):
    """Score, explain and report on a fleet; with no DATA, on the simulated demo fleet."""

    data: Annotated[FleetData | None, DATA] = None
    _: KW_ONLY
    model: Annotated[Detector | Path | None, Help("a trained or imported detector", "DIR", kind=_DETECTOR)] = None
    out: Annotated[Path | None, Help("the run's folder (default: one of its own under output/)", "DIR")] = None
    replace: Annotated[bool, Help("replace a different finished run in that folder")] = False
    engines: Annotated[tuple[str, ...] | None, Help("report on these engines only", "3,34")] = None
    scaled: Annotated[bool, Help("DATA is already scaled for the detector")] = False
    airline_demo: Annotated[bool, Help("run on a simulated airline's export instead of DATA")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.train is None and self.train_columns is not None:
            raise InputError("--train-columns describes the file given with --train, and there is none.")
        if self.model is not None and self.training_flags:
            raise InputError(
                f"{self.training_flags[0]} is for training, and --model names a finished detector. Give one of them."
            )
        if self.train is not None and self.train_until:
            raise InputError("--train names other histories to learn from, and --train-until DATA's own. Give one.")
        if self.airline_demo and self.data is not None:
            raise InputError("Give either DATA or --airline-demo, which runs on a simulated airline.")

    @property
    def training_flags(self) -> list[str]:
        return [option.flag for name, option in options_of(TrainingFirst).items() if name in self.given]


@dataclass(frozen=True)
class EvaluateOptions(RunOptions):
    """Write scores, statuses, events and forecasts, and no explanations or reports."""


@dataclass(frozen=True)
class ExplainOptions(Options):
    """Explain any scored cycle of a finished run, flagged or not."""

    run: Annotated[Path, RUN]
    engine: Annotated[str, Help("the engine's id", "ID", kind=Kind("an engine's id", str))]
    cycle: Annotated[int, Help("the cycle to explain", "N")]
    _: KW_ONLY
    cross_check: Annotated[bool, Help("also run the stock library calls and compare")] = False
