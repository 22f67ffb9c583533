"""Reads a fleet's sensor histories."""

import hashlib
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from reportgen.errors import InputError
from reportgen.fleet.catalogue import cmapss_catalogue
from reportgen.fleet.history import Catalogue, Fleet, History, Source


def is_nasa_archive(data: Any) -> bool:
    return isinstance(data, str | Path) and Path(data).is_dir() and any(Path(data).glob("*_FD00?.txt"))


def read_fleet(
    data: Any,
    *,
    subset: str | None = None,
    part: Literal["test", "train"] = "test",
    rul: Any = None,
    columns: Mapping[str, str] | None = None,
    catalogue: Catalogue | None = None,
) -> Fleet:
    if not is_nasa_archive(data) or subset is None:
        raise InputError("Only NASA's folder, with a subset, can be read.")
    path = Path(data) / f"{part}_{subset}.txt"
    content = path.read_bytes()
    table = np.loadtxt(io.BytesIO(content))
    engines = np.split(table, np.flatnonzero(np.diff(table[:, 0])) + 1)
    lives = np.loadtxt(Path(data) / f"RUL_{subset}.txt") if part == "test" else np.zeros(len(engines))
    order = [*range(5, 26), 2, 3, 4]
    histories = tuple(
        History(str(int(rows[0, 0])), rows[:, 1].astype(np.int64), np.ascontiguousarray(rows[:, order]), int(life))
        for rows, life in zip(engines, lives, strict=True)
    )
    known = cmapss_catalogue()
    source = Source(path.name, hashlib.sha256(content).hexdigest(), content)
    return Fleet(tuple(f.name for f in known.features), histories, known, (source,), nasa_subset=subset)


def describe_reading(fleet: Fleet) -> str:
    return f"Read {len(fleet.histories)} engines."
