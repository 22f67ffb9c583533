"""One cycle's explanation: the three methods, and the checks on them."""

from reportgen.arrays import Singles
from reportgen.explainers.checks import check_agreement, check_deletion, find_clearing
from reportgen.explainers.game import Game
from reportgen.explainers.linearised import linearised_values
from reportgen.explainers.methods.integrated_gradients import integrated_gradients
from reportgen.explainers.methods.lime import lime_weights
from reportgen.explainers.methods.shap import sample_shap
from reportgen.explainers.problem import Problem
from reportgen.explainers.results import CycleExplanation
from reportgen.explainers.seeding import rng_for
from reportgen.network.scorer import Differentiable


def explain_cycle(
    problem: Problem, differentiable: Differentiable, window: Singles, engine: str, cycle: int
) -> CycleExplanation:
    game = Game(problem, window)
    linearised = linearised_values(game)
    shap = sample_shap(game, linearised, rng_for(engine, cycle, "shap"))
    lime = lime_weights(game, linearised, rng_for(engine, cycle, "lime"))
    ig = integrated_gradients(problem, differentiable, window)
    deletion = check_deletion(game, shap, rng_for(engine, cycle, "deletion"))
    return CycleExplanation(
        engine=engine,
        cycle=cycle,
        features=problem.features,
        window=game.window,
        score=game.score,
        base_value=problem.base_value,
        threshold=problem.threshold,
        shap=shap,
        lime=lime,
        ig=ig,
        agreement=check_agreement((shap, lime, ig), game.scale),
        deletion=deletion,
        clearing=find_clearing(game, shap, deletion),
    )
