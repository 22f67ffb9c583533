"""Explained anomaly reports for turbofan fleets. Each command is a function here, with its options as keywords."""

import importlib
from typing import TYPE_CHECKING

from reportgen.errors import InputError

if TYPE_CHECKING:
    from reportgen.detector.bundle import open_detector
    from reportgen.explainers.conversions import to_shap
    from reportgen.fleet.datasets.fetch import fetch
    from reportgen.fleet.reading.read import read_fleet
    from reportgen.jobs.evaluate import evaluate
    from reportgen.jobs.explain import explain
    from reportgen.jobs.mail import mail
    from reportgen.jobs.package import package
    from reportgen.jobs.run import run
    from reportgen.jobs.train import import_model, train
    from reportgen.jobs.verify import verify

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
    "evaluate": "jobs.evaluate",
    "explain": "jobs.explain",
    "fetch": "fleet.datasets.fetch",
    "import_model": "jobs.train",
    "mail": "jobs.mail",
    "open_detector": "detector.bundle",
    "package": "jobs.package",
    "read_fleet": "fleet.reading.read",
    "run": "jobs.run",
    "to_shap": "explainers.conversions",
    "train": "jobs.train",
    "verify": "jobs.verify",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
        from reportgen.jobs.calls import public

        job = getattr(importlib.import_module(f"reportgen.{_HOMES[name]}"), name)
        return globals().setdefault(name, public(job))


def __dir__() -> list[str]:
    return __all__
