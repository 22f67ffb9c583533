"""The `verify` job."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from reportgen.deliver import bag
from reportgen.deliver.archive import Archive, UnreadableArchiveError, open_archive
from reportgen.deliver.checking import Inspection, Problem, inspect
from reportgen.progress import SILENT, Progress


@dataclass(frozen=True)
class Verification:
    problems: tuple[Problem, ...]  # every file at fault
    signer: str | None  # the subject of the certificate whose key signed the package, trusted or not
    trusted: bool | None  # None when no certificates to trust were given
    replayed: bool | None  # whether the numbers were reproduced; None when that was not tried
    findings: tuple[str, ...]  # all of it in words

    @property
    def passed(self) -> bool:
        return not self.problems and self.trusted is not False and self.replayed is not False

    def __str__(self) -> str:
        if not self.passed:
            verdict = "FAILED: do not rely on this package."
        elif self.trusted:
            verdict = "PASSED: the package is as its trusted signer made it."
        else:
            verdict = "PASSED the checks of content only. Origin was not established."
        # File and certificate names are a stranger's text, and must not steer the terminal or pose as our lines.
        lines = (*self.findings, verdict)
        return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)


def verify(
    package: str | os.PathLike[str],
    *,
    trust: str | os.PathLike[str] | None = None,
    replay: bool = False,
    progress: Progress = SILENT,
) -> Verification:
    """Check a package's files and signature and, with `replay`, recompute its numbers from its own inputs."""
    roots = None
    if trust is not None:
        from reportgen.deliver.seal import read_trusted, vouch

        roots = read_trusted(Path(trust))
    try:
        with open_archive(Path(package)) as archive:
            inspection = inspect(archive, progress)
            seal, problems = inspection.seal, inspection.problems
            findings = [*_about_files(inspection), *_about_signature(inspection)]
            trusted = replayed = None
            if roots:
                trusted, why = vouch(seal, roots) if seal else (False, "there is no valid signature to vouch for.")
                findings += f"{'Trusted' if trusted else 'NOT trusted'}: {why}".splitlines()
            elif seal:
                findings.append("Origin was not established: anyone can use any name. Give --trust CA.pem to check it.")
            if replay and (trusted is False or archive.refused):
                findings.append("Replay: not tried on a package that is untrusted or has unsafe members.")
            elif replay:
                differences, summary = _replay(archive, progress)
                problems, replayed = problems + differences, not differences
                findings += [*f"Replay: {summary}".splitlines(), *(f"  {difference}" for difference in differences)]
    except UnreadableArchiveError as error:
        problem = Problem(Path(package).name, f"is refused: {error}.")
        return Verification((problem,), None, None, None, (str(problem),))
    return Verification(problems, seal.signer if seal else None, trusted, replayed, tuple(findings))


def _about_files(inspection: Inspection) -> list[str]:
    if inspection.problems:
        return [f"Files at fault: {len(inspection.problems):,}", *(f"  {problem}" for problem in inspection.problems)]
    return [f"Files: all {inspection.files:,} match the manifests, and the run's match its record."]


def _about_signature(inspection: Inspection) -> list[str]:
    if inspection.seal:
        return str(inspection.seal).splitlines()
    if inspection.was_signed:
        return ["Signature: this package was signed, but its signature is missing or broken."]
    return ["Not signed: the hashes show accidental damage only, since anyone could have rewritten them."]


def _replay(archive: Archive, progress: Progress) -> tuple[tuple[Problem, ...], str]:
    with tempfile.TemporaryDirectory(prefix="reportgen-verify-") as temporary, _library_files_in(Path(temporary)):
        from reportgen.runner.replay import replay_run

        run = Path(temporary, "run")
        try:
            _unpack_run(archive, run)
            replay = replay_run(run, progress)
        except Exception as error:  # a stranger's files can be wrong in ways that no reader foresaw
            cause = " ".join(str(error).replace(f"{run}/", bag.RUN).replace(str(run), bag.RUN).split())
            return (Problem(bag.RUN, f"cannot be replayed: {cause}"),), "FAILED."
    return tuple(Problem(bag.RUN + path, what) for path, what in replay.differences), replay.summary


@contextmanager
def _library_files_in(folder: Path) -> Iterator[None]:
    """On import, Keras and matplotlib write into the user's home unless told of another place."""
    places = {name: str(folder / name) for name in ("KERAS_HOME", "MPLCONFIGDIR") if name not in os.environ}
    os.environ.update(places)
    try:
        yield
    finally:
        for name in places:
            os.environ.pop(name, None)


def _unpack_run(archive: Archive, folder: Path) -> None:
    """All but the reports. The archive has admitted only ordinary files whose paths stay inside a folder."""
    for path in archive.paths:
        name = path.removeprefix(bag.RUN)
        if name == path or path.endswith((".pdf", ".html")):
            continue
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (folder / name).open("xb") as file:
                file.writelines(archive.chunks(path))
        except (OSError, RecursionError) as error:
            raise UnreadableArchiveError(f"{path} cannot be unpacked: {error}") from error
