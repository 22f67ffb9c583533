"""Paths and lists, as callers give them."""

import os
from collections.abc import Iterable

PathLike = str | os.PathLike[str]
Names = str | int | Iterable[str | int]  # a list, or one text with commas


def listed(names: Names) -> tuple[str, ...]:
    items = names if isinstance(names, Iterable) and not isinstance(names, str) else str(names).split(",")
    return tuple(dict.fromkeys(filter(None, (str(item).strip() for item in items))))
