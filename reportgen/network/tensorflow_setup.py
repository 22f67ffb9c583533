"""The one place that imports TensorFlow and Keras, so that they always start quiet and deterministic."""

import logging
import os
import warnings

from reportgen.network.native_log import native_log_silenced

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its results depend on the number of threads
os.environ["KERAS_BACKEND"] = "tensorflow"

with native_log_silenced():
    import keras
    import tensorflow as tf

logging.getLogger("tensorflow").setLevel(logging.ERROR)
logging.getLogger("absl").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", r".*does not support masking", UserWarning)  # advice for a model's author

__all__ = ["keras", "tf"]
