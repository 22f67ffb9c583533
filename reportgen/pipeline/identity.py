"""What makes one run the same as another."""

import hashlib

import msgspec

from reportgen.detector.bundle import Detector
from reportgen.fleet.history import Fleet
from reportgen.fleet.snapshot import content_hash
from reportgen.versions import library_versions


def content_id(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:12]


def run_id_of(fleet: Fleet, detector: Detector, *settings: object) -> str:
    sources = [(source.name, source.sha256) for source in fleet.sources]
    origin = (sources, fleet.columns, fleet.simulated, fleet.nasa_subset, fleet.absent, fleet.corrections)
    return content_id(content_hash(fleet), fleet.catalogue, origin, detector.id, settings, library_versions())
