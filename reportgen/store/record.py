"""`run.json`: what a finished run was made from and what it holds."""

import hashlib
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import msgspec

from reportgen.errors import InputError
from reportgen.store.formats import require_format

RECORD_NAME = "run.json"
FORMAT_VERSION = 2
_OWN_HASH = "record_sha256"


@dataclass(frozen=True)
class Document:
    id: str
    path: str  # relative to the run
    engine: str | None  # None for the fleet report
    language: str
    format: str


@dataclass(frozen=True)
class EngineRecord:
    engine: str
    folder: str  # under `engines/`
    status: str
    last_cycle: int
    onset_cycle: int | None
    flagged_cycles: int
    leading_feature: str | None
    suspect_feature: str | None
    report_failed: bool
    standing: str | None = None  # of `review.results.Standing`
    is_missing: bool = False
    note: str | None = None  # of the log entry behind the standing, with who wrote it and when
    noted_by: str | None = None
    noted_on: date | None = None
    cycles_left: int | None = None
    cycles_left_low: int | None = None
    due_date: date | None = None
    silent_days: int | None = None  # since its last reading, where that is too long


@dataclass(frozen=True)
class ChangeRecord:
    engine: str
    kind: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class RemovalsRecord:
    within: int
    unit: str  # "days" or "cycles"
    expected: float
    low: int
    high: int


@dataclass(frozen=True)
class Settings:
    """The options that decide what a run's files say."""

    engines: tuple[str, ...] | None = None
    formats: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    scaled: bool = False
    organisation: str | None = None
    title: str | None = None
    fleet_name: str | None = None
    paper: Literal["a4", "letter"] = "a4"
    logo_type: str | None = None  # the media type of `inputs/logo`
    limits: dict[str, float] | None = None
    previous_run_id: str | None = None
    as_of: date | None = None  # as given; the record's own is the day that was used
    review_days: int = 14


@dataclass(frozen=True)
class RunRecord:
    format_version: int
    kind: Literal["run", "evaluation"]
    run_id: str  # from the content of the data, the detector and the settings
    created: datetime
    settings: Settings
    versions: dict[str, str]
    detector_id: str
    inputs: dict[str, str]  # name of each file read → SHA-256
    simulated: bool
    nasa_subset: str | None
    engines: tuple[EngineRecord, ...]  # ranked, most urgent first
    changes: tuple[ChangeRecord, ...]
    documents: tuple[Document, ...]  # without those that failed
    outputs: dict[str, str]  # every other file of the run, relative to it → SHA-256
    fleet_report_failed: bool = False
    as_of: date | None = None
    removals: tuple[RemovalsRecord, ...] = ()

    @property
    def has_failures(self) -> bool:
        return self.fleet_report_failed or any(engine.report_failed for engine in self.engines)


def encode_json(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def encode_record(record: RunRecord | dict[str, Any]) -> bytes:
    """With its own hash, which shows a later edit, such as of the limits. Only a signature proves more."""
    fields = msgspec.to_builtins(record)
    return encode_json(fields | {_OWN_HASH: _hash_of(fields)})


def _hash_of(fields: dict[str, Any]) -> str:
    others = {name: value for name, value in fields.items() if name != _OWN_HASH}
    return hashlib.sha256(msgspec.json.encode(others, order="sorted")).hexdigest()


def sha256_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_record(run: Path) -> RunRecord:
    """The record of a finished run. `run.json` is written last, so a folder without it is unfinished."""
    path = run / RECORD_NAME
    if not path.is_file():
        raise InputError(f"{run} holds no finished run: it has no {RECORD_NAME}.")
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict[str, Any])
        require_format(path, fields.get("format_version"), FORMAT_VERSION)
        record = msgspec.convert(fields, RunRecord)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged: {error}.") from None
    named = [*record.outputs, *(document.path for document in record.documents), *(e.folder for e in record.engines)]
    for name in named:
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts or "\\" in name:
            raise InputError(f"{path} is damaged: it names {name!r}, which is outside the run.")
    if fields.get(_OWN_HASH) != _hash_of(fields):
        raise InputError(f"{path} has changed since the run wrote it.")
    return record


def changed_files(run: Path, record: RunRecord) -> list[str]:
    """The run's files that are missing or differ from the record."""
    return [name for name, digest in record.outputs.items() if not is_intact(run / name, digest)]


def is_intact(path: Path, digest: str) -> bool:
    return path.is_file() and sha256_of_file(path) == digest
