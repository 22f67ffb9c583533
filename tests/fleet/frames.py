"""Simulated fleets as the tables that users keep."""

import numpy as np
import pandas as pd

from reportgen.fleet.names import NASA_ORDER
from reportgen.fleet.simulator import EnginePlan, simulate_fleet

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


def assert_same(fleet, expected=FLEET, ids=None):
    assert fleet.features == expected.features
    assert [history.engine for history in fleet.histories] == (ids or [h.engine for h in expected.histories])
    for got, wanted in zip(fleet.histories, expected.histories, strict=True):
        np.testing.assert_array_equal(got.cycles, wanted.cycles)
        np.testing.assert_array_equal(got.values, wanted.values)
        assert got.gaps == wanted.gaps


def lives(fleet):
    return [history.remaining_life for history in fleet.histories]
