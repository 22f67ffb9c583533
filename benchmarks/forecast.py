"""Cycles left: NASA's test files, a removal policy in cross-validation, and margin on the simulated airline.

    python -m benchmarks.forecast [--keep DIR] [--table test|policy|airline] [FD001 ...]

The data is `cmapss` under REPORTGEN_TEST_DATA. Every forecast goes the way that a run's does, so an engine whose
figure is withheld counts too: as "more than 125", and as outside its interval.
"""

import argparse
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from benchmarks.detection import detector as trained_detector
from benchmarks.detection import training_fleet
from benchmarks.processes import print_table
from reportgen.assess.results import Assessment, Status
from reportgen.assess.status import assess_engine
from reportgen.detector.bundle import Detector
from reportgen.detector.life_model import ForecastFigures
from reportgen.detector.scoring import score_fleet
from reportgen.fleet.history import Fleet, History
from reportgen.fleet.reading.read import read_fleet
from reportgen.fleet.simulator import plan_airline, simulate_airline
from reportgen.forecast.due import with_forecast
from reportgen.forecast.engine import forecast_engine
from reportgen.forecast.figures import NASA_CAP, figures_of, judge
from reportgen.forecast.fitting import with_life_model
from reportgen.forecast.plan import make_plan
from reportgen.forecast.results import Forecast
from reportgen.training.options import TrainingOptions
from reportgen.training.train import train_detector

SUBSETS = ("FD001", "FD002", "FD003", "FD004")
SEEDS = (0, 1, 2)
FOLDS = 5
REVIEW = 10  # cycles
AIRLINE_SEEDS = range(7000, 7040)  # none had a part in tuning
TODAY = date(2026, 6, 30)


def forecasts(detector: Detector, fleet: Fleet) -> list[tuple[Assessment, Forecast]]:
    scored = score_fleet(detector, fleet)
    found = [assess_engine(each, detector) for each in scored]
    return [(one, forecast_engine(each, one, detector, fleet)) for each, one in zip(scored, found, strict=True)]


def part(history: History, rows: np.ndarray | slice, renumber: bool = False) -> History:
    cycles = history.cycles[rows]
    return replace(history, cycles=cycles - renumber * (cycles[0] - 1), values=history.values[rows], gaps=())


def at_last_cycle(detector: Detector, fleet: Fleet) -> tuple[ForecastFigures, int]:
    made = [forecast for _, forecast in forecasts(detector, fleet)]
    rows = [
        np.array([[history.remaining_life, each.cycles_left, np.inf if each.withheld else each.low, each.high]], float)
        for history, each in zip(fleet.histories, made, strict=True)
    ]
    figures = figures_of(rows, NASA_CAP)
    assert figures is not None
    return figures, sum(each.withheld is not None for each in made)


def test_files(subset: str, keep: Path | None) -> Iterator[list[str]]:
    fleet = read_fleet(Path(os.environ["REPORTGEN_TEST_DATA"], "cmapss"), subset=subset, part="test")
    rng = np.random.default_rng(0)
    cases = {subset: fleet.histories}
    if subset == "FD004":
        kept = (np.r_[rng.random(len(each.cycles) - 1) >= 0.3, True] for each in fleet.histories)
        cases["FD004, 30% of flights missing"] = tuple(map(part, fleet.histories, kept, strict=True))
        cases["FD004, last 40 flights"] = tuple(part(each, slice(-40, None)) for each in fleet.histories)
        cases["The same, numbered from 1"] = tuple(part(each, slice(-40, None), True) for each in fleet.histories)
    base, started = trained_detector(subset, keep), time.process_time()
    detectors = [with_life_model(base, training_fleet(subset), seed) for seed in SEEDS]
    seconds = (time.process_time() - started) / len(SEEDS)
    for name, histories in cases.items():
        results = [at_last_cycle(each, replace(fleet, histories=histories)) for each in detectors]
        columns = zip(
            *(
                (
                    f"{each.overall.rmse:.1f}",
                    f"{each.overall.nasa_score * each.engines:.0f}",
                    f"{100 * each.overall.coverage:.0f}",
                    f"{each.bands[0].width:.1f}",
                    str(withheld),
                )
                for each, withheld in results
            ),
            strict=True,
        )
        yield [name, *map(", ".join, columns), f"{seconds:.0f}"]


def policy(subset: str, keep: Path | None) -> Iterator[list[str]]:
    """The fixed age is the best in hindsight: the greatest that has no more failures than the forecast had."""
    base, fleet = trained_detector(subset, keep), training_fleet(subset)
    pairs = []
    for fold in range(FOLDS):
        seen = tuple(each for place, each in enumerate(fleet.histories) if place % FOLDS != fold)
        unseen = replace(fleet, histories=fleet.histories[fold::FOLDS])
        made = forecasts(with_life_model(base, replace(fleet, histories=seen), 0), unseen)
        pairs += zip(unseen.histories, (replace(each, horizon=NASA_CAP) for _, each in made), strict=True)
    lives = np.array([history.cycles[-1] for history, _ in pairs])
    removed = np.array([_removal(history, forecast) for history, forecast in pairs])
    failures = int((removed >= lives).sum())
    age = np.sort(lives)[failures] - 1
    figures = judge(pairs)
    assert figures is not None
    yield [
        subset,
        f"{figures.overall.rmse:.1f}",
        f"{100 * figures.overall.coverage:.0f}",
        f"{failures} of {len(lives)}",
        f"{100 * removed.sum() / lives.sum():.1f}",
        f"{age}",
        f"{100 * np.minimum(lives, age).sum() / lives.sum():.1f}",
    ]


def _removal(history: History, forecast: Forecast) -> int:
    """An engine with no figure at a review keeps flying."""
    assert forecast.track is not None
    cycles = forecast.track.cycles
    return int(cycles[(cycles % REVIEW == 0) & (forecast.track.low <= REVIEW)].min(initial=history.cycles[-1]))


def airline(marked: bool) -> list[str]:
    """Fleets of 24 worn engines, reviewed 120 days before their record ends, and fleets of healthy ones."""
    review = TODAY - timedelta(120)
    detector = train_detector(simulate_airline(24, seed=6999).fleet, TrainingOptions(histories="healthy"))
    covered, near, counts, troubled = [], [], [], []
    for seed in AIRLINE_SEEDS:
        rng = np.random.default_rng(seed)
        plans = [replace(plan, margin=rng.uniform(-4, 16)) for plan in plan_airline(24, seed=seed, flights=2500)]
        simulated = simulate_airline(plans, seed=seed, mark_washes=marked, until=review)
        zero = {name: truth.zero_margin_cycle or 10**6 for name, truth in simulated.truth.items()}
        flying = tuple(each for each in simulated.fleet.histories if zero[each.engine] > each.cycles[-1])
        made = {
            one.engine: (one, each) for one, each in forecasts(detector, replace(simulated.fleet, histories=flying))
        }
        removals = 0
        for name, (one, each) in made.items():
            left, truth = zero[name] - one.last_cycle, simulated.truth[name]
            covered.append(each.low is not None and each.low <= left <= (np.inf if each.high is None else each.high))
            near += [covered[-1]] * (each.cycles_left is not None)
            day = truth.times[zero[name] - truth.plan.first_cycle :][:1].astype("datetime64[D]")
            removals += int((day <= np.datetime64(review) + 90).sum())
        plan = make_plan({name: each for name, (_, each) in made.items()}, review)
        assert plan is not None
        counts.append(
            (plan.removals[-1].low <= removals <= plan.removals[-1].high, plan.removals[-1].expected, removals)
        )

        healthy = simulate_airline(8, seed=seed, flights=int(rng.integers(100, 2500)), mark_washes=marked).fleet
        for history, (one, each) in zip(healthy.histories, forecasts(detector, healthy), strict=True):
            troubled.append(one.status is Status.NORMAL and with_forecast(one, each, history, TODAY, 14) != one)
    held, expected, true = np.mean(counts, axis=0)
    return [
        "Marked" if marked else "Unmarked",
        f"{100 * np.mean(covered):.0f} of {len(covered)}",
        f"{100 * np.mean(near):.0f} of {len(near)}",
        f"{100 * held:.0f} of {len(counts)}",
        f"{expected:.1f}, {true:.1f}",
        f"{sum(troubled)} of {len(troubled)}",
    ]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subsets", nargs="*", default=SUBSETS)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--table", choices=("test", "policy", "airline"))
    options = parser.parse_args(arguments)
    if options.table in (None, "test"):
        header = ["Test file", "RMSE", "NASA's score", "Coverage, %", "Width in the last 30", "Withheld", "Fitting, s"]
        print_table(header, (row for subset in options.subsets for row in test_files(subset, options.keep)))
    if options.table in (None, "policy"):
        header = ["Subset", "RMSE", "Coverage, %", "Failures", "Life used, %", "Best fixed age", "Its life used, %"]
        print_table(header, (row for subset in options.subsets for row in policy(subset, options.keep)))
    if options.table in (None, "airline"):
        header = ["Washes", "Interval holds, %", "Where there is a figure", "90-day range holds, %"]
        header += ["Removals expected, true", "Healthy engines put on watch"]
        print_table(header, map(airline, (False, True)))


if __name__ == "__main__":
    main()
