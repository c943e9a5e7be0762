"""The chance that each item's key is wrong, from what several models answered.

Each item has a true answer and an easiness. A model gives the true answer with a chance that rises
with its ability, and otherwise a wrong one, to which other models are drawn too (a Polya urn). So
agreement on another answer counts for less if the able models dissent, or if models here often
share their mistakes. The rate of wrong keys varies by subject. All is fitted by EM to the answers
themselves.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, gammaln, logit, softplus

from scorecheck.stats import Floats, Ints
from scorecheck.stats.logistic import newton_step, normalised

PRIOR = 0.02  # the share of keys taken to be wrong before any answer is seen
POOLING = 10  # a subject's own rate counts as much as the prior once it has this many items
# Models share misconceptions, and flawed questions mislead them too. Of the keys that this model
# is surest are wrong, MMLU-Redux's annotators confirmed fewer than this.
SUREST = 0.8
RIVALS = 4  # other answers that are weighed for each item
EASINESS = np.linspace(-4, 4, 25)
_URNS = np.geomspace(0.1, 30, 16)  # the lower, the more the wrong answers coincide


@dataclass(frozen=True)
class Suspicion:
    chance: Floats
    rival: Ints  # the likeliest other answer; negative if no model gave one


def suspect_keys(answers: Ints, options: Floats, subjects: Ints, weights: Floats) -> Suspicion:
    """``answers`` is models by items: 0 is the key, and a negative number is no answer.

    An item's other answers are numbered from 1, commonest first. ``options`` is how many it could
    have, which may be infinite.
    """
    given = np.stack([(each == answers.T) * weights for each in range(RIVALS + 1)])
    asked, others = (answers.T >= 0) * weights, np.clip(options - 1, 1, 1e4)
    exists = (given.sum(axis=2) > 0) | (np.arange(RIVALS + 1)[:, None] < options)
    urns = np.stack([_urn(answers, weights, others, strength) for strength in _URNS])
    ability = 1.6 * logit((given[0].sum(0) + 0.5 * weights) / (asked.sum(0) + weights))
    size, steepness, urn = np.bincount(subjects), 2.5, urns[len(urns) // 3]
    rate = np.full(len(subjects), PRIOR)
    for _ in range(20):
        logits = ability[:, None] + steepness * EASINESS
        logs = given @ logits - asked @ softplus(logits) - EASINESS**2 / 2
        easiness, evidence = normalised(logs)
        odds = np.vstack([np.log1p(-rate), *[np.log(rate / others)] * RIVALS])
        truth, _ = normalised(np.where(exists, evidence + urn + odds, -np.inf), axis=0)
        joint = truth[:, :, None] * easiness
        level, chance = joint.sum(axis=0), 1 - truth[0]
        right = given.reshape(-1, len(weights)).T @ joint.reshape(-1, len(EASINESS))
        ability, steepness = _refit(ability, steepness, right, asked.T @ level)
        urn = urns[(urns * truth).sum(axis=(1, 2)).argmax()]
        neighbours = np.bincount(subjects, chance)[subjects] - chance
        rate = (neighbours + POOLING * PRIOR) / (size[subjects] - 1 + POOLING)
        rate = np.minimum(rate, 0.5)  # or weak models' favourite answers could become the truth
    offered = given[1:].sum(axis=2) > 0
    rival = np.where(offered.any(axis=0), np.where(offered, truth[1:], -1).argmax(axis=0) + 1, -1)
    return Suspicion(SUREST * truth[1:].sum(axis=0), rival)


def _urn(answers: Ints, weights: Floats, others: Floats, strength: float) -> Floats:
    """For each candidate truth, the log chance that the wrong answers fell as they did."""
    counts = np.zeros((max(answers.max(), RIVALS) + 1, answers.shape[1]))
    for row, weight in zip(answers, weights, strict=True):
        counts[row[row >= 0], row >= 0] += weight
    own = gammaln(strength / others + counts) - gammaln(strength / others)
    total = counts.sum(axis=0) - counts[: RIVALS + 1]
    return np.asarray(
        own.sum(0) - own[: RIVALS + 1] + gammaln(strength) - gammaln(strength + total)
    )


def _refit(ability: Floats, steepness: float, right: Floats, asked: Floats) -> tuple[Floats, float]:
    """Newton steps on expected counts, models by easiness, with weak priors."""
    for _ in range(3):
        chances = expit(ability[:, None] + steepness * EASINESS)
        errors, weights = right - asked * chances, asked * chances * (1 - chances)
        information = np.diag([*(weights.sum(axis=1) + 0.05), (weights @ EASINESS**2).sum() + 1])
        information[-1, :-1] = information[:-1, -1] = weights @ EASINESS
        pulls = [
            *(errors.sum(axis=1) - 0.05 * ability),
            (errors @ EASINESS).sum() + 2.5 - steepness,
        ]
        step = newton_step(information, np.array(pulls))
        ability, steepness = ability + step[:-1], steepness + float(step[-1])
    return ability, steepness
