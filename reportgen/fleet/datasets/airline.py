"""A seeded airline with known truth: take-off and cruise snapshots of engines in service."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache, partial
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np

from reportgen.arrays import Dates, Floats, Ints
from reportgen.errors import InputError
from reportgen.fleet.catalogue import airline_catalogue
from reportgen.fleet.datasets import airline_physics as physics
from reportgen.fleet.datasets.airline_physics import EGT, FUEL, MARGIN, NOISE, PHASES, SENSORS, SETTINGS
from reportgen.fleet.datasets.airline_plan import AirlineEngine, plan_airline
from reportgen.fleet.gaps import find_gaps
from reportgen.fleet.history import PHASE_MARK, Catalogue, Fitting, Fleet, History, natural_order

if TYPE_CHECKING:
    import pandas as pd

_NAMES = SENSORS + SETTINGS
_COLUMNS = {
    name + PHASE_MARK + phase: (at, column)
    for column, name in enumerate(_NAMES)
    for at, phase in enumerate(PHASES)
    if (name, phase) != ("egt_margin", "cruise")
}
_UNITS = {"fuel_flow": "kg/h", "oil_pressure": "psi"}  # airlines differ, so the shipped catalogue has none
_GLITCHES = np.array([0.0, 9999.0, 65535.0])
_TAIL_WEIGHT = 5  # degrees of freedom of the noise
_ROBUST_SCALE = 1.4826 * 0.7267  # that distribution's median absolute deviation, as a normal's σ
_FUTURE = 30_000  # cycles searched for the margin's zero


@dataclass(frozen=True, eq=False)
class EngineTruth:
    plan: AirlineEngine
    washes: tuple[int, ...]  # marked or not
    zero_margin_cycle: int | None  # the first since its shop visit at which the noiseless margin is used up
    noise: Mapping[str, float]  # one snapshot's robust deviation, by column and in its unit
    sizes: tuple[Mapping[str, float], ...]  # of each fault, likewise
    times: Dates  # of the take-off, for every cycle from `plan.first_cycle` on, arrived or not


@dataclass(frozen=True, eq=False)
class Airline:
    fleet: Fleet
    truth: Mapping[str, EngineTruth]

    def table(self) -> pd.DataFrame:
        """The airline's export: a row for each snapshot that arrived."""
        import pandas as pd

        parts = []
        for history in self.fleet.histories:
            truth, cycles = self.truth[history.engine], history.cycles
            fitted = np.searchsorted([each.first_cycle for each in history.fittings], cycles, "right") - 1
            wide = dict(zip(self.fleet.features, history.values.T, strict=True))
            snapshots = pd.concat(
                pd.DataFrame(
                    {
                        "engine": history.engine,
                        "tail": np.array([each.tail for each in history.fittings])[fitted],
                        "position": np.array([each.position for each in history.fittings])[fitted],
                        "timestamp": truth.times[cycles - truth.plan.first_cycle] + np.timedelta64(35 * at, "m"),
                        "cycle": cycles,
                        "phase": phase,
                    }
                    | {name: wide.get(name + PHASE_MARK + phase, np.nan) for name in SETTINGS + SENSORS}
                ).dropna(subset="altitude")
                for at, phase in enumerate(PHASES)
            ).sort_values("timestamp", kind="stable")
            first = ~snapshots["cycle"].duplicated()
            for name, marks in (("wash", history.washes), ("shop_visit", history.shop_visits)):
                snapshots[name] = (first & snapshots["cycle"].isin(marks)).astype(int)
            parts.append(snapshots)
        return pd.concat(parts, ignore_index=True)


def simulate_airline(
    engines: int | Sequence[AirlineEngine],
    *,
    seed: int,
    flights: int = 1500,
    missing: float = 0.25,
    missing_snapshots: float = 0.03,
    glitches: float = 0.0005,
    mark_washes: bool = False,
    as_of: date = date(2026, 6, 30),
    until: date | None = None,
) -> Airline:
    """Planned engines, or so many healthy ones with `flights` each (see `plan_airline`), flown up to `as_of`.

    `missing`, `missing_snapshots` and `glitches` are shares of the flights, snapshots and sensor readings. `until`
    drops later flights. An engine's numbers depend on the seed, its name and its own plan only, and cutting its
    history or adding a fault leaves its other readings as they were.
    """
    if isinstance(engines, int):
        engines = plan_airline(engines, seed=seed, flights=flights)
    schedule = lru_cache(4)(partial(_schedule, seed, as_of))
    histories, truths = [], {}
    for plan in sorted(engines, key=lambda plan: natural_order(plan.engine)):
        if not 1 <= plan.first_cycle <= plan.last_cycle:
            raise InputError(f"Simulated engine {plan.engine} needs 1 ≤ first cycle ≤ last cycle.")
        life, readings, recorder = np.random.default_rng([seed, 3, crc32(plan.engine.encode())]).spawn(3)
        cycles = np.arange(plan.first_cycle, plan.last_cycle + 1, dtype=np.int64)
        times, settings, shared, fittings = _flights(plan, schedule, as_of)
        worn, washes, zero = _wear(plan, life)
        values = _readings(plan, cycles, worn, settings, shared, readings)

        broken = recorder.random((len(cycles), len(PHASES), len(SENSORS))) < glitches
        values[..., : len(SENSORS)][broken] = recorder.choice(_GLITCHES, broken.shape)[broken]
        lost = recorder.random((len(cycles), len(PHASES))) < missing_snapshots
        values[lost] = np.nan
        days = times.astype("datetime64[D]")
        kept = (recorder.random(len(cycles)) >= missing) & ~lost.all(axis=1)
        kept &= (cycles <= (plan.cut or plan.last_cycle)) & (days <= np.datetime64(until or as_of))
        if not kept.any():
            continue

        seen, wide = cycles[kept], np.column_stack([values[kept, at, column] for at, column in _COLUMNS.values()])
        moves = {_next_seen(seen, [cycle]) or (int(seen[0]),): at for cycle, at in fittings if cycle <= seen[-1]}
        histories.append(
            History(
                plan.engine,
                seen,
                wide,
                dates=days[kept],
                shop_visits=_next_seen(seen, [plan.shop_visit or 0]),
                gaps=find_gaps(seen, wide, tuple(_COLUMNS)),
                washes=_next_seen(seen, washes) if mark_washes else (),
                fittings=tuple(Fitting(cycle, tail, str(position)) for (cycle,), (tail, position) in moves.items()),
            )
        )
        fuel = physics.read(settings)[..., FUEL].mean(axis=0)
        sizes = tuple(_by_column(fault.deviation(), fuel, margin=-1) for fault in plan.faults)
        truths[plan.engine] = EngineTruth(plan, washes, zero, _by_column(NOISE, fuel, margin=1), sizes, times)
    catalogue = Catalogue(
        tuple(replace(each, unit=_UNITS.get(each.name, each.unit)) for each in airline_catalogue().features)
    )
    return Airline(Fleet(tuple(_COLUMNS), tuple(histories), catalogue, simulated=True, phases=PHASES), truths)


def _schedule(seed: int, as_of: date, tail: str, flights: int) -> tuple[Dates, Floats, Floats]:
    """An aircraft's last flights: their times, settings, and the error of its air data. Drawn from the last back."""
    use, waits, even, normal, error = np.random.default_rng([seed, 4, crc32(tail.encode())]).spawn(5)
    pace = use.uniform(3.2, 5.6) * (1 + 0.15 * np.sin(np.arange(flights) / use.uniform(120, 300) + use.uniform(0, 7)))
    days_ago = np.cumsum(0.07 + waits.gamma(2, 0.5, flights) * (1 / pace - 0.07))
    times = np.datetime64(as_of) + np.timedelta64(21, "h") - ((days_ago - days_ago[0]) * 1440).astype("timedelta64[m]")
    season = (times - times.astype("datetime64[Y]")) / np.timedelta64(365, "D")
    settings = physics.fly(season, even.random((flights, 5)), normal.standard_normal((flights, 6)))
    return times[::-1], settings[::-1], error.standard_normal((flights, len(PHASES)))[::-1]


def _flights(
    plan: AirlineEngine, schedule: Callable[[str, int], tuple[Dates, Floats, Floats]], as_of: date
) -> tuple[Dates, Floats, Floats, list[tuple[int, tuple[str, int]]]]:
    count = plan.last_cycle - plan.first_cycle + 1
    now = schedule(plan.tail, count)
    if plan.swap is None:
        return *now, [(plan.first_cycle, (plan.tail, plan.position))]
    day = np.datetime64(as_of) - np.timedelta64(plan.swap.days_ago, "D")
    before = schedule(plan.swap.tail, count + 8 * (plan.swap.days_ago + 2))
    old, new = before[0] < day - np.timedelta64(1, "D"), now[0] >= day  # the change takes a day
    times = np.concatenate([before[0][old], now[0][new]])[-count:]
    settings, shared = (np.concatenate([a[old], b[new]])[-count:] for a, b in zip(before[1:], now[1:], strict=True))
    moved = plan.last_cycle + 1 - int(new.sum())
    fittings = [(plan.first_cycle, (plan.swap.tail, plan.swap.position)), (moved, (plan.tail, plan.position))]
    return times, settings, shared, fittings


def _wear(plan: AirlineEngine, rng: np.random.Generator) -> tuple[Floats, tuple[int, ...], int | None]:
    """Degrees of margin lost at each recorded cycle, the washes among them, and where the margin runs out."""
    cycles = np.arange(1, plan.last_cycle + _FUTURE)
    rate, dirt, interval = 0.0042 * rng.lognormal(0, 0.25), rng.uniform(5, 10), rng.uniform(400, 650)
    knots = np.arange(0, len(cycles) + 500, 500)
    lasting = np.cumsum(rate * np.interp(cycles, knots, rng.lognormal(0, 0.2, len(knots))))
    lasting += 8 * -np.expm1(-cycles / 700)  # seals rub in
    washes = np.cumsum(interval * rng.uniform(0.85, 1.15, len(cycles) // 300)).astype(int) - int(rng.uniform(0, 300))
    if plan.washes is not None:
        washes = np.array([*sorted(plan.washes), *washes[washes > plan.last_cycle]])
    cleaned = np.sort([1, plan.shop_visit or 1, *washes])
    fouling = dirt * -np.expm1((cleaned[cleaned.searchsorted(cycles, "right") - 1] - cycles) / 450)
    if plan.shop_visit:
        lasting[plan.shop_visit - 1 :] -= 0.75 * lasting[plan.shop_visit - 1]
    worn = lasting + fouling
    worn += physics.MARGIN_WHEN_NEW - plan.margin - worn[plan.last_cycle - 1]

    margin = physics.MARGIN_WHEN_NEW - worn
    for fault in plan.faults:
        if fault.kind != "egt_probe":
            margin -= fault.deviation()[0, EGT] * fault.share(cycles)
    used_up = cycles[(margin <= 0) & (cycles >= (plan.shop_visit or plan.first_cycle))]
    recorded = washes[(washes > plan.first_cycle) & (washes <= plan.last_cycle)]
    zero = int(used_up[0]) if len(used_up) else None
    return worn[plan.first_cycle - 1 : plan.last_cycle], tuple(recorded.tolist()), zero


def _readings(
    plan: AirlineEngine, cycles: Ints, worn: Floats, settings: Floats, shared: Floats, rng: np.random.Generator
) -> Floats:
    """By flight, phase, and sensor or setting."""
    own = physics.SPREAD * rng.standard_normal(len(SENSORS)).clip(-2.2, 2.2)
    noise = rng.standard_t(_TAIL_WEIGHT, (len(cycles), *NOISE.shape)) / _ROBUST_SCALE
    gas_path = [EGT, FUEL, SENSORS.index("n2")]
    noise[..., gas_path] = 0.93 * noise[..., gas_path] + 0.25 * shared[..., None]
    knots = np.arange(cycles[0], cycles[-1] + 50, 50)
    wander = np.column_stack([np.interp(cycles, knots, rng.normal(0, 0.12, len(knots))) for _ in SENSORS])
    change = NOISE * (noise + wander[:, None]) + worn[:, None, None] * physics.PER_DEGREE_WORN
    for fault in plan.faults:
        change += fault.share(cycles)[:, None, None] * fault.deviation()
    change[..., MARGIN] = -change[..., EGT]
    change += own + 0.25 * NOISE * rng.standard_normal(NOISE.shape) * (np.arange(len(SENSORS)) != MARGIN)

    sensors = physics.read(settings)
    change[..., FUEL] *= sensors[..., FUEL] / 100
    sensors += change
    sensors[..., -2:] = np.maximum(sensors[..., -2:], 0.01)  # vibration is an amplitude
    values: Floats = np.round(np.concatenate([sensors, settings], axis=-1) * 10.0**physics.DECIMALS)
    return np.where(physics.DECIMALS < 0, values * 10, values / 10.0**physics.DECIMALS) + 0.0


def _next_seen(seen: Ints, marks: Sequence[int]) -> tuple[int, ...]:
    """A mark shows on the first flight that arrives after it."""
    return tuple(sorted({int(seen[seen.searchsorted(mark)]) for mark in marks if seen[0] < mark <= seen[-1]}))


def _by_column(deviation: Floats, fuel: Floats, margin: int) -> dict[str, float]:
    in_units = deviation.copy()
    in_units[:, FUEL] *= fuel / 100
    in_units[:, MARGIN] = margin * in_units[:, EGT]
    return {name: float(in_units[at]) for name, at in _COLUMNS.items() if at[1] < len(SENSORS) and in_units[at]}
