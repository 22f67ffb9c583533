"""The default recipe for engines that ran to failure. docs/detection.md explains each step."""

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
from reportgen.training.default.weighting import failure_scaling, noise_scaling
from reportgen.training.model_card import describe_model
from reportgen.training.options import TrainingOptions
from reportgen.training.reference import EARLY_LIFE, reference_windows
from reportgen.training.refusals import require_quiet_early_life, require_wear, require_windows


def train_default(fleet: Fleet, options: TrainingOptions, progress: Progress) -> Detector:
    """Every history must have its remaining life."""
    rng, window = np.random.default_rng(options.seed), options.window
    early_fraction = options.healthy_fraction or EARLY_LIFE
    fitted, held_out = split_engines(fleet, window, rng)
    features = informative_sensors(fitted, early_fraction)
    if options.use_settings:
        features += tuple(name for name in fleet.features if fleet.catalogue[name].is_setting)
    healthy = fit_healthy(fitted, features, early_fraction)
    for side in (fitted, held_out):
        require_windows(prepare_fleet(side, healthy, noise_scaling(healthy), window))
    scaling = failure_scaling(fitted, healthy, window)
    seen_plain, unseen_plain = (
        score_prepared(prepare_fleet(side, healthy, scaling, window), NoNetwork(), np.inf)
        for side in (fitted, held_out)
    )
    require_wear(seen_plain + unseen_plain)

    from reportgen.training.default.denoiser import build_denoiser, teach  # TensorFlow starts only for sound data

    model = build_denoiser(options.cell, window, len(features), options.seed)
    teach(model, prepare_lessons(seen_plain), rng, progress)
    scorer = scorer_for(model)
    seen, unseen = (score_prepared(side, scorer, np.inf) for side in (seen_plain, unseen_plain))
    out_of_fold = plain_out_of_fold(fitted, healthy, window)
    everyone = (*unseen, *as_if_unseen(seen, seen_plain, out_of_fold))
    threshold = alert_threshold(everyone, options)
    rule, target = threshold_rule(options)
    if rule == ThresholdRule.RECALL:
        require_quiet_early_life(everyone, threshold, options.recall)
    reference = reference_windows(with_threshold(seen, threshold), options.seed)
    card = describe_model(
        model,
        scorer,
        recipe="default",
        seed=options.seed,
        training=fleet,
        histories="failed",
        fitted_engines=[history.engine for history in fitted.histories],
        healthy=healthy,
        threshold_rule=rule,
        threshold_target=target,
        reference=reference,
        scored=with_threshold(unseen, threshold),
        no_network=with_threshold(unseen_plain, alert_threshold((*unseen_plain, *out_of_fold), options)),
    )
    return make_detector(
        model,
        features=features,
        healthy=healthy,
        scaling=scaling,
        threshold=threshold,
        watch_threshold=watch_threshold(everyone, threshold),
        reference=reference,
        card=card,
    )
