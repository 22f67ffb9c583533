"""The `fetch` job."""

from pathlib import Path

from reportgen.fleet.datasets import fetch as nasa
from reportgen.jobs.options.detectors import FetchOptions
from reportgen.progress import Progress


def fetch(options: FetchOptions, progress: Progress) -> Path:
    return nasa.fetch(options.out, options.url or nasa.NASA_URL, progress)
