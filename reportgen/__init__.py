"""Explained anomaly reports for turbofan fleets. Each command is a function here, with its options as keywords."""

import importlib
from typing import TYPE_CHECKING

from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.detector.bundle import open_detector
    from reportgen.explainers.conversions import to_shap
    from reportgen.fleet.fetch import fetch
    from reportgen.fleet.reading import read_fleet
    from reportgen.runner.detectors import import_model, train
    from reportgen.runner.evaluating import evaluate
    from reportgen.runner.mailing import mail
    from reportgen.runner.on_request import explain
    from reportgen.runner.packaging import package
    from reportgen.runner.reporting import run
    from reportgen.runner.verifying import verify

__version__ = "0.1.0"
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

# Loaded on first use, so that `--help` and each job import only what they need.
_HOMES = {
    "evaluate": "runner.evaluating",
    "explain": "runner.on_request",
    "fetch": "fleet.fetch",
    "import_model": "runner.detectors",
    "mail": "runner.mailing",
    "open_detector": "detector.bundle",
    "package": "runner.packaging",
    "read_fleet": "fleet.reading",
    "run": "runner.reporting",
    "to_shap": "explainers.conversions",
    "train": "runner.detectors",
    "verify": "runner.verifying",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
        from reportgen.calls import public

        job = getattr(importlib.import_module(f"reportgen.{_HOMES[name]}"), name)
        return globals().setdefault(name, public(job))


def __dir__() -> list[str]:
    return __all__
