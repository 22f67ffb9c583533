"""Reading the data that a job was given."""

from typing import Literal

from reportgen.errors import InputError
from reportgen.fleet.history import Fleet
from reportgen.fleet.joining import join
from reportgen.fleet.reading.read import describe_reading, read_fleet
from reportgen.jobs.options.detectors import FleetData, Reading
from reportgen.progress import Progress


def read_data(
    data: FleetData, part: Literal["test", "train"], how: Reading, progress: Progress, earlier: Fleet | None = None
) -> Fleet:
    if isinstance(data, Fleet):
        for name in ("subset", "rul", "columns"):
            if getattr(how, name) is not None:
                raise InputError(f"{name}= cannot change a fleet that is already read. Give it to read_fleet.")
        return data if earlier is None else join(earlier, data)
    fleet = read_fleet(
        data, subset=how.subset, part=part, rul=how.rul, columns=how.columns, catalogue=how.catalogue, earlier=earlier
    )
    progress.say(describe_reading(fleet))
    return fleet
