import itertools
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from reportgen.errors import InputError
from reportgen.store.record import RunRecord, Settings, changed_files, read_record
from reportgen.store.workspace import claim
from tests.commands import digests

OLD = {"index.html": b"old", "engines/1/report.html": b"old 1", "engines/2/report.html": b"old 2"}
NEW = {"index.html": b"new", "engines/2/report.html": b"new 2", "engines/3/report.html": b"new 3"}


def record_of(run_id, outputs):
    when = datetime(2026, 1, 1, tzinfo=UTC)
    return RunRecord(1, "run", run_id, when, Settings(), {}, "", {}, True, None, (), (), (), outputs)


def write_run(folder, run_id, files, replace=False):
    with claim(folder) as workspace:
        if workspace.finished(run_id, replace=replace) is None:
            workspace.begin(run_id)
            workspace.publish(record_of(run_id, workspace.add_all("", files)))


def test_a_different_run_needs_replace(tmp_path):
    write_run(tmp_path, "a", OLD)
    before = digests(tmp_path)
    with pytest.raises(InputError, match="--replace"):
        write_run(tmp_path, "b", NEW)
    assert digests(tmp_path) == before


def test_replacing_removes_the_old_reports_and_nothing_else(tmp_path):
    write_run(tmp_path, "a", OLD)
    (tmp_path / "engines/2/notes.txt").write_text("mine")
    write_run(tmp_path, "b", NEW, replace=True)
    assert digests(tmp_path).keys() == {*NEW, "run.json", "engines/2/notes.txt"}
    assert not (tmp_path / "engines/1").exists()


@pytest.mark.parametrize("name", ["index.html", "engines", "run.json"])
def test_a_users_own_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        write_run(tmp_path, "a", OLD, replace=True)
    assert (tmp_path / name).read_text() == "mine"


def test_the_same_run_restores_a_missing_file_but_spares_an_edited_one(tmp_path):
    write_run(tmp_path, "a", OLD)
    (tmp_path / "index.html").unlink()
    write_run(tmp_path, "a", OLD)
    assert (tmp_path / "index.html").read_bytes() == b"old"
    (tmp_path / "index.html").write_text("annotated")
    with pytest.raises(InputError, match="changed since"):
        write_run(tmp_path, "a", OLD)


def test_two_runs_cannot_hold_one_folder(tmp_path):
    with claim(tmp_path), pytest.raises(InputError, match="Another run"):
        write_run(tmp_path, "a", OLD)


def test_unfinished_work_is_kept_only_for_the_same_key(tmp_path):
    with claim(tmp_path) as workspace:
        workspace.begin("a")
        workspace.keep_note("done/1", b"yes")
        workspace.begin("a")
        assert workspace.note("done/1") == b"yes"
        workspace.begin("b")
        assert workspace.note("done/1") is None


class Killed(BaseException):
    pass


def test_a_kill_at_any_move_leaves_one_whole_run_or_a_move_that_the_next_start_finishes(tmp_path, monkeypatch):
    real_replace = Path.replace
    for allowed in itertools.count():
        folder = tmp_path / str(allowed)
        write_run(folder, "a", OLD)
        moves = itertools.count()

        def replace(source, target, moves=moves, allowed=allowed):
            if next(moves) >= allowed:
                raise Killed
            return real_replace(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", replace)
            try:
                write_run(folder, "b", NEW, replace=True)
                break
            except Killed:
                pass
        if (folder / "run.json").exists():
            assert not changed_files(folder, read_record(folder))
        with claim(folder):
            record = read_record(folder)
        assert not changed_files(folder, record)
        assert {name for name in digests(folder) if not name.startswith(".")} == {*record.outputs, "run.json"}
    assert allowed > len(NEW)


def test_a_record_that_names_a_file_outside_the_run_is_refused(tmp_path):
    write_run(tmp_path / "run", "a", OLD)
    record = tmp_path / "run/run.json"
    record.write_text(record.read_text().replace("index.html", "../precious.txt"))
    (tmp_path / "precious.txt").write_text("mine")
    with pytest.raises(InputError, match="outside the run"):
        write_run(tmp_path / "run", "b", NEW, replace=True)
    assert (tmp_path / "precious.txt").exists()


@pytest.mark.parametrize(("key", "stays"), [(None, False), ("a", False), ("b", True)])
def test_a_finished_run_clears_its_own_leftover_work_only(tmp_path, key, stays):
    write_run(tmp_path, "a", OLD)
    whole = digests(tmp_path)
    with claim(tmp_path) as workspace:
        if key:
            workspace.begin(key)
        workspace.keep_note("rows", b"1,2")
    write_run(tmp_path, "a", OLD)
    assert (digests(tmp_path) != whole) == stays


def test_a_kill_while_work_is_discarded_never_leaves_a_part_to_resume_from(tmp_path, monkeypatch):
    def killed_midway(folder, **_):
        (folder / "notes/rows").unlink()
        raise Killed

    for name, discard in {
        "other": lambda each: each.begin("b"),
        "done": lambda each: each.publish(record_of("a", {})),
    }.items():
        with claim(tmp_path / name) as workspace:
            workspace.begin("a")
            workspace.keep_note("rows", b"1,2")
            workspace.keep_note("done", b"yes")
            with monkeypatch.context() as patch, pytest.raises(Killed):
                patch.setattr(shutil, "rmtree", killed_midway)
                discard(workspace)
        with claim(tmp_path / name) as workspace:
            workspace.begin("a")
            assert workspace.note("done") is None


@pytest.mark.parametrize("target", ["elsewhere", "nowhere"])
def test_nothing_is_written_through_a_link_and_the_earlier_run_stays_whole(tmp_path, target):
    (tmp_path / "elsewhere").mkdir()
    write_run(tmp_path / "run", "a", OLD)
    (tmp_path / "run/engines/3").symlink_to(tmp_path / target)
    with pytest.raises(InputError, match="engines/3 is in the way"):
        write_run(tmp_path / "run", "b", NEW, replace=True)
    assert not changed_files(tmp_path / "run", read_record(tmp_path / "run"))


def test_replacing_spares_a_report_that_was_moved_away_and_linked(tmp_path):
    write_run(tmp_path / "run", "a", OLD)
    (tmp_path / "run/engines/1").rename(tmp_path / "archive")
    (tmp_path / "run/engines/1").symlink_to(tmp_path / "archive")
    write_run(tmp_path / "run", "b", NEW, replace=True)
    assert (tmp_path / "archive/report.html").read_bytes() == b"old 1"


def test_replacing_spares_a_folder_that_took_an_old_reports_name(tmp_path):
    write_run(tmp_path, "a", OLD)
    (tmp_path / "engines/1/report.html").unlink()
    (tmp_path / "engines/1/report.html").mkdir()
    write_run(tmp_path, "b", NEW, replace=True)
    assert (read_record(tmp_path).run_id, (tmp_path / "engines/1/report.html").is_dir()) == ("b", True)


def test_the_output_folder_itself_may_be_a_link(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    write_run(tmp_path / "link", "a", OLD)
    write_run(tmp_path / "link", "b", NEW, replace=True)
    assert digests(tmp_path / "real").keys() == {*NEW, "run.json"}
