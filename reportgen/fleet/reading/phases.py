"""A flight's phases: their names, their order, and which snapshots belong to one flight."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reportgen.arrays import Ints
from reportgen.fleet.history import PHASE_MARK, natural_order
from reportgen.tables.cells import engine_id, is_empty, key

_USUAL = {  # in the order they are flown
    "taxi": "taxi(out)?",
    "takeoff": "takeoff|to|tko|tkof|toff|tkoff|despegue",
    "climb": "climb|cl|clb|ascenso",
    "cruise": "cruise|cr|crz|crs|crucero",
    "descent": "descent|des|dsc|descenso",
    "approach": "approach|app|appr",
    "landing": "landing|ldg|aterrizaje",
}
_LONGEST_FLIGHT = 20 * 3600  # seconds


def phase_label(text: str) -> str:
    if is_empty(text):
        return ""
    usual = next((name for name, spellings in _USUAL.items() if re.fullmatch(spellings, key(text))), None)
    return usual or engine_id(text, ".").casefold().replace(PHASE_MARK, " ")


def is_usual(phase: str) -> bool:
    return phase in _USUAL


def in_flight_order(phases: Iterable[str]) -> tuple[str, ...]:
    places = {name: place for place, name in enumerate(_USUAL)}
    return tuple(sorted(set(phases), key=lambda phase: (places.get(phase, len(places)), natural_order(phase))))


def number_flights(seconds: Ints, places: NDArray[Any], phases: tuple[str, ...]) -> Ints:
    """The flight of each of an engine's snapshots, from 1. They are in order of time; `places` index `phases`.

    A flight ends where the phases start again, or where the wait for the next is longer than usual by half the time
    from one flight to the next: then one flight lost its end and another its beginning.
    """
    waits = np.diff(seconds)
    if not all(is_usual(phase) or phase.isdecimal() for phase in phases) and len(waits):
        places = _as_flown(seconds, places, len(phases))[places]
    is_same = np.diff(places.astype(np.int64)) > 0
    if is_same.any():
        rounds = np.concatenate([np.diff(seconds[places == place]) for place in range(len(phases))])
        slack = np.quantile(rounds, 0.25) / 2 if len(rounds) else _LONGEST_FLIGHT
        steps = places[:-1].astype(np.int64) * len(phases) + places[1:]
        for step in np.unique(steps[is_same]):
            own = steps == step
            is_same[own] = waits[own] <= min(np.quantile(waits[own], 0.6, method="lower") + slack, _LONGEST_FLIGHT)
    return np.append(1, 1 + np.cumsum(~is_same))


def _as_flown(seconds: Ints, places: NDArray[Any], count: int) -> Ints:
    """Each phase's rank where the names do not tell: a flight begins with the one after the longest usual wait."""

    def medians(times: Ints, own: NDArray[Any]) -> list[float]:
        return [float(np.median(times[own == place])) if (own == place).any() else -1 for place in range(count)]

    begins = places == np.argmax(medians(np.diff(seconds), places[1:]))
    begun = np.maximum.accumulate(np.where(begins, seconds, seconds[0]))
    return np.argsort(np.argsort(medians(seconds - begun, places), kind="stable"))
