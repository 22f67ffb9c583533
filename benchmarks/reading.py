"""Processor time and peak memory of reading large fleets, and of refusing files that pass a limit.

    python -m benchmarks.reading

Each file is read in a fresh process, imports included. The files take about 4 GB of the temporary folder.
"""

import gzip
import io
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from reportgen.fleet.simulator import EnginePlan, simulate_airline, simulate_fleet
from reportgen.tables import limits

_READ = """
import re, sys, time
from reportgen.errors import InputError
from reportgen.fleet.reading.read import read_fleet
try:
    outcome = f"{len(read_fleet(sys.argv[1]).histories):,} engines"
except InputError as error:
    outcome = str(error)
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(f"{time.process_time():.1f} s | {peak / 1000:,.0f} MB | {outcome}")
"""


def simulated_table(engines: int, cycles: int) -> pa.Table:
    fleet = simulate_fleet([EnginePlan(str(n + 1), cycles, cycles) for n in range(engines)], seed=0, conditions=6)
    values = np.concatenate([history.values for history in fleet.histories])
    ids = {"engine": np.repeat(np.arange(engines) + 1, cycles), "cycle": np.tile(np.arange(cycles) + 1, engines)}
    return pa.table(ids | dict(zip(fleet.features, values.T, strict=True)))


def write_airline(path: Path, engines: int) -> None:
    """In order of time, 5,000 flights each, none missing. Every hundred engines repeat the first hundred's readings."""
    table = pa.table(simulate_airline(100, seed=0, flights=5000, missing=0, missing_snapshots=0).table())
    with path.open("wb") as file:
        file.write(",".join(table.column_names).encode() + b"\n")
        for batch in table.sort_by("timestamp").to_batches(1000):
            pyarrow.csv.write_csv(
                batch, text := io.BytesIO(), pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            )
            file.writelines(text.getvalue().replace(b"SIM-", b"S%d-" % copy) for copy in range(engines // 100))


def files(folder: Path) -> Iterator[tuple[str, Path]]:
    for engines in (200, 2000):
        write_airline(path := folder / "fleet.csv", engines)
        yield f"{engines:,} engines of 5,000 flights with two snapshots", path
    table = simulated_table(10_000, 300)
    pyarrow.csv.write_csv(table, path := folder / "fleet.csv")
    yield "3 million rows, CSV", path
    path.write_bytes(path.read_bytes().translate(bytes.maketrans(b",.", b";,")))
    yield "the same with semicolons and decimal commas", path
    path.write_bytes(path.read_bytes().replace(b";519;", b";n/a;"))
    yield "the same with n/a in every sixth row", path
    pyarrow.csv.write_csv(table.take(np.random.default_rng(0).permutation(len(table))), path)
    yield "3 million rows, shuffled", path
    pyarrow.parquet.write_table(table, path := folder / "fleet.parquet")
    yield "3 million rows, Parquet", path
    table.slice(0, 300_000).to_pandas().to_csv(path := folder / "fleet.csv", index=False, float_format="{:,.4f}".format)
    yield "300,000 rows with thousands separators", path
    table.slice(0, 60_000).to_pandas().to_excel(path := folder / "fleet.xlsx", index=False)
    yield "60,000 rows, xlsx", path

    pyarrow.csv.write_csv(table.set_column(0, "engine", [np.arange(len(table)) // 29]), path := folder / "fleet.csv")
    yield "3 million rows of too many engines", path
    row = b"1,1,100.25\n"
    with gzip.open(path := folder / "rows.csv.gz", "wb", compresslevel=1) as stream:
        for _ in range(limits.ROWS // 10_000 + 1):
            stream.write(row * 10_000)
    yield "too many rows, gzip", path
    pyarrow.parquet.write_table(pa.table({"engine": np.ones(limits.ROWS + 1)}), path := folder / "rows.parquet")
    yield "too many rows, Parquet", path
    with zipfile.ZipFile(path := folder / "large.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", "")
        with archive.open("xl/worksheets/sheet1.xml", "w", force_zip64=True) as stream:
            for _ in range(limits.WORKBOOK_BYTES // 1_000_000 + 1):
                stream.write(b" " * 1_000_000)
    yield "too large once unpacked, xlsx", path


def main() -> None:
    print("| File | Processor time | Peak memory | Outcome |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, path in files(Path(folder)):
            result = subprocess.run([sys.executable, "-c", _READ, path], capture_output=True, text=True, check=True)
            print(f"| {name} ({path.stat().st_size / 1e6:,.0f} MB) | {result.stdout.strip()} |", flush=True)


if __name__ == "__main__":
    main()
