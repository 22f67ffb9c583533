"""An output folder while a run is being made in it.

Files gather in a hidden folder and move into place only when all are there. Writing the staged `run.json` commits
the run: from then on, whoever next holds the folder's lock finishes the move. Only recorded files are ever deleted.
"""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from reportgen.errors import InputError
from reportgen.store.files import write_atomically
from reportgen.store.record import RECORD_NAME, RunRecord, changed_files, encode_record, is_intact, read_record

_LOCK, _WORK = ".reportgen-lock", ".reportgen-work"


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._work = folder / _WORK
        self.staged = self._work / "files"
        self._notes = self._work / "notes"
        self._retired = self._work / "retired"

    def finished(self, run_id: str, *, replace: bool) -> RunRecord | None:
        """The record of this very run if the folder holds it whole. Any other finished run needs `replace`."""
        record = self._earlier()
        if record is None or replace:
            return None
        if record.run_id != run_id:
            raise InputError(
                f"{self.folder} holds a different finished run. Give --replace to replace it, or another --out."
            )
        changed = changed_files(self.folder, record)
        if edited := [name for name in changed if (self.folder / name).exists()]:
            raise InputError(f"{self.folder / edited[0]} changed since it was written. Give --replace to overwrite it.")
        if changed or record.has_failures:
            return None
        if (self.note("key") or run_id.encode()).startswith(run_id.encode()):
            self._discard_work()  # left by a kill after the last file was moved
        return record

    def require_room(self, names: Iterable[str]) -> None:
        """Refuse to write over anything that an earlier run did not write."""
        earlier = self._earlier()
        ours = earlier.outputs if earlier else {}
        for name in names:
            path = self.folder / name
            taken = path.is_dir() or (os.path.lexists(path) and name not in ours)
            if blocker := path if taken else self._not_a_folder(name):
                raise InputError(f"{blocker} is in the way and reportgen did not write it. Choose another --out.")

    def _not_a_folder(self, name: str) -> Path | None:
        """A file or a link where one of `name`'s folders belongs. What a link leads to is not the run's."""
        folders = (self.folder / parent for parent in Path(name).parents[:-1])
        return next((each for each in folders if each.is_file() or each.is_symlink()), None)

    def begin(self, key: str) -> None:
        """Keep unfinished work only if it was done for the same key."""
        if self.note("key") != key.encode():
            self._discard_work()
            self.keep_note("key", key.encode())

    def _discard_work(self) -> None:
        (self._notes / "key").unlink(missing_ok=True)  # first, so that what a kill leaves is never resumed from
        if self._work.exists():
            shutil.rmtree(self._work)

    def note(self, name: str) -> bytes | None:
        path = self._notes / name
        return path.read_bytes() if path.is_file() else None

    def notes(self, folder: str) -> list[Path]:
        return sorted((self._notes / folder).glob("[!.]*"))

    def keep_note(self, name: str, content: bytes) -> None:
        write_atomically(self._notes / name, content)

    def add(self, name: str, parts: Iterable[bytes | memoryview]) -> str:
        """Stage one file and return its SHA-256."""
        path = self.staged / name
        path.parent.mkdir(parents=True, exist_ok=True)
        digest = hashlib.sha256()
        with path.open("wb") as file:
            for part in parts:
                file.write(part)
                digest.update(part)
        return digest.hexdigest()

    def add_all(self, folder: str, files: dict[str, bytes]) -> dict[str, str]:
        return {folder + name: self.add(folder + name, [content]) for name, content in files.items()}

    def restage(self, name: str, digest: str) -> bool:
        """Whether an earlier attempt's file is staged, if need be by a copy of what that attempt published."""
        if is_intact(self.staged / name, digest):
            return True
        return is_intact(self.folder / name, digest) and self.add(name, [(self.folder / name).read_bytes()]) == digest

    def publish(self, record: RunRecord) -> None:
        self.require_room(record.outputs)
        write_atomically(self.staged / RECORD_NAME, encode_record(record))
        try:
            self.finish_publishing()
        except KeyboardInterrupt:
            self.finish_publishing()
            raise

    def finish_publishing(self) -> None:
        """Safe to repeat from any point. The folder has no `run.json` while its files are of two runs."""
        if not (self.staged / RECORD_NAME).is_file():
            return
        if (self.folder / RECORD_NAME).is_file():
            _move(self.folder / RECORD_NAME, self._retired / RECORD_NAME)
        if (self._retired / RECORD_NAME).is_file():
            self._delete(read_record(self._retired).outputs)
            (self._retired / RECORD_NAME).unlink()
        record = read_record(self.staged)
        for name in (*record.outputs, RECORD_NAME):
            if (self.staged / name).is_file():
                _move(self.staged / name, self.folder / name)
        if record.has_failures:
            shutil.rmtree(self.staged)  # the notes let a retry do only what failed
        else:
            self._discard_work()

    def _earlier(self) -> RunRecord | None:
        return read_record(self.folder) if (self.folder / RECORD_NAME).exists() else None

    def _delete(self, names: Iterable[str]) -> None:
        for name in names:
            if self._not_a_folder(name) or (self.folder / name).is_dir():
                continue
            (self.folder / name).unlink(missing_ok=True)
            with suppress(OSError):  # a folder that still holds something stays
                for parent in Path(name).parents[:-1]:
                    (self.folder / parent).rmdir()


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


@contextmanager
def claim(folder: Path) -> Iterator[Workspace]:
    """Hold a folder for one run. The system releases the lock however the process ends."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --out needs a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / _LOCK, blocking=False).acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Wait for it, or choose another --out.") from None
    with held:
        workspace = Workspace(folder)
        workspace.finish_publishing()
        yield workspace
