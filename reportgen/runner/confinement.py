"""Calls a function in a process whose libraries write only inside one folder.

They choose their folders once, on import, so this cannot be done and undone in the caller's own process.
"""

import os
import shutil
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import platformdirs
from joblib.externals import loky

from reportgen.runner.worker import start_local

_PLACES = ("KERAS_HOME", "MPLCONFIGDIR", "NUMBA_CACHE_DIR", "TMPDIR", "XDG_CACHE_HOME")

T = TypeVar("T")


def call_confined(folder: Path, function: Callable[[], T]) -> T:
    places = {name: str(folder / name) for name in _PLACES}
    for place in places.values():
        Path(place).mkdir()
    numba_cache = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("numba"))
    worker = loky.ProcessPoolExecutor(
        1, initializer=_start, initargs=(os.getpid(), numba_cache), env=places | {"PYTHONDONTWRITEBYTECODE": "1"}
    )
    try:
        return worker.submit(function).result()  # type: ignore[no-any-return]
    except BaseException:
        worker.shutdown(kill_workers=True)
        raise
    finally:
        worker.shutdown()


def _start(driver: int, numba_cache: Path) -> None:
    """Copies the compiled scorer from wherever an earlier run left it, which saves compiling it again."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver stops it
    start_local(driver, "numba")
    from reportgen.detector import compiled_kernel

    own = Path(compiled_kernel.forward.stats.cache_path)  # type: ignore[attr-defined]
    for earlier in (Path(compiled_kernel.__file__).with_name("__pycache__"), numba_cache / own.name):
        with suppress(OSError):
            for file in earlier.glob("*.nb[ic]"):
                shutil.copyfile(file, own / file.name)
