"""Runs the commands on each page of the manual, as a reader would: python -m benchmarks.manual [PAGE ...]"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.processes import REPORTGEN, measure
from tests.manual import PAGES, follow, programs

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(REPORTGEN, "run", "--out", demo := Path(scratch, "demo"))
        for page in sys.argv[1:] or [page for page in PAGES if list(programs(page))]:
            start = time.perf_counter()
            follow(page, Path(tempfile.mkdtemp(dir=scratch)), demo)
            print(f"{page}: works, in {time.perf_counter() - start:.0f} s", flush=True)
