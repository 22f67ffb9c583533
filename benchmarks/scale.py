"""Time and memory as simulated fleets grow tenfold: python -m benchmarks.scale"""

import tempfile
from pathlib import Path

from benchmarks.airline_files import write_airline
from benchmarks.processes import REPORTGEN, measure, print_table
from reportgen.fleet.simulator import simulate_fleet
from reportgen.store.record import read_record
from tests.fleet.frames import frame_of, save_detector_for_files


def write_fleet(path, copies):
    """Copies of the same 100 engines under other ids, so that the work grows exactly with the fleet."""
    rows = frame_of(simulate_fleet(100, seed=7, wear=("hpc", "fan")))
    for copy in range(copies):
        rows.assign(engine=f"{copy}-" + rows.engine).to_csv(path, mode="a", header=not copy, index=False)


def main():
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        detector = save_detector_for_files(Path(scratch, "detector"))
        airline = Path(scratch, "airline")
        measure(REPORTGEN, "train", write_airline(Path(scratch))[2], "--histories", "healthy", "--out", airline)
        for job, copies in (("run", 1), ("run", 10), ("evaluate", 1), ("evaluate", 10)):
            out = Path(scratch, f"{job}{copies}")
            if job == "run":
                write_fleet(data := Path(scratch, f"fleet{copies}.csv"), copies)
            else:
                data = write_airline(Path(scratch), copies)[0]
            took = measure(REPORTGEN, job, data, "--model", detector if job == "run" else airline, "--out", out)
            engines = read_record(out).engines
            figures = (len(engines), sum(engine.flagged_cycles for engine in engines), took.driver_mb, took.worker_mb)
            rows.append((job, f"{took.seconds:.1f}", *(f"{figure:,.0f}" for figure in figures)))
    print_table(("Command", "Seconds", "Engines", "Flagged", "Driver, MB", "Largest worker, MB"), rows)


if __name__ == "__main__":
    main()
