"""The delivery record: one JSON line for each attempt to send a message, only ever appended to."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path

import filelock
import msgspec
import platformdirs

from reportgen.errors import InputError
from reportgen.progress import Progress
from reportgen.store.formats import require_format

FORMAT_VERSION = 1
_LINE_START = b'{"format_version":'


class Fate(StrEnum):
    ACCEPTED = "accepted"
    DEFERRED = "deferred"  # a 4xx reply, or the connection failed before any of the message was sent
    REFUSED = "refused"  # a 5xx reply, or a server that it is not safe to talk to
    UNKNOWN = "unknown"  # written before the message leaves, so it stands if no reply is ever recorded


@dataclass(frozen=True)
class MailedDocument:
    id: str
    engine: str | None  # None for the fleet report
    language: str
    sha256: str  # as attached
    run_sha256: str  # as in the run, before any signature


@dataclass(frozen=True)
class MailedRun:
    id: str
    created: datetime
    fleet_name: str | None
    fleet_marks: tuple[str, ...]  # hashes of how some engines' histories begin, to recognise an unnamed fleet


@dataclass(frozen=True)
class Entry:
    format_version: int
    time: datetime
    fate: Fate
    recipient: str
    message_id: str
    server: str
    reply: str
    sender: str
    run: MailedRun
    documents: tuple[MailedDocument, ...]


@dataclass(frozen=True)
class _Versioned:
    format_version: int


def default_ledger() -> Path:
    return platformdirs.user_state_path("reportgen") / "ledger.jsonl"


def read_ledger(path: Path) -> list[Entry]:
    try:
        *lines, unfinished = path.read_bytes().split(b"\n")
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"Cannot read the ledger {path}: {error.strerror}.") from None
    entries = []
    for number, line in enumerate([*lines, unfinished], 1):
        try:
            require_format(path, msgspec.json.decode(line, type=_Versioned).format_version, FORMAT_VERSION)
            entries.append(msgspec.json.decode(line, type=Entry))
        except (msgspec.DecodeError, ValueError) as error:
            # A crash can cut a line short. The line before it then stands, and that errs towards "unknown".
            is_cut_short = line.startswith(_LINE_START[: len(line)]) and not isinstance(error, msgspec.ValidationError)
            if line.strip() and not is_cut_short:
                raise InputError(f"{path} is not a delivery ledger, or line {number} is damaged: {error}.") from None
    return entries


def append_entry(path: Path, entry: Entry) -> None:
    """Returns once the entry is on the disk."""
    with path.open("a+b") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        separator = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(separator + msgspec.json.encode(entry) + b"\n")
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def locked(path: Path, progress: Progress) -> Iterator[None]:
    """Keeps other mailers out, from reading the ledger to the last entry. A killed process frees the lock."""
    lock = filelock.FileLock(f"{path.resolve()}.lock")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("ab").close()
        lock.acquire(blocking=False)
    except filelock.Timeout:
        progress.say(f"Waiting for another mailer that is using {path}")
        lock.acquire()
    except OSError as error:
        raise InputError(f"Cannot write the ledger {path}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()
