"""The default recipe, from a fleet to a detector. docs/detection.md explains each step."""

import numpy as np

from reportgen.detector.bundle import Detector, make_detector, scorer_for
from reportgen.detector.card import ThresholdRule
from reportgen.detector.healthy.model import fit_healthy
from reportgen.detector.scoring import NoNetwork, prepare_fleet, score_prepared, with_threshold
from reportgen.fleet.history import Fleet
from reportgen.progress import Progress
from reportgen.training.default.out_of_fold import as_if_unseen, plain_out_of_fold
from reportgen.training.default.selection import informative_sensors, split_engines
from reportgen.training.default.targets import prepare_lessons
from reportgen.training.default.thresholds import alert_threshold, threshold_rule, watch_threshold
from reportgen.training.default.weighting import failure_scaling, healthy_scaling
from reportgen.training.model_card import describe_model
from reportgen.training.options import TrainingOptions
from reportgen.training.reference import reference_windows
from reportgen.training.refusals import require_quiet_early_life, require_wear, require_windows

EARLY_FRACTION = 0.3


def train_default(fleet: Fleet, options: TrainingOptions, progress: Progress) -> Detector:
    """The fleet's histories must be settled: all with remaining life, or all healthy and without."""
    rng = np.random.default_rng(options.seed)
    failed = options.histories != "healthy"
    early_fraction = options.healthy_fraction or (EARLY_FRACTION if failed else 1.0)
    fitted, held_out = split_engines(fleet, options.window, rng)
    features = informative_sensors(fitted, early_fraction)
    if options.use_settings:
        features += tuple(name for name in fleet.features if fleet.catalogue[name].is_setting)
    healthy = fit_healthy(fitted, features, early_fraction)
    scaling = healthy_scaling(healthy)
    for side in (fitted, held_out):
        require_windows(prepare_fleet(side, healthy, scaling, options.window))
    if failed:
        scaling = failure_scaling(fitted, healthy, options.window)
    seen, unseen = (prepare_fleet(side, healthy, scaling, options.window) for side in (fitted, held_out))
    plain = score_prepared(unseen, NoNetwork(), np.inf)
    if failed:
        require_wear(score_prepared(seen, NoNetwork(), np.inf) + plain)

    from reportgen.training.default.denoiser import (  # TensorFlow starts only once the data has passed
        build_denoiser,
        teach,
    )

    model = build_denoiser(options.cell, options.window, len(features), options.seed)
    teach(model, prepare_lessons(seen), rng, progress)
    scorer = scorer_for(model)
    scored = score_prepared(unseen, scorer, np.inf)
    learnt = score_prepared(seen, scorer, np.inf)
    every, every_plain = scored, plain
    if failed:
        out_of_fold = plain_out_of_fold(fitted, healthy, options.window)
        every += tuple(as_if_unseen(learnt, score_prepared(seen, NoNetwork(), np.inf), out_of_fold))
        every_plain += tuple(out_of_fold)
    threshold = alert_threshold(every, options)
    rule, target = threshold_rule(options)
    if rule == ThresholdRule.RECALL:
        require_quiet_early_life(every, threshold, options.recall)
    scored = with_threshold(scored, threshold)
    reference = reference_windows(with_threshold(learnt, threshold), options.seed)
    card = describe_model(
        model,
        scorer,
        recipe="default",
        seed=options.seed,
        training=fleet,
        histories="failed" if failed else "healthy",
        fitted_engines=[history.engine for history in fitted.histories],
        healthy=healthy,
        threshold_rule=rule,
        threshold_target=target,
        reference=reference,
        scored=scored,
        no_network=with_threshold(plain, alert_threshold(every_plain, options)),
    )
    return make_detector(
        model,
        features=features,
        healthy=healthy,
        scaling=scaling,
        threshold=threshold,
        watch_threshold=watch_threshold(every, threshold),
        reference=reference,
        card=card,
    )
