"""A run that is fit to hand over: finished, and unchanged since."""

import hashlib
from pathlib import Path

from reportgen.errors import InputError
from reportgen.store.record import RunRecord, changed_files, read_record

STARTER_LOG = "log.csv"  # it is there to be filled in, and is never handed over
_NAMES_SHOWN = 5


def read_finished(run: Path) -> RunRecord:
    record = read_record(run)
    if record.kind != "run":
        raise InputError(f"{run} holds an evaluation, not a finished run with reports. Use `reportgen run` first.")
    if changed := [name for name in changed_files(run, record) if name != STARTER_LOG]:
        raise _changed(run, changed)
    return record


def read_recorded(run: Path, record: RunRecord, name: str) -> bytes:
    """Checks the very bytes that are handed over, in case the file changes meanwhile."""
    content = (run / name).read_bytes()
    if hashlib.sha256(content).hexdigest() != record.outputs.get(name):
        raise _changed(run, [name])
    return content


def require_outside(run: Path, path: Path, option: str) -> None:
    if path.resolve().is_relative_to(run.resolve()):
        raise InputError(f"{option} {path} is inside the run, which must stay as it is. Choose a place outside {run}.")


def _changed(run: Path, names: list[str]) -> InputError:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return InputError(f"Files in {run} changed or went missing since the run: {', '.join(names[:_NAMES_SHOWN])}{more}.")
