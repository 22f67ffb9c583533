"""Stands between a Python caller and the jobs, and does for keywords what the parser does for options."""

import functools
import inspect
import logging
import os
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from numbers import Real
from pathlib import Path
from typing import Any

from reportgen.progress import Progress

# A keyword means the same in every job. Those not named here are judged by the code that reads them.
_WHOLE = {"cycle", "jobs", "seed", "window"}
_REAL = {"false_alarm_rate", "healthy_fraction", "max_size", "multiplier", "recall", "threshold"}
_SWITCHES = {"allow_clear_text", "cross_check", "demo", "replace", "replay", "scaled", "use_settings"}
_TEXTS = {"fleet_name", "organisation", "paper", "scheduler", "sender", "smtp", "subject", "subset", "title", "url"}
_MAPPINGS = {"columns", "train_columns"}
_PATHS = {
    *("file", "ledger", "limits", "logo", "out", "package", "path", "previous", "recipients", "run", "scaler"),
    *("sign", "smtp_ca", "templates", "trust"),
}
_PATHS_OR_OBJECTS = {"catalogue", "data", "model", "rul", "train"}
_IN_MEMORY = {
    "file": "a saved model's path, as from model.save('model.keras')",
    "scaler": "a saved scaler's path, as from joblib.dump(scaler, 'scaler.pkl')",
}


def public(job: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(job)
    required = {name for name, each in signature.parameters.items() if each.default is each.empty}
    positional = [name for name, each in signature.parameters.items() if each.kind == each.POSITIONAL_OR_KEYWORD]

    @functools.wraps(job)
    def call(*arguments: Any, **keywords: Any) -> Any:
        signature.bind(*arguments, **keywords)
        given = dict(zip(positional, arguments, strict=False)) | keywords
        plain = {name: _plain(name, value) for name, value in given.items() if value is not None or name in required}
        with _caller_undisturbed():
            return job(**plain)

    call.__module__ = "reportgen"  # where pickle finds it
    return call


def _plain(name: str, value: Any) -> Any:
    """The value as the command line would give it: NumPy's numbers cannot be stored, and 3 and 3.0 hash apart."""
    if type(value).__module__ == "numpy" and value.ndim == 0:
        value = value.item()
    is_number = isinstance(value, Real) and not isinstance(value, bool)

    def require(holds: bool, kind: str) -> None:
        if not holds:
            shown = repr(value) if isinstance(value, str | Real | None) else f"a {type(value).__name__}"
            raise TypeError(f"`{name}` must be {kind}, not {shown}.")

    if name in _WHOLE:
        require(is_number and value % 1 == 0, "a whole number")
        return int(value)
    if name in _REAL:
        require(is_number, "a number")
        return float(value)
    if name in _PATHS | _PATHS_OR_OBJECTS and isinstance(value, str | os.PathLike):
        return Path(os.path.expanduser(value))  # noqa: PTH111 (pathlib's raises on a file such as "~$fleet.xlsx")
    require(name not in _PATHS, _IN_MEMORY.get(name, "a path"))
    require(name not in _SWITCHES or isinstance(value, bool), "True or False")
    require(name not in _TEXTS or isinstance(value, str), "text")
    require(name not in _MAPPINGS or isinstance(value, Mapping), "a dictionary from header to meaning")
    require(name != "progress" or isinstance(value, Progress), "a reportgen.progress.Progress")
    if name == "model":
        from reportgen.detector.bundle import Detector

        require(isinstance(value, Detector), "a detector or its folder (import_model makes one from a Keras file)")
    return value


@contextmanager
def _caller_undisturbed() -> Iterator[None]:
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())  # Keras draws from it
        if not logging.root.handlers:  # TensorFlow then adds one, after which `logging.basicConfig` does nothing
            restore.callback(logging.root.handlers.clear)
        if keras := sys.modules.get("keras"):  # a notebook's mixed or double precision must not reach our networks
            restore.callback(keras.config.set_dtype_policy, keras.config.dtype_policy())
            restore.callback(keras.config.set_floatx, keras.config.floatx())
            keras.config.set_dtype_policy("float32")
            keras.config.set_floatx("float32")
        yield
