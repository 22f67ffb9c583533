"""The keywords that several jobs share. They are the command line's options, with `_` for `-`."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, TypedDict

from reportgen.arguments import Names, PathLike
from reportgen.detector.bundle import Detector
from reportgen.fleet.history import Catalogue, Fleet
from reportgen.fleet.reading.read import Data, RemainingLife
from reportgen.training.options import Histories, TrainingOptions

FleetData: TypeAlias = "Data | Fleet"


class DataOptions(TypedDict, total=False):
    subset: str | None
    rul: "RemainingLife | None"
    columns: Mapping[str, str] | None
    catalogue: Catalogue | PathLike | None


class TrainOptions(DataOptions, total=False):
    recipe: Literal["default", "classic"]
    cell: Literal["lstm", "gru"]
    seed: int
    histories: Histories | None
    window: int
    healthy_fraction: float | None
    multiplier: float | None
    threshold: float | None
    use_settings: bool | None
    recall: float
    false_alarm_rate: float


class EvaluateOptions(TrainOptions, total=False):
    model: Detector | PathLike | None
    train: "FleetData | None"
    train_columns: Mapping[str, str] | None
    scaled: bool
    engines: Names | None
    out: PathLike | None
    replace: bool


class RunOptions(EvaluateOptions, total=False):
    format: Names
    lang: Names
    jobs: int | None
    scheduler: str | None
    previous: PathLike | None
    limits: PathLike | None
    organisation: str | None
    title: str | None
    fleet_name: str | None
    paper: Literal["a4", "letter"]
    logo: PathLike | None
    templates: PathLike | None


def require_known(options: Mapping[str, object], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def recipe_keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value for name, value in options.items() if name in TrainingOptions.__annotations__ and value is not None
    }
