"""Checks a package's files against its manifests, its signature and its run's own record."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from reportgen.evidence import bag
from reportgen.evidence.archive import Archive
from reportgen.progress import Progress
from reportgen.store.formats import require_format
from reportgen.store.record import RECORD_NAME

if TYPE_CHECKING:
    from reportgen.signing.cms import Seal

_RECORD = bag.RUN + RECORD_NAME
_REQUIRED = (bag.DECLARATION, bag.INFO, bag.NOTE, bag.MANIFEST, bag.TAG_MANIFEST, bag.DOSSIER, bag.FIGURES, _RECORD)


@dataclass(frozen=True)
class Problem:
    path: str
    what: str  # completes a sentence that starts with the path

    def __str__(self) -> str:
        return f"{self.path} {self.what}"


@dataclass(frozen=True)
class Inspection:
    files: int
    problems: tuple[Problem, ...]  # one for each file at fault
    was_signed: bool  # by any sign, even if the signature is gone
    seal: Seal | None


@dataclass(frozen=True)
class _Recorded:
    outputs: dict[str, str]


def inspect(archive: Archive, progress: Progress) -> Inspection:
    paths = archive.paths
    digests: dict[str, str | None] = {}
    for done, path in enumerate(paths, 1):
        digests[path] = archive.digest(path)
        progress.step("Checking files", done, len(paths))
    info = dict(re.findall(r"^([\w-]+): (.*)$", _text(archive, bag.INFO), re.MULTILINE))
    was_signed = bag.SIGNATURE in digests or bag.SIGNER_LABEL in info or bag.UNSIGNED_SIZES in digests
    seal = None
    if bag.SIGNATURE in digests:
        from reportgen.signing.cms import read_seal

        seal = read_seal(archive.listing(bag.SIGNATURE))

    problems = [Problem(name, why) for name, why in archive.refused.items()]
    problems += [Problem(path, "is missing") for path in _REQUIRED if path not in digests]
    if was_signed and seal is None:
        fault = "was changed or added: it is no valid signature" if bag.SIGNATURE in digests else "is missing"
        problems.append(Problem(bag.SIGNATURE, fault))
    digests.pop(bag.SIGNATURE, None)
    if seal:
        problems += _compare(digests, seal.files, "the signature")
    # What the signature has settled would only be repeated, or contradicted, by manifests that were rewritten.
    if not (seal and problems):
        problems += _against_manifests(archive, digests)
        problems += _against_record(archive, digests)
    # A later format may have other files, manifests and signatures, so none of the above is a verdict on it.
    version = info.get(bag.VERSION_LABEL, "")
    if not re.fullmatch("[1-9][0-9]{0,8}", version):
        problems.append(Problem(bag.INFO, f"was changed: it has no {bag.VERSION_LABEL}"))
    elif all(each.path != bag.INFO for each in problems):
        require_format("Nothing was verified. The package", int(version), bag.FORMAT_VERSION)
    return Inspection(len(paths), _first_for_each_file(problems), was_signed, seal)


def _against_manifests(archive: Archive, digests: Mapping[str, str | None]) -> Iterator[Problem]:
    payload = {path: digest for path, digest in digests.items() if path.startswith(bag.PAYLOAD)}
    tags = {path: digest for path, digest in digests.items() if path not in payload and path != bag.TAG_MANIFEST}
    if bag.TAG_MANIFEST in digests:
        text = _text(archive, bag.TAG_MANIFEST)
        listed = bag.parse_manifest(text)
        # Nothing holds this file's hash in an unsigned package, so its form is all that can be checked.
        if text != bag.format_manifest(listed):
            yield Problem(bag.TAG_MANIFEST, "was changed: it is not in the form that was written")
        yield from _compare(tags, listed, bag.TAG_MANIFEST)
    if bag.MANIFEST in digests:
        yield from _compare(payload, bag.parse_manifest(_text(archive, bag.MANIFEST)), bag.MANIFEST)


def _against_record(archive: Archive, digests: Mapping[str, str | None]) -> Iterator[Problem]:
    """run.json describes the PDFs before signing, and signing only appends to them."""
    try:
        outputs = msgspec.json.decode(archive.listing(_RECORD), type=_Recorded).outputs
    except ValueError, msgspec.DecodeError, RecursionError:
        yield Problem(_RECORD, "is not a run's record")
        return
    found = {path: digest for path, digest in digests.items() if path.startswith(bag.RUN) and path != _RECORD}
    if bag.UNSIGNED_SIZES in digests:
        try:
            sizes = msgspec.json.decode(archive.listing(bag.UNSIGNED_SIZES), type=dict[str, int])
        except ValueError, msgspec.DecodeError:
            yield Problem(bag.UNSIGNED_SIZES, "is not a list of sizes")
            return
        found |= {path: archive.digest(path, size) for path, size in sizes.items() if path in found}
    yield from _compare(found, {bag.RUN + name: digest for name, digest in outputs.items()}, _RECORD)


def _compare(found: Mapping[str, str | None], listed: Mapping[str, str], source: str) -> Iterator[Problem]:
    for path in sorted(found.keys() | listed.keys()):
        if path not in found:
            yield Problem(path, f"is missing: {source} lists it")
        elif path not in listed:
            yield Problem(path, f"was added: {source} does not list it")
        elif found[path] != listed[path]:
            yield Problem(path, f"was changed: its hash is not the one in {source}")


def _first_for_each_file(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    first: dict[str, Problem] = {}
    for problem in problems:
        first.setdefault(problem.path, problem)
    return tuple(first.values())


def _text(archive: Archive, path: str) -> str:
    return archive.listing(path).decode(errors="replace")
