import json
from dataclasses import replace

import numpy as np
import pytest

from reportgen.errors import InputError
from reportgen.fleet.datasets.demo import demo_fleet
from reportgen.fleet.history import ColumnReading, Fitting
from reportgen.fleet.reading.read import read_fleet
from reportgen.fleet.snapshot import content_hash, fleet_from_files, fleet_to_files, only_engines
from reportgen.tables.source import Source
from tests.fleet.frames import assert_identical, export_of, stored


def with_first(fleet, **changes):
    return replace(fleet, histories=(replace(fleet.histories[0], **changes), *fleet.histories[1:]))


def test_a_fleet_comes_back_as_it_was(tmp_path):
    fleet = replace(
        with_first(demo_fleet(), dates=None, remaining_life=None, shop_visits=(40,)),
        sources=(Source("../a b.csv", "0" * 64, b"one"), Source("../A b.csv", "1" * 64, b"two")),
        columns=(ColumnReading("Tail", "engine"),),
        notes=("A note.",),
    )
    fleet.histories[1].values[3, 4] = np.nan
    again = stored(fleet, tmp_path)

    assert fleet_to_files(again) == fleet_to_files(fleet)
    assert [source.content for source in again.sources] == [b"one", b"two"]
    assert (again.simulated, again.catalogue, again.notes) == (True, fleet.catalogue, fleet.notes)
    for before, after in zip(fleet.histories, again.histories, strict=True):
        np.testing.assert_equal(vars(after), vars(before))


def test_the_hash_follows_the_content_and_not_the_file():
    fleet = demo_fleet()
    first = fleet.histories[0]
    changes = [
        {"engine": "other"},
        {"cycles": first.cycles + 1},
        {"values": first.values * (1 + 1e-15)},
        {"remaining_life": None},
        {"dates": first.dates + np.timedelta64(1, "D")},
        {"shop_visits": (5,)},
        {"washes": (5,)},
        {"repairs": (5,)},
        {"fittings": (Fitting(1, "N1", "2"),)},
    ]
    assert len({content_hash(fleet), *(content_hash(with_first(fleet, **change)) for change in changes)}) == 10
    assert content_hash(replace(fleet, sources=(Source("a.csv", ""),))) == content_hash(fleet)


@pytest.mark.parametrize("name", ["fleet.json", "cycles.npy", "values.npy", "dates.npy"])
def test_a_cut_file_is_refused(tmp_path, name):
    stored(demo_fleet(), tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged"):
        fleet_from_files(tmp_path)


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "fleet.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(InputError, match="format version 3"):
        fleet_from_files(tmp_path)


def test_a_fleet_cut_down_keeps_no_trace_of_the_rest(saved, tmp_path):
    export = (
        export_of().assign(Secret=1).replace({"ESN": {"875002": "RIVAL", "875003": "GONE"}, "Tail": {"N1": "THEIRS"}})
    )
    week = export[export.ESN != "GONE"].assign(EGT=export.EGT + 1, RUL=export.EGT)
    fleet = read_fleet(saved(week, "b.csv"), earlier=read_fleet(saved(export, "a.csv")))
    traces = [b"RIVAL", b"GONE", b"THEIRS", b"Secret"]
    assert all(trace in fleet_to_files(fleet)["fleet.json"] for trace in traces)

    own = stored(only_engines(fleet, ["875001"]), tmp_path / "own")
    assert not [trace for trace in traces for content in fleet_to_files(own).values() if trace in content]
    assert_identical(own, replace(fleet, histories=fleet.histories[:1]))
    assert (own.sources, own.corrections) == (fleet.sources, fleet.corrections[:1])
    assert not any(source.content for source in stored(fleet, tmp_path / "bare", originals=False).sources)
