"""The joblib fan-out, which outlives the death of a worker."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import joblib
from joblib.externals import loky

from reportgen.parallel.local import ctrl_c_held
from reportgen.parallel.worker import Failure, Logged, Task, execute, log_level, with_log

_log = logging.getLogger(__name__)


class Pool:
    """Runs tasks on the joblib backend in force."""

    death: type[Exception] = loky.BrokenProcessPool

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._shared: Any = None

    def share(self, value: Any) -> None:
        """Set what every task is given."""
        self._shared = value

    def run[T: Task](self, tasks: Sequence[T]) -> Generator[tuple[T, Any]]:
        """Each task with its result or Failure, as they finish. They start in the order given."""
        waiting = dict(enumerate(tasks))
        while waiting:
            started: list[int] = []
            try:
                with closing(self._start(_noting(list(waiting.items()), started))) as results:
                    for index, result in results:
                        yield waiting.pop(index), result
            except self.death as error:
                _log.info("A worker died, so the tasks under way are tried again one by one: %s", error)
                # Nothing says which task killed the worker, so each that was under way gets its second try alone.
                for task in [waiting.pop(index) for index in started if index in waiting]:
                    yield task, self._run_alone(task)

    def _run_alone(self, task: Task) -> Any:
        try:
            [(_, result)] = self._start([(0, task)])
        except self.death:
            return Failure("its worker died twice")
        return result

    def _performer(self) -> Callable[..., Logged[Any]]:
        """What a worker calls, with a function and its arguments."""
        return partial(with_log, log_level())

    def _start(self, tasks: Iterable[tuple[int, Task]]) -> Generator[tuple[int, Any]]:
        call = joblib.delayed(self._performer())
        calls = (call(execute, self._shared, index, task) for index, task in tasks)
        parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1)
        with ExitStack() as stopping:
            with ctrl_c_held():
                results = stopping.enter_context(closing(parallel(calls)))
            for result in results:
                yield result.received()


class OneProcess(Pool):
    def __init__(self) -> None:
        super().__init__(1)

    def _start(self, tasks: Iterable[tuple[int, Task]]) -> Generator[tuple[int, Any]]:
        return (execute(self._shared, index, task) for index, task in tasks)


def _noting[T: Task](tasks: list[tuple[int, T]], started: list[int]) -> Iterator[tuple[int, T]]:
    for index, task in tasks:
        started.append(index)
        yield index, task
