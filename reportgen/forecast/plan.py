"""The removal plan: engines in the order that they fall due, and how many to expect."""

from collections.abc import Iterable, Mapping
from datetime import date

import numpy as np

from reportgen.fleet.history import natural_order
from reportgen.forecast.results import Forecast, Plan, Removals

PERIODS = (30, 60, 90)


def make_plan(forecasts: Mapping[str, Forecast], as_of: date | None) -> Plan | None:
    """In days if any engine's use is known; one whose use is not is taken to fly as the fleet does."""
    known = {engine: each for engine, each in forecasts.items() if each.low is not None}
    if not known:
        return None
    paces = [each.cycles_per_day for each in known.values() if each.cycles_per_day]
    usual = float(np.median(paces or [1]))
    start = (as_of or max(each.start for each in known.values() if each.start)) if paces else None

    def after(forecast: Forecast, cycles: float) -> float:
        silent = (start - forecast.start).days if start and forecast.start else 0
        return cycles / (forecast.cycles_per_day or usual) - silent

    def chance(forecast: Forecast, within: int) -> float:
        return sum(after(forecast, cycles) <= within for cycles in forecast.outcomes) / max(len(forecast.outcomes), 1)

    due = {engine: after(each, each.low or 0) for engine, each in known.items()}
    listed = [engine for engine, each in known.items() if each.cycles_left is not None or due[engine] <= PERIODS[-1]]
    listed.sort(key=lambda engine: (due[engine], natural_order(engine)))
    removals = tuple(_removals(within, (chance(each, within) for each in known.values())) for within in PERIODS)
    return Plan("days" if paces else "cycles", start, tuple(listed), removals)


def _removals(within: int, chances: Iterable[float]) -> Removals:
    """Engines are taken to be independent."""
    counts = np.ones(1)
    for chance in filter(None, chances):
        counts = np.convolve(counts, [1 - chance, chance])
    low, high = np.cumsum(counts).searchsorted([0.05, 0.95]).tolist()
    return Removals(within, float(counts @ np.arange(len(counts))), low, high)
