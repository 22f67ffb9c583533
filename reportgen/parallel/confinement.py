"""Work in a process of its own, whose libraries can be kept to one folder.

They choose their folders once, on import, so that cannot be done and undone in the caller's process.
"""

import os
import signal
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from reportgen.network.compiled import cache_kept_in
from reportgen.parallel.local import Workers, ctrl_c_held
from reportgen.parallel.worker import Logged, log_level, with_log

_PLACES = ("KERAS_HOME", "MPLCONFIGDIR", "NUMBA_CACHE_DIR", "TMPDIR", "XDG_CACHE_HOME")


@contextmanager
def apart[T](function: Callable[[], T], preload: str, env: Mapping[str, str]) -> Iterator[Callable[[], T]]:
    """Starts the call, and gives a function that waits for its result. Leaving the block stops it."""
    worker = Workers(1, [preload], env)
    with ExitStack() as ending:
        with ctrl_c_held():
            process = worker.submit(_obey_sigterm)
            call: Future[Logged[T]] = worker.submit(with_log, log_level(), function)
            ending.callback(_stop, worker, process, call)
        yield lambda: call.result().received()


def _stop(worker: Workers, process: Future[int], call: Future[Any]) -> None:
    has_started = process.done() and not process.exception()
    if has_started and not call.done():
        with suppress(ProcessLookupError):
            os.kill(process.result(), signal.SIGTERM)
    # A worker that has started ends by itself, and so frees the semaphores that libraries have made in it.
    worker.stop(kill=not has_started, wait=not call.done())


def _obey_sigterm() -> int:
    """Unwinding, unlike being killed, ends the call's own workers and frees its semaphores."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return os.getpid()


def call_confined[T](folder: Path, function: Callable[[], T]) -> T:
    places = {name: str(folder / name) for name in _PLACES}
    for place in places.values():
        Path(place).mkdir()
    env = places | cache_kept_in(folder / "NUMBA_CACHE_DIR") | {"PYTHONDONTWRITEBYTECODE": "1"}
    with apart(function, "numba", env) as result:
        return result()
