"""Learns how healthy engines' levels move: by following them, measuring the quiet stretches, and following again."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np

from reportgen.arrays import Floats
from reportgen.detector.healthy.own_level import Dynamics, Habits
from reportgen.detector.healthy.surfaces import robust_spread
from reportgen.detector.level.following import track_history
from reportgen.detector.level.tracking import Track
from reportgen.fleet.catalogue import usual_name
from reportgen.fleet.history import Feature, History

_SPANS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 96, 192)
_LIMIT = 6.2
_ROUNDS = 3
_LEAST_WANDER = 1e-4  # a flight, which makes a level remember about a hundred of them
_SHORTEST_STRETCH = 16
_BESIDE = 24  # flights on either side that measure a step
_FEWEST_STEPS = 6

Engine = tuple[History, Floats]  # with its deviations from the fleet, in units of noise


def fit_level(engines: Sequence[Engine], features: Sequence[Feature]) -> tuple[Dynamics, Habits]:
    sensors = {feature.sensor: feature for feature in features}
    sensor_of = tuple(list(sensors).index(feature.sensor) for feature in features)
    stride = float(np.median(np.concatenate([np.diff(history.cycles) for history, _ in engines])))
    dynamics = Dynamics(
        sensor_of,
        _probes(engines, features, sensor_of),
        np.zeros(len(features)),
        np.full(len(features), (0.1 / stride) ** 2),
        np.full(len(features), 0.01 / stride),
        _SPANS,
        np.full((len(sensors), len(_SPANS)), 1.3),
        _LIMIT,
        longest_step=100 * stride,
    )
    for round_ in range(_ROUNDS + 2):
        tracks = [track_history(history, deviations, dynamics) for history, deviations in engines]
        if round_ < _ROUNDS:
            slope, variance, wander, wears = _quiet_motion(engines, tracks, dynamics, stride)
            slope, variance, wander = (each[list(sensor_of)] for each in (slope, variance, wander))
            dynamics = replace(dynamics, slope=slope, slope_variance=variance, wander=wander)
        squares, counts = sum(each.spread for each in tracks) + np.array([50.0, 50.0])[:, None, None]
        # Phases that share all their noise are worth one reading. A wider scale would only hide changes.
        widest = 1.5 * np.sqrt(dynamics.members.sum(axis=0))[:, None]
        dynamics = replace(dynamics, scales=np.clip(dynamics.scales * np.sqrt(squares / counts), 1, widest))

    levels = np.concatenate([dynamics.by_sensor(each.foreseen[len(each.foreseen) // 10 :]) for each in tracks])
    low, high = np.quantile(levels, [0.01, 0.99], axis=0)
    worse = np.array([{"up": 1.0, "down": -1.0, None: 0.0}[feature.worse] for feature in sensors.values()])
    return dynamics, Habits(worse, wears, _vouchers(tracks, dynamics), low, high, len(engines))


def _probes(engines: Sequence[Engine], features: Sequence[Feature], sensor_of: tuple[int, ...]) -> tuple[int, ...]:
    """A margin is worked out from its sensor's reading: known by name, or by noise that mirrors that reading's."""
    probes = list(range(max(sensor_of) + 1))
    steps = np.concatenate([np.clip(np.diff(deviations, axis=0), -5, 5) for _, deviations in engines])
    steps = np.nan_to_num(steps)
    moments = steps.T @ steps
    correlation = moments / np.maximum(np.sqrt(np.outer(np.diag(moments), np.diag(moments))), 1e-9)
    for one, other in combinations(range(len(features)), 2):
        named = {usual_name(features[one]), usual_name(features[other])} == {"egt", "egt_margin"}
        if named or correlation[one, other] < -0.9:
            probes[sensor_of[other]] = probes[sensor_of[one]]
    return tuple(probes)


def _by_sensor(deviations: Floats, dynamics: Dynamics) -> Floats:
    known = np.isfinite(deviations) @ dynamics.members
    return np.where(known, dynamics.by_sensor(deviations), np.nan)


def _quiet_motion(
    engines: Sequence[Engine], tracks: Sequence[Track], dynamics: Dynamics, stride: float
) -> tuple[Floats, Floats, Floats, Floats]:
    """For each sensor between changes: its mean slope, the slopes' variance, its wander, and the way it wears."""
    stretches = []
    for (history, _), each in zip(engines, tracks, strict=True):
        # About the level, since a phase that is missing would otherwise move the mean of the others.
        noise = _by_sensor(np.clip(each.deviations - each.level, -4, 4), dynamics)
        series = dynamics.by_sensor(each.level) + noise
        series[np.isnan(each.level).sum(axis=1) > np.isnan(each.level).sum(axis=1).min()] = np.nan
        visits = np.searchsorted(history.cycles, history.shop_visits).tolist()
        for start, stop in pairwise(sorted({0, len(series), *visits, *(change.onset for change in each.changes)})):
            stretches.append((each.cycles[start + 2 : stop - 1], series[start + 2 : stop - 1]))
    found = [_motion([(x, y[:, sensor]) for x, y in stretches], stride) for sensor in range(len(dynamics.probe_of))]
    slope, variance, wander, wears = np.array(found).T
    return slope, variance, wander, wears


def _motion(stretches: Sequence[tuple[Floats, Floats]], stride: float) -> tuple[float, float, float, float]:
    kept = [(x[known], y[known]) for x, y in stretches if (known := np.isfinite(y)).sum() >= _SHORTEST_STRETCH]
    if not kept:
        return 0.0, (0.01 / stride) ** 2, 0.01 / stride, 0.0
    noise = float(robust_spread(np.concatenate([np.diff(y) for _, y in kept])) ** 2 / 2)
    block = int(np.clip(np.median([len(x) for x, _ in kept]) // 4, 4, 30))
    slopes, doubts, spans, rises, gaps = [], [], [], [], []
    for x, y in kept:
        offsets = x - x.mean()
        slopes.append(offsets @ y / (offsets @ offsets))
        doubts.append(noise / (offsets @ offsets))
        spans.append(x[-1] - x[0])
        whole = len(x) // block * block
        rises.append(np.diff((y - slopes[-1] * offsets)[:whole].reshape(-1, block).mean(axis=1)))
        gaps.append(np.diff(x[:whole].reshape(-1, block).mean(axis=1)))
    excess = robust_spread(np.concatenate(rises)) ** 2 - 2 * noise / block
    wander = max(1.5 * float(excess) / float(np.concatenate(gaps).mean()), _LEAST_WANDER / stride)
    slope, doubt = np.array(slopes), np.array(doubts) + 1.2 * wander / np.array(spans)
    mean = float(np.quantile(slope, 0.5, weights=np.array(spans), method="inverted_cdf"))
    long = np.array(spans) >= np.median(spans)
    variance = max(float(robust_spread(slope[long] - mean) ** 2 - np.median(doubt[long])), 0.0)
    certainty = abs(mean) * np.sqrt((1 / (doubt + variance)).sum())
    wears = certainty > 5
    return mean * (certainty > 2.5), max(variance, (0.3 * mean) ** 2), wander, float(np.sign(mean) * wears)


def _vouchers(tracks: Sequence[Track], dynamics: Dynamics) -> Floats:
    """A sensor vouches for another if it went along, in one proportion, with the steps that the other took."""
    sensors = len(dynamics.probe_of)
    found = [np.empty((0, sensors))]
    for each in tracks:
        edges = sorted({0, len(each.cycles), *(change.onset for change in each.changes)})
        flat = each.deviations - dynamics.slope * each.cycles[:, None]
        for before, onset, after in zip(edges, edges[1:], edges[2:], strict=False):
            sides = flat[max(before, onset - _BESIDE) : onset], flat[onset : min(after, onset + _BESIDE)]
            if all((np.isfinite(side).sum(axis=0) >= 4).all() for side in sides):
                found.append(dynamics.by_sensor(np.nanmedian(sides[1], 0) - np.nanmedian(sides[0], 0))[None])
    steps, follows = np.concatenate(found), np.zeros((sensors, sensors))
    for lead in range(sensors):
        if len(own := steps[np.abs(steps[:, lead]) > 1]) >= _FEWEST_STEPS:
            ratios = own / own[:, [lead]]
            middle = np.median(ratios, axis=0)
            spread = 1.48 * np.median(np.abs(ratios - middle), axis=0)
            steady = np.abs(middle) > np.maximum(spread * max(0.6, 4.5 / np.sqrt(len(own))), 0.05)
            follows[lead] = middle * (steady & (np.array(dynamics.probe_of) != dynamics.probe_of[lead]))
    return follows
