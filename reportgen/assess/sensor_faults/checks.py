"""Whether a sensor rather than the engine is at fault, and what that sensor should have read."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.assess.results import Finding, FindingKind
from reportgen.assess.rules import RECENT_CYCLES
from reportgen.assess.runs import joined
from reportgen.assess.sensor_faults.excursions import Excursion, find_excursions
from reportgen.assess.sensor_faults.gaps import gap_findings
from reportgen.assess.sensor_faults.neighbours import Panel
from reportgen.assess.sensor_faults.stuck import find_stuck
from reportgen.assess.sensor_faults.suspects import RELATED
from reportgen.assess.sensor_faults.wild_rows import find_dropouts, find_wild_rows
from reportgen.detector.healthy.conditions import OUTSIDE
from reportgen.detector.healthy.model import HealthyModel, stretches
from reportgen.detector.level.fillers import is_filler
from reportgen.detector.results import ScoredEngine, Unscored

_LARGEST_DEVIATION = 1e6  # so that one absurd reading costs running totals no precision
_LASTING = (FindingKind.STEP, FindingKind.DRIFT)
_WEIGHT = (FindingKind.STUCK, FindingKind.STEP, FindingKind.DRIFT, FindingKind.SPIKE, FindingKind.GAPS)


@dataclass(frozen=True, eq=False)
class DataChecks:
    findings: tuple[Finding, ...]  # the current ones first, the weightiest leading
    # The readings with each suspect or empty cell as the other sensors predict it, and NaN where too few are left to
    # do so. None when there is no such cell.
    repaired: Floats | None
    unvouched: tuple[Finding, ...] = ()  # steps and drifts of a sensor that moves with no other, so may be the engine's


def check_data(scored: ScoredEngine, healthy: HealthyModel) -> DataChecks:
    if healthy.level:
        return DataChecks(in_order(_plain_faults(scored, healthy)), None)
    findings = gap_findings(scored)
    shifts: list[Finding] = []
    rows = np.flatnonzero((scored.condition != OUTSIDE) & (scored.unscored != Unscored.DOES_NOT_FIT))
    if not len(rows) or not healthy.coupling.columns:
        return DataChecks(in_order(findings), None)
    columns = np.array(healthy.coupling.columns)
    condition = scored.condition[rows]
    readings = scored.readings[rows][:, columns]
    level = scored.expected[rows][:, columns]
    noise = healthy.noise[:, columns][condition]
    deviations = np.clip((readings - level) / noise, -_LARGEST_DEVIATION, _LARGEST_DEVIATION)

    plain = [*find_stuck(readings, level, noise, healthy.coupling.repeats[condition]), *find_wild_rows(deviations)]
    plain += find_dropouts(readings, level, noise, _marked(np.isnan(readings), plain))
    panel = Panel(healthy.coupling, deviations, condition, _marked(np.isnan(readings), plain))
    excursions = plain + _excursions_between_visits(panel, scored, rows)
    panel = replace(panel, unusable=_marked(panel.unusable, excursions))
    if not panel.unusable.any():
        return DataChecks(in_order(findings), None)

    predicted = level + panel.filled() * noise
    repaired = scored.readings.copy()
    # A working sensor's noise is part of a score, so a prediction without any would hide an alert near the threshold.
    stand_in = predicted + noise * np.random.default_rng(0).standard_normal(noise.shape)
    repaired[np.ix_(rows, columns)] = np.where(panel.unusable, stand_in, readings)
    repaired[rows[_too_few_left(panel)]] = np.nan

    cycles = scored.history.cycles
    since = max(cycles[-1] - max(RECENT_CYCLES, scored.window) + 1, cycles[stretches(scored.history)[-1].start])
    vouched, fillers = np.abs(panel.correlations()).max(axis=1) > RELATED, is_filler(readings, level, noise)
    for excursion in _merged(excursions):
        during = slice(excursion.start, excursion.stop), excursion.sensor
        size = _size(excursion.kind, readings[during], predicted[during])
        first, last = cycles[rows[[excursion.start, excursion.stop - 1]]].tolist()
        feature = scored.features[columns[excursion.sensor]]
        is_alone = excursion.kind in _LASTING and not vouched[excursion.sensor] and not fillers[during].any()
        (shifts if is_alone else findings).append(
            Finding(excursion.kind, feature, first, last, size, bool(last >= since))
        )
    return DataChecks(in_order(findings), repaired, tuple(shifts))


def _plain_faults(scored: ScoredEngine, healthy: HealthyModel) -> list[Finding]:
    """Where the engine's own level is followed, that finds the steps and drifts. These need no other sensor."""
    fillers, cycles = is_filler(scored.readings, scored.expected, scored.noise), scored.history.cycles
    findings = gap_findings(scored, fillers)
    for phase in healthy.level.phases if healthy.level else ():
        rows = np.flatnonzero(np.isfinite(scored.expected[:, phase.columns[0]]))
        cells = np.ix_(rows, np.array(phase.columns))
        readings = np.where(fillers[cells], np.nan, scored.readings[cells])
        repeats = np.broadcast_to(healthy.coupling.repeats[0, phase.columns], readings.shape)
        for stuck in find_stuck(readings, scored.expected[cells], scored.noise[cells], repeats):
            first, last = cycles[rows[[stuck.start, stuck.stop - 1]]].tolist()
            name, value = scored.features[phase.columns[stuck.sensor]], float(readings[stuck.start, stuck.sensor])
            findings.append(Finding(stuck.kind, name, first, last, value, len(rows) - stuck.stop < RECENT_CYCLES))
    return findings


def _excursions_between_visits(panel: Panel, scored: ScoredEngine, rows: Ints) -> list[Excursion]:
    """A shop visit may change any sensor, so nothing is compared across one."""
    checkable = ~_too_few_left(panel)
    found = []
    for stretch in stretches(scored.history):
        part = np.flatnonzero(checkable & (rows >= stretch.start) & (rows < stretch.stop))
        if len(part):
            found += [
                replace(excursion, start=int(part[excursion.start]), stop=int(part[excursion.stop - 1]) + 1)
                for excursion in find_excursions(panel[part])
            ]
    return found


def _too_few_left(panel: Panel) -> Bools:
    too_few: Bools = 2 * panel.unusable.sum(axis=1) >= panel.unusable.shape[1]
    return too_few


def _marked(cells: Bools, excursions: list[Excursion]) -> Bools:
    cells = cells.copy()
    for excursion in excursions:
        cells[excursion.start : excursion.stop, excursion.sensor] = True
    return cells


def _merged(excursions: list[Excursion]) -> list[Excursion]:
    """A sensor that keeps spiking has one fault, not dozens."""
    spans = defaultdict(list)
    for excursion in excursions:
        spans[excursion.kind, excursion.sensor].append((excursion.start, excursion.stop))
    return [
        Excursion(kind, sensor, start, stop)
        for (kind, sensor), found in spans.items()
        for start, stop in joined(sorted(found), within=RECENT_CYCLES if kind is FindingKind.SPIKE else -1)
    ]


def _size(kind: FindingKind, readings: Floats, predicted: Floats) -> float | None:
    if kind is FindingKind.STUCK:
        return float(readings[0])
    errors = (readings - predicted)[~np.isnan(readings)]
    if not len(errors):
        return None
    if kind is FindingKind.SPIKE:
        return float(errors[np.abs(errors).argmax()])
    return float(np.median(errors if kind is FindingKind.STEP else errors[-5:]))


def in_order(findings: list[Finding]) -> tuple[Finding, ...]:
    def weight(finding: Finding) -> tuple[bool, bool, bool, int, int]:
        is_gap = finding.kind is FindingKind.GAPS
        return not finding.is_current, finding.feature is None, is_gap, -finding.last_cycle, _WEIGHT.index(finding.kind)

    return tuple(sorted(findings, key=weight))
