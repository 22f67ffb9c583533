"""The `verify` job."""

import errno
import os
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from reportgen.errors import InputError
from reportgen.evidence import bag
from reportgen.evidence.archive import Archive, UnreadableArchiveError, open_archive
from reportgen.evidence.checking import Inspection, Problem, inspect
from reportgen.progress import SILENT, Progress

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)  # which is no fault of the package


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
        from reportgen.signing.certificates import read_trusted
        from reportgen.signing.cms import vouch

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
    from reportgen.parallel.confinement import call_confined

    progress.say("Scoring, assessing and explaining again")
    with tempfile.TemporaryDirectory(prefix="reportgen-verify-") as temporary:
        run = Path(temporary, "run")
        try:
            _unpack_run(archive, run)
            return call_confined(Path(temporary), partial(_replay_unpacked, run))
        except Exception as error:  # a stranger's files can be wrong in ways that no reader foresaw
            if isinstance(error, OSError) and error.errno in _NO_ROOM:
                raise InputError(f"There is no room to replay in {run.parent.parent}; set TMPDIR.") from None
            cause = " ".join(str(error).replace(f"{run}/", bag.RUN).replace(str(run), bag.RUN).split())
            return (Problem(bag.RUN, f"cannot be replayed: {cause}"),), "FAILED."


def _replay_unpacked(run: Path) -> tuple[tuple[Problem, ...], str]:
    """Only this imports the numerical libraries, and it returns nothing of theirs."""
    from reportgen.evidence.replay import replay_run

    replay = replay_run(run)
    return tuple(Problem(bag.RUN + path, what) for path, what in replay.differences), replay.summary


def _unpack_run(archive: Archive, folder: Path) -> None:
    """All but the reports. The archive has admitted only ordinary files whose paths stay inside a folder."""
    for path in archive.paths:
        name = path.removeprefix(bag.RUN)
        if name == path or path.endswith((".pdf", ".html")):
            continue
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("xb") as file:
            file.writelines(archive.chunks(path))
