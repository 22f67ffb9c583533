"""The joblib fan-out, which outlives the death of a worker."""

import multiprocessing.resource_tracker
import os
import signal
import threading
import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, TypeVar

import joblib
from joblib.externals import loky

from reportgen.errors import InputError
from reportgen.parallel.worker import Failure, Task, execute, start_local
from reportgen.streams import fill_closed_streams

_T = TypeVar("_T", bound=Task)
_IDLE_SECONDS = 86_400  # workers wait out a first training, since none may be forked once TensorFlow has started


class Pool:
    """Runs tasks on the joblib backend in force."""

    death: type[Exception] = loky.BrokenProcessPool

    def __init__(self, workers: int, starting: Iterable[object] = ()) -> None:
        self.workers = workers
        self._starting = starting  # the call that launched the workers; a backend serves one call at a time
        self._shared: Any = None

    def share(self, value: Any) -> None:
        """Set what every task is given."""
        self._shared = value

    def run(self, tasks: Sequence[_T]) -> Generator[tuple[_T, Any], None, None]:
        """Each task with its result or Failure, as they finish. They start in the order given."""
        with suppress(self.death):
            list(self._starting)
        parts: list[_T] = []
        for task, result in self._attempt(tasks):
            if isinstance(result, Failure) and len(smaller := task.parts()) > 1:
                parts += smaller
            else:
                yield task, result
        if parts:
            yield from self.run(parts)

    def _attempt(self, tasks: Sequence[_T]) -> Iterator[tuple[_T, Any]]:
        waiting = dict(enumerate(tasks))
        while waiting:
            started: list[int] = []
            try:
                with closing(self._start(_noting(list(waiting.items()), started))) as results:
                    for index, result in results:
                        yield waiting.pop(index), result
            except self.death:
                # Nothing says which task killed the worker, so each that was under way gets its second try alone.
                for task in [waiting.pop(index) for index in started if index in waiting]:
                    yield task, self._run_alone(task)

    def _run_alone(self, task: Task) -> Any:
        try:
            [(_, result)] = self._start([(0, task)])
        except self.death:
            return Failure("its worker died twice")
        return result

    def _start(self, tasks: Iterable[tuple[int, Task]]) -> Generator[tuple[int, Any], None, None]:
        return _parallel(joblib.delayed(execute)(self._shared, index, task) for index, task in tasks)


def _noting(tasks: list[tuple[int, _T]], started: list[int]) -> Iterator[tuple[int, _T]]:
    for index, task in tasks:
        started.append(index)
        yield index, task


def prepare_for_workers() -> None:
    fill_closed_streams()
    # Starting a tracker unblocks SIGINT, so it must not be left to the moment when the workers start.
    loky.backend.resource_tracker.ensure_running()
    multiprocessing.resource_tracker.ensure_running()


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
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        release.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


def _parallel(calls: Iterable[Any]) -> Generator[Any, None, None]:
    parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1, max_nbytes=None)
    with ExitStack() as if_interrupted:
        with ctrl_c_held():
            results: Generator[Any, None, None] = if_interrupted.enter_context(closing(parallel(calls)))
        if_interrupted.pop_all()
    return results


@contextmanager
def open_pool(jobs: int | None, scheduler: str | None, preload: str) -> Iterator[Pool]:
    """Local workers start at once and import `preload` while the driver reads and scores."""
    if jobs is not None and jobs < 1:
        raise InputError("--jobs must be 1 or more.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r".*tasks (have been successfully executed|which were still being)")
        with _cluster_pool(scheduler) if scheduler else _local_pool(jobs or joblib.cpu_count(), preload) as pool:
            yield pool


def _cluster_pool(scheduler: str) -> Any:
    try:
        from reportgen.parallel.cluster import cluster_pool
    except ModuleNotFoundError:
        raise InputError('--scheduler needs Dask: install reportgen with its "cluster" extra.') from None
    return cluster_pool(scheduler)


@contextmanager
def _local_pool(workers: int, preload: str) -> Iterator[Pool]:
    if workers == 1:
        with joblib.parallel_config("sequential"):
            yield Pool(1)
        return
    prepare_for_workers()
    with joblib.parallel_config(
        "loky",
        n_jobs=workers,
        inner_max_num_threads=1,
        idle_worker_timeout=_IDLE_SECONDS,
        initializer=start_local,
        initargs=(os.getpid(), preload),
    ):
        try:
            with closing(_parallel([joblib.delayed(os.getpid)()])) as starting:
                yield Pool(workers, starting)
        finally:
            loky.get_reusable_executor(reuse=True).shutdown(kill_workers=True)
