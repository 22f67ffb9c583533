"""What happens inside a worker process, on this machine or in a cluster."""

import gc
import importlib
import logging
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

# Libraries build millions of long-lived objects, which the default threshold has the collector walk again and again.
# That costs about 8% of a run.
_GC_THRESHOLD = 100_000

_log = logging.getLogger(__name__)
_product_log = logging.getLogger("reportgen")

is_command = False  # this process is the command line, not a user's program
shared_by_key: dict[str, Any] = {}  # a cluster delivers each run's shared value here, once
_one_at_a_time = threading.RLock()  # reused figures and Pango are not safe in a cluster worker's threads


class Task(ABC):
    @abstractmethod
    def run(self, shared: Any) -> Any: ...


@dataclass(frozen=True)
class Failure:
    reason: str


@dataclass(frozen=True)
class Logged[T]:
    """A result from another process, with what was logged there meanwhile."""

    value: T
    records: list[logging.LogRecord]

    def received(self) -> T:
        for record in self.records:
            logging.getLogger(record.name).handle(record)
        return self.value


def with_log[T](level: int, function: Callable[..., T], *arguments: Any) -> Logged[T]:
    from logging.handlers import QueueHandler

    records: SimpleQueue[logging.LogRecord] = SimpleQueue()
    handler = QueueHandler(records)  # it turns a traceback into text, which can travel
    with _one_at_a_time:
        _product_log.setLevel(level)
        _product_log.addHandler(handler)
        try:
            return Logged(function(*arguments), [records.get() for _ in range(records.qsize())])
        finally:
            _product_log.removeHandler(handler)


def log_level() -> int:
    return _product_log.getEffectiveLevel()


def execute(shared: Any, index: int, task: Task) -> tuple[int, Any]:
    with _one_at_a_time:
        try:
            return index, task.run(shared_by_key[shared] if isinstance(shared, str) else shared)
        except Exception as error:
            _log.debug("%s failed.", type(task).__name__, exc_info=True)
            return index, Failure(f"{type(error).__name__}: {error}")


def tune_process() -> None:
    """For a process that is ours alone. Work is spread by process, and small networks gain nothing from threads."""
    gc.set_threshold(_GC_THRESHOLD)
    for variable in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"):
        os.environ.setdefault(variable, "1")


def import_ahead(modules: Iterable[str]) -> None:
    tune_process()
    for module in modules:
        with suppress(Exception):  # the task that needs it fails with the cause
            importlib.import_module(module)


def start_local(driver: int, preload: Iterable[str]) -> None:
    threading.Thread(target=_exit_with, args=(driver,), daemon=True).start()
    import_ahead(preload)


def _exit_with(driver: int) -> None:
    """A killed driver cannot stop its workers, so they watch for it."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(driver)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)
