"""One cycle's explanation, in two halves that need not share a process: scores, and gradients."""

from reportgen.arrays import Singles
from reportgen.explainers.checks import check_agreement, check_deletion, find_clearing
from reportgen.explainers.game import Game
from reportgen.explainers.linearised import linearised_values
from reportgen.explainers.problem import Problem, precision_scale
from reportgen.explainers.results import Attribution, CycleExplanation, ScoreEvidence
from reportgen.explainers.seeding import rng_for
from reportgen.explainers.shapley import sample_shap
from reportgen.explainers.surrogate import lime_weights

__all__ = ["ScoreEvidence", "combine", "explain_by_scores"]


def explain_by_scores(problem: Problem, window: Singles, engine: str, cycle: int) -> ScoreEvidence:
    game = Game(problem, window)
    linearised = linearised_values(game)
    shap = sample_shap(game, linearised, rng_for(engine, cycle, "shap"))
    deletion = check_deletion(game, shap, rng_for(engine, cycle, "deletion"))
    return ScoreEvidence(
        engine=engine,
        cycle=cycle,
        features=problem.features,
        window=game.window,
        score=game.score,
        base_value=problem.base_value,
        threshold=problem.threshold,
        shap=shap,
        lime=lime_weights(game, linearised, rng_for(engine, cycle, "lime")),
        deletion=deletion,
        clearing=find_clearing(game, shap, deletion),
    )


def combine(evidence: ScoreEvidence, ig: Attribution) -> CycleExplanation:
    scale = precision_scale(evidence.score, evidence.base_value, evidence.threshold)
    agreement = check_agreement((evidence.shap, evidence.lime, ig), scale)
    return CycleExplanation(**vars(evidence), ig=ig, agreement=agreement)
