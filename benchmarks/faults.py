"""Kills runs and workers at random moments, and compares what they end with: python -m benchmarks.faults"""

import os
import random
import signal
import tempfile
import time
from pathlib import Path

from benchmarks.processes import print_table
from tests import commands

RUN = ("run", "--jobs", "2")


def kill_run(process):
    os.killpg(process.pid, signal.SIGKILL) if random.random() < 0.5 else process.kill()
    return True


def kill_worker(process):
    workers = commands.workers(process)
    if workers:
        random.choice(workers).kill()
    return bool(workers)


def trial(folder, kill, seconds):
    """Whether the kill met a live process, and the files at the end."""
    process = commands.start(*RUN, "--out", folder)
    time.sleep(random.uniform(0.02, 1) * seconds)
    landed = process.poll() is None and kill(process)
    finished = commands.finish(process)
    if kill is kill_run:
        finished = commands.reportgen(*RUN, "--out", folder)
    if finished.returncode:
        print(finished.stderr)
    return landed, commands.digests(folder) if finished.returncode == 0 else {}


def main():
    random.seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        commands.reportgen(*RUN, "--out", Path(scratch, "whole")).check_returncode()
        seconds, expected = time.perf_counter() - started, commands.digests(Path(scratch, "whole"))
        rows = []
        for name, kill, count in (("The run", kill_run, 20), ("A worker", kill_worker, 5)):
            identical = []
            while len(identical) < count:
                landed, files = trial(Path(tempfile.mkdtemp(dir=scratch)), kill, seconds)
                if files != expected:
                    print("These differ:", *sorted({path for path, _ in files.items() ^ expected.items()}))
                identical += [files == expected] * landed
            rows.append((name, count, sum(identical)))
    print_table(("Killed", "Trials", "Ended byte for byte as an undisturbed run"), rows)


if __name__ == "__main__":
    main()
