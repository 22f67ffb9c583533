"""Whole processes, timed, with the peak memory of each."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import psutil

REPORTGEN = Path(sys.executable).with_name("reportgen")


@dataclass(frozen=True)
class Measured:
    seconds: float
    driver_mb: float
    worker_mb: float  # of the largest worker
    output: str


def measure(*command, cores=None, cwd=None, status=0):
    peaks = {}
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=log,
            stderr=log,
            cwd=cwd,
            preexec_fn=None
            if cores is None
            else lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores]),
        )
        threading.Thread(target=_watch_memory, args=(process, peaks), daemon=True).start()
        process.wait()
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if process.returncode != status:
        raise RuntimeError(f"{command} ended with status {process.returncode}:\n{output}")
    peaks = dict(peaks)
    return Measured(seconds, peaks.pop(process.pid, 0), max(peaks.values(), default=0), output)


def _watch_memory(process, peaks):
    while process.returncode is None:
        with suppress(OSError, psutil.Error):
            for member in (psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)):
                for line in Path(f"/proc/{member.pid}/status").read_text().splitlines():
                    if line.startswith("VmHWM"):
                        peaks[member.pid] = int(line.split()[1]) / 1024
        time.sleep(0.1)


def print_table(header, rows):
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
