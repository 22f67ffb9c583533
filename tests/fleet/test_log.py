import pandas as pd
import pytest

from reportgen.errors import InputError
from reportgen.fleet.log import log_rows, with_log
from reportgen.fleet.reading.read import read_fleet
from reportgen.fleet.snapshot import content_hash
from tests.fleet.frames import assert_identical, export_of, frame_of, stored

EXPORT = export_of(missing=0)
FLEET = read_fleet(EXPORT)
DAYS = EXPORT[EXPORT.ESN == "875001"].groupby("CSN").Timestamp.min()
HEADER = "engine,date,cycle,event,note,by\n"
LOG = HEADER + (
    "875001,2026-01-28,,Water wash,,\n"
    "875001,,110,wash,also in the data,\n"
    "875001,,135,repair,'=valve,Shift B\n"
    '875001,2026-01-31,,acknowledged,"booked, for May",Shift A\n'
    "875002,,1120,shop visit,,\n"
    "875003,2026-02-01,2130,,EGT up,\n"
)


def test_the_logs_work_marks_the_history_and_its_remarks_are_kept(saved):
    first, second, third = with_log(FLEET, saved(LOG)).histories
    assert first.washes == tuple(sorted({110, 130, DAYS[DAYS >= "2026-01-28"].index[0]}))
    assert (first.repairs, second.shop_visits, third.log) == ((135,), (1120,), ())
    remarks = {entry.event: (entry.cycle, entry.note, entry.by) for entry in first.log}
    assert remarks["acknowledged"] == (DAYS[DAYS < "2026-02-01"].index[-1], "booked, for May", "Shift A")
    assert remarks["repair"] == (134, "=valve", "Shift B")


def test_a_log_replaces_the_earlier_one_and_only_its_marks(saved, tmp_path):
    logged = stored(with_log(FLEET, saved(LOG, "old.csv")), tmp_path / "run")
    assert content_hash(logged) != content_hash(FLEET)
    cleared = with_log(logged, saved(HEADER, "new.csv"))
    assert_identical(cleared, FLEET)
    assert [source.name for source in cleared.sources] == ["new.csv"]


def test_a_log_written_out_reads_back_the_same(saved):
    logged = with_log(FLEET, saved(LOG))
    rows = pd.DataFrame(log_rows(logged)).replace("=valve", "'=valve")
    assert_identical(with_log(FLEET, saved(rows, "log.xlsx")), logged)


def test_an_entry_after_the_last_flight_finds_its_place_when_flights_arrive(saved):
    log = saved(HEADER + "875001,2026-02-01,,repair,,\n875001,2026-01-31,,removed,,\n")
    before = with_log(read_fleet(EXPORT[EXPORT.Timestamp < "2026-01-30"]), log)
    assert before.histories[0].repairs == ()
    assert_identical(read_fleet(EXPORT[EXPORT.Timestamp >= "2026-01-30"], earlier=before), with_log(FLEET, log))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("875009,2026-01-28,,wash,,", "column 'engine': the data has no engine '875009'"),
        ("875001,2026-01-28,,painted,,", "column 'event': 'painted' is none of"),
        ("875001,2026-01-28,,,seen,Shift A", "column 'event'"),
        ("875001,soon,,wash,,", "column 'date': 'soon' is not a date"),
        ("875001,01/02/2026,,wash,,", "column 'date'.*could be.*Write it as"),
        ("875001,2062-01-28,,wash,,", "column 'date'.*over a year after"),
        ("875001,,1400,wash,,", "column 'cycle'.*ends at cycle 139"),
        ("875001,,,wash,,", "needs a date or a cycle"),
    ],
)
def test_a_wrong_entry_is_refused_by_row(saved, row, cause):
    with pytest.raises(InputError, match=rf"log\.csv, row 3.*{cause}"):
        with_log(FLEET, saved(f"{HEADER}875002,,1120,wash,,\n{row}\n", "log.csv"))


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y"])
def test_a_flights_cycle_beside_its_date_shows_the_order_of_day_and_month(saved, spelling):
    cycle, day = next(DAYS[DAYS >= "2026-02-01"].items())
    log = saved(f"{HEADER}875001,{day:{spelling}},{cycle},,,\n875002,{day:{spelling}},,wash,,\n")
    assert with_log(FLEET, log).histories[1].log[0].day == day.date()


def test_a_date_cannot_be_placed_in_data_without_dates(saved):
    with pytest.raises(InputError, match="needs a cycle"):
        with_log(read_fleet(frame_of()), saved(HEADER + "1,2026-01-28,,wash,,\n"))
