"""Reading the data that a job was given."""

from pathlib import Path
from typing import Literal

from reportgen.fleet.catalogue import read_catalogue
from reportgen.fleet.history import Fleet
from reportgen.fleet.reading import Data, describe_reading, read_fleet
from reportgen.progress import Progress
from reportgen.runner.options import DataOptions


def read_data(data: Data, part: Literal["test", "train"], options: DataOptions, progress: Progress) -> Fleet:
    catalogue = options.get("catalogue")
    fleet = read_fleet(
        data,
        subset=options.get("subset"),
        part=part,
        rul=options.get("rul"),
        columns=options.get("columns"),
        catalogue=None if catalogue is None else read_catalogue(Path(catalogue)),
    )
    progress.say(describe_reading(fleet))
    return fleet
