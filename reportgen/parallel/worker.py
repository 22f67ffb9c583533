"""What happens inside a worker process, on this machine or in a cluster."""

import gc
import importlib
import math
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

# Libraries build millions of long-lived objects, which the default of 700 has the collector walk again and again.
_GC_THRESHOLD = 100_000
_STACK_WORDS = 2**16

_F = TypeVar("_F", bound=Callable[..., Any])

shared_by_key: dict[str, Any] = {}  # a cluster delivers each run's shared value here, once
_one_at_a_time = threading.Lock()  # reused figures and Pango are not safe in a cluster worker's threads


class Task(ABC):
    @abstractmethod
    def run(self, shared: Any) -> Any: ...

    def parts(self) -> list[Self]:
        """Smaller tasks that together do this one's work, if a failure of this one would cost several engines."""
        return []


@dataclass(frozen=True)
class Failure:
    reason: str


def with_stack_room(function: _F) -> _F:
    """Gives the function's callees one large block for their frames.

    CPython keeps frames in blocks of 16 kB, and maps and unmaps one each time a call crosses a block's end. Deep, busy
    call trees, as in page layout and imports, do that thousands of times. A large frame gets a block twice its size.
    """
    function.__code__ = function.__code__.replace(co_stacksize=_STACK_WORDS)
    return function


@with_stack_room
def execute(shared: Any, index: int, task: Task) -> tuple[int, Any]:
    with _one_at_a_time:
        try:
            return index, task.run(shared_by_key[shared] if isinstance(shared, str) else shared)
        except Exception as error:
            return index, Failure(f"{type(error).__name__}: {error}")
        finally:
            gc.collect(0)  # a laid-out page is all cycles; freed at once, its memory serves the next while still cached


def tune_process() -> None:
    """For a process that is ours alone. Work is spread by process, and small networks gain nothing from threads."""
    gc.set_threshold(_GC_THRESHOLD)
    for variable in ("TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"):
        os.environ.setdefault(variable, "1")


@with_stack_room
def start_local(driver: int, preload: str) -> None:
    from joblib.externals.loky import process_executor

    # loky takes the growth from importing TensorFlow for a leak, and would replace the worker that just paid for it.
    process_executor._MEMORY_LEAK_CHECK_DELAY = math.inf
    tune_process()
    threading.Thread(target=_exit_with, args=(driver,), daemon=True).start()
    importlib.import_module(preload)


def _exit_with(driver: int) -> None:
    """A killed driver cannot stop its workers, so they watch for it."""
    while os.getppid() == driver:
        time.sleep(0.2)
    os._exit(1)
