"""The `package` job."""

from __future__ import annotations

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen import clock
from reportgen.errors import InputError
from reportgen.evidence import bag
from reportgen.evidence.frameworks import dossier_id
from reportgen.progress import SILENT, Progress
from reportgen.store.files import replacing
from reportgen.store.finished import read_finished, read_recorded, require_outside
from reportgen.store.record import RECORD_NAME, encode_json, sha256_of_file

if TYPE_CHECKING:
    from reportgen.arguments import PathLike
    from reportgen.evidence.dossier import Figures
    from reportgen.pipeline.stored import StoredRun
    from reportgen.signing.keys import SigningKey


@dataclass(frozen=True)
class Package:
    path: Path
    sha256: str
    signer: str | None
    figures: Figures  # what the dossier shows

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        limits = self.figures.limits
        unmet = [f"{each.name} {'not measured' if each.met is None else 'FAILED'}" for each in limits if not each.met]
        verdict = ", ".join(unmet) or (f"all {len(limits)} passed" if limits else "none were set")
        signature = f"Signed by {self.signer}" if self.signer else "Not signed: nobody can establish its origin"
        return f"Wrote {self.path}\nSHA-256 {self.sha256}\n{signature}.\nAcceptance limits: {verdict}."


def package(
    run: PathLike, out: PathLike, *, sign: PathLike | None = None, replace: bool = False, progress: Progress = SILENT
) -> Package:
    """Write a finished run, led by its evidence dossier, as one zip that holds a BagIt bag."""
    folder, path = Path(run), Path(out)
    read_finished(folder)
    require_outside(folder, path, "--out")
    if path.is_dir():
        raise InputError(f"{path} is a folder; --out names the zip file to write.")
    if path.exists() and not replace:
        raise InputError(f"{path} exists already. Choose another name, or give --replace.")
    key = None
    if sign is not None:
        from reportgen.signing.keys import load_key

        key = load_key(Path(sign))
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        figures = _write(archive, folder, key, progress)
    return Package(path, sha256_of_file(path), key.name if key else None, figures)


def _write(archive: zipfile.ZipFile, folder: Path, key: SigningKey | None, progress: Progress) -> Figures:
    from reportgen.evidence.dossier import measure, render_dossier
    from reportgen.evidence.validity import confirming
    from reportgen.pipeline.stored import open_run
    from reportgen.render.language import shipped_or_english
    from reportgen.render.page import Page
    from reportgen.render.pdf.writer import require_pango

    run = open_run(folder)
    record, signer = run.record, key.name if key else None
    if others := len(run.fleet.histories) - len(record.engines):
        progress.say(f"The inputs are packed whole, with the engines that --engines left out ({others:,}).")
    writer = bag.BagWriter(archive, f"evidence-{record.run_id}", clock.now())
    with confirming(run) as confirmation:
        require_pango()
        _add_run(writer, run, key, progress)
        progress.say("Measuring robustness and confirming the top alert for the dossier")
        figures = measure(run, confirmation)
    dossier = render_dossier(run, figures, signer)
    writer.add(bag.DOSSIER, key.sign_pdf(dossier) if key else dossier)
    writer.add(bag.FIGURES, encode_json(figures))
    language = shipped_or_english(record.settings.languages[0])
    note = Page(run.context, language, dossier_id(record.run_id, language)).text("dossier-readme.txt", signer=signer)
    writer.finish(record.run_id, record.settings.organisation, note, key)
    return figures


def _add_run(writer: bag.BagWriter, run: StoredRun, key: SigningKey | None, progress: Progress) -> None:
    record = run.record
    reports = {document.path for document in record.documents if document.format == "pdf"}
    unsigned_sizes = {}
    writer.add(bag.RUN + RECORD_NAME, (run.folder / RECORD_NAME).read_bytes())
    for done, name in enumerate(record.outputs, 1):
        content = read_recorded(run.folder, record, name)
        if key and name in reports:
            unsigned_sizes[bag.RUN + name] = len(content)
            content = key.sign_pdf(content)
        writer.add(bag.RUN + name, content)
        progress.step("Signing and packing" if key else "Packing", done, len(record.outputs))
    if key:
        writer.add(bag.UNSIGNED_SIZES, encode_json(unsigned_sizes))
