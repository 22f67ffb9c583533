"""The one place that imports TensorFlow and Keras, so that they always start quiet and deterministic."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def _native_log_silenced() -> Iterator[None]:
    # TensorFlow's C++ side writes to descriptor 2 while loading, before it reads its own log level.
    sys.stderr.flush()
    original = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its results depend on the number of threads
os.environ["KERAS_BACKEND"] = "tensorflow"

with _native_log_silenced():
    import keras
    import tensorflow as tf

logging.getLogger("tensorflow").setLevel(logging.ERROR)
logging.getLogger("absl").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", r".*does not support masking", UserWarning)  # advice for a model's author

__all__ = ["keras", "tf"]
