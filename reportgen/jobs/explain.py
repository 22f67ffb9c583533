"""The `explain` job: any scored cycle of a finished run."""

from dataclasses import replace

import numpy as np

from reportgen.assess.wear import deviations_at
from reportgen.detector.results import ScoredEngine, Unscored
from reportgen.errors import InputError
from reportgen.explainers import cross_check as stock
from reportgen.explainers.results import CycleExplanation
from reportgen.jobs.options.reporting import ExplainOptions
from reportgen.pipeline.analysis import analyse, select_engines
from reportgen.pipeline.cases import catalogue_for
from reportgen.pipeline.explaining import window_at
from reportgen.pipeline.stored import open_run
from reportgen.pipeline.tasks import CycleTask
from reportgen.progress import Progress

_WHY_UNSCORED = {
    Unscored.TOO_FEW_CYCLES: "too few cycles lead up to it to fill a window",
    Unscored.MISSING_DATA: "too many of its readings are missing",
    Unscored.OUTSIDE_DOMAIN: "it was flown at settings outside the detector's domain",
    Unscored.DOES_NOT_FIT: "the engine's readings do not fit the detector",
}


def explain(options: ExplainOptions, progress: Progress) -> CycleExplanation:
    stored = open_run(options.run)
    detector = stored.detector
    settings = replace(stored.settings, engines=select_engines(stored.fleet, [options.engine]))
    [found] = analyse(stored.fleet, detector, settings, may_refuse=False).engines.values()
    row = _scored_row(found.scored, options.cycle)
    task = CycleTask([window_at(found.scored, row)], stored.problem.by_cell)
    explanation: CycleExplanation = task.explain(detector)[0]
    return replace(
        explanation,
        catalogue=catalogue_for(stored.fleet, detector),
        deviations=deviations_at(found.scored, row, detector.healthy.coupling),
        cross_checks=stock.stock_answers(stored.problem, explanation, progress) if options.cross_check else (),
        simulated=stored.fleet.simulated,
    )


def _scored_row(scored: ScoredEngine, cycle: int) -> int:
    engine, cycles = scored.history.engine, scored.history.cycles
    rows = np.flatnonzero(cycles == cycle)
    if not len(rows):
        skipped = ", but the data skips that one" * bool(cycles[0] < cycle < cycles[-1])
        raise InputError(
            f"Engine {engine} has no cycle {cycle}. Its cycles run from {cycles[0]} to {cycles[-1]}{skipped}."
        )
    if reason := _WHY_UNSCORED.get(Unscored(scored.unscored[rows[0]])):
        raise InputError(f"Cycle {cycle} of engine {engine} has no score to explain: {reason}.")
    return int(rows[0])
