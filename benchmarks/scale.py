"""Time and memory as a simulated fleet grows tenfold: python -m benchmarks.scale"""

import tempfile
from pathlib import Path

from benchmarks.processes import REPORTGEN, measure, print_table
from reportgen.fleet.simulator import simulate_fleet
from reportgen.store.record import read_record
from tests.fleet.frames import frame_of, save_detector_for_files


def write_fleet(path, copies):
    """Copies of the same 100 engines under other ids, so that the work grows exactly with the fleet."""
    rows = frame_of(simulate_fleet(100, seed=7, wear=("hpc", "fan")))
    for copy in range(copies):
        rows.assign(engine=f"{copy}-" + rows.engine).to_csv(path, mode="a", header=not copy, index=False)
    return len(rows) * copies


def main():
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        detector = save_detector_for_files(Path(scratch, "detector"))
        for job, copies in (("run", 1), ("run", 10), ("evaluate", 1), ("evaluate", 10), ("evaluate", 100)):
            data, out = Path(scratch, f"{job}{copies}.csv"), Path(scratch, f"{job}{copies}")
            cycles = write_fleet(data, copies)
            took = measure(REPORTGEN, job, data, "--model", detector, "--out", out)
            flagged = sum(engine.flagged_cycles for engine in read_record(out).engines)
            figures = (100 * copies, cycles, flagged, took.driver_mb, took.worker_mb)
            rows.append((job, f"{took.seconds:.1f}", *(f"{figure:,.0f}" for figure in figures)))
    print_table(("Command", "Seconds", "Engines", "Cycles", "Flagged", "Driver, MB", "Largest worker, MB"), rows)


if __name__ == "__main__":
    main()
