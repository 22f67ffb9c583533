"""Whatever happened to an engine and its record, its reports are whole and it is not wrongly called normal."""

import re
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from reportgen.assess.results import Status
from reportgen.detector.card import Caveat, CaveatKind
from reportgen.fleet.simulator import EnginePlan, SensorFault, simulate_fleet
from reportgen.pipeline.analysis import analyse
from reportgen.pipeline.cases import engine_summary
from reportgen.pipeline.result_files import EngineWork
from reportgen.render.documents import render_engine, render_fleet
from reportgen.store.record import Settings
from tests.render import cases
from tests.render.reading import visible_text

SENSORS = ("sensor2", "sensor4", "sensor7", "sensor9", "sensor11", "sensor15")
KINDS = ("step", "spike", "drift", "stuck", "empty", "missing")


def random_plan(rng):
    life = int(rng.integers(150, 280))
    last = int(rng.choice([life - rng.integers(20), rng.integers(5, life)]))
    first = int(rng.choice([1, 1, rng.integers(1, last - 2)]))

    def fault(kind):
        start = int(rng.choice([rng.integers(first + 1, last), max(first + 1, last - rng.integers(15))]))
        end = None if kind in KINDS[:4] and rng.random() < 0.5 else min(start + int(rng.integers(40)), last - 1)
        sensor = None if kind == "missing" else str(rng.choice(SENSORS))
        return SensorFault(kind, sensor, start, end and max(end, start), float(rng.choice([-60, -12, 8, 25])))

    faults = tuple(fault(str(kind)) for kind in rng.choice(KINDS, rng.choice([0, 1, 2, 6])))
    visit = int(rng.integers(first + 1, last + 1)) if rng.random() < 0.2 else None
    return EnginePlan("damaged", life, last, first, str(rng.choice(["hpc", "fan"])), faults, visit)


def damaged_engine(rng):
    fleet = simulate_fleet(
        [random_plan(rng), EnginePlan("sound", 200, 40)], seed=1, conditions=3, as_of=date(2026, 6, 30)
    )
    values = next(history.values for history in fleet.histories if history.engine == "damaged")
    at = {name: column for column, name in enumerate(fleet.features)}
    rows = slice(int(rng.choice([0, rng.integers(len(values)), max(len(values) - 4, 0)])), None)
    match rng.integers(12):
        case 0:
            values[rows][:3, at["setting1"]] = 60
        case 1:
            values[rows, : at["sensor21"] + 1][:2] = 0
        case 2:
            values[rows, [at["sensor2"], at["sensor4"]]] /= 1.8
        case 3:
            values[rows, [at["sensor2"], at["sensor9"]]] = values[rows, [at["sensor9"], at["sensor2"]]]
        case 4:
            values[rows, [at[name] for name in SENSORS]] *= 77
    return analyse(fleet, cases.detector(), Settings()).engines["damaged"]


@pytest.mark.parametrize("seed", range(20))
def test_the_reports_are_whole(seed):
    rng = np.random.default_rng(seed)
    engine, context = damaged_engine(rng), cases.context(("en", "es"), ("html",))
    caveats = (Caveat(CaveatKind.ROUNDING_STEP, "sensor4", 0.8), Caveat(CaveatKind.SCALED_UNITS))
    context = replace(context, card=replace(context.card, caveats=caveats[: rng.integers(3)]))
    fleet = replace(cases.fleet_case(["normal"]), engines=(engine_summary(engine, EngineWork()),), changes=())

    for page in (render_engine(context, cases.case_of(engine)) | render_fleet(context, fleet)).values():
        assert not re.findall(r"%\(|\bNone\b|\bnan\b|\binf\b|  ,|\(\)", visible_text(page), re.IGNORECASE)
    assert np.isfinite(engine.scored.scores[-1]) or engine.assessment.status != Status.NORMAL
