"""Checks on an explained cycle. To return a sensor to healthy values is to average over every reference's."""

import math
from bisect import bisect_left
from itertools import combinations

import numpy as np

from reportgen.arrays import Bools, Floats, Ints
from reportgen.explainers.contract import Check, Naming, Words
from reportgen.explainers.findings import Agreement, Attribution, Clearing, Deletion, Findings
from reportgen.explainers.game import Game
from reportgen.explainers.methods import EXPLAINERS
from reportgen.explainers.ranking import LEADING, descending

AGREEING_SHARE = 0.75
NEGLIGIBLE = 0.02  # of the precision scale
RANDOM_EVALUATIONS = 300
NAMED = 12  # sensors of a clearing set in a sentence
SCREENED_SETS = 128
CONFIRMED_SETS = 2


class _AgreementCheck(Check):
    name = "agreement"

    def passed(self, found: Findings) -> bool:
        return found.agreement.passed

    def title(self, words: Words) -> str:
        return words.gettext("Agreement")

    def asks(self, words: Words) -> str:
        return words.gettext("The methods agree on the leading sensors")

    def shows(self, words: Words, found: Findings, naming: Naming) -> str:
        _, agreement = words.gettext, found.agreement
        if agreement.compared == 1:
            return _("The detector has one sensor, so the methods cannot disagree.")
        if not agreement.passed:
            verdict = _("They differ by more than a near tie.")
        elif agreement.same_leader:
            verdict = _("All put the same one first.")
        else:
            verdict = _("They differ on the first, by a near tie.")
        if agreement.compared == len(found.features):  # they could not but share them all
            return _("The methods each rank the sensors.") + " " + verdict
        counts = {"shared": agreement.shared, "compared": agreement.compared}
        return _("The methods share %(shared)s of their %(compared)s leading sensors.", **counts) + " " + verdict


class _DeletionCheck(Check):
    name = "deletion"

    def passed(self, found: Findings) -> bool:
        return found.deletion.passed

    def title(self, words: Words) -> str:
        return words.gettext("Better than chance")

    def asks(self, words: Words) -> str:
        return words.gettext("Restoring the leading sensors lowers the score faster than chance")

    def shows(self, words: Words, found: Findings, naming: Naming) -> str:
        deletion = found.deletion
        if not deletion.compared:
            return words.gettext("No other sensor moves the score, so there is nothing to compare with.")
        return words.ngettext(
            "Returning the leading sensor to healthy values gives a score of %(ranked)s; one chosen at random gives "
            "%(random)s.",
            "Returning the %(num)s leading sensors to healthy values gives a score of %(ranked)s; as many chosen at "
            "random give %(random)s.",
            deletion.compared,
            ranked=words.significant(deletion.ranked[deletion.compared]),
            random=words.significant(deletion.random[deletion.compared]),
        )


class _ClearingCheck(Check):
    name = "clearing"

    def passed(self, found: Findings) -> bool:
        return found.clearing.passed

    def title(self, words: Words) -> str:
        return words.gettext("Clearing the flag")

    def asks(self, words: Words) -> str:
        return words.gettext("Restoring some sensors clears the flag")

    def shows(self, words: Words, found: Findings, naming: Naming) -> str:
        _, clearing = words.gettext, found.clearing
        if not clearing.passed:
            return _("No set of sensors clears the flag when it is returned to healthy values.")
        if not clearing.features:
            return _("There is no flag to clear.")
        moves = "; ".join(map(naming, clearing.features[:NAMED]))
        if more := len(clearing.features[NAMED:]):
            moves = _("%(moves)s; and %(count)s more", moves=moves, count=more)
        return _(
            "The fewest sensors found whose return to healthy values clears the flag (score %(score)s): %(moves)s.",
            score=words.significant(clearing.score_after),
            moves=moves,
        )


CHECKS: tuple[Check, ...] = (*EXPLAINERS, _AgreementCheck(), _DeletionCheck(), _ClearingCheck())


def check_agreement(attributions: tuple[Attribution, ...], scale: float) -> Agreement:
    """Each method's first one, two and three sensors must carry, by every other method, most of what its own do.

    So near ties, and ranks that only noise decides, are no disagreement.
    """
    values = np.array([attribution.by_feature for attribution in attributions])
    leaders = np.array([descending(row)[:LEADING] for row in values])
    carried = values[:, leaders].cumsum(axis=2)  # (judge, proposer, rank)
    own = carried.max(axis=1, keepdims=True)
    return Agreement(
        compared=leaders.shape[1],
        shared=len(set(leaders[0]).intersection(*leaders[1:])),
        same_leader=len(set(leaders[:, 0])) == 1,
        passed=bool((own - carried <= np.maximum((1 - AGREEING_SHARE) * own, NEGLIGIBLE * scale)).all()),
    )


def check_deletion(game: Game, shap: Attribution, rng: np.random.Generator) -> Deletion:
    """The leading sensors must lower the score faster than a random choice among those that can move it."""
    order = _ranked(game, shap)
    compared = min(LEADING, len(order) - 1)
    if compared < 1:
        return Deletion((game.score,), (game.score,), 0, passed=True)
    ranked = game.mean_scores(_absent(game, [order[: count + 1] for count in range(compared)]))
    random = _at_random(game, compared, rng)
    # Only a rounding error is forgiven, for when every order is the same.
    passed = (ranked - random).sum() / LEADING <= 1e-4 * game.scale
    return Deletion((game.score, *ranked.tolist()), (game.score, *random.tolist()), compared, bool(passed))


def find_clearing(game: Game, shap: Attribution, deletion: Deletion) -> Clearing:
    """Start from a short run of SHAP's ranking that clears the flag, and look for ever smaller sets."""
    threshold, order = game.problem.threshold, _ranked(game, shap)
    scores = {len(order): game.problem.base_value} | dict(enumerate(deletion.ranked))

    def clears(count: int) -> bool:
        if count not in scores:
            scores[count] = float(game.mean_scores(_absent(game, [order[:count]]))[0])
        return scores[count] <= threshold

    # Returning a sensor whose value is negative raises the score again, so the run is sought among the others.
    raising = int((shap.by_feature[order] > 0).sum())
    longest = next(filter(clears, (*range(len(deletion.ranked)), raising, len(order))), None)
    if longest is None:
        return Clearing((), min(scores.values()), passed=False)
    count = bisect_left(range(longest), True, min(len(deletion.ranked), longest), key=clears)
    chosen, score_after = order[:count], scores[count]
    while len(chosen) > 1:
        smaller, score = _best_set(game, order, len(chosen) - 1)
        if score > threshold:
            break
        chosen, score_after = smaller, score
    return Clearing(tuple(game.problem.features[index] for index in chosen), score_after, passed=True)


def _ranked(game: Game, shap: Attribution) -> Ints:
    return game.varying_features[descending(shap.by_feature[game.varying_features])]


def _absent(game: Game, sets: list[Ints]) -> Bools:
    absent = np.zeros((len(sets), game.window.shape[1]), bool)
    for row, features in zip(absent, sets, strict=True):
        row[features] = True
    return absent


def _at_random(game: Game, most: int, rng: np.random.Generator) -> Floats:
    """The mean score with 1 to `most` sensors returned, over every rotation of random orders.

    Rotating puts each sensor in each place equally often.
    """
    sensors, available = len(game.varying_features), len(game.references)
    # With few sensors, one order's rotations would meet too few references to say what is usual.
    count = min(max(1, RANDOM_EVALUATIONS // (sensors * (sensors - 1))), available)
    orders = np.array([rng.permutation(sensors) for _ in range(count)])
    turns = np.zeros((sensors * count, game.window.shape[1]), np.int64)
    turns[:, game.varying_features] = np.vstack([(orders + shift) % sensors for shift in range(sensors)])
    references = np.resize(rng.permutation(available), len(turns))
    returned = np.arange(1, most + 1)
    absent = np.vstack([turns >= sensors - each for each in returned])
    scores: Floats = game.mean_scores(absent, np.tile(references, most)[:, None]).reshape(most, -1).mean(axis=1)
    # These few references have their own mean score; take out their share of the difference.
    return scores + returned / sensors * float(
        game.problem.base_value - game.problem.reference_scores[references].mean()
    )


def _best_set(game: Game, order: Ints, size: int) -> tuple[Ints, float]:
    """Screen sets of high-ranking sensors against the mean reference, then score the best against every reference."""
    pool = max(
        pool for pool in range(size + 1, len(order) + 1) if pool == size + 1 or math.comb(pool, size) <= SCREENED_SETS
    )
    sets = [np.array(features) for features in combinations(order[:pool].tolist(), size)]
    absent = _absent(game, sets)
    restored = np.where(absent[:, None], game.references.mean(axis=0).reshape(game.window.shape), game.window)
    promising = np.argsort(game.problem.scorer.scores(restored))[:CONFIRMED_SETS]
    scores = game.mean_scores(absent[promising])
    return sets[promising[scores.argmin()]], float(scores.min())
