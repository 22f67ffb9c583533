"""`log.csv`: the engineers' log so far, and a row to fill in for each open event."""

from collections.abc import Iterator
from dataclasses import replace

from reportgen.fleet.history import Catalogue
from reportgen.fleet.log import log_rows
from reportgen.pipeline.results import Analysis, Engine
from reportgen.review.results import Standing
from reportgen.store.tables import csv_lines, guard

_COLUMNS = ("engine", "date", "cycle", "event", "note", "by", "finding")


def starter_log(analysis: Analysis) -> bytes:
    fleet = analysis.fleet
    rows = log_rows(replace(fleet, histories=tuple(engine.scored.history for engine in analysis.engines.values())))
    for engine in analysis.ranked:
        if engine.handling.standing in (Standing.NEW, Standing.OPEN):
            place = {"engine": engine.id, "date": str(analysis.as_of or ""), "cycle": str(engine.assessment.last_cycle)}
            rows += [place | {"finding": finding} for finding in _findings(engine, fleet.catalogue)]
    lines = csv_lines([_COLUMNS, *([guard(row.get(column, "")) for column in _COLUMNS] for row in rows)])
    return "\N{BYTE ORDER MARK}".encode() + lines  # without it, Excel garbles the notes' accents


def _findings(engine: Engine, catalogue: Catalogue) -> Iterator[str]:
    found = engine.assessment
    for event in found.open_events:
        sensors = ", ".join(dict.fromkeys(catalogue[move.feature].symbol for move in event.moves[:3]))
        yield f"{event.level}: {event.kind} since cycle {event.first_cycle}" + f" ({sensors})" * bool(sensors)
    if not found.open_events:
        yield f"{found.status}: {found.reason}"
