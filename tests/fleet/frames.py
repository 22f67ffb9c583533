"""Simulated fleets as the tables that users keep."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.detector.bundle import open_detector, save_detector
from reportgen.fleet.reading.headers import NASA_ORDER
from reportgen.fleet.simulator import EnginePlan, simulate_fleet
from reportgen.fleet.snapshot import fleet_from_files, fleet_to_files
from reportgen.resources import DEMO_DETECTOR

FLEET = simulate_fleet(
    [EnginePlan("1", 200, 30), EnginePlan("2", 170, 14), EnginePlan("10", 180, 175, first_cycle=150)],
    seed=5,
    conditions=6,
)
LIVES = [170, 156, 5]


def frame_of(fleet=FLEET):
    """In NASA's order of columns."""
    parts = [
        pd.DataFrame(history.values, columns=fleet.features).assign(engine=history.engine, cycle=history.cycles)
        for history in fleet.histories
    ]
    return pd.concat(parts, ignore_index=True)[["engine", "cycle", *NASA_ORDER]]


def save_detector_for_files(folder):
    """The demo detector as training on its fleet's table would leave it: a table does not say that it is simulated."""
    demo = open_detector(DEMO_DETECTOR)
    save_detector(replace(demo, card=replace(demo.card, simulated=False)), folder)
    return folder


def assert_same(fleet, expected=FLEET, ids=None):
    assert fleet.features == expected.features
    assert [history.engine for history in fleet.histories] == (ids or [h.engine for h in expected.histories])
    for got, wanted in zip(fleet.histories, expected.histories, strict=True):
        np.testing.assert_array_equal(got.cycles, wanted.cycles)
        np.testing.assert_array_equal(got.values, wanted.values)
        assert got.gaps == wanted.gaps


def lives(fleet):
    return [history.remaining_life for history in fleet.histories]


def export_of(engines=3, flights=40, seed=0, missing=0.2, phases=("TAKEOFF", "CRUISE")):
    """An airline's export, in order of time. Flights cross midnight, and each snapshot may be missing."""
    random = np.random.default_rng(seed)
    parts = []
    for number in range(engines):
        flown = np.arange(flights)
        starts = pd.Timestamp("2026-01-25 23:40") + pd.to_timedelta(
            random.integers(200, 400, flights).cumsum() - 200, "min"
        )
        for place, phase in enumerate(phases):
            part = {
                "ESN": str(875001 + number),
                "Tail": np.where((flown >= 25) & (number == 0), "N9", f"N{number}"),
                "Position": number % 2 + 1,
                "Timestamp": starts + pd.to_timedelta(place * 45 + random.integers(0, 9, flights), "min"),
                "CSN": 1000 * number + 100 + flown,
                "Phase": phase,
                "ALT": 500.0 + 30_000 * bool(place) + random.integers(0, 999, flights),
                "EGT": 780.0 - 170 * bool(place) + random.integers(-9, 9, flights),
                "FF": 3800.0 - 2800 * bool(place) + random.integers(-99, 99, flights),
                "VIB1": random.integers(50, 99, flights) / 100,
                "EGTM": np.nan if place else 50.0 + random.integers(-9, 9, flights),
                "Wash": np.where(np.isin(flown, [10, 30]), "yes", ""),
            }
            parts.append(pd.DataFrame(part)[(random.random(flights) >= missing) | np.isin(flown, [0, 10, 25, 30])])
    return pd.concat(parts).sort_values("Timestamp", kind="stable", ignore_index=True)


def assert_identical(fleet, expected):
    """Bit for bit, in all that a run reads or stores of the engines."""
    assert (fleet.features, fleet.phases, fleet.catalogue) == (expected.features, expected.phases, expected.catalogue)
    for got, wanted in zip(fleet.histories, expected.histories, strict=True):
        np.testing.assert_equal(vars(got) | {"snapshots": None}, vars(wanted) | {"snapshots": None})
        assert got.snapshots.labels == wanted.snapshots.labels
        assert got.snapshots.rows.tobytes() == wanted.snapshots.rows.tobytes()


def stored(fleet, folder, **options):
    """The fleet as the next run finds it."""
    for name, content in fleet_to_files(fleet, **options).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return fleet_from_files(folder)
