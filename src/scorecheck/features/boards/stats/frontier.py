"""How far a model will fall behind the best, from a leaderboard's past.

Newcomers raise the best score in jumps, which arrive at random and have exponential sizes.
Between jumps a listed model drifts against the others.
"""

from typing import NamedTuple

import numpy as np

from scorecheck.stats import Floats, Ints

CONTENDERS = 10
MEMORY = 365  # days of the past that a forecast rests on
LEAST_PAST = 60


class Backtest(NamedTuple):
    stated: Floats
    outcome: Floats


def on_one_scale(merit: Floats) -> Floats:
    """Take out of (date, model) what moves all the models at once."""
    steps = [step[~np.isnan(step)] for step in np.diff(merit, axis=0)]
    shifts = [np.median(step) if len(step) else 0.0 for step in steps]
    return np.asarray(merit - np.r_[0, np.cumsum(shifts)][:, None])


def _top(merit: Floats) -> Ints:
    return np.argsort(np.nan_to_num(-merit, nan=np.inf))[
        : min(CONTENDERS, (~np.isnan(merit)).sum())
    ]


def forecast(
    days: Floats, merit: Floats, ahead: float, size: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Draws of the rise in the best score, and the spread of a model's own drift."""
    start = min(int(np.searchsorted(days, days[-1] - MEMORY)), len(days) - 2)
    jumps, moves = [], []
    for before, after in zip(merit[start:-1], merit[start + 1 :], strict=True):
        listed = ~np.isnan(before)
        # A model that has left, perhaps under a new name, still marks what was reached.
        old = np.where(np.isnan(after), before, after)[listed].max(initial=-np.inf)
        if listed.any() and (jump := np.nanmax(after) - old) > 0:
            jumps.append(jump)
        own = (after - before)[_top(before)]
        moves.append(own[~np.isnan(own)])
    span = days[-1] - days[start]
    arrivals = rng.poisson(rng.gamma(len(jumps) + 0.5, ahead / span, size))
    # Until jumps have been seen, one is taken to be about as large as the leaders' spread.
    usual = max(float(np.std(merit[-1, _top(merit[-1])])), 1e-9)
    rise = rng.gamma(arrivals, (sum(jumps) + usual) / rng.gamma(len(jumps) + 2, size=size))
    variance = sum(float(np.mean(each**2)) for each in moves if len(each))
    return rise, float(np.sqrt(variance * ahead / span))


def behind(
    now: Floats, days: Floats, merit: Floats, ahead: float, rng: np.random.Generator
) -> Floats:
    """Draws of how far each model will be behind the best, from draws of its merit ``now``."""
    rise, drift = forecast(days, merit, ahead, len(now), rng)
    later = now + drift * rng.normal(size=now.shape)
    return np.asarray(later.max(axis=1, keepdims=True) + rise[:, None] - later)


def backtest(
    days: Floats, merit: Floats, ahead: float, margin: float, rng: np.random.Generator
) -> Backtest:
    """From each date with enough before and after it: did the leaders stay within the margin?"""
    last = merit.copy()  # a model that is no longer listed keeps its last score
    for turn in range(1, len(last)):
        last[turn] = np.where(np.isnan(last[turn]), last[turn - 1], last[turn])
    stated, outcome = [np.empty(0)], [np.empty(0)]
    for date in np.flatnonzero((days >= days[0] + LEAST_PAST) & (days + ahead <= days[-1])):
        then, top = np.searchsorted(days, days[date] + ahead), _top(merit[date])
        now = np.tile(merit[date, top], (1000, 1))
        gaps = behind(now, days[: date + 1], merit[: date + 1], ahead, rng)
        stated.append((gaps <= margin).mean(axis=0))
        outcome.append(1.0 * (np.nanmax(merit[then]) - last[then, top] <= margin))
    return Backtest(np.concatenate(stated), np.concatenate(outcome))
