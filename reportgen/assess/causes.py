"""The usual cause of a pattern of moves, from `data/causes.toml`."""

import tomllib
from collections.abc import Iterable
from functools import cache
from typing import Any

from reportgen.fleet.catalogue import usual_name
from reportgen.fleet.history import Feature
from reportgen.resources import DATA


@cache
def _patterns() -> list[dict[str, Any]]:
    return list(tomllib.loads((DATA / "causes.toml").read_text(encoding="utf-8"))["cause"])


def usual_cause(moves: Iterable[tuple[Feature, float]]) -> str | None:
    signs = {(usual_name(feature), "up" if size > 0 else "down") for feature, size in moves}
    return next((str(each["key"]) for each in _patterns() if signs.issuperset(each["signs"].items())), None)
