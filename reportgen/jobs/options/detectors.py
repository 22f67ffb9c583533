"""The options for reading data and making detectors. A group's docstring is its heading in the help."""

from dataclasses import KW_ONLY, dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from reportgen.arguments import PATH_OR_OBJECT, PATHS_OR_OBJECT, Checked, Help, Options, options_of, path_to
from reportgen.errors import InputError
from reportgen.training.options import HISTORIES, Histories, Recipe, TrainingOptions

if TYPE_CHECKING:
    from reportgen.fleet.history import Catalogue, Fleet
    from reportgen.fleet.reading.read import Data, RemainingLife

type FleetData = Data | Fleet
DATA = Help(
    "files of sensor histories, a folder of them, or NASA's folder or zip with --subset",
    "DATA",
    positional=True,
    kind=PATHS_OR_OBJECT,
)
_OUT = Help("the detector's folder", "DIR")
_REPLACE = Help("replace a different detector in that folder")


@dataclass(frozen=True, kw_only=True)
class Reading(Checked):
    """Reading the data"""

    subset: Annotated[str | None, Help("which of NASA's four subsets", "FD001")] = None
    rul: Annotated[RemainingLife | None, Help("each engine's remaining life", "FILE", kind=PATH_OR_OBJECT)] = None
    columns: Annotated[
        dict[str, str] | None, Help('what columns mean, as in "EGT=sensor4,Note=ignore"', "HEADER=MEANING,...")
    ] = None
    catalogue: Annotated[
        Catalogue | Path | None, Help("your own sensors' names, units and limits", "FILE", kind=PATH_OR_OBJECT)
    ] = None


@dataclass(frozen=True, kw_only=True)
class Training(Recipe):
    """Training"""

    train_until: Annotated[
        date | None, Help("train on DATA's own rows up to this date, taking them as healthy", "DATE")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.train_until and self.histories == "failed":
            raise InputError("--train-until takes the rows as healthy, so it cannot go with --histories failed.")

    @property
    def training(self) -> TrainingOptions:
        recipe = {name: getattr(self, name) for name in options_of(Recipe)}
        recipe["histories"] = "healthy" if self.train_until else self.histories
        return TrainingOptions(**recipe, until=self.train_until)


@dataclass(frozen=True)
class TrainOptions(Training, Reading, Options):
    """Train a detector and save it."""

    data: Annotated[FleetData | None, DATA] = None
    _: KW_ONLY
    out: Annotated[Path, _OUT]
    replace: Annotated[bool, _REPLACE] = False
    demo: Annotated[bool, Help("train on the simulated fleet instead of DATA")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.demo == (self.data is not None):
            raise InputError("Give either the training data or --demo, which trains on the simulated fleet.")


@dataclass(frozen=True)
class ImportOptions(Reading, Options):
    """Make a detector from your own Keras autoencoder."""

    file: Annotated[
        Path,
        Help(
            "a .keras or .h5 model",
            "FILE",
            positional=True,
            kind=path_to("a saved model's path, as from model.save('model.keras')"),
        ),
    ]
    _: KW_ONLY
    train: Annotated[FleetData, Help("the data that it was trained on", "DATA", kind=PATHS_OR_OBJECT)]
    out: Annotated[Path, _OUT]
    replace: Annotated[bool, _REPLACE] = False
    scaler: Annotated[
        Path | None,
        Help(
            "its pickled scikit-learn scaler",
            "FILE",
            kind=path_to("a saved scaler's path, as from joblib.dump(scaler, 'scaler.pkl')"),
        ),
    ] = None
    scaling: Annotated[Literal["minmax", "standard"] | None, Help("refit a scaler that was lost")] = None
    scaled: Annotated[bool, Help("the training data is already scaled")] = False
    features: Annotated[tuple[str, ...] | None, Help("the model's inputs, in order", "sensor9,sensor14")] = None
    score: Annotated[
        Literal["mse", "mae"] | None, Help("score a window by its mean squared or mean absolute error (default: mse)")
    ] = None
    threshold: Annotated[
        float | None, Help("its threshold (default: mean + 2.5 standard deviations of training scores)", "X", above=0)
    ] = None
    histories: Annotated[Histories | None, HISTORIES] = None


@dataclass(frozen=True)
class FetchOptions(Options):
    """Download NASA's C-MAPSS files and check them."""

    out: Annotated[Path, Help("the folder to put them in", "DIR")] = Path("data/cmapss")
    url: Annotated[str | None, Help("a mirror of NASA's archive", "URL")] = None
