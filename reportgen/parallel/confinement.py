"""Work in a process of its own, whose libraries can be kept to one folder.

They choose their folders once, on import, so that cannot be done and undone in the caller's process.
"""

import os
import shutil
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import platformdirs
from joblib.externals import loky

from reportgen.parallel.pool import ctrl_c_held, prepare_for_workers
from reportgen.parallel.worker import start_local

_PLACES = ("JOBLIB_TEMP_FOLDER", "KERAS_HOME", "MPLCONFIGDIR", "NUMBA_CACHE_DIR", "TMPDIR", "XDG_CACHE_HOME")

T = TypeVar("T")


@contextmanager
def apart(function: Callable[[], T], preload: str, env: dict[str, str]) -> Iterator[Callable[[], T]]:
    """Starts the call, and gives a function that waits for its result. Leaving by an exception stops it."""
    prepare_for_workers()
    worker = loky.ProcessPoolExecutor(1, initializer=start_local, initargs=(os.getpid(), preload), env=env)
    with ExitStack() as on_error:
        with ctrl_c_held():
            process, call = worker.submit(_obey_sigterm), worker.submit(function)
            on_error.callback(_stop, worker, process, call)
        yield call.result
        on_error.pop_all()
    worker.shutdown(wait=False)


def _stop(worker: Any, process: Future[int], call: Future[T]) -> None:
    has_started = process.done()
    if has_started and not call.done():
        os.kill(process.result(), signal.SIGTERM)
    worker.shutdown(kill_workers=not has_started)


def _obey_sigterm() -> int:
    """Unwinding, unlike being killed, ends the call's own workers and frees its semaphores."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return os.getpid()


def call_confined(folder: Path, function: Callable[[], T]) -> T:
    places = {name: str(folder / name) for name in _PLACES}
    for place in places.values():
        Path(place).mkdir()
    numba_cache = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("numba"))
    call = partial(_with_compiled_scorer, numba_cache, function)
    with apart(call, "numba", places | {"PYTHONDONTWRITEBYTECODE": "1"}) as result:
        return result()


def _with_compiled_scorer(numba_cache: Path, function: Callable[[], T]) -> T:
    """Copies the scorer's code from wherever an earlier run left it, which saves compiling it again."""
    from reportgen.network.compiled import kernel as compiled_kernel

    own = Path(compiled_kernel.forward.stats.cache_path)  # type: ignore[attr-defined]
    for earlier in (Path(compiled_kernel.__file__).with_name("__pycache__"), numba_cache / own.name):
        with suppress(OSError):
            for file in earlier.glob("*.nb[ic]"):
                shutil.copyfile(file, own / file.name)
    return function()
