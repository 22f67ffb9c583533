"""Folder names for engines."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence

_SAFE = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9_-])?")
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def engine_folders(engines: Sequence[str]) -> dict[str, str]:
    """Each engine's id where that is safe on every system, else a readable part of it and a hash after a `~`."""
    spellings = Counter(engine.lower() for engine in engines)
    return {
        engine: engine
        if _SAFE.fullmatch(engine) and not _RESERVED_ON_WINDOWS.fullmatch(engine) and spellings[engine.lower()] == 1
        else _hashed(engine)
        for engine in engines
    }


def _hashed(engine: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9]+", "-", engine)[:24].strip("-") or "engine"
    return f"{readable}~{hashlib.sha256(engine.encode()).hexdigest()[:12]}"
