"""Simulated fleets as the tables that users keep."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.detector.bundle import open_detector, save_detector
from reportgen.fleet.reading.headers import NASA_ORDER
from reportgen.fleet.simulator import EnginePlan, simulate_fleet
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
