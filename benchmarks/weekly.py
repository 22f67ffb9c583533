"""Simulated weeks by the script of docs/weekly-review.md: python -m benchmarks.weekly [SEED...]

An engineer acknowledges each alert on the day that it is mailed, but for one engine's. Every planted event must be
mailed as a new alert exactly once, and an acknowledged engine that worsens must not stay in hand.
"""

import email
import email.policy
import io
import re
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from benchmarks.processes import print_table
from reportgen.cli.main import main as reportgen
from reportgen.fleet.simulator import Fault, plan_airline, simulate_airline

MANUAL = Path(__file__).parents[1] / "docs/weekly-review.md"
END = date(2026, 6, 30)
IGNORED = "SIM-002"  # nobody acknowledges it
# Each engine's faults: the week in which it begins, its kind and its size in deviations of noise.
TWELVE_WEEKS = {
    "SIM-001": [(2, "gas_path", 6)],
    "SIM-002": [(4, "fan_vibration", 8)],
    "SIM-003": [(3, "bleed_leak", 6), (8, "oil_pressure", 8)],
    "SIM-004": [(5, "core_vibration", 7), (10, "core_vibration", 7)],
    "SIM-005": [(12, "gas_path", 6)],
}


def exports(planted, weeks, engines, seed, flights=800):
    """The history up to the first review, and each later review's day with that week's rows."""
    days = [END - timedelta(weeks=weeks - week) for week in range(weeks + 1)]
    plans = plan_airline(engines, seed=seed, flights=flights)
    healthy = {history.engine: history for history in simulate_airline(plans, seed=seed).fleet.histories}

    def faults(plan):
        history = healthy[plan.engine]
        for week, kind, size in planted.get(plan.engine, ()):
            yield Fault(kind, int(history.cycles[history.dates > days[week - 1]][2]), size)

    rows = simulate_airline([replace(plan, faults=tuple(faults(plan))) for plan in plans], seed=seed).table()
    week_of = rows.timestamp.dt.date.map(lambda day: sum(day > each for each in days))
    return [(day, rows[week_of == week]) for week, day in enumerate(days)]


def call(*arguments):
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        assert reportgen([*map(str, arguments)]) == 0, errors.getvalue()


def weekly_script(day):
    """The shell decides what to run. The commands run in this process, which spares each its imports."""
    program = 'reportgen() { printf "%s\\t" "$@"; echo; }; . ./weekly.sh'
    lines = subprocess.run(["sh", "-c", program, "sh", str(day)], capture_output=True, text=True, check=True).stdout
    for line in lines.splitlines():
        call(*line.split("\t")[:-1])


def mailed(day):
    """Each engine in the week's mail, with its heading and its status."""
    path = min(Path(f"runs/{day}-mail").glob("*.eml"))
    body = email.message_from_bytes(path.read_bytes(), policy=email.policy.default).get_body(("plain",)).get_content()
    parts = re.split(r"^([A-Z ]+)$", body.replace("\r", ""), flags=re.MULTILINE)
    return {
        engine: (heading, status)
        for heading, text in zip(parts[1::2], parts[2::2], strict=True)
        for engine, status in re.findall(r"^Engine (SIM-\d+)(?: ·.*)?\n  ([\w ]+)", text, re.MULTILINE)
    }


def review(folder, weeks, *detector):
    """What each week's mail said."""
    (first, history), *later = weeks
    with chdir(folder):
        for name, text in re.findall(r"cat > (\S+) <<'END'\n(.*?)^END", MANUAL.read_text(), re.DOTALL | re.MULTILINE):
            Path(name).write_text(text)
        Path("weekly.toml").write_text(
            'format = "html"\njobs = 1\nledger = "ledger.jsonl"\n' + Path("weekly.toml").read_text()
        )
        history.to_csv("history.csv", index=False)
        call("evaluate", "history.csv", *(detector or ("--train-until", first)), "--out", f"runs/{first}")
        Path("exports").mkdir()
        Path("log.csv").write_text("engine,date,event,note,by\n")
        mails = []
        for day, rows in later:
            rows.to_csv(f"exports/{day}.csv", index=False)
            weekly_script(day)
            mails.append(mailed(day))
            with Path("log.csv").open("a") as log:
                for engine, listing in mails[-1].items():
                    if listing == ("NEW", "Alert") and engine != IGNORED:
                        log.write(f"{engine},{day},acknowledged,Inspection booked,duty engineer\n")
    return mails


def new_alerts(mails):
    return sorted(
        (engine, week) for week, mail in enumerate(mails, 1) for engine in mail if mail[engine] == ("NEW", "Alert")
    )


def main(seeds):
    planted = sorted((engine, week) for engine, faults in TWELVE_WEEKS.items() for week, *_ in faults)
    rows = []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            mails = review(folder, exports(TWELVE_WEEKS, 12, engines=10, seed=seed, flights=1200))
        found = new_alerts(mails)
        kept_in_hand = sum(mails[week - 1].get(engine, ("",))[0] == "IN HAND" for engine, week in planted)
        rows.append(
            (seed, len(planted), len(set(found) & set(planted)), sorted(set(found) - set(planted)), kept_in_hand)
        )
    print_table(("Seed", "Planted", "Mailed as new in their week", "Other new alerts", "Worse but in hand"), rows)


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [11, 12, 13])
