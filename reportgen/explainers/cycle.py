"""One cycle's explanation: every method, and the checks on them."""

from reportgen.arrays import Singles
from reportgen.explainers.checks import check_agreement, check_deletion, find_clearing
from reportgen.explainers.game import Game
from reportgen.explainers.methods import EXPLAINERS
from reportgen.explainers.problem import Problem
from reportgen.explainers.results import CycleExplanation
from reportgen.explainers.seeding import rng_for


def explain_window(problem: Problem, window: Singles, engine: str, cycle: int) -> CycleExplanation:
    game = Game(problem, window)
    attributions = {each.method: each.estimate(game, rng_for(engine, cycle, each.method)) for each in EXPLAINERS}
    shap = attributions["shap"]
    deletion = check_deletion(game, shap, rng_for(engine, cycle, "deletion"))
    return CycleExplanation(
        engine=engine,
        cycle=cycle,
        features=problem.features,
        window=game.window,
        score=game.score,
        base_value=problem.base_value,
        threshold=problem.threshold,
        attributions=attributions,
        agreement=check_agreement(tuple(attributions.values()), game.scale),
        deletion=deletion,
        clearing=find_clearing(game, shap, deletion),
    )
