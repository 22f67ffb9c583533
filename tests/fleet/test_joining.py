"""Exports that continue each other."""

from dataclasses import replace

import numpy as np
import pytest

from reportgen.errors import InputError
from reportgen.fleet.history import Correction
from reportgen.fleet.joining import join
from reportgen.fleet.reading.read import read_fleet
from reportgen.fleet.simulator import simulate_airline
from reportgen.tables import limits
from tests.fleet import frames
from tests.fleet.frames import assert_identical, export_of, frame_of, lives, stored

EXPORT = export_of()
WHOLE = read_fleet(EXPORT)
EARLY, LATE = EXPORT[EXPORT.CSN % 1000 < 125], EXPORT[EXPORT.CSN % 1000 >= 120]

SHAPES = {
    "counted": lambda f: f,
    "timed": lambda f: f.drop(columns="CSN"),
    "timed, any phases": lambda f: f.drop(columns="CSN").replace({"Phase": {"TAKEOFF": "b", "CRUISE": "a"}}),
    "timed, with flight numbers": lambda f: f.assign(Flight=400 + f.CSN % 3).drop(columns="CSN"),
    "running counts": lambda f: f.assign(
        Wash=f.CSN % 100 // 9, Overhaul=np.where(f.CSN % 100 > 20, "2026-01-30", "2020-01-01")
    ),
    "sparse aircraft": lambda f: f.assign(Tail=f.Tail.where(f.index % 5 == 0)),
    "capped life": lambda f: f.assign(RUL=(150 + 30 * f.Position - f.CSN % 1000).clip(upper=60)),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("split", ["in time", "overlapping", "at random"])
def test_any_split_joined_in_turn_equals_the_whole(saved, tmp_path, shape, split):
    seed = list(SHAPES).index(shape) + len(split)
    random, export = np.random.default_rng(seed), SHAPES[shape](export_of(seed=seed))
    cuts = np.sort([20, 21, *random.choice(np.arange(22, len(export)), 3, replace=False)])
    parts = np.split(random.permutation(len(export)) if split == "at random" else np.arange(len(export)), cuts)
    if split == "overlapping":
        parts = [np.arange(max(part[0] - 7, 0), part[-1] + 1) for part in parts]
    fleet = None
    for week, part in enumerate(parts):
        fleet = stored(
            read_fleet(saved(export.iloc[part].dropna(axis=1, how="all")), earlier=fleet), tmp_path / str(week)
        )
        assert not fleet.corrections
    assert_identical(fleet, read_fleet(export))


def test_a_folder_or_several_files_in_any_order(saved, tmp_path):
    paths = [saved(LATE, "a.xlsx"), saved(EARLY.assign(EGT=EARLY.EGT.mask(EARLY.CSN == 122, 1)), "b.csv")]
    for ignored in ("~$a.xlsx", "README.txt", "report.pdf"):
        saved("?", ignored)
    for data in (tmp_path, paths, paths[::-1]):
        fleet = read_fleet(data)
        assert_identical(fleet, WHOLE)
        assert (fleet.absent, fleet.corrections) == ((), (Correction("875001", 122, 122, 1),))
        assert [source.name for source in fleet.sources] == ["b.csv", "a.xlsx"]


def test_a_correction_wins_and_is_listed_that_week_only():
    wrong = EARLY.assign(FF=EARLY.FF.mask(EARLY.CSN.isin([1120, 1123]), 0))
    fleet = read_fleet(LATE, earlier=read_fleet(wrong))
    assert_identical(fleet, WHOLE)
    assert fleet.corrections == (Correction("875002", 1120, 1123, 2),)
    assert read_fleet(LATE, earlier=fleet).corrections == ()


def test_an_empty_cell_takes_nothing_away():
    assert_identical(read_fleet(EXPORT.assign(EGT=np.nan, Wash="", Tail=""), earlier=WHOLE), WHOLE)


@pytest.mark.parametrize("old", [EARLY, EXPORT.sort_values(["ESN", "CSN"])[:90]])
def test_an_older_or_truncated_export_overrules_nothing(old):
    fleet = join(WHOLE, read_fleet(old.assign(EGT=old.EGT - 50, Wash=old.Wash.replace("yes", "no"), Tail="N5")))
    assert_identical(fleet, WHOLE)
    assert not fleet.corrections
    assert "ends earlier" in fleet.notes[-1]


def test_an_absent_engine_is_kept_until_it_returns():
    fleet = read_fleet(LATE[LATE.ESN != "875002"], earlier=read_fleet(EARLY))
    assert (fleet.absent, fleet.histories[1].cycles[-1]) == (("875002",), EARLY[EARLY.ESN == "875002"].CSN.max())
    fleet = read_fleet(LATE, earlier=fleet)
    assert fleet.absent == ()
    assert_identical(fleet, WHOLE)


def test_a_week_of_one_flight_an_engine_or_without_a_column():
    last = EXPORT.index.isin(EXPORT.groupby("ESN").tail(1).index)
    with pytest.raises(InputError, match="only one row per engine"):
        read_fleet(EXPORT[last])
    fleet = read_fleet(EXPORT[last].drop(columns="FF"), earlier=read_fleet(EXPORT[~last]))
    assert_identical(fleet, read_fleet(EXPORT.assign(FF=EXPORT.FF.mask(last))))


def test_a_history_of_one_phase_continues_without_its_column():
    early, late, whole = (frame[frame.Phase == "CRUISE"] for frame in (EARLY, LATE, EXPORT))
    assert_identical(read_fleet(late, earlier=read_fleet(early.drop(columns="Phase"))), read_fleet(whole))


def test_a_week_inherits_the_order_of_day_and_month(saved):
    export = EXPORT.assign(Timestamp=EXPORT.Timestamp.dt.strftime("%d/%m/%Y %H:%M"))
    unclear = saved(export[EXPORT.Timestamp >= "2026-02-01"], "a.csv")
    clear = saved(export[EXPORT.Timestamp < "2026-02-01"], "b.csv")
    with pytest.raises(InputError, match="could be"):
        read_fleet(unclear)
    assert_identical(read_fleet(unclear, earlier=read_fleet(clear)), WHOLE)
    assert_identical(read_fleet([unclear, clear]), WHOLE)


def test_remaining_life_counts_down_with_the_new_flights():
    frame = frame_of()
    is_new = (frame.engine == "1") & (frame.cycle > 20)
    earlier = read_fleet(frame[~is_new], rul=[180, 156, 5])
    assert lives(read_fleet(frame[is_new], earlier=earlier)) == frames.LIVES
    assert lives(read_fleet(frame[is_new], earlier=earlier, rul=[7])) == [7, 156, 5]
    assert lives(read_fleet(frame[is_new].assign(overhaul=lambda f: f.cycle == 25), earlier=earlier))[0] is None


def test_a_fleet_that_no_table_gave_is_continued_too():
    whole = simulate_airline(2, seed=1, flights=300, mark_washes=True)
    table = whole.table()
    half = [replace(h, cycles=h.cycles[:99], values=h.values[:99], dates=h.dates[:99]) for h in whole.fleet.histories]
    late = table[table.groupby("engine").cumcount() > 150]
    fleet = join(replace(whole.fleet, histories=tuple(half)), read_fleet(late))
    assert fleet.simulated
    for got, wanted in zip(fleet.histories, whole.fleet.histories, strict=True):
        np.testing.assert_array_equal(
            got.values[:, [fleet.features.index(f) for f in whole.fleet.features]], wanted.values
        )
        assert (got.washes, got.fittings[-1].tail) == (wanted.washes, wanted.fittings[-1].tail)


def test_a_history_cut_at_a_cycle_is_the_export_of_that_time():
    cut = read_fleet(EXPORT, rul=[9, 9, 9]).histories[0].up_to(110)
    early = read_fleet(EXPORT[EXPORT.CSN <= 110], rul=[cut.remaining_life]).histories[0]
    assert cut.remaining_life == 9 + WHOLE.histories[0].cycles[-1] - 110
    np.testing.assert_equal(vars(cut) | {"snapshots": None}, vars(early) | {"snapshots": None})


REFUSED = {
    "Cycles must count on": lambda f: f[f.Timestamp > "2026-02-01"].assign(CSN=lambda f: f.CSN - 30),
    "a count of cycles": lambda f: f.drop(columns="CSN"),
    "a phase column": lambda f: f[f.Phase == "CRUISE"].drop(columns="Phase"),
    "EGT is in K here and in °C": lambda f: f.rename(columns={"EGT": "EGT (K)"}),
    "look like one engine": lambda f: f[f.CSN % 1000 >= 125].assign(ESN=lambda f: "0" + f.ESN),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_continue_a_history_is_refused(cause):
    with pytest.raises(InputError, match=cause):
        read_fleet(REFUSED[cause](LATE), earlier=read_fleet(EARLY))


def test_beyond_the_limit_the_earliest_files_are_kept_by_hash(saved, monkeypatch):
    paths = [saved(EARLY, "a.csv"), saved(LATE, "b.csv")]
    monkeypatch.setattr(limits, "KEPT_BYTES", paths[0].stat().st_size + 1)
    assert [source.content for source in read_fleet(paths).sources] == [b"", paths[1].read_bytes()]
