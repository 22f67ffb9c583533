"""Worker processes on this machine: how they start, and how they stop."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import joblib
import psutil
from joblib.externals import loky

from reportgen.parallel import worker
from reportgen.streams import fill_closed_streams

ONE_THREAD = dict.fromkeys(joblib.ParallelBackendBase.MAX_NUM_THREADS_VARS, "1")

_log = logging.getLogger(__name__)


class Workers:
    """They start with the first call that is submitted, and serve until one dies or all are stopped."""

    def __init__(self, count: int, preload: Sequence[str], env: Mapping[str, str], context: Any = None) -> None:
        _prepare()
        self._executor = loky.ProcessPoolExecutor(
            count, context=context, initializer=worker.start_local, initargs=(os.getpid(), preload), env=dict(env)
        )
        self._calls: list[Future[Any]] = []
        self._submitting = threading.RLock()
        self.stopped = False

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with self._submitting:
            if self.stopped:  # joblib's thread may hand over one more call
                return Future()
            self._calls = [call for call in self._calls if not call.done()]
            self._calls.append(self._executor.submit(function, *arguments))
            return self._calls[-1]

    def stop(self, kill: bool = True, wait: bool = True) -> None:
        with self._submitting:
            self.stopped = True
        # If loky is told to kill its workers while a call has not yet reached their queue, its thread fails with a
        # KeyError. The queue holds two calls for each worker, as many as joblib hands over, so the wait is short.
        while not all(call.running() or call.done() for call in self._calls):
            time.sleep(0.002)
        self._executor.shutdown(wait, kill_workers=kill)


class LocalBackend(joblib.ParallelBackendBase):  # type: ignore[misc]
    """joblib on `Workers`, which are replaced after a death."""

    supports_retrieve_callback = True

    def __init__(self, count: int, preload: Sequence[str], context: Any) -> None:
        super().__init__(nesting_level=0)
        self._arguments = count, preload, ONE_THREAD, context
        self.workers = Workers(*self._arguments)

    def effective_n_jobs(self, n_jobs: int) -> int:
        return self._arguments[0]

    def start_call(self) -> None:
        if self.workers.stopped:
            self.workers = Workers(*self._arguments)

    def submit(self, func: Callable[[], Any], callback: Callable[[Future[Any]], None]) -> Future[Any]:
        call = self.workers.submit(func)
        call.add_done_callback(callback)
        return call

    def retrieve_result_callback(self, call: Future[Any]) -> Any:
        return call.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self.workers.stop()


@contextmanager
def local_backend(count: int, preload: Sequence[str]) -> Iterator[LocalBackend]:
    """`preload` is imported from now on, while the driver reads and scores."""
    with ExitStack() as ending:
        _prepare()
        with ctrl_c_held():
            # A forked worker runs the main script's top level again, which only our own is known to bear.
            forks = worker.is_command and sys.platform == "linux"
            context = _start_fork_server(preload, ending) if forks else None
            backend = LocalBackend(count, preload, context)
            ending.callback(backend.abort_everything)
            if context is None:
                backend.workers.submit(os.getpid)
        yield backend


def _start_fork_server(preload: Sequence[str], ending: ExitStack) -> Any:
    """One process imports the libraries, and every worker is a fork of it."""
    from multiprocessing import forkserver

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["reportgen.parallel.fork_server"])
    ours, others = dict(os.environ), set(psutil.Process().children())
    path = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}  # never a module of the current folder
    os.environ.update(ONE_THREAD | path, REPORTGEN_PRELOAD=" ".join(preload))
    try:
        forkserver.ensure_running()
    except OSError as error:  # as when TMPDIR is too long a path for a socket
        _log.info("Each worker imports the libraries for itself, since no fork server can start: %s", error)
        return None
    finally:
        for name in os.environ.keys() - ours.keys():
            del os.environ[name]
        os.environ.update(ours)
    for server in set(psutil.Process().children()) - others:
        ending.enter_context(suppress(psutil.NoSuchProcess))
        ending.callback(server.wait)
        ending.callback(server.kill)  # it would finish its imports first, and hold the command's output open
    return context


def _prepare() -> None:
    fill_closed_streams()
    if os.name == "posix":
        from multiprocessing import resource_tracker

        # Starting a tracker unblocks SIGINT, so it must not be left to the moment when the workers start.
        loky.backend.resource_tracker.ensure_running()
        resource_tracker.ensure_running()


@contextmanager
def ctrl_c_held() -> Iterator[None]:
    """Workers started meanwhile inherit the mask, so Ctrl-C reaches only the driver, which then stops them."""
    with ExitStack() as release:
        # A library's thread may still take the signal, and Python would then interrupt a launch halfway.
        if threading.current_thread() is threading.main_thread() and callable(usual := signal.getsignal(signal.SIGINT)):
            held: list[int] = []
            release.callback(lambda: signal.raise_signal(signal.SIGINT) if held else None)
            release.callback(signal.signal, signal.SIGINT, usual)
            signal.signal(signal.SIGINT, lambda number, _: held.append(number))
        if hasattr(signal, "pthread_sigmask"):
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            release.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield
