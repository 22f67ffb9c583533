from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reportgen.detector.fingerprints import fleet_fingerprints, shared_engines
from reportgen.fleet.simulator import simulate_fleet

TRAINING = simulate_fleet(8, seed=1, to_failure=True)


def card(features=TRAINING.features[:21], fleet=TRAINING):
    return SimpleNamespace(fingerprints=fleet_fingerprints(fleet, features), fingerprint_features=features)


def holding(values):
    return replace(
        TRAINING, histories=(replace(TRAINING.histories[0], engine="N1", cycles=np.arange(len(values)), values=values),)
    )


@given(start=st.integers(0, 120), rows=st.integers(20, 30))
def test_an_excerpt_is_recognised_under_another_id_in_single_precision(start, rows):
    source = TRAINING.histories[3]
    excerpt = source.values[start : start + rows].astype(np.float32).astype(float)
    assert shared_engines(card(), holding(excerpt)) == [("N1", source.engine)]


def test_other_engines_with_the_same_ids_are_not_shared():
    others = simulate_fleet(8, seed=2, to_failure=True)
    assert shared_engines(card(), others) == []
    assert shared_engines(card(("sensor17",)), others) == []


def test_constant_or_empty_readings_identify_nobody():
    for value in (1.0, np.nan):
        blank = holding(np.full((60, 24), value))
        assert shared_engines(card(fleet=blank), blank) == []


def test_a_fleet_without_the_fingerprints_columns_shares_nothing():
    assert shared_engines(card(), SimpleNamespace(features=("egt",))) == []
