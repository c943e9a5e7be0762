"""Choosing among models, from joint draws of their merit as (draw, model). Higher is better."""

import numpy as np
from scipy import special

from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.sample import ratio


def chance_best(merit: Floats) -> Floats:
    """Each model's chance of being best. A draw in which several lead is shared among them."""
    leads = merit == merit.max(axis=1, keepdims=True)
    return np.asarray((leads / leads.sum(axis=1, keepdims=True)).mean(axis=0))


def regret(merit: Floats) -> Floats:
    """What choosing each model is expected to lose against the best."""
    return np.asarray(merit.max(axis=1).mean(dtype=float) - merit.mean(axis=0, dtype=float))


def chance_better(one: Floats, other: Floats) -> Floats:
    return np.asarray((np.sign(one - other).mean(axis=0, dtype=float) + 1) / 2)


def tied(merit: Floats, chosen: int, level: float) -> Bools:
    """The models not clearly behind the chosen, and enough more to hold the best at ``level``."""
    group = chance_better(merit, merit[:, [chosen]]) > (1 - level) / 2
    best = chance_best(merit)
    rest = np.argsort(np.where(group, 1, -best), kind="stable")[: (~group).sum()]
    held = best[group].sum() + np.cumsum(best[rest]) - best[rest]
    group[rest[held < level - 1e-9]] = True
    return np.asarray(group)


def value_of_tests(merit: Floats, results: Floats, whose: Ints) -> Floats:
    """How much better the choice is expected to be after seeing each column of ``results``.

    This is the knowledge gradient (Frazier, Powell and Dayanik, 2009), taken between the tested
    model and its one rival that matters most, with beliefs that move linearly in the result.
    """
    means = merit.mean(axis=0, dtype=float)
    chosen = int(means.argmax())
    centred = results - results.mean(axis=0)
    moves = ratio((merit - means).T @ centred / len(merit), centred.std(axis=0), 0.0)
    spread = np.abs(moves - moves[chosen])
    distance = np.minimum(ratio((means[chosen] - means)[:, None], spread, 30.0), 30)
    density = np.exp(-(distance**2) / 2) / np.sqrt(2 * np.pi)
    gains = spread * np.maximum(density - distance * special.ndtr(-distance), 0)
    own = gains[whose, np.arange(len(whose))]
    return np.asarray(np.where(whose == chosen, gains.max(axis=0), own))


def weight_range(part: Floats, rest: Floats, chosen: int) -> tuple[float, float, int, int]:
    """For merit ``w * part + (1 - w) * rest``, the w between which the chosen model leads.

    Also the models that take over below and above them, or -1.

    >>> weight_range(np.array([90.0, 60.0]), np.array([70.0, 80.0]), 0)
    (0.25, 1.0, 1, -1)
    """
    start, end = rest[chosen] - rest, part[chosen] - part
    crossing = ratio(np.abs(start), np.abs(start - end), 0.0)
    lows, highs = np.where(start < 0, crossing, 0), np.where(end < 0, crossing, 1)
    below = int(lows.argmax()) if (start < 0).any() else -1
    above = int(highs.argmin()) if (end < 0).any() else -1
    return float(lows.max()), float(highs.min()), below, above
