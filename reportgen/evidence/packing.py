"""Fills a package: the run as it may be shared, the dossier and the note on checking it."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen import clock
from reportgen.evidence import bag
from reportgen.evidence.dossier import render_dossier, render_note
from reportgen.evidence.figures import Figures, measure
from reportgen.evidence.sharing import SharedRun, share
from reportgen.evidence.validity import confirming
from reportgen.pipeline.stored import open_run
from reportgen.progress import Progress
from reportgen.render.pdf.writer import require_pango
from reportgen.store.files import replacing
from reportgen.store.record import RECORD_NAME, encode_json, sha256_of_file

if TYPE_CHECKING:
    from reportgen.signing.keys import SigningKey


@dataclass(frozen=True)
class Package:
    path: Path
    sha256: str
    signer: str | None
    figures: Figures  # what the dossier shows
    has_originals: bool

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        limits = self.figures.limits
        unmet = [f"{each.name} {'not measured' if each.met is None else 'FAILED'}" for each in limits if not each.met]
        verdict = ", ".join(unmet) or (f"all {len(limits)} passed" if limits else "none were set")
        signature = f"Signed by {self.signer}" if self.signer else "Not signed: nobody can establish its origin"
        originals = "whole, with all that is in them" if self.has_originals else "by name and hash only"
        return (
            f"Wrote {self.path}\nSHA-256 {self.sha256}\n"
            f"Engines: {sum(self.figures.statuses.values()):,}. Your files are in it {originals}.\n"
            f"{signature}.\nAcceptance limits: {verdict}."
        )


def write_package(
    folder: Path, path: Path, key: SigningKey | None, with_originals: bool, progress: Progress
) -> Package:
    shared = share(open_run(folder), with_originals=with_originals)
    run, record = shared.run, shared.run.record
    for remark in shared.remarks:
        progress.say(remark)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        writer = bag.BagWriter(archive, f"evidence-{record.run_id}", clock.now())
        with confirming(run) as confirmation:
            require_pango()
            _add_run(writer, shared, key, progress)
            progress.say("Measuring robustness and confirming the top alert for the dossier")
            figures = measure(run, confirmation)
        signer, is_stamped = key.name if key else None, bool(key and key.authority)
        dossier = render_dossier(shared, figures, signer)
        writer.add(bag.DOSSIER, key.sign_pdf(dossier) if key else dossier)
        writer.add(bag.FIGURES, encode_json(figures))
        writer.finish(record.run_id, record.settings.organisation, render_note(shared, signer, is_stamped), key)
    return Package(path, sha256_of_file(path), signer, figures, shared.has_originals)


def _add_run(writer: bag.BagWriter, shared: SharedRun, key: SigningKey | None, progress: Progress) -> None:
    record = shared.run.record
    names = [RECORD_NAME, *record.outputs]
    reports = {document.path for document in record.documents if document.format == "pdf"}
    unsigned_sizes = {}
    for done, name in enumerate(names, 1):
        content = shared.read(name)
        if key and name in reports:
            unsigned_sizes[bag.RUN + name] = len(content)
            content = key.sign_pdf(content)
        writer.add(bag.RUN + name, content)
        progress.step("Signing and packing" if key else "Packing", done, len(names))
    if key:
        writer.add(bag.UNSIGNED_SIZES, encode_json(unsigned_sizes))
