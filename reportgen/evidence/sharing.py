"""What of a run may leave the company: all that concerns the engines reported, and nothing else."""

import hashlib
from dataclasses import dataclass, replace

from reportgen.detector.bundle import anonymised, detector_files
from reportgen.fleet.snapshot import fleet_to_files, only_engines
from reportgen.pipeline.recording import DETECTOR, INPUTS, LOGO, RESULTS
from reportgen.pipeline.result_files import EXPLANATIONS
from reportgen.pipeline.stored import StoredRun
from reportgen.store.finished import read_recorded
from reportgen.store.record import RECORD_NAME, encode_record


@dataclass(frozen=True, eq=False)
class SharedRun:
    run: StoredRun  # with the record, fleet and detector that the package holds
    rewritten: dict[str, bytes]  # the files that are not the run's own, by their path in it
    has_originals: bool
    remarks: tuple[str, ...]  # on what is left out that the user would expect

    def read(self, name: str) -> bytes:
        return self.rewritten.get(name) or read_recorded(self.run.folder, self.run.record, name)


def share(run: StoredRun, *, with_originals: bool) -> SharedRun:
    """Files are let in by kind, so that one which a later release adds to a run stays out until it is judged."""
    record, reported = run.record, {engine.engine for engine in run.record.engines}
    fleet, detector = (
        only_engines(run.fleet, reported),
        anonymised(run.detector, reported | run.detector.card.sources.keys()),
    )
    documents, remarks = record.documents, []
    if with_originals:
        fleet = replace(fleet, sources=run.fleet.sources)
        if lacking := [source.name for source in fleet.sources if not source.content]:
            remarks.append(f"The run keeps no copy of {', '.join(lacking)}, so the package has only the hash.")
    elif record.format_version == 1 and any(each.header and not each.meaning for each in run.fleet.columns):
        documents = tuple(document for document in documents if document.engine is not None)
        remarks.append("The fleet report is left out, as the release that made it printed the ignored columns' names.")
    rewritten = {INPUTS + name: content for name, content in fleet_to_files(fleet).items()}
    rewritten |= {DETECTOR + name: content for name, content in detector_files(detector).items()}
    reports = {document.path for document in documents}
    outputs = {
        name: digest
        for name, digest in record.outputs.items()
        if name in reports or name == INPUTS + LOGO or name.startswith(RESULTS) or name.endswith(f"/{EXPLANATIONS}")
    }
    outputs |= {name: hashlib.sha256(content).hexdigest() for name, content in rewritten.items()}
    record = replace(record, documents=documents, outputs=dict(sorted(outputs.items())))
    rewritten[RECORD_NAME] = encode_record(record)
    shared = replace(run, record=record, fleet=fleet, detector=detector)
    return SharedRun(shared, rewritten, with_originals and any(each.content for each in fleet.sources), tuple(remarks))
