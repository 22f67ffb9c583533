"""Seeded fleets with known truth. `simulate_fleet` has C-MAPSS's columns, and `simulate_airline` an airline's."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.errors import InputError
from reportgen.fleet.catalogue import cmapss_catalogue
from reportgen.fleet.datasets.airline import Airline, EngineTruth, simulate_airline
from reportgen.fleet.datasets.airline_plan import AirlineEngine, Fault, Swap, plan_airline
from reportgen.fleet.datasets.simulated_engine import DECIMALS, FAN_WEAR, HEALTHY, HPC_WEAR, NOISE, SPREAD
from reportgen.fleet.gaps import find_gaps
from reportgen.fleet.history import Fleet, History, natural_order

__all__ = [
    "Airline", "AirlineEngine", "EnginePlan", "EngineTruth", "Fault", "SensorFault", "Swap",
    "plan_airline", "plan_fleet", "simulate_airline", "simulate_fleet",
]  # fmt: skip

Wear = Literal["hpc", "fan", "none"]

_WEAR_AT_FAILURE = {"hpc": HPC_WEAR, "fan": FAN_WEAR, "none": np.zeros_like(HPC_WEAR)}
_WEAR_GROWTH = 5.0  # e-foldings over a life: 7% of the wear shows at half life, 60% at nine tenths
_LIVES = (150, 280)


@dataclass(frozen=True)
class SensorFault:
    """A fault of the measurement, not of the engine. `empty` blanks one sensor; `missing` drops whole rows."""

    kind: Literal["step", "spike", "drift", "stuck", "empty", "missing"]
    feature: str | None  # None only for `missing`
    first_cycle: int
    last_cycle: int | None = None  # by default a spike lasts one cycle and the others to the end
    size: float = 10.0  # in noise deviations; a drift reaches it at its last cycle


@dataclass(frozen=True)
class EnginePlan:
    """The truth about one simulated engine."""

    engine: str
    life: int  # the cycle at which it fails
    last_cycle: int
    first_cycle: int = 1
    wear: Wear = "hpc"
    faults: tuple[SensorFault, ...] = ()
    shop_visit: int | None = None  # the first cycle flown after an overhaul, which removes a whole life's wear


def simulate_fleet(
    engines: int | Sequence[EnginePlan],
    *,
    seed: int,
    to_failure: bool = False,
    conditions: int = 1,
    wear: Sequence[Wear] = ("hpc",),
    start: float = 0.0,
    as_of: date | None = None,
) -> Fleet:
    """A fleet of planned engines, or of so many random ones (see `plan_fleet`).

    Each cycle is flown at one of the first `conditions` operating conditions. With `as_of`, engines fly once a day
    up to that date. An engine's numbers depend on the seed, its place in the list and its own plan only, and
    cutting its history or adding a fault leaves its other readings as they were.
    """
    if not 1 <= conditions <= len(HEALTHY):
        raise InputError(f"The simulator has 1 to {len(HEALTHY)} operating conditions, not {conditions}.")
    if isinstance(engines, int):
        engines = plan_fleet(engines, seed=seed, to_failure=to_failure, wear=wear, start=start)
    catalogue = cmapss_catalogue()
    features = tuple(feature.name for feature in catalogue.features)
    histories = [
        _fly(plan, features, conditions, as_of, np.random.default_rng([seed, 1, place]))
        for place, plan in enumerate(engines)
    ]
    histories.sort(key=lambda history: natural_order(history.engine))
    return Fleet(features, tuple(histories), catalogue, simulated=True)


def plan_fleet(
    engines: int, *, seed: int, to_failure: bool = False, wear: Sequence[Wear] = ("hpc",), start: float = 0.0
) -> tuple[EnginePlan, ...]:
    """Engines "1", "2", ... that take the `wear` patterns in turn.

    Histories begin after the fraction `start` of life, and end at failure or at a random point before it.
    """
    plans = []
    for place in range(engines):
        rng = np.random.default_rng([seed, 0, place])
        life = int(rng.integers(*_LIVES))
        first = int(start * life) + 1
        last = life if to_failure else first + int(rng.uniform(0.25, 0.98) * (life - first))
        plans.append(EnginePlan(str(place + 1), life, last, first, wear[place % len(wear)]))
    return tuple(plans)


def _fly(
    plan: EnginePlan, features: tuple[str, ...], conditions: int, as_of: date | None, rng: np.random.Generator
) -> History:
    if not 1 <= plan.first_cycle <= plan.last_cycle <= plan.life:
        raise InputError(f"Simulated engine {plan.engine} needs 1 ≤ first cycle ≤ last cycle ≤ life.")
    cycles = np.arange(1, plan.life + 1, dtype=np.int64)
    offset = SPREAD * rng.standard_normal(len(features))
    wear_at_failure = _WEAR_AT_FAILURE[plan.wear] * rng.normal(1, 0.06, len(features))
    wear_when_new = rng.normal(0, 0.06)
    noise = NOISE * rng.standard_normal((plan.life, len(features)))
    condition = rng.integers(conditions, size=plan.life)
    deviation = offset + noise + np.outer(_worn_fraction(plan, cycles), wear_at_failure) + wear_when_new * HPC_WEAR
    values = HEALTHY[condition] + deviation

    kept = (cycles >= plan.first_cycle) & (cycles <= plan.last_cycle)
    for fault in plan.faults:
        last = fault.last_cycle or (fault.first_cycle if fault.kind == "spike" else plan.last_cycle)
        during = (cycles >= fault.first_cycle) & (cycles <= last)
        if fault.kind == "missing":
            kept &= ~during
        elif fault.feature in features:
            _plant(fault, values, during, features.index(fault.feature))
        else:
            raise InputError(f"The simulator has no sensor {fault.feature!r}.")

    cycles = cycles[kept]
    values = np.round(values[kept] * 10**DECIMALS) / 10**DECIMALS + 0.0  # adding zero turns -0.0 into 0.0
    return History(
        plan.engine,
        cycles,
        values,
        remaining_life=plan.life - int(cycles[-1]),
        dates=None if as_of is None else np.datetime64(as_of, "D") - (plan.last_cycle - cycles),
        shop_visits=(plan.shop_visit,) if plan.shop_visit and cycles[0] < plan.shop_visit <= cycles[-1] else (),
        gaps=find_gaps(cycles, values, features),
    )


def _worn_fraction(plan: EnginePlan, cycles: Ints) -> Floats:
    overhaul = (plan.shop_visit or 1) - 1
    age = np.where(cycles <= overhaul, cycles / max(overhaul, 1), (cycles - overhaul) / (plan.life - overhaul))
    worn: Floats = np.expm1(_WEAR_GROWTH * age) / np.expm1(_WEAR_GROWTH)
    return worn


def _plant(fault: SensorFault, values: Floats, during: Bools, column: int) -> None:
    size = fault.size * max(NOISE[column], 10 ** -DECIMALS[column])
    match fault.kind:
        case "step" | "spike":
            values[during, column] += size
        case "drift":
            values[during, column] += np.linspace(0, size, during.sum() + 1)[1:]
        case "stuck":
            values[during, column] = values[during.argmax(), column]
        case "empty":
            values[during, column] = np.nan
