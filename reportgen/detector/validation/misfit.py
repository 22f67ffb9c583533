"""Refuses a fleet that does not fit the detector, with the cause."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from reportgen.arrays import Bools, Floats
from reportgen.detector.healthy.conditions import OUTSIDE, Conditions
from reportgen.detector.healthy.model import HealthyModel
from reportgen.detector.results import Misfit, MisfitKind, ScoredEngine
from reportgen.detector.scoring import compare, misfit_of, prepare_fleet, score_fleet, trained_catalogue
from reportgen.detector.validation.prescaled import in_physical_units, require_right_scale, sample_readings
from reportgen.errors import InputError
from reportgen.fleet.history import Catalogue, Fleet

if TYPE_CHECKING:
    from reportgen.detector.bundle import Detector

_FEWEST_FOR_A_PATTERN = 3  # engines with the same wild sensor, which then is no coincidence of failures
_FEWEST_STRAY_CYCLES = 10
_JUMP = 15  # spreads between one cycle and the next
_MOST_NAMED = 6
_SAMPLE, _SAMPLE_ROWS = 10, 8_000  # the fewest engines and rows that a refusal of the whole fleet rests on
_STEPS = 10.0 ** -np.arange(7)  # to which an export may round
_COARSEST = 2.5  # standard deviations of noise; the error of a larger step is nearly the noise's own size


def score_checked(
    detector: Detector, fleet: Fleet, *, scaled: bool, may_refuse: bool = True
) -> tuple[ScoredEngine, ...]:
    return score_fleet(detector, checked(detector, fleet, scaled=scaled, may_refuse=may_refuse))


def checked(detector: Detector, fleet: Fleet, *, scaled: bool, may_refuse: bool = True) -> Fleet:
    """The fleet in physical units, unless it is refused as a whole. With `scaled`, it holds model inputs."""
    if may_refuse:
        require_right_scale(detector, fleet, scaled)
    fleet = in_physical_units(detector, fleet) if scaled else fleet
    if not may_refuse:
        return fleet
    if min(len(fleet.histories), detector.window) > 1 and all(len(history.cycles) == 1 for history in fleet.histories):
        raise InputError(f"The data has one row for each engine; the detector needs {detector.window} cycles in a row.")
    healthy = detector.healthy
    stride = min(sum(len(each.cycles) for each in fleet.histories) // _SAMPLE_ROWS, len(fleet.histories) // _SAMPLE)
    sample = replace(fleet, histories=fleet.histories[:: max(stride, 1)])
    engines = prepare_fleet(sample, healthy, detector.scaling, detector.window)
    sensors = [at for at, name in enumerate(healthy.features) if name not in healthy.conditions.settings]
    if not healthy.level:
        _require_settings_in_order(engines, healthy.conditions)
    if all((engine.condition == OUTSIDE).all() for engine in engines):
        raise _outside_the_domain(healthy, fleet)
    if healthy.conditions.settings and not engines[0].settings.shape[1]:
        _require_one_condition(engines, healthy, sensors)

    verdicts = [misfit_of(engine, detector, fleet) for engine in engines]
    judged = [(engine.condition != OUTSIDE).sum() for engine in engines]
    if all(2 * rows.sum() > count for (rows, _), count in zip(verdicts, judged, strict=True) if count):
        ((commonest, _),) = Counter(misfit for _, misfit in verdicts if misfit).most_common(1)
        cause = word_misfit(commonest, Catalogue(trained_catalogue(detector, fleet)))
        raise InputError(f"The data does not fit the detector: {cause}")
    _require_no_wild_column(engines, healthy, sensors, fleet.catalogue)
    _require_all_digits(fleet, healthy)
    return fleet


def word_misfit(misfit: Misfit, catalogue: Catalogue) -> str:
    first, *others = misfit.features
    match misfit.kind:
        case MisfitKind.OTHER_UNITS:
            also = f" Also in other units: {_listed(others, catalogue)}." if others else ""
            return f"{_listed([first], catalogue)} seems to be in {misfit.unit}, not {catalogue[first].unit}.{also}"
        case MisfitKind.MISPLACED_COLUMNS:
            return (
                f"columns seem to be swapped or shifted, as {_listed(misfit.features, catalogue)} hold other sensors' "
                "values. Check the header, or say what each column is with --columns."
            )
        case MisfitKind.ALREADY_SCALED:
            return f"{_listed(misfit.features, catalogue)} seem to be already scaled, not in physical units."
        case MisfitKind.IMPLAUSIBLE:
            return (
                f"{_listed(misfit.features, catalogue)} are nowhere near the values it was trained on. "
                "The columns may be shifted, in other units, or from another type of engine."
            )


def _listed(names: Sequence[str], catalogue: Catalogue) -> str:
    symbols = {name: catalogue[name].symbol for name in names[:_MOST_NAMED]}
    text = ", ".join(name if symbol == name else f"{name} ({symbol})" for name, symbol in symbols.items())
    return text + (f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else "")


def _require_settings_in_order(engines: Sequence[ScoredEngine], conditions: Conditions) -> None:
    """Settings near zero can be swapped and leave most cycles inside the domain, to be scored wrongly."""
    settings = np.concatenate([engine.settings for engine in engines])
    known = np.isfinite(settings).all(axis=1)
    outside = (np.concatenate([engine.condition for engine in engines]) == OUTSIDE) & known
    if outside.sum() < _FEWEST_STRAY_CYCLES:
        return
    for pair in combinations(range(settings.shape[1]), 2):
        order = np.arange(settings.shape[1])
        order[list(pair)] = pair[::-1]
        if all((conditions.locate(settings[rows][:, order]) != OUTSIDE).all() for rows in (outside, known)):
            raise InputError(
                f"The data does not fit the detector: {' and '.join(conditions.settings[at] for at in pair)} seem to "
                "be swapped. Check the header, or say what each column is with --columns."
            )


def _outside_the_domain(healthy: HealthyModel, fleet: Fleet) -> InputError:
    settings = sample_readings(fleet, healthy.conditions.settings)
    seen = [np.isfinite(column).any() for column in settings.T]
    if empty := [name for name, is_seen in zip(healthy.conditions.settings, seen, strict=True) if not is_seen]:
        return InputError(f"The data has no values for {_listed(empty, fleet.catalogue)}, which the detector needs.")

    found = np.array([np.fmin.reduce(settings), np.fmax.reduce(settings)]).T
    known = [
        (min(one.low for one in ranges), max(one.high for one in ranges))
        for ranges in zip(*healthy.conditions.ranges, strict=True)
    ]
    compared = "; ".join(
        f"{name} is {low:.4g} to {high:.4g}, against {least:.4g} to {most:.4g}"
        for name, (low, high), (least, most) in zip(healthy.conditions.settings, found, known, strict=True)
    )
    return InputError(
        f"No cycle was flown in an operating condition that the detector knows: {compared}. "
        "The columns may be shifted or in other units; if not, train on data from these conditions."
    )


def _require_all_digits(fleet: Fleet, healthy: HealthyModel) -> None:
    """Spreadsheets export what they display, and MATLAB five digits. A failed sensor rounds no other's readings."""
    readings = sample_readings(fleet, healthy.features)
    readings = readings[np.isfinite(readings).all(axis=1)]
    if len(readings) < 10:
        return
    steps = np.max([step * (np.abs(readings / step - np.round(readings / step)) < 1e-3).all(0) for step in _STEPS], 0)
    live = (steps > 5 * healthy.resolution) & (np.ptp(readings, axis=0) > 0)
    if live.sum() < 2:
        return
    spoilt = np.minimum(steps, steps[live].max()) > _COARSEST * healthy.noise.max(axis=0)
    if names := [name for name, is_spoilt in zip(healthy.features, spoilt, strict=True) if is_spoilt]:
        raise InputError(
            f"The data has fewer digits than the detector needs in {_listed(names, fleet.catalogue)}. "
            "Export it again without rounding, or train on data that is recorded like it."
        )


def _require_one_condition(engines: Sequence[ScoredEngine], healthy: HealthyModel, sensors: list[int]) -> None:
    """Without settings, a change of operating condition shows only as many sensors jumping together."""
    jumped = np.concatenate(
        [
            (np.abs(np.diff(engine.readings[:, sensors], axis=0)) > _JUMP * healthy.spread[0, sensors]).mean(axis=1)
            for engine in engines
        ]
    )
    if len(jumped) and np.mean(jumped > 0.5) > 0.25:
        raise InputError(
            "Most sensors jump from cycle to cycle, as they do across operating conditions, and the detector knows "
            f"only one. Add {', '.join(healthy.conditions.settings)} to the data, so that each cycle's is known."
        )


def _require_no_wild_column(
    engines: Sequence[ScoredEngine], healthy: HealthyModel, sensors: list[int], catalogue: Catalogue
) -> None:
    """A live sensor that is far off throughout, in every engine, is in a unit or a column that is not recognised."""
    if len(engines) < _FEWEST_FOR_A_PATTERN:
        return
    wild = np.ones(len(sensors), dtype=np.bool_)
    for engine in engines:
        given = compare(engine, healthy, sensors)
        wild &= (given.beyond(40, 0.3) | np.isnan(given.readings)).all(axis=0) & _varies(given.readings)
        if not wild.any():
            return
    names = [healthy.features[sensors[column]] for column in np.flatnonzero(wild)]
    raise InputError(
        f"The data does not fit the detector: in every engine, {_listed(names, catalogue)} is nowhere near the values "
        "it was trained on. The column may be in other units, or hold another quantity."
    )


def _varies(readings: Floats) -> Bools:
    varies: Bools = np.fmax.reduce(readings) > np.fmin.reduce(readings)
    return varies
