"""Whether a model does better on earlier items than their difficulty explains.

The model is set against each control model on each item. Where just one of the two is right, the
odds of which do not depend on the item's difficulty (conditional logistic regression, as in tests
of differential item functioning). So noisy controls cost power, and cause no false alarm when
items get harder. With no control models, the other is a coin, and this is a plain regression.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.special import expit

from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.contrasts import mean
from scorecheck.stats.resample import joint_normals
from scorecheck.stats.sample import ratio, sum_by

_RIDGE, _UPSET = 1e-3, 0.25
_DRAWS = 20_000


class StepChange(NamedTuple):
    """The change in a model's score at a date, beyond that in its controls' scores."""

    excess: float  # in the score on the earlier items
    low: float
    high: float
    p: float
    detectable: float  # the excess that would be found four times in five


@dataclass(frozen=True)
class DiscordantPairs:
    """A row for each item and control where either may be right while the other is wrong."""

    item: Ints
    control: Ints
    won: Floats  # the chance that only the model is right
    lost: Floats
    wrong: Floats  # that the model is wrong
    design: Floats

    @classmethod
    def of(cls, own: Floats, controls: Floats, covariates: Floats) -> "DiscordantPairs":
        """``controls`` and ``covariates`` have a column for each item. NaN is missing."""
        controls = controls if len(controls) else np.full((1, len(own)), 0.5)
        control, item = np.nonzero(~np.isnan(controls + own))
        mine, theirs = own[item], controls[control, item]
        columns = [np.eye(len(controls))[control], covariates.T[item]]
        if len(controls) > 2:  # some models gain more than others from an easy item
            centred = controls - np.nanmean(controls, axis=1, keepdims=True)
            total, seen = np.nansum(centred, axis=0), (~np.isnan(centred)).sum(axis=0)
            ease = ratio(total[item] - centred[control, item], seen[item] - 1, 0.0)
            columns.append(ease[:, None])
        won, lost = mine * (1 - theirs), theirs * (1 - mine)
        return cls(item, control, won, lost, 1 - mine, np.hstack(columns))


def _fit(design: Floats, won: Floats, lost: Floats) -> tuple[Floats, Floats]:
    """The coefficients, and the inverse of their information."""
    theta, ridge = np.zeros(design.shape[1]), _RIDGE * np.eye(design.shape[1])
    for _ in range(60):
        chance = expit(design @ theta)
        information = (design.T * ((won + lost) * chance * (1 - chance))) @ design
        inverse = np.linalg.inv(information + ridge)
        move = inverse @ (design.T @ (won - (won + lost) * chance) - _RIDGE * theta)
        theta += move / max(1, np.abs(move).max() / 2)
        if np.abs(move).max() < 1e-6:
            break
    return theta, inverse


def step(
    pairs: DiscordantPairs,
    before: Bools,
    cluster: Ints,
    alpha: float,
    tests: int = 1,
    widen: float = 1.0,
) -> StepChange | None:
    """The excess on the items ``before``; None if the covariates cannot tell the periods apart.

    ``widen`` scales its error.
    """
    early, n, k = before[pairs.item], len(pairs.item), pairs.control.max() + 1
    design = np.c_[pairs.design, early]
    rest = np.linalg.lstsq(pairs.design, early * 1.0, rcond=None)[0]
    confounded = np.mean((early - pairs.design @ rest) ** 2) < 0.02 * early.var()
    if confounded or early.all() or not early.any():
        return None
    # One more item in each period, won and lost alike, lest a clean sweep seem certain.
    extra = np.repeat([design[early].mean(axis=0), design[~early].mean(axis=0)], k, axis=0)
    extra[:, :k] = np.tile(np.eye(k), (2, 1))
    design = np.r_[design, extra]
    won, lost = (np.r_[each, np.full(2 * k, _UPSET)] for each in (pairs.won, pairs.lost))
    groups = np.r_[cluster[pairs.item], np.repeat(cluster.max() + np.arange(1, 3), k)]
    theta, inverse = _fit(design, won, lost)
    chance, weight, pull = expit(design @ theta), won + lost, design @ inverse[-1]

    pulls, shares = sum_by(
        np.array([pull * (won - weight * chance), pull**2 * weight * chance * (1 - chance)]), groups
    )
    # A cluster that is much of its period hides its own error, as a jackknife would show.
    side = sum_by(np.array([weight * design[:, -1], weight * (1 - design[:, -1])]), groups)
    leverage = np.minimum((side / side.sum(axis=1, keepdims=True)).max(axis=0), 0.9)
    se = widen * float(np.linalg.norm(pulls / (1 - leverage)))
    freedom = max(shares.sum() ** 2 / (shares**2).sum() - 1, 1)
    critical, corrected = (-float(special.stdtrit(freedom, a / 2)) for a in (alpha, alpha / tests))

    # From log odds to points: what the model would lose without the step, control by control.
    own = pairs.control[early]
    gained = ratio(
        np.bincount(own, pairs.lost[early], k), np.bincount(own, pairs.wrong[early], k), 0.5
    )
    odds, wins = np.exp((design @ theta)[:n][early].clip(-30, 30)), (weight * chance)[:n][early]

    def points(size: float) -> float:
        fall = np.exp(-np.clip(size, -20, 20))
        share = gained[own].clip(0.02, 0.98)
        return float(np.clip(np.mean(wins * (1 - fall) / (1 + (odds * fall - 1) * share)), -1, 1))

    size = float(theta[-1])
    p = 2 * float(special.stdtr(freedom, -abs(size) / se)) if se else 1.0
    least = points(size) - points(size - (corrected + 0.84) * se)
    # How often the model wins at all is uncertain too, and moves with the step.
    doubt = critical * np.nan_to_num(mean(wins / (wins.mean() or 1), groups[:n][early], span=0).se)
    low, high = points(size - critical * se), points(size + critical * se)
    low, high = low / (1 + doubt * (low > 0)), min(high * (1 + doubt * (high > 0)), 1)
    return StepChange(points(size), low, high, p, min(max(least, high - points(size)), 1))


def find_break(
    pairs: DiscordantPairs, splits: Bools, cluster: Ints, rng: np.random.Generator
) -> tuple[int, float]:
    """Which of several splits of the items shows the largest excess, and its p-value among all."""
    theta, inverse = _fit(pairs.design, pairs.won, pairs.lost)
    chance, weight = expit(pairs.design @ theta), pairs.won + pairs.lost
    early = splits[:, pairs.item] * 1.0
    early -= (early * (weight * chance * (1 - chance))) @ pairs.design @ inverse @ pairs.design.T
    scores = sum_by(early * (pairs.won - weight * chance), cluster[pairs.item])
    scores = ratio(scores, np.linalg.norm(scores, axis=1, keepdims=True), 0.0)
    seen = scores.sum(axis=1)
    draws = joint_normals(scores @ scores.T, _DRAWS, rng)
    beyond = (draws.max(axis=1) >= seen.max()).sum()
    return int(seen.argmax()), min(1.0, 2 * (beyond + 1) / (_DRAWS + 1))
