"""Recomputes a run from its own inputs and detector, and compares its files with the result."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reportgen.errors import InputError
from reportgen.evidence.replay.comparison import SCORE_TOLERANCE, Comparison
from reportgen.evidence.replay.explanations import compare_explanations
from reportgen.evidence.replay.findings import compare_findings
from reportgen.evidence.replay.reports import compare_reports
from reportgen.evidence.replay.scores import compare_scores
from reportgen.explainers import tolerances
from reportgen.pipeline.stored import open_run
from reportgen.versions import library_versions


@dataclass(frozen=True)
class Replay:
    differences: tuple[tuple[str, str], ...]  # a file of the run, and the first way in which it differs
    summary: str


def replay_run(folder: Path) -> Replay:
    """What is wrong with the run is returned. An exception is a fault of ours."""
    try:
        run = open_run(folder)
        comparison = Comparison(run, run.analysis)
    except InputError as error:
        return Replay((("", f"cannot be replayed: {' '.join(str(error).split())}"),), "FAILED.")
    scored = compare_scores(comparison)
    explained = compare_explanations(comparison, scored)
    reports = compare_reports(comparison, compare_findings(comparison, scored))
    scores = sum(int(np.isfinite(engine.scores).sum()) for engine in scored.values())
    findings = "" if comparison.has_other_rules else f"statuses, events and forecasts of {len(scored):,} engines, "
    lines = [
        f"{'FAILED to reproduce' if comparison.differences else 'reproduced'} {scores:,} scores and flags, {findings}"
        f"and {explained:,} explained cycles. Reports compared: {reports:,}.",
        f"Tolerances: scores {SCORE_TOLERANCE:.2%}; statuses exact; cycles left 1; {tolerances.IN_WORDS}.",
    ]
    if comparison.has_other_rules:
        lines.append(
            f"The statuses were judged by the rules of an earlier release or another one (reportgen "
            f"{run.record.versions.get('reportgen')}, format {run.record.format_version}), so they are not confirmed."
        )
        lines += comparison.remarks
    if others := [name for name, version in library_versions().items() if run.record.versions.get(name) != version]:
        lines.append(f"The run used other versions of {', '.join(others)}; README.txt lists them.")
    return Replay(tuple(comparison.differences.items()), "\n  ".join(lines))
