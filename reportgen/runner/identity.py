"""What makes one run the same as another."""

import hashlib
from functools import cache
from importlib import metadata

import msgspec

import reportgen
from reportgen.detector.bundle import Detector
from reportgen.fleet.history import Fleet
from reportgen.fleet.snapshot import content_hash

_LIBRARIES = (
    "numpy", "pandas", "numba", "tensorflow", "keras", "ai-edge-litert", "shap", "lime", "scikit-learn",
    "matplotlib", "seaborn", "jinja2", "weasyprint", "joblib",
)  # fmt: skip


@cache
def library_versions() -> dict[str, str]:
    return {"reportgen": reportgen.__version__} | {name: metadata.version(name) for name in _LIBRARIES}


def content_id(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:12]


def run_id_of(fleet: Fleet, detector: Detector, *settings: object) -> str:
    sources = [(source.name, source.sha256) for source in fleet.sources]
    origin = (sources, fleet.columns, fleet.simulated, fleet.nasa_subset)
    return content_id(content_hash(fleet), fleet.catalogue, origin, detector.id, settings, library_versions())
