"""Whether the fleet's recent flights have left what the detector knows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats
from reportgen.assess.results import Ageing, Assessment, EventKind, Status
from reportgen.detector.bundle import Detector
from reportgen.detector.healthy.surfaces import robust_spread
from reportgen.detector.results import ScoredEngine, Unscored

_RECENT, _RECENT_FOR_ALERTS = 60, 1000  # flights of each engine
_MOST_OUTSIDE = 0.1
_MOST_NOISE = 1.4
_USUAL_ALERTS = 0.25  # in 1,000 flights, where the model card gives fewer or none
_FEWEST_FLIGHTS, _FEWEST_ALERTS = 20, 3


@dataclass(frozen=True, eq=False)
class Signs:
    """Of one engine."""

    flights: int
    outside: float  # of those, counting a part for each phase
    noise: Floats  # (F,) over that in training; NaN without enough readings
    alerts: int  # that cleared by themselves
    flights_for_alerts: int


def ageing_signs(scored: ScoredEngine, assessment: Assessment, detector: Detector) -> Signs:
    rows, cycles = slice(-_RECENT, None), scored.history.cycles[-_RECENT_FOR_ALERTS:]
    read = np.isfinite(scored.readings[rows])
    outside = (read & np.isnan(scored.expected[rows])).sum(axis=1) / np.maximum(read.sum(axis=1), 1)
    noise = scored.noise[rows] if scored.moves else detector.healthy.noise[scored.condition[rows]]
    deviations = (scored.readings[rows] - scored.expected[rows]) / noise
    steps = np.diff(deviations[scored.unscored[rows] == Unscored.SCORED], axis=0)
    enough = np.isfinite(steps).sum(axis=0) >= _FEWEST_FLIGHTS
    spread = np.full(len(enough), np.nan)
    spread[enough] = robust_spread(steps[:, enough]) / np.sqrt(2) if enough.any() else ()
    history = scored.history
    work = (*history.shop_visits, *history.repairs, *history.washes)
    alerts = sum(
        event.level is Status.ALERT
        and event.kind is not EventKind.LIMIT
        and not event.is_open
        and event.first_cycle >= cycles[0]
        and not any(event.first_cycle < cycle <= event.last_cycle + _FEWEST_FLIGHTS for cycle in work)
        for event in assessment.events
    )
    return Signs(len(outside), float(outside.sum()), spread, alerts, len(cycles))


def check_ageing(signs: Sequence[Signs], detector: Detector) -> Ageing | None:
    flights = sum(each.flights for each in signs)
    if flights < _FEWEST_FLIGHTS:
        return None
    outside = sum(each.outside for each in signs) / flights
    noise = np.sort([each.noise for each in signs], axis=0)
    known = np.isfinite(noise).sum(axis=0)
    typical = noise[np.maximum(known - 1, 0) // 2, np.arange(len(known))]
    most = _MOST_NOISE + 0.4 / np.sqrt(np.maximum(known, 1))
    noisier = tuple(
        (detector.features[at], float(typical[at]))
        for at in detector.healthy.coupling.columns
        if typical[at] > most[at]
    )
    alerts, thousands = sum(each.alerts for each in signs), sum(each.flights_for_alerts for each in signs) / 1000
    due = max(detector.card.alerts_per_1000 or 0, _USUAL_ALERTS) * thousands
    too_many = alerts >= max(_FEWEST_ALERTS, due + 3 * np.sqrt(due))
    if outside <= _MOST_OUTSIDE and not noisier and not too_many:
        return None
    return Ageing(outside if outside > _MOST_OUTSIDE else None, noisier, alerts / thousands if too_many else None)
