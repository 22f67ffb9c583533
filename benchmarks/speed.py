"""Whole commands against K, the time of one notebook cycle: python -m benchmarks.speed DATA [--keep DIR] [--others]

DATA holds NASA's files in `cmapss/`, and `pmodel_lstm_1.keras` and `scaler_1.pkl` in `models/`, from
github.com/blopax3/cmapss_anomaly_detection.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

import reportgen
from benchmarks.airline_files import write_airline
from benchmarks.processes import REPORTGEN, measure, print_table
from reportgen.store.record import read_record
from tests.signing.keys import identity

PUBLISHED_THRESHOLD = 0.023106834152995456


class Bench:
    def __init__(self, data, keep, scratch, repeats):
        self.data, self.keep, self.scratch, self.repeats = data.resolve(), keep.resolve(), scratch, repeats

    def nasa(self, subset):
        return self.data / "cmapss", "--subset", subset

    def detector(self, name, *command):
        if not (self.keep / name).exists():
            took = measure(REPORTGEN, *command, "--out", self.keep / name)
            print(f"Made {name} in {took.seconds:.0f} s and {took.driver_mb:,.0f} MB", flush=True)
        return self.keep / name

    def trained(self, subset, *options):
        name = "".join((subset, *options))
        return *self.nasa(subset), "--model", self.detector(name, "train", *self.nasa(subset), *options)

    def published(self):
        models = self.data / "models"
        files = (models / "pmodel_lstm_1.keras", "--scaler", models / "scaler_1.pkl", "--train", *self.nasa("FD001"))
        return self.detector("published", "import-model", *files, "--threshold", PUBLISHED_THRESHOLD)

    def time(self, jobs, options):
        """Each job's median. The repeats take turns, so that a slow minute on the machine falls on all jobs alike."""
        runs = {job: [] for job in jobs}
        for _ in range(self.repeats):
            for job, command in jobs.items():
                folder = tempfile.mkdtemp(dir=self.scratch)
                runs[job].append(measure(*command, cwd=folder, **options.get(job, {})))
        return {job: sorted(each, key=lambda run: run.seconds)[len(each) // 2] for job, each in runs.items()}

    def yardstick(self):
        return float(
            measure(sys.executable, "-m", "benchmarks.yardstick", self.published(), self.data).output.split()[-1]
        )


def main_jobs(bench):
    fd001, fd004 = bench.trained("FD001"), bench.trained("FD004")
    published = (*bench.nasa("FD001"), "--model", bench.published())
    measure(REPORTGEN, "run", *fd001, "--out", bench.scratch / "warm")  # fills the caches of compiled code
    top = read_record(bench.scratch / "warm").engines[0].engine
    history, week, training = write_airline(bench.keep)
    airline = (history, "--model", bench.detector("airline", "train", training, "--histories", "healthy"))
    measure(REPORTGEN, "run", *airline, "--out", bench.scratch / "last-week")
    before = bench.yardstick()
    jobs = {
        "FD001, default detector": (REPORTGEN, "run", *fd001),
        "FD001, published detector": (REPORTGEN, "run", *published),
        "FD004, default detector": (REPORTGEN, "run", *fd004),
        "The same on one core": (REPORTGEN, "run", *fd004),
        "One alerting engine": (REPORTGEN, "run", *fd001, "--engines", top),
        "`evaluate` on FD004": (REPORTGEN, "evaluate", *fd004),
        "An airline: 200 engines × 5,000 flights × 2 snapshots": (REPORTGEN, "run", *airline),
        "Its next week, with `--previous`": (REPORTGEN, "run", week, "--previous", bench.scratch / "last-week"),
        "`--help`": (REPORTGEN, "--help"),
        "A mistyped option": (REPORTGEN, "run", "--formt"),
    }
    timings = bench.time(jobs, {"The same on one core": {"cores": 1}, "A mistyped option": {"status": 2}})
    after = bench.yardstick()
    k = min(before, after)  # a slow yardstick would flatter every job
    print(f"K = {k:.1f} s ({before:.1f} before, {after:.1f} after) on {len(os.sched_getaffinity(0))} cores\n")
    rows = [(job, f"{took.seconds:.2f}", f"{took.seconds / k:.3f}", _memory(took)) for job, took in timings.items()]
    print_table(("Job", "Seconds", "In K", "Largest process, MB"), rows)
    gain = timings["The same on one core"].seconds / timings["FD004, default detector"].seconds
    print(f"All cores against one, FD004: {gain:.2f} times faster\n")
    for name, job in (("FD001", fd001), ("FD004", fd004)):
        staged = measure(sys.executable, "-m", "benchmarks.stages", *job, "--out", bench.scratch / name)
        print(f"{name} in one process, {staged.output.splitlines()[-1]}\n")
    scorers = measure(sys.executable, "-m", "benchmarks.scorer", published[-1], fd001[-1])
    print(*(line for line in scorers.output.splitlines() if line.startswith("|")), sep="\n")


def other_jobs(bench):
    """Inputs and commands that the main table does not cover."""
    fd001, run, package = bench.trained("FD001"), bench.scratch / "run", bench.scratch / "run.zip"
    measure(REPORTGEN, "run", *fd001, "--out", run)
    key = identity("Benchmark", kind="rsa").write_p12(bench.scratch / "key.p12")
    measure(REPORTGEN, "package", run, "--out", package, "--sign", key)
    top = read_record(run).engines[0]
    workbook = bench.scratch / "fleet.xlsx"
    pd.read_csv(bench.data / "cmapss/test_FD001.txt", sep=r"\s+", header=None).to_excel(
        workbook, header=False, index=False
    )
    from_python = f"import reportgen; reportgen.run({str(fd001[0])!r}, subset='FD001', model={str(fd001[-1])!r})"
    cold = ("sh", "-c", 'XDG_CACHE_HOME="$PWD" exec "$@"', "sh")  # each job starts in an empty folder
    measure(REPORTGEN, "run", "--out", bench.scratch / "demo")
    jobs = {
        "The demo": (REPORTGEN, "run"),
        "The demo, nothing cached": (*cold, "env", "NUMBA_CACHE_DIR=numba", REPORTGEN, "run"),
        "The airline demo, training included": (REPORTGEN, "run", "--airline-demo"),
        "FD001 from Python": (sys.executable, "-c", from_python),
        "FD001 in Spanish": (REPORTGEN, "run", *fd001, "--lang", "es"),
        "FD001 from xlsx": (REPORTGEN, "run", workbook, *fd001[-2:]),
        "FD001, GRU": (REPORTGEN, "run", *bench.trained("FD001", "--cell=gru")),
        "FD001, windows of 30": (REPORTGEN, "run", *bench.trained("FD001", "--window=30")),
        "FD002, training included": (REPORTGEN, "run", *bench.nasa("FD002")),
        "FD003, training included, `--jobs 1`": (REPORTGEN, "run", *bench.nasa("FD003"), "--jobs", "1"),
        "`explain`": (REPORTGEN, "explain", run, "--engine", top.engine, "--cycle", top.last_cycle),
        "`package --sign`, FD001": (REPORTGEN, "package", run, "--out", "run.zip", "--sign", key),
        "`verify`": (REPORTGEN, "verify", package),
        "`verify --replay`": (REPORTGEN, "verify", package, "--replay"),
        "`mail`": (REPORTGEN, "mail", run, "--from", "a@example.org", "--to", "b@example.org", "--out", "mail"),
    }
    timings = bench.time(jobs, {}).items()
    print_table(
        ("Job", "Seconds", "Largest process, MB"), [(job, f"{t.seconds:.1f}", _memory(t)) for job, t in timings]
    )


def _memory(took):
    return f"{max(took.driver_mb, took.worker_mb):,.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, default=Path("models", f"benchmark-{reportgen.__version__}"))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--others", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (other_jobs if args.others else main_jobs)(Bench(args.data, args.keep, Path(folder), args.repeats))
