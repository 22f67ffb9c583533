"""The run that this one continues. Each part is read when it is needed, as a large fleet must not be held twice."""

import logging
from pathlib import Path

import msgspec

from reportgen.detector.bundle import Detector, open_detector
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet
from reportgen.fleet.snapshot import fleet_from_files
from reportgen.pipeline.journal import REUSABLE
from reportgen.pipeline.recording import DETECTOR, INPUTS
from reportgen.pipeline.stored import keeps_inputs, require_intact
from reportgen.review.memory import MEMORY, Memory, memory_from_record
from reportgen.store.finished import read_recorded
from reportgen.store.record import is_intact, read_record
from reportgen.versions import library_versions

_log = logging.getLogger(__name__)


class Previous:
    def __init__(self, folder: Path) -> None:
        self.folder, self.record = folder, read_record(folder)

    def fleet(self) -> Fleet | None:
        require_intact(self.folder, self.record, INPUTS)
        return fleet_from_files(self.folder / INPUTS) if keeps_inputs(self.record) else None

    def detector(self) -> Detector | None:
        require_intact(self.folder, self.record, DETECTOR)
        return open_detector(self.folder / DETECTOR) if keeps_inputs(self.record) else None

    def memory(self, fleet: Fleet) -> Memory:
        if MEMORY not in self.record.outputs:
            left_out = [history.engine for history in fleet.histories] if self.record.settings.engines else []
            return memory_from_record(self.record, left_out)
        try:
            return msgspec.json.decode(read_recorded(self.folder, self.record, MEMORY), type=Memory)
        except msgspec.DecodeError as error:
            raise InputError(f"{self.folder / MEMORY} is damaged: {error}.") from None

    def explanations(self, detector: Detector) -> dict[str, Path]:
        """Each engine's file of them, if this detector and these libraries made it."""
        if (self.record.detector_id, self.record.versions) != (detector.id, library_versions()):
            _log.info("Every flagged cycle is explained again, as the detector or a library has changed.")
            return {}
        files = {}
        for engine in self.record.engines:
            if (name := f"engines/{engine.folder}/{REUSABLE}") not in self.record.outputs:
                continue
            if is_intact(self.folder / name, self.record.outputs[name]):
                files[engine.engine] = self.folder / name
            else:
                _log.warning("%s is missing or has changed, so its cycles are explained again.", self.folder / name)
        return files

    def require_same_kind(self, simulated: bool, subset: str | None, scaled: bool) -> None:
        subsets = {name.upper() for name in (self.record.nasa_subset, subset) if name}
        if self.record.simulated != simulated or len(subsets) > 1:
            raise InputError("--previous names a run on another fleet, whose engines cannot be compared with these.")
        if self.record.settings.scaled != scaled:
            raise InputError("--scaled must be given for both or neither of this run and the one that it continues.")

    def require_continued_by(self, fleet: Fleet) -> None:
        """Older data must clear nothing. Joining sees to that, wherever there are histories to join."""
        self.require_same_kind(fleet.simulated, fleet.nasa_subset, self.record.settings.scaled)
        ends = {history.engine: history.cycles[-1] for history in fleet.histories}
        for engine in () if keeps_inputs(self.record) else self.record.engines:
            if ends.get(engine.engine, engine.last_cycle) < engine.last_cycle:
                raise InputError(
                    f"This data ends at cycle {ends[engine.engine]} of engine {engine.engine}, and {self.folder} had "
                    f"reached {engine.last_cycle} but kept no histories. Give a newer export."
                )
