"""Keeps what TensorFlow's C++ side prints, whatever its log level, from the user's terminal."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from reportgen.streams import fill_closed_streams


@contextmanager
def native_log_silenced() -> Iterator[None]:
    fill_closed_streams()
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
