"""A fleet as it was read, in the files of a run's `inputs/`.

`fleet.json` describes the engines; `cycles.npy`, `values.npy` and `dates.npy` hold their rows one after the other,
and `snapshots.npy` what a later export needs to continue them; `original/` holds the user's files, byte for byte.
"""

import hashlib
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

from reportgen.errors import InputError
from reportgen.fleet.history import (
    SNAPSHOT,
    Catalogue,
    ColumnReading,
    Correction,
    Fitting,
    Fleet,
    Gap,
    History,
    LogEntry,
    LogEvent,
    Snapshots,
)
from reportgen.store.formats import require_format
from reportgen.store.record import encode_json
from reportgen.tables.source import Source

FORMAT_VERSION = 2
_INDEX = "fleet.json"
_DAYS = "<M8[D]"


@dataclass(frozen=True)
class _Engine:
    engine: str
    rows: int
    remaining_life: int | None
    dated: bool
    shop_visits: tuple[int, ...]
    gaps: tuple[Gap, ...]
    washes: tuple[int, ...] = ()
    repairs: tuple[int, ...] = ()
    fittings: tuple[Fitting, ...] = ()
    log: tuple[LogEntry, ...] = ()
    logged_marks: tuple[tuple[LogEvent, int], ...] = ()
    snapshot_rows: int = 0
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Original:
    name: str
    sha256: str
    copied: bool
    is_log: bool = False


@dataclass(frozen=True)
class _Index:
    format_version: int
    features: tuple[str, ...]
    catalogue: Catalogue
    sources: tuple[_Original, ...]
    columns: tuple[ColumnReading, ...]
    simulated: bool
    nasa_subset: str | None
    notes: tuple[str, ...]
    engines: tuple[_Engine, ...]
    absent: tuple[str, ...] = ()
    corrections: tuple[Correction, ...] = ()
    phases: tuple[str, ...] = ()
    numbered_by_time: bool = False
    date_order: str | None = None


def fleet_to_files(fleet: Fleet, originals: bool = True) -> dict[str, bytes]:
    """Path within the folder → content. The same fleet gives the same bytes."""
    return {path: b"".join(parts) for path, parts in fleet_parts(fleet, originals).items()}


def fleet_parts(fleet: Fleet, originals: bool = True) -> dict[str, list[bytes | memoryview]]:
    """The same files in pieces, which hold no second copy of the readings."""
    histories = fleet.histories
    engines = tuple(
        _Engine(
            rows=len(h.cycles),
            dated=h.dates is not None,
            snapshot_rows=len(h.snapshots.rows) if h.snapshots else 0,
            labels=h.snapshots.labels if h.snapshots else (),
            **_shared(h, _Engine),
        )
        for h in histories
    )
    sources = tuple(_Original(copied=originals and bool(s.content), **_shared(s, _Original)) for s in fleet.sources)
    index = _Index(FORMAT_VERSION, sources=sources, engines=engines, **_shared(fleet, _Index, "sources"))
    files: dict[str, list[bytes | memoryview]] = {
        _INDEX: [encode_json(index)],
        "cycles.npy": _stacked([history.cycles for history in histories], "<i8"),
        "values.npy": _stacked([history.values for history in histories], "<f8", len(fleet.features)),
    }
    if any(engine.dated for engine in index.engines):
        dates = [np.full(len(h.cycles), "NaT", _DAYS) if h.dates is None else h.dates for h in histories]
        files["dates.npy"] = _stacked(dates, _DAYS)
    if snapshots := [history.snapshots.rows for history in histories if history.snapshots]:
        files["snapshots.npy"] = _stacked(snapshots, SNAPSHOT)
    for path, source in zip(_original_paths(index.sources), fleet.sources, strict=True):
        if originals and source.content:
            files[path] = [source.content]
    return files


def fleet_from_files(folder: Path) -> Fleet:
    try:
        stored = msgspec.json.decode((folder / _INDEX).read_bytes(), type=dict[str, Any])
        require_format(str(folder / _INDEX), stored.get("format_version"), FORMAT_VERSION)
        return _restore(folder, msgspec.convert(stored, _Index))
    except (OSError, EOFError, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"The inputs kept in {folder} are damaged: {error}.") from None


def only_engines(fleet: Fleet, engines: Collection[str]) -> Fleet:
    """Those engines' histories, with no trace of the others or of anything else in the user's files."""
    wanted = set(engines)
    return replace(
        fleet,
        histories=tuple(history for history in fleet.histories if history.engine in wanted),
        sources=tuple(replace(source, content=b"") for source in fleet.sources),
        columns=tuple(column for column in fleet.columns if column.meaning),
        notes=(),
        absent=tuple(engine for engine in fleet.absent if engine in wanted),
        corrections=tuple(each for each in fleet.corrections if each.engine in wanted),
    )


def content_hash(fleet: Fleet) -> str:
    """SHA-256 of all that is known of the engines, whatever files it came from."""
    digest = hashlib.sha256(msgspec.json.encode(fleet.features))
    for h in fleet.histories:
        digest.update(msgspec.json.encode([h.engine, len(h.cycles), h.remaining_life, h.shop_visits, h.dates is None]))
        digest.update(h.cycles.astype("<i8").tobytes())
        # NaN and zero each have more than one bit pattern.
        digest.update(np.where(np.isnan(h.values), np.inf, h.values + 0.0).astype("<f8", copy=False).tobytes())
        if h.dates is not None:
            digest.update(h.dates.astype(_DAYS).tobytes())
        if any(added := [h.washes, h.repairs, h.fittings, h.log]):  # without them, the hash is that of format 1
            digest.update(msgspec.json.encode(added))
    if fleet.absent or fleet.corrections:
        digest.update(msgspec.json.encode([fleet.absent, fleet.corrections]))
    return digest.hexdigest()


def _shared(value: Any, kind: Any, *apart: str) -> dict[str, Any]:
    """The fields that a value has in common with another kind, other than those that are stored apart."""
    names = {field.name for field in fields(kind)} & {field.name for field in fields(value)}
    return {name: getattr(value, name) for name in names - set(apart)}


def _stacked(parts: Sequence[NDArray[Any]], dtype: DTypeLike, *row_shape: int) -> list[bytes | memoryview]:
    """A .npy file of the parts end to end."""
    header = io.BytesIO()
    shape = (sum(len(part) for part in parts), *row_shape)
    np.lib.format.write_array_header_1_0(
        header, {"descr": np.lib.format.dtype_to_descr(np.dtype(dtype)), "fortran_order": False, "shape": shape}
    )
    return [header.getvalue(), *(np.ascontiguousarray(part, dtype).view(np.uint8).data for part in parts)]


def _original_paths(sources: Sequence[_Original]) -> list[str]:
    """Names that are safe on any file system and in any manifest, and differ from each other."""
    names = [re.sub(r"[^A-Za-z0-9_.-]", "_", source.name)[-100:].strip(".") or "file" for source in sources]
    if len({name.lower() for name in names}) < len(names):
        names = [f"{place}-{name}" for place, name in enumerate(names, 1)]
    return [f"original/{name}" for name in names]


def _restore(folder: Path, index: _Index) -> Fleet:
    rows = sum(engine.rows for engine in index.engines)
    cycles = _load(folder / "cycles.npy", "<i8", rows)
    values = _load(folder / "values.npy", "<f8", rows, len(index.features))
    dates = _load(folder / "dates.npy", _DAYS, rows) if any(engine.dated for engine in index.engines) else None
    snapshot_rows = sum(engine.snapshot_rows for engine in index.engines)
    snapshots = _load(folder / "snapshots.npy", SNAPSHOT, snapshot_rows) if snapshot_rows else np.empty(0, SNAPSHOT)
    try:
        [index.catalogue[name] for name in index.features]
    except KeyError:
        raise ValueError("the catalogue lacks a feature") from None
    histories = []
    own = said = slice(0, 0)
    for engine in index.engines:
        own, said = slice(own.stop, own.stop + engine.rows), slice(said.stop, said.stop + engine.snapshot_rows)
        if engine.rows < 1 or (np.diff(cycles[own]) < 1).any():
            raise ValueError(f"the cycles of engine {engine.engine!r} do not count upwards")
        histories.append(
            History(
                cycles=cycles[own],
                values=values[own],
                dates=dates[own] if dates is not None and engine.dated else None,
                snapshots=Snapshots(snapshots[said], engine.labels) if engine.snapshot_rows else None,
                **_shared(engine, History),
            )
        )
    sources = tuple(
        Source(content=(folder / path).read_bytes() if source.copied else b"", **_shared(source, Source))
        for path, source in zip(_original_paths(index.sources), index.sources, strict=True)
    )
    return Fleet(histories=tuple(histories), sources=sources, **_shared(index, Fleet, "sources"))


def _load(path: Path, dtype: DTypeLike, *shape: int) -> NDArray[Any]:
    # Mapping first checks the header's shape against the file's size before any memory is taken.
    mapped = np.lib.format.open_memmap(path, mode="r")
    if mapped.dtype != dtype or mapped.shape != shape:
        raise ValueError(f"{path.name} does not match {_INDEX}")
    return np.fromfile(path, dtype, mapped.size, offset=mapped.offset).reshape(shape)
