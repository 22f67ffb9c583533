"""A run that continues another."""

import json
import shutil
from dataclasses import replace
from datetime import date

import pytest

import reportgen
from reportgen.cli.main import main
from reportgen.fleet.simulator import EnginePlan, simulate_fleet
from reportgen.progress import Progress
from reportgen.store.record import encode_record
from tests.fleet.frames import frame_of

PLANS = [EnginePlan("A", 200, 199), EnginePlan("B", 400, 199, wear="none"), EnginePlan("C", 400, 199, wear="none")]
ROWS = frame_of(simulate_fleet(PLANS, seed=5))
FIRST = 190  # by then A is in alert


def rows(first=1, last=FIRST, engines="ABC"):
    return ROWS[ROWS.cycle.between(first, last) & ROWS.engine.isin(list(engines))]


class Steps(Progress):
    def __init__(self, stop_after=None):
        self.explained, self.stop_after = (0, 0), stop_after

    def step(self, stage, done, total):
        if stage == "Explaining cycles":
            self.explained = done, total
            if self.stop_after and done >= self.stop_after:
                raise KeyboardInterrupt


def run(data, out, **options):
    result = reportgen.run(data, out=out, format="html", jobs=1, **options)
    assert not result.failures
    return result


def changes(result):
    return [(change.engine, change.kind) for change in result.record.changes]


def standings(result):
    return {engine.engine: engine.standing for engine in result.record.engines}


def statuses(result):
    return {engine.engine: engine.status for engine in result.record.engines}


def log(folder, *lines):
    (folder / "log.csv").write_text("\n".join(["engine,cycle,event,note,by", *lines]))
    return folder / "log.csv"


@pytest.fixture(scope="module")
def first(tmp_path_factory, file_detector):
    result = run(rows(), tmp_path_factory.mktemp("first"), model=file_detector)
    assert statuses(result) == {"A": "alert", "B": "normal", "C": "normal"}
    assert standings(result) == {"A": "new", "B": "quiet", "C": "quiet"}
    return result


def test_a_week_with_seven_new_flagged_cycles_explains_seven(first, tmp_path, file_detector):
    moved, steps = shutil.copytree(first.folder, tmp_path / "first"), Steps()
    week = run(rows(FIRST + 1, FIRST + 7), tmp_path / "week", previous=moved, progress=steps)
    assert week.scores.flagged.sum() - first.scores.flagged.sum() == 7
    assert steps.explained == (7, 7)
    assert (standings(week)["A"], changes(week)) == ("open", [])

    shutil.rmtree(moved)
    whole = run(rows(last=FIRST + 7, engines="A"), tmp_path / "whole", model=file_detector)
    for name in ("results/attributions.csv", "results/checks.csv", "engines/A/explanations.npz"):
        assert (week.folder / name).read_bytes() == (whole.folder / name).read_bytes()
    assert reportgen.explain(week, "A", FIRST).flagged


def test_a_corrected_reading_is_explained_again_and_reported(first, tmp_path):
    again, steps = rows(FIRST - 1, FIRST + 1).copy(), Steps()
    again.loc[(again.engine == "A") & (again.cycle == FIRST), "sensor4"] += 1
    week = run(again, tmp_path, previous=first, engines="A", progress=steps)
    assert steps.explained == (2, 2)
    assert "corrected" in (week.folder / "index.html").read_text().lower()


def test_an_interrupted_run_keeps_what_it_explained_of_an_engine(first, tmp_path, file_detector):
    stopped, resumed = Steps(stop_after=1), Steps()
    with pytest.raises(KeyboardInterrupt):
        run(rows(engines="A"), tmp_path, model=file_detector, progress=stopped)
    result = run(rows(engines="A"), tmp_path, model=file_detector, progress=resumed)
    done, total = stopped.explained
    assert 0 < done < total
    assert resumed.explained == (total - done, total - done)
    assert result.attributions.equals(first.attributions)


def test_an_older_export_clears_nothing(first, tmp_path):
    older = reportgen.evaluate(rows(last=60), previous=first, out=tmp_path)
    assert (statuses(older), changes(older)) == (statuses(first), [])


def test_an_absent_engine_keeps_its_history_and_its_alert(first, tmp_path):
    week = reportgen.evaluate(rows(FIRST + 1, FIRST + 3, "BC"), previous=first, out=tmp_path / "1")
    assert (changes(week), statuses(week)["A"], standings(week)["A"]) == ([("A", "missing")], "alert", "open")
    back = reportgen.evaluate(rows(FIRST + 1, FIRST + 4), previous=week, out=tmp_path / "2")
    assert (changes(back), statuses(back)["A"]) == ([], "alert")
    assert back.scores.query("engine == 'A'").cycle.tolist() == list(range(10, FIRST + 5))


def test_what_no_reader_saw_is_still_new(tmp_path, file_detector):
    def evaluate(first, last, previous, **options):
        return reportgen.evaluate(rows(first, last), previous=previous, out=tmp_path / str(last), **options)

    early = run(rows(last=60), tmp_path / "early", model=file_detector, engines="B")
    unread = evaluate(61, 189, early)
    assert (standings(unread)["A"], changes(unread)) == ("new", [])
    assert standings(evaluate(190, 190, unread))["A"] == "new"


def test_an_engine_left_out_for_a_week_is_not_new_again(first, tmp_path):
    part = run(rows(FIRST + 1, FIRST + 1), tmp_path / "part", previous=first, engines="B")
    assert not changes(part)
    whole = reportgen.evaluate(rows(FIRST + 2, FIRST + 2), previous=part, out=tmp_path / "whole")
    assert (standings(whole)["A"], changes(whole)) == ("open", [])


def test_an_acknowledgement_changes_no_status_and_outlasts_its_file(first, tmp_path):
    path = log(tmp_path, f"A,{FIRST},acknowledged,=Booked,JB")
    week = reportgen.evaluate(rows(FIRST + 1, FIRST + 1), previous=first, log=path, out=tmp_path / "1")
    later = reportgen.evaluate(rows(FIRST + 2, FIRST + 2), previous=week, out=tmp_path / "2")
    for result in (week, later):
        top = result.record.engines[0]
        assert (top.status, top.standing, top.note, top.noted_by) == ("alert", "in_hand", "=Booked", "JB")
        assert result.engines.acknowledged.tolist() == [1, 0, 0]


@pytest.mark.parametrize("continued", [True, False])
def test_an_acknowledged_watch_that_becomes_an_alert_is_new(tmp_path, file_detector, continued):
    options = {"model": file_detector, "log": log(tmp_path, "A,165,acknowledged,,JB")}
    before = reportgen.evaluate(rows(last=165), out=tmp_path / "1", **options)
    assert (statuses(before)["A"], standings(before)["A"]) == ("watch", "in_hand")
    after = reportgen.evaluate(rows(), out=tmp_path / "2", previous=before if continued else None, **options)
    assert (statuses(after)["A"], standings(after)["A"]) == ("alert", "new")


def test_a_removed_engine_is_off_the_list_until_it_flies_again(first, tmp_path):
    path = log(tmp_path, f"A,{FIRST},removed,,JB")
    off = reportgen.evaluate(rows(FIRST + 1, FIRST + 3, "BC"), previous=first, log=path, out=tmp_path / "1")
    assert (standings(off)["A"], changes(off)) == ("removed", [])
    assert all(each.expected < 0.5 for each in off.record.removals if each.within == 30)
    flying = reportgen.evaluate(rows(FIRST + 1, FIRST + 4), previous=off, log=path, out=tmp_path / "2")
    assert (statuses(flying)["A"], standings(flying)["A"]) == ("alert", "open")


def test_the_starter_log_reads_back_empty_and_filled_in(first, tmp_path):
    starter = first.folder / "log.csv"
    assert standings(reportgen.evaluate(previous=first, log=starter, out=tmp_path / "1"))["A"] == "open"
    filled = shutil.copytree(first.folder, tmp_path / "first") / "log.csv"
    filled.write_text(starter.read_text().replace(f"{FIRST},,,,", f"{FIRST},acknowledged,Pedido el módulo,JB,", 1))
    assert reportgen.mail(
        filled.parent, sender="a@example.org", to="b@example.org", ledger=tmp_path / "ledger"
    ).messages
    assert reportgen.verify(reportgen.package(filled.parent, tmp_path / "evidence.zip")).passed
    week = run(None, tmp_path / "2", previous=filled.parent, log=filled, engines="A")
    assert standings(week)["A"] == "in_hand"
    assert "acknowledged,Pedido el módulo,JB" in (week.folder / "log.csv").read_text()


def as_format_1(result, folder, kind):
    """The record as the first release wrote it: no memory, no stored explanations, and no inputs in an evaluation."""
    shutil.copytree(result.folder, folder)
    record = json.loads((folder / "run.json").read_text())
    dropped = ("review.json", ".msgpack") if kind == "run" else ""
    outputs = {name: digest for name, digest in record.pop("outputs").items() if not name.endswith(dropped)}
    del record["record_sha256"]
    (folder / "run.json").write_bytes(encode_record(record | {"format_version": 1, "kind": kind, "outputs": outputs}))
    return folder


def test_a_run_of_format_1_is_continued_and_its_alert_is_not_new(first, tmp_path):
    old = as_format_1(first, tmp_path / "old", "run")
    week = reportgen.evaluate(rows(FIRST + 1, FIRST + 2), previous=old, out=tmp_path / "week")
    assert (statuses(week), standings(week)["A"], changes(week)) == (statuses(first), "open", [])


def test_an_evaluation_without_histories_is_compared_with_newer_data_only(first, tmp_path, file_detector):
    options = {"previous": as_format_1(first, tmp_path / "old", "evaluation"), "model": file_detector}
    with pytest.raises(reportgen.InputError, match="ends at cycle 60 of engine A"):
        reportgen.evaluate(rows(last=60), out=tmp_path / "older", **options)
    assert changes(reportgen.evaluate(rows(engines="AB"), out=tmp_path / "newer", **options)) == [("C", "missing")]


def test_another_fleet_or_a_changed_history_is_refused(first, tmp_path):
    with pytest.raises(reportgen.InputError, match="another fleet"):
        reportgen.evaluate(simulate_fleet(2, seed=1), previous=first, out=tmp_path / "run")
    changed = shutil.copytree(first.folder, tmp_path / "changed")
    (changed / "inputs/values.npy").write_bytes(b"")
    with pytest.raises(reportgen.InputError, match=r"values\.npy is missing or has changed"):
        reportgen.evaluate(rows(), previous=changed, out=tmp_path / "run")


def test_the_summary_names_every_silent_engine(tmp_path, capsys, file_detector):
    fleet = simulate_fleet([replace(PLANS[1], engine=f"E{n}", last_cycle=40) for n in range(14)], seed=1)
    frame_of(fleet).assign(date=date(2026, 1, 1)).to_csv(tmp_path / "old.csv", index=False)
    arguments = [tmp_path / "old.csv", "--model", file_detector, "--as-of", "2026-02-01", "--out", tmp_path / "run"]
    assert main(["evaluate", *map(str, arguments)]) == 0
    printed = capsys.readouterr().out
    assert all(f"E{n} (31 days)" in printed for n in range(14))
