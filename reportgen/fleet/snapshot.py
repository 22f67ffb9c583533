"""A fleet as it was read, in the files of a run's `inputs/`.

`fleet.json` describes the engines; `cycles.npy`, `values.npy` and `dates.npy` hold their rows one after the other;
`original/` holds the user's files, byte for byte.
"""

import hashlib
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from reportgen.errors import InputError
from reportgen.fleet.history import Catalogue, ColumnReading, Fleet, Gap, History
from reportgen.store.record import encode_json
from reportgen.tables.source import Source

FORMAT_VERSION = 1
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


@dataclass(frozen=True)
class _Original:
    name: str
    sha256: str
    copied: bool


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


def fleet_to_files(fleet: Fleet) -> dict[str, bytes]:
    """Path within the folder → content. The same fleet gives the same bytes."""
    histories = fleet.histories
    index = _Index(
        FORMAT_VERSION,
        fleet.features,
        fleet.catalogue,
        tuple(_Original(source.name, source.sha256, bool(source.content)) for source in fleet.sources),
        fleet.columns,
        fleet.simulated,
        fleet.nasa_subset,
        fleet.notes,
        tuple(
            _Engine(h.engine, len(h.cycles), h.remaining_life, h.dates is not None, h.shop_visits, h.gaps)
            for h in histories
        ),
    )
    files = {
        _INDEX: encode_json(index),
        "cycles.npy": _stacked([history.cycles for history in histories], "<i8"),
        "values.npy": _stacked([history.values for history in histories], "<f8", len(fleet.features)),
    }
    if any(engine.dated for engine in index.engines):
        dates = [np.full(len(h.cycles), "NaT", _DAYS) if h.dates is None else h.dates for h in histories]
        files["dates.npy"] = _stacked(dates, _DAYS)
    for path, source in zip(_original_paths(index.sources), fleet.sources, strict=True):
        if source.content:
            files[path] = source.content
    return files


def fleet_from_files(folder: Path) -> Fleet:
    try:
        fields = msgspec.json.decode((folder / _INDEX).read_bytes(), type=dict[str, Any])
        if (version := fields.get("format_version")) != FORMAT_VERSION:
            raise InputError(f"{folder / _INDEX} has format version {version}; this release reads {FORMAT_VERSION}.")
        return _restore(folder, msgspec.convert(fields, _Index))
    except (OSError, EOFError, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"The inputs kept in {folder} are damaged: {error}.") from None


def content_hash(fleet: Fleet) -> str:
    """SHA-256 of the ids, cycles, readings, dates, shop visits and remaining lives, whatever file they came from."""
    digest = hashlib.sha256(msgspec.json.encode(fleet.features))
    for h in fleet.histories:
        digest.update(msgspec.json.encode([h.engine, len(h.cycles), h.remaining_life, h.shop_visits, h.dates is None]))
        digest.update(h.cycles.astype("<i8").tobytes())
        # NaN and zero each have more than one bit pattern.
        digest.update(np.where(np.isnan(h.values), np.inf, h.values + 0.0).astype("<f8", copy=False).tobytes())
        if h.dates is not None:
            digest.update(h.dates.astype(_DAYS).tobytes())
    return digest.hexdigest()


def _stacked(parts: Sequence[NDArray[Any]], dtype: str, *row_shape: int) -> bytes:
    """A .npy file of the parts end to end, made without a second copy of them all."""
    header = io.BytesIO()
    shape = (sum(len(part) for part in parts), *row_shape)
    np.lib.format.write_array_header_1_0(header, {"descr": dtype, "fortran_order": False, "shape": shape})
    return b"".join([header.getvalue(), *(np.ascontiguousarray(part, dtype).view(np.uint8).data for part in parts)])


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
    if not set(index.features) <= {feature.name for feature in index.catalogue.features}:
        raise ValueError("the catalogue lacks a feature")
    histories = []
    start = 0
    for engine in index.engines:
        own = slice(start, start + engine.rows)
        start = own.stop
        if engine.rows < 1 or (np.diff(cycles[own]) < 1).any():
            raise ValueError(f"the cycles of engine {engine.engine!r} do not count upwards")
        own_dates = dates[own] if dates is not None and engine.dated else None
        histories.append(
            History(
                engine.engine,
                cycles[own],
                values[own],
                engine.remaining_life,
                own_dates,
                engine.shop_visits,
                engine.gaps,
            )
        )
    sources = tuple(
        Source(source.name, source.sha256, (folder / path).read_bytes() if source.copied else b"")
        for path, source in zip(_original_paths(index.sources), index.sources, strict=True)
    )
    return Fleet(
        index.features,
        tuple(histories),
        index.catalogue,
        sources,
        index.columns,
        index.simulated,
        index.nasa_subset,
        index.notes,
    )


def _load(path: Path, dtype: str, *shape: int) -> NDArray[Any]:
    # Mapping first checks the header's shape against the file's size before any memory is taken.
    mapped = np.lib.format.open_memmap(path, mode="r")
    if mapped.dtype != dtype or mapped.shape != shape:
        raise ValueError(f"{path.name} does not match {_INDEX}")
    return np.fromfile(path, dtype, mapped.size, offset=mapped.offset).reshape(shape)
