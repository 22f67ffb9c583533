"""Runs the `sh` and `python` blocks of each page in order, in a folder with the files that the pages speak of."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from datetime import date
from pathlib import Path

from reportgen.fleet.simulator import simulate_airline, simulate_fleet
from tests import outside
from tests.fleet.frames import frame_of
from tests.signing.keys import identity

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in (ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md")))}
# Setting up and benchmarks are too long for a test, and `fetch` is tested against a local server.
NOT_RUN = ("make ", "git ", "cd ", "pip ", ". ", "python -m benchmarks", "reportgen fetch")


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in found if language in languages]


def programs(page):
    for language, text in blocks(page, "sh", "python"):
        if language == "python":
            yield [sys.executable, "-c", text]
        elif lines := [line for line in text.splitlines() if line and not line.startswith(NOT_RUN)]:
            yield ["bash", "-ec", "\n".join(lines)]


def lay_out(folder, page, demo_run):
    shown = "".join(text for _, text in blocks(page, "sh", "python"))
    if "data/cmapss" in shown:
        public = outside.public_data()
        shutil.copytree(public / "cmapss", folder / "data/cmapss", copy_function=shutil.copyfile)
        shutil.copyfile(public / "models/pmodel_lstm_1.keras", folder / "model.keras")
        shutil.copyfile(public / "models/scaler_1.pkl", folder / "scaler.pkl")
    if "output/demo" in shown and "--out output/demo" not in shown:
        shutil.copytree(demo_run, folder / "output/demo")
    other = {"engine": "engine", "cycle": "cycle", "sensor4": "egt", "sensor9": "n2", "setting1": "altitude"}
    for name, fleet in (("history", simulate_fleet(30, seed=1, to_failure=True)), ("fleet", simulate_fleet(2, seed=2))):
        frame_of(fleet).to_csv(folder / f"{name}.csv", index=False)
        frame_of(fleet)[list(other)].rename(columns=other).to_csv(folder / f"other-{name}.csv", index=False)
    if "export.csv" in shown and 'to_csv("export.csv"' not in shown:
        simulate_airline(6, seed=1, flights=400, as_of=date(2026, 12, 1)).table().to_csv(
            folder / "export.csv", index=False
        )
    (folder / "sensors.csv").write_text(blocks("your-data.md", "csv")[1][1])
    (folder / "recipients.csv").write_text(blocks("mail.md", "csv")[0][1])
    (folder / "limits.toml").write_text(blocks("evidence.md", "toml")[0][1])
    (folder / "options.toml").write_text(blocks("commands.md", "toml")[0][1])
    authority = identity("Test authority", authority=True)
    authority.write_pem(folder / "CA.pem")
    identity("Test signer", authority).write_p12(folder / "key.p12")


def follow(page, folder, demo_run):
    lay_out(folder, page, demo_run)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "MPLBACKEND": "agg"}
    for program in programs(page):
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(
                program, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True
            )
        try:
            assert process.wait(timeout=900) == 0, (program[-1], (folder / "log").read_text())
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # a cluster started in the background
