"""From healthy histories to a detector that scores departures from an engine's own level. See docs/in-service.md."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats
from reportgen.detector.bundle import Detector, make_detector, scorer_for
from reportgen.detector.card import ThresholdRule
from reportgen.detector.healthy.conditions import Conditions
from reportgen.detector.healthy.coupling import EngineReadings, fit_coupling
from reportgen.detector.healthy.model import HealthyModel
from reportgen.detector.healthy.own_level import LevelModel, expect
from reportgen.detector.healthy.surfaces import robust_spread
from reportgen.detector.level.fillers import is_filler
from reportgen.detector.level.shifts import ALERT_SIZE
from reportgen.detector.results import ScoredEngine, Unscored
from reportgen.detector.scaling import Scaling
from reportgen.detector.scoring import NoNetwork, prepare_fleet, scorable_rows, score_prepared, with_threshold
from reportgen.errors import InputError
from reportgen.fleet.history import Fleet
from reportgen.progress import Progress
from reportgen.training.default.targets import prepare_lessons
from reportgen.training.in_service.dynamics import fit_level
from reportgen.training.in_service.phases import fit_phases
from reportgen.training.model_card import describe_model
from reportgen.training.options import TrainingOptions
from reportgen.training.reference import reference_windows

_UNIT = 3.0  # noise deviations in one unit of the network's input
_LARGEST_INPUT = 8.0
_MOST_ROWS, _ENOUGH_ENGINES = 80_000, 24
_HELD_OUT_EVERY = 3
_FEWEST_WINDOWS = 60
_WATCH_SHARE = 0.8  # of the threshold


def train_in_service(fleet: Fleet, options: TrainingOptions, progress: Progress) -> Detector:
    if options.use_settings:
        raise InputError("--use-settings does not apply to healthy histories: the settings' effect is taken out first.")
    rng = np.random.default_rng(options.seed)
    sample = _sample(fleet, options.healthy_fraction or 1.0, rng)
    healthy = fit_own_level(sample)
    scaling = Scaling(healthy.mean, 1 / (_UNIT * healthy.noise), 1.0, True, (-_LARGEST_INPUT, _LARGEST_INPUT))
    engines = prepare_fleet(sample, healthy, scaling, options.window)
    seen, unseen = _split([_quiet(engine) for engine in engines], options.window, rng)

    from reportgen.training.default.denoiser import build_denoiser, teach  # TensorFlow starts only for sound data

    model = build_denoiser(options.cell, options.window, len(healthy.features), options.seed)
    teach(model, prepare_lessons(seen), rng, progress)
    scorer = scorer_for(model)
    scored, plain = (score_prepared(unseen, each, np.inf) for each in (scorer, NoNetwork()))
    threshold, rule, target = _threshold(scored, healthy, options)
    reference = reference_windows(score_prepared(seen, scorer, threshold), options.seed)
    card = describe_model(
        model,
        scorer,
        recipe="default",
        seed=options.seed,
        training=fleet,
        histories="healthy",
        fitted_engines=[engine.history.engine for engine in seen],
        healthy=healthy,
        threshold_rule=rule,
        threshold_target=target,
        reference=reference,
        scored=with_threshold(scored, threshold),
        no_network=plain,
    )
    alerts = sum(shift.alert is not None for engine in engines if engine.moves for shift in engine.moves.shifts)
    return make_detector(
        model,
        features=healthy.features,
        healthy=healthy,
        scaling=scaling,
        threshold=threshold,
        watch_threshold=_WATCH_SHARE * threshold,
        reference=reference,
        card=replace(card, alerts_per_1000=1000 * alerts / sum(len(engine.scores) for engine in engines)),
    )


def fit_own_level(fleet: Fleet) -> HealthyModel:
    """All that such a detector knows besides its network."""
    layout = fit_phases(fleet)
    sensors, settings = ([fleet.features.index(name) for name in names] for names in (layout.features, layout.settings))
    engines, expectations = [], []
    for history in fleet.histories:
        readings = history.values[:, sensors]
        expected, noise, _ = expect(layout.phases, history.values[:, settings])
        deviations = np.where(is_filler(readings, expected, noise), np.nan, (readings - expected) / noise)
        engines.append(EngineReadings(readings, deviations, np.zeros(len(readings), dtype=np.int64)))
        expectations.append(np.stack([expected, noise]))
    features = [fleet.catalogue[name] for name in layout.features]
    dynamics, habits = fit_level([(h, e.deviations) for h, e in zip(fleet.histories, engines, strict=True)], features)

    mean, noise = np.nanmean(np.concatenate(expectations, axis=1), axis=1)[:, None]
    spread = noise * np.maximum(robust_spread(np.concatenate([engine.deviations for engine in engines])), 1)
    sway = np.nanmax(np.abs(np.concatenate([each[0] for each in expectations]) - mean), axis=0)
    box = tuple(
        replace(ranges[0], low=min(each.low for each in ranges), high=max(each.high for each in ranges))
        for phase in layout.phases
        for ranges in zip(*phase.conditions.ranges, strict=True)
    )
    return HealthyModel(
        layout.features,
        Conditions(layout.settings, (box,), (0,)),
        mean,
        (np.stack([np.zeros_like(sway), sway]),),
        noise,
        spread,
        layout.resolution,
        fit_coupling(engines, features, 1),
        level=LevelModel(layout.phases, dynamics, habits),
    )


def _sample(fleet: Fleet, fraction: float, rng: np.random.Generator) -> Fleet:
    """Enough engines to learn from, each up to that share of its flights."""
    order = rng.permutation(len(fleet.histories))
    rows = np.cumsum([len(fleet.histories[at].cycles) for at in order])
    histories = (fleet.histories[at] for at in sorted(order[: max(_ENOUGH_ENGINES, (rows <= _MOST_ROWS).sum())]))
    early = (each.up_to(int(each.cycles[round(fraction * (len(each.cycles) - 1))])) for each in histories)
    return replace(fleet, histories=tuple(early))


def _quiet(engine: ScoredEngine) -> ScoredEngine:
    """Without the windows that touch a shift, which is an unmarked fault."""
    unscored = engine.unscored.copy()
    for shift in engine.moves.shifts if engine.moves else ():
        if shift.watch is not None:
            unscored[shift.onset : shift.last + engine.window] = Unscored.MISSING_DATA
    return replace(engine, unscored=unscored)


def _split(
    engines: Sequence[ScoredEngine], window: int, rng: np.random.Generator
) -> tuple[list[ScoredEngine], list[ScoredEngine]]:
    """What the network learns from, and what sets the threshold: a third of the engines or of their flights."""
    engines = [engine for engine in engines if len(scorable_rows(engine))]
    if (found := sum(len(scorable_rows(engine)) for engine in engines)) < _FEWEST_WINDOWS:
        raise InputError(
            f"The training histories are too short for a window of {window} cycles: they hold {found} quiet windows, "
            f"and at least {_FEWEST_WINDOWS} are needed."
        )
    if len(engines) >= _HELD_OUT_EVERY:
        aside = rng.permutation(len(engines)) % _HELD_OUT_EVERY == 0
        return [engines[at] for at in np.flatnonzero(~aside)], [engines[at] for at in np.flatnonzero(aside)]
    sides: tuple[list[ScoredEngine], list[ScoredEngine]] = [], []
    for engine in engines:
        rows = scorable_rows(engine)
        late = np.arange(len(engine.scores)) >= rows[len(rows) - 1 - len(rows) // _HELD_OUT_EVERY]
        for side, hidden in zip(sides, (late, ~late), strict=True):
            side.append(replace(engine, unscored=np.where(hidden, Unscored.MISSING_DATA, engine.unscored)))
    return sides


def _threshold(
    engines: Sequence[ScoredEngine], healthy: HealthyModel, options: TrainingOptions
) -> tuple[float, ThresholdRule, float | None]:
    scores: Floats = np.concatenate([engine.scores[scorable_rows(engine)] for engine in engines])
    if options.threshold is not None:
        return options.threshold, ThresholdRule.GIVEN, None
    if options.multiplier is not None:
        return float(scores.mean() + options.multiplier * scores.std()), ThresholdRule.MEAN_PLUS_SD, options.multiplier
    # Nothing smaller than the least shift that is worth an alert, on one sensor, is worth a flag.
    assert healthy.level
    least = (ALERT_SIZE / _UNIT) ** 2 / len(healthy.level.dynamics.probe_of)
    threshold = max(float(np.quantile(scores, 1 - options.false_alarm_rate)), least)
    return threshold, ThresholdRule.FALSE_ALARM_RATE, options.false_alarm_rate
