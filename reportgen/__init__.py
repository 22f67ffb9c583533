"""Explained anomaly reports for turbofan fleets. Each command is a function here, with its options as keywords."""

import importlib
from typing import Any

from reportgen.errors import InputError
from reportgen.network import forks  # noqa: F401 (notes any fork made after TensorFlow has started)

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "evaluate",
    "explain",
    "fetch",
    "import_model",
    "mail",
    "open_detector",
    "package",
    "read_fleet",
    "run",
    "to_shap",
    "train",
    "verify",
]

_FUNCTIONS = {
    "open_detector": "detector.bundle",
    "read_fleet": "fleet.reading.read",
    "to_shap": "explainers.conversions",
}


def __getattr__(name: str) -> Any:
    """Each is loaded on first use, so that `--help` and each job import only what they need."""
    if name not in __all__:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    calls = importlib.import_module("reportgen.jobs.calls")
    if name not in _FUNCTIONS:
        return globals().setdefault(name, calls.public_job(name))
    function = getattr(importlib.import_module(f"reportgen.{_FUNCTIONS[name]}"), name)
    return globals().setdefault(name, calls.public_function(function))


def __dir__() -> list[str]:
    return __all__
