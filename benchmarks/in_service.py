"""Sudden damage on engines in service: simulated airlines, the PHM 2025 engines, and NASA's with flights missing.

    python -m benchmarks.in_service [airline] [phm] [nasa] [--seed N] [--keep DIR]

Seeds below 100 were used to choose the method's constants. The default seed was not.
"""

import argparse
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.detection import folds, training_fleet
from benchmarks.processes import print_table
from benchmarks.status import SUBSETS, assess, has, part
from reportgen.assess.episodes import find_episodes
from reportgen.assess.results import Assessment, EventKind, Status
from reportgen.assess.status import assess_engine
from reportgen.detector.bundle import Detector, open_detector, save_detector
from reportgen.detector.results import ScoredEngine
from reportgen.detector.scoring import NoNetwork, score_fleet, score_prepared
from reportgen.fleet.history import Fleet, History
from reportgen.fleet.reading.read import read_fleet
from reportgen.fleet.simulator import Fault, plan_airline, simulate_airline
from reportgen.pipeline.tasks import CycleTask, Window
from reportgen.training.options import TrainingOptions
from reportgen.training.train import train_detector

FLIGHTS, ENGINES, TRAINING_FLEETS = 700, 40, 3
ALERTING, ATTENTION = (Status.ALERT,), (Status.ALERT, Status.WATCH)
STEPS = {
    "gas path, 4σ": partial(Fault, "gas_path", size=4),
    "bleed leak, 4σ": partial(Fault, "bleed_leak", size=4),
    "vibration, 6σ": partial(Fault, "fan_vibration", size=6),
    "oil pressure, 6σ": partial(Fault, "oil_pressure", size=6),
}
SMALL = {"EGT and fuel flow, 2σ": lambda first: Fault("gas_path", first, moves={"egt": 8, "fuel_flow": 1.25})}
RAMPS = {kind: partial(Fault, kind, size=6, ramp=60) for kind in ("gas_path", "fan_vibration", "oil_pressure")}

# For an engine, the spells in which a method alarms: each one's level, the cycle that raised it and its last.
Spells = list[tuple[Status, int, int]]
Method = Callable[[ScoredEngine], Spells]


def trained(fleet: Fleet, keep: Path | None, name: str) -> Detector:
    if keep and (keep / name).exists():
        return open_detector(keep / name)
    detector = train_detector(fleet, TrainingOptions(histories="healthy"))
    if keep:
        save_detector(detector, keep / name)
    return detector


def airline(seed: int, fault: Callable[[int], Fault] | None = None, flights: int = FLIGHTS):
    """A quarter of the flights are missing and no wash is marked. A fault begins 260 flights before the end."""
    plans = [replace(plan, margin=plan.margin + 40) for plan in plan_airline(ENGINES, seed=seed, flights=flights)]
    if fault:
        plans = [replace(plan, faults=(fault(plan.last_cycle - 260),)) for plan in plans]
    return simulate_airline(plans, seed=seed, missing=0.25, mark_washes=False)


def training_airline(seed: int) -> Fleet:
    """24 engines, three of which have an unmarked fault."""
    plans = list(plan_airline(24, seed=seed, flights=1200))
    for place, fault in zip((0, 9, 18), STEPS.values(), strict=False):
        plans[place] = replace(plans[place], faults=(fault(plans[place].last_cycle - 100 - 30 * place),))
    return simulate_airline(plans, seed=seed, missing=0.25, mark_washes=False).fleet


def spells_of(found: Assessment) -> Spells:
    spells = [(each.level, each.raised_cycle, each.last_cycle) for each in found.episodes]
    sensors = (each for each in found.events if each.kind is EventKind.SENSOR)
    return spells + [(Status.CHECK_DATA, each.raised_cycle or 0, each.last_cycle) for each in sensors]


def without_network(detector: Detector) -> Method:
    """The whole method, with the square of each window's mean in the network's place."""

    class WindowMean(NoNetwork):
        def scores(self, windows):
            return np.square(windows.mean(axis=1), dtype=np.float64).mean(axis=1)

    return lambda scored: spells_of(
        assess_engine(score_prepared([scored], WindowMean(), detector.threshold)[0], detector)
    )


def flags_alone(detector: Detector) -> Method:
    """The network's flags and the rule of five in a row, without the level's own test."""

    def spells(scored: ScoredEngine) -> Spells:
        thresholds = detector.threshold, detector.watch_threshold
        found = find_episodes(scored.history, scored.scores, np.isfinite(scored.scores), *thresholds)
        return [(each.level, each.raised_cycle, each.last_cycle) for each in found]

    return spells


def cusum(detector: Detector, healthy: Sequence[ScoredEngine], faulty: Sequence[tuple[ScoredEngine, int]]) -> Method:
    """One for each sensor and harmful direction, on the same departures from the engine's own, held, level.

    Its limit gives 0.1 alarms in 1,000 healthy flights, and its allowance is the quickest on the faulty engines given.
    """
    level = detector.healthy.level

    def sums(scored: ScoredEngine, allowance: float) -> np.ndarray:
        departures = level.dynamics.by_sensor(np.clip((scored.readings - scored.healthy) / scored.noise, -3.5, 3.5))
        harmful = np.hstack([departures[:, level.habits.worse >= 0], -departures[:, level.habits.worse <= 0]])
        walk = np.vstack([np.zeros(harmful.shape[1]), np.cumsum(harmful - allowance, axis=0)])
        return (walk - np.minimum.accumulate(walk))[1:].max(axis=1)

    def spells(scored: ScoredEngine, allowance: float, limit: float) -> Spells:
        edges = np.flatnonzero(np.diff(np.r_[False, sums(scored, allowance) > limit, False]))
        cycles = scored.history.cycles
        return [(Status.ALERT, cycles[start], cycles[stop - 1]) for start, stop in edges.reshape(-1, 2)]

    def tuned(allowance: float) -> tuple[float, float, float]:
        peaks = sorted(block.max() for each in healthy for block in np.array_split(sums(each, allowance), 20))
        limit = peaks[-1 - int(1e-4 * sum(np.ptp(each.history.cycles) for each in healthy))]
        delays = [min(delay(spells(each, allowance, limit), first, ALERTING), 60) for each, first in faulty]
        return float(np.mean(delays)), allowance, limit

    _, allowance, limit = min(map(tuned, (0.5, 0.75, 1.0, 1.5, 2.0)))
    return partial(spells, allowance=allowance, limit=limit)


def delay(spells: Spells, first: int, levels: Sequence[Status]) -> float:
    """In flights, missing ones included; the fault's first flight is number 1."""
    return min(
        (max(at, first) - first + 1 for level, at, last in spells if level in levels and last >= first), default=np.inf
    )


def is_raised(spells: Spells, cycle: int, levels: Sequence[Status]) -> bool:
    return any(level in levels and raised <= cycle <= last for level, raised, last in spells)


def scored_until(detector: Detector, fleet: Fleet, cycles: Sequence[int]) -> Sequence[ScoredEngine]:
    histories = tuple(each.up_to(cycle) for each, cycle in zip(fleet.histories, cycles, strict=True))
    return score_fleet(detector, replace(fleet, histories=histories))


def airline_figures(seed: int, keep: Path | None) -> Iterator[tuple[str, str, Sequence[float]]]:
    detector = trained(training_airline(seed), keep, f"airline-{seed}")

    def scored(offset: int, fault=None, flights: int = FLIGHTS):
        flown = airline(seed + 1000 * offset, fault, flights)
        truths = [flown.truth[history.engine] for history in flown.fleet.histories]
        return flown.fleet, score_fleet(detector, flown.fleet), truths

    tuning = [scored(2, fault) for fault in (STEPS["gas path, 4σ"], *SMALL.values(), STEPS["vibration, 6σ"])]
    faulty = [
        (each, truth.plan.faults[0].first_cycle)
        for _, fleet, truths in tuning
        for each, truth in zip(fleet, truths, strict=True)
    ]
    healthy = scored(1, flights=2000)[1]
    methods: dict[str, Method] = {
        "reportgen": lambda each: spells_of(assess_engine(each, detector)),
        "no network": without_network(detector),
        "flags alone": flags_alone(detector),
        "CUSUM": cusum(detector, healthy, faulty),
    }
    fleet, engines, _ = scored(3, flights=2500)
    for name, method in methods.items():
        for each in engines:
            spells, cycles = method(each), each.history.cycles
            alarms = {at for level, at, _ in spells if level is not Status.WATCH}
            yield "False `alert` or `check_data` in 1,000 flights", name, [1000 * len(alarms) / np.ptp(cycles)]
            days = cycles[50::25]
            yield (
                "Healthy engines `normal` on any day, %",
                name,
                [not any(a <= day <= b for _, a, b in spells) for day in days],
            )

    for offset, (label, fault) in enumerate((STEPS | SMALL | RAMPS).items(), 4):
        fleet, engines, truths = scored(offset, fault)
        firsts = [truth.plan.faults[0].first_cycle for truth in truths]
        levels, within = (ATTENTION, (20, 30)) if label in SMALL else (ALERTING, (30, 60) if label in RAMPS else (4, 8))
        what = (
            "`watch` or `alert` after a step of 2σ"
            if label in SMALL
            else "`alert` on a 60-flight ramp to 6σ"
            if label in RAMPS
            else "`alert` after a step"
        )
        for name, method in methods.items():
            spells = [method(each) for each in engines]
            for flights in within:
                caught = [delay(own, first, levels) <= flights for own, first in zip(spells, firsts, strict=True)]
                if name in ("reportgen", "no network"):  # as a run on that day would say: hindsight can rename an event
                    then = scored_until(detector, fleet, [first + flights - 1 for first in firsts])
                    caught = [is_raised(method(each), each.history.cycles[-1], levels) for each in then]
                yield f"{what}, within {flights} flights, %", name, caught
                if flights == within[-1] and label not in SMALL:
                    yield f"{what}, within {flights} flights, the worst kind, %:{label}", name, caught
            if label in STEPS:
                held = [is_raised(own, first + 250, ALERTING) for own, first in zip(spells, firsts, strict=True)]
                yield "Still `alert` 250 flights later, %", name, held
        if label in STEPS:
            yield from description_figures(detector, fleet, truths)


def description_figures(detector: Detector, fleet: Fleet, truths) -> Iterator[tuple[str, str, Sequence[float]]]:
    """Thirty flights after a step."""
    faults = [truth.plan.faults[0] for truth in truths]
    histories = tuple(each.up_to(fault.first_cycle + 30) for each, fault in zip(fleet.histories, faults, strict=True))
    for place, scored in enumerate(score_fleet(detector, replace(fleet, histories=histories))):
        fault, events = faults[place], assess_engine(scored, detector).open_events
        if event := next((each for each in events if each.kind is EventKind.SHIFT), None):
            move = event.moves[0]
            planted = truths[place].sizes[0].get(move.feature, np.nan)
            yield (
                "Error of a step's size, median in percent",
                "reportgen",
                [np.nan_to_num(100 * abs(move.size / planted - 1), nan=100)],
            )
            yield "Error of its first flight, median", "reportgen", [abs(event.first_cycle - fault.first_cycle)]
        if place % 2 == 0:
            row = int(np.flatnonzero(np.isfinite(scored.scores))[-1])
            window = Window(scored.history.engine, int(scored.history.cycles[row]), scored.window_at(row))
            [explanation] = CycleTask([window]).explain(detector)
            for method in ("shap", "lime", "ig"):
                leader = scored.features[int(np.argmax(getattr(explanation, method).by_feature))]
                yield (
                    f"A planted sensor leads {method}, %",
                    "reportgen",
                    [fleet.catalogue[leader].sensor in fault.sensors],
                )


def phm_figures(keep: Path | None) -> Iterator[tuple[str, str, Sequence[float]]]:
    folder = Path(os.environ["REPORTGEN_TEST_DATA"], "phm2025")
    fleet = read_fleet(folder / "windows.csv.gz", catalogue=folder / "catalogue.csv")
    sensors = [fleet.catalogue[name].sensor for name in fleet.features]
    factors = np.array([{"Sensed_T45": 1.008, "Sensed_WFuel": 1.012}.get(sensor, 1.0) for sensor in sensors])
    for learnt in (("107", "108"), ("113", "114")):
        name = f"trained on {' and '.join(learnt)}"
        own, others = (
            [each for each in fleet.histories if (each.engine[:3] in learnt) == side] for side in (True, False)
        )
        detector = trained(replace(fleet, histories=tuple(own)), keep, f"phm-{learnt[0]}")
        cut = [each.up_to(cycle) for each in others for cycle in (500, 750, 1000, 1250, 1500)]
        found = assess(detector, fleet, cut)
        yield "`alert` or `check_data` as published, %", name, has(found, Status.ALERT, Status.CHECK_DATA)
        yield "`normal` as published, %", name, has(found, Status.NORMAL)
        damaged = [replace(each, values=np.vstack([each.values[:-6], each.values[-6:] * factors])) for each in cut]
        yield (
            "`alert` six samples after T45 +0.8% and fuel flow +1.2%, %",
            name,
            has(assess(detector, fleet, damaged), Status.ALERT),
        )


def thinned(history: History, rng: np.random.Generator) -> History:
    kept = rng.random(len(history.cycles)) >= 0.3
    return replace(history, cycles=history.cycles[kept], values=history.values[kept])


def nasa_figures(keep: Path | None) -> Iterator[tuple[str, str, Sequence[float]]]:
    """Cross-validated, with 30% of the flights missing. The healthy detector sees half the engines, young."""
    rng = np.random.default_rng(0)

    def timing(detector: Detector, fleet: Fleet, label: str, subset: str) -> Iterator[tuple[str, str, Sequence[float]]]:
        lives = [(thinned(each, rng), int(each.cycles[-1])) for each in fleet.histories]
        late, early = (
            [each.up_to(at(life)) for each, life in lives] for at in (lambda n: n - 5, lambda n: int(0.4 * n))
        )
        yield (
            f"{label}: `alert` five cycles before failure, %",
            subset,
            has(assess(detector, fleet, late), Status.ALERT),
        )
        yield f"{label}: `normal` at 40% of life, %", subset, has(assess(detector, fleet, early), Status.NORMAL)

    for subset in SUBSETS:
        for detector, unseen in folds(subset, keep):
            yield from timing(detector, unseen, "Trained on failures", subset)
        fleet = training_fleet(subset)
        young = tuple(part(each, stop=len(each.cycles) // 2) for each in fleet.histories[::2])
        detector = trained(replace(fleet, histories=young), keep, f"healthy-{subset}")
        yield from timing(
            detector, replace(fleet, histories=fleet.histories[1::2]), "Trained on healthy histories", subset
        )


def show(figures: Iterator[tuple[str, str, Sequence[float]]]) -> None:
    """Of rows that differ only after a colon's last part, the lowest is kept."""
    pooled: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row, column, values in figures:
        pooled[row][column] += values
    table: dict[str, dict[str, float]] = defaultdict(dict)
    for row, columns in pooled.items():
        name = row.partition("%:")[0] + "%" * ("%:" in row)
        for column, values in columns.items():
            value = np.median(values) if "median" in name else np.mean(values) * (100 if name.endswith("%") else 1)
            table[name][column] = min(value, table[name].get(column, np.inf))
    columns = list(dict.fromkeys(column for row in table.values() for column in row))
    print_table(
        ["", *columns], [[name, *(f"{row[c]:.3g}" if c in row else "" for c in columns)] for name, row in table.items()]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["airline", "phm", "nasa"])
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--fleets", type=int, default=TRAINING_FLEETS, help="simulated airlines to train on, in turn")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the detectors, shared with benchmarks.detection")
    options = parser.parse_args()
    if "airline" in options.parts:
        seeds = range(options.seed, options.seed + options.fleets)
        show(figure for seed in seeds for figure in airline_figures(seed, options.keep))
    if "phm" in options.parts:
        show(phm_figures(options.keep))
    if "nasa" in options.parts:
        show(nasa_figures(options.keep))


if __name__ == "__main__":
    main()
