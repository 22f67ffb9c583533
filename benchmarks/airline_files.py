"""A large simulated airline's exports, for timing."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from reportgen.fleet.simulator import Fault, plan_airline, simulate_airline

ENGINES, FLIGHTS = 200, 5000
LAST_WEEK = "2026-06-24"


def write_airline(folder: Path, copies: int = 1) -> tuple[Path, Path, Path]:
    """The history, its next week, and another airline to train on. One engine in 20 has a recent shift."""
    paths = tuple(folder / f"airline-{name}.csv" for name in (f"history-{copies}", f"week-{copies}", "training"))
    if all(path.exists() for path in paths):
        return paths
    folder.mkdir(parents=True, exist_ok=True)
    plans = [
        replace(plan, faults=(Fault("gas_path", plan.last_cycle - 140),) * (place % 20 == 0))
        for place, plan in enumerate(plan_airline(ENGINES, seed=201, flights=FLIGHTS + 40))
    ]
    rows = simulate_airline(plans, seed=201, missing=0, missing_snapshots=0).table()
    for path, part in zip(paths, (rows[rows.timestamp < LAST_WEEK], rows[rows.timestamp >= LAST_WEEK]), strict=False):
        with path.open("wb") as file:
            for copy in range(copies):
                named = part.assign(**{name: f"{copy}-" + part[name].astype(str) for name in ("engine", "tail")})
                options = pyarrow.csv.WriteOptions(include_header=not copy, quoting_style="none")
                pyarrow.csv.write_csv(pa.Table.from_pandas(named, preserve_index=False), file, options)
    simulate_airline(24, seed=202).table().to_csv(paths[2], index=False)
    return paths
