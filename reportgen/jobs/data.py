"""Reading the data that a job was given."""

from typing import Literal

from reportgen.errors import InputError
from reportgen.fleet.history import Fleet
from reportgen.fleet.reading.read import describe_reading, read_fleet
from reportgen.jobs.options import DataOptions, FleetData
from reportgen.progress import Progress


def read_data(data: FleetData, part: Literal["test", "train"], options: DataOptions, progress: Progress) -> Fleet:
    if isinstance(data, Fleet):
        for name in ("subset", "rul", "columns"):
            if options.get(name) is not None:
                raise InputError(f"{name}= cannot change a fleet that is already read. Give it to read_fleet.")
        return data
    fleet = read_fleet(
        data,
        subset=options.get("subset"),
        part=part,
        rul=options.get("rul"),
        columns=options.get("columns"),
        catalogue=options.get("catalogue"),
    )
    progress.say(describe_reading(fleet))
    return fleet
