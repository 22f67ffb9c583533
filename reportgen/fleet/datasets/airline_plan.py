"""The truth about a simulated airline's engines, set before they fly."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.errors import InputError
from reportgen.fleet.datasets.airline_physics import MARGIN_WHEN_NEW, NOISE, SENSORS

FaultKind = Literal[
    "gas_path", "bleed_leak", "fan_vibration", "core_vibration", "oil_pressure", "oil_leak", "egt_probe"
]

_PATTERNS: dict[FaultKind, dict[str, float]] = {
    "gas_path": {"egt": 1, "fuel_flow": 1, "n2": -0.6},
    "bleed_leak": {"egt": 0.7, "fuel_flow": 1, "n2": 0.5},
    "fan_vibration": {"vibration_fan": 1},
    "core_vibration": {"vibration_core": 1},
    "oil_pressure": {"oil_pressure": -1},
    "oil_leak": {"oil_pressure": -1, "oil_temperature": 0.7},
    "egt_probe": {"egt": 1},
}


@dataclass(frozen=True)
class Fault:
    """A step or a ramp. Whatever moves EGT moves its margin the other way."""

    kind: FaultKind
    first_cycle: int
    size: float = 4.0  # of the kind's leading sensor, in one snapshot's noise
    ramp: int = 1  # flights taken to reach that size
    repaired: int | None = None  # the first cycle flown without it
    moves: Mapping[str, float] | None = None  # instead of the kind's pattern: in units, and fuel flow in percent

    @property
    def sensors(self) -> tuple[str, ...]:
        moved = tuple(self.moves or _PATTERNS[self.kind])
        return (*moved, "egt_margin") if "egt" in moved else moved

    def share(self, cycles: Ints) -> Floats:
        """How much of its full size shows at each cycle."""
        return np.clip((cycles - self.first_cycle + 1) / self.ramp, 0, 1) * (cycles < (self.repaired or np.inf))

    def deviation(self) -> Floats:
        """At full size, by phase and sensor."""
        if unknown := set(self.moves or ()) - (set(SENSORS) - {"egt_margin"}):
            raise InputError(f"A simulated fault cannot move {min(unknown)!r}.")
        pattern = np.array([(self.moves or _PATTERNS[self.kind]).get(sensor, 0.0) for sensor in SENSORS])
        deviation: Floats = pattern * (np.ones_like(NOISE) if self.moves else self.size * NOISE)
        return deviation


@dataclass(frozen=True)
class Swap:
    """Where an engine flew until so many days before the record ends."""

    days_ago: int
    tail: str
    position: int


@dataclass(frozen=True)
class AirlineEngine:
    engine: str
    tail: str
    position: int
    first_cycle: int  # 1 for a new engine
    last_cycle: int  # flown on the record's last day
    margin: float = 50.0  # its true EGT margin then, in °C, faults apart
    faults: tuple[Fault, ...] = ()
    washes: tuple[int, ...] | None = None  # the first cycle after each; by default one every 350 to 750 flights
    shop_visit: int | None = None  # the first cycle after it; it gives back most of the wear
    swap: Swap | None = None
    cut: int | None = None  # the last cycle to keep


def plan_airline(engines: int, *, seed: int, flights: int = 1500) -> tuple[AirlineEngine, ...]:
    """Healthy engines "SIM-001", "SIM-002", ..., two to an aircraft. Every eighth is new; none is near its limit."""
    plans = []
    for place in range(engines):
        rng = np.random.default_rng([seed, 2, place])
        first = 1 if place % 8 == 7 else int(rng.integers(800, 9000))
        last = first + flights - 1
        margin = max(MARGIN_WHEN_NEW - 10 - 0.0045 * last + rng.normal(0, 7), rng.uniform(25, 35))
        plans.append(
            AirlineEngine(f"SIM-{place + 1:03}", f"SIM-A{place // 2 + 1:02}", place % 2 + 1, first, last, margin)
        )
    return tuple(plans)
