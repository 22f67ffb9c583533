"""Verifying a package: its files, its signature and, on request, its numbers."""

import errno
import logging
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from reportgen.evidence import bag
from reportgen.evidence.archive import Archive, UnreadableArchiveError, open_archive
from reportgen.evidence.checking import Inspection, Problem, inspect
from reportgen.progress import Progress

_log = logging.getLogger(__name__)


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


def verify_package(package: Path, trust: Path | None, replay: bool, progress: Progress) -> Verification:
    roots = None
    if trust is not None:
        from reportgen.signing.certificates import read_trusted
        from reportgen.signing.cms import vouch

        roots = read_trusted(trust)
    try:
        with open_archive(package) as archive:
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
                try:
                    differences, summary = _replay(archive, progress)
                    problems, replayed = problems + differences, not differences
                except Exception as error:
                    if not problems:
                        raise
                    _log.debug("The replay stopped", exc_info=True)
                    differences, summary = (), f"no verdict: {no_verdict(error)}"  # the package has failed already
                findings += [*f"Replay: {summary}".splitlines(), *(f"  {difference}" for difference in differences)]
    except UnreadableArchiveError as error:
        problem = Problem(package.name, f"is refused: {error}.")
        return Verification((problem,), None, None, None, (str(problem),))
    return Verification(problems, seal.signer if seal else None, trusted, replayed, tuple(findings))


def no_verdict(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"there is no room to replay in {tempfile.gettempdir()}; set TMPDIR."
    cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
    return f"reportgen itself stopped with {cause[:300]}. --debug shows where."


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
        _unpack_run(archive, run)
        return call_confined(Path(temporary), partial(_replay_unpacked, run))


def _replay_unpacked(run: Path) -> tuple[tuple[Problem, ...], str]:
    """Only this imports the numerical libraries, and it returns nothing of theirs."""
    from reportgen.evidence.replay import replay_run

    replay = replay_run(run)
    problems = (Problem(bag.RUN + path, what.replace(str(run), bag.RUN[:-1])) for path, what in replay.differences)
    return tuple(problems), replay.summary


def _unpack_run(archive: Archive, folder: Path) -> None:
    """The archive has admitted only ordinary files whose paths stay inside a folder."""
    for path in archive.paths:
        name = path.removeprefix(bag.RUN)
        if name == path:
            continue
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("xb") as file:
            file.writelines(archive.chunks(path))
