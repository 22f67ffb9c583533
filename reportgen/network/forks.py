"""TensorFlow's threads do not survive a fork, and a child that calls it waits for them for ever."""

import os
import sys

from reportgen.errors import InputError

_lost_threads = False


def require_usable_tensorflow() -> None:
    if _lost_threads:
        raise InputError(
            "This needs TensorFlow, which cannot run in a process forked from one that has used it. "
            'Start the process another way, as with multiprocessing.get_context("spawn").'
        )


def _note_fork() -> None:
    global _lost_threads
    if tensorflow := sys.modules.get("tensorflow"):
        threading = tensorflow.config.threading
        threads = threading.get_inter_op_parallelism_threads()
        try:  # it refuses a change once it has started its threads
            threading.set_inter_op_parallelism_threads(threads + 1)
            threading.set_inter_op_parallelism_threads(threads)
        except RuntimeError:
            _lost_threads = True


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_note_fork)
