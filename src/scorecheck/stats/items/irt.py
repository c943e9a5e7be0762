"""Item response models, by marginal maximum likelihood with hierarchical priors.

An item is right with chance c + (1 - c) sigmoid(a (ability - b)). Abilities are standard normal.
Log a, b and logit c are normal, with means and spreads that are learnt from all of the items, so
an item that everyone solves gets a finite, low difficulty. Each EM step is two matrix products
over a grid of abilities, and one Fisher scoring step for all items at once.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from scorecheck.stats import Floats
from scorecheck.stats.logistic import newton_step, normalised

GRID = np.linspace(-5, 5, 81)
MOST_STEPS, TOLERANCE = 200, 2e-3
_EDGE, _SPREADS = 1e-7, np.array([0.5, 2.0, 0.5])


@dataclass(frozen=True)
class Fit:
    discrimination: Floats
    difficulty: Floats
    guessing: Floats
    errors: Floats  # of those three, a row for each item; zero for one that is held fixed
    ability: Floats
    ability_se: Floats  # taking the items as known
    converged: bool

    def chances(self, ability: Floats) -> Floats:
        """Abilities by items."""
        known = expit(self.discrimination * (ability[:, None] - self.difficulty))
        return np.asarray(self.guessing + (1 - self.guessing) * known)

    def information(self, ability: Floats) -> Floats:
        right = np.clip(self.chances(ability), _EDGE, 1 - _EDGE)
        slope = self.discrimination * (right - self.guessing) / (1 - self.guessing)
        return np.asarray(slope**2 * (1 - right) / right)


def fit(scores: Floats, parameters: int = 2, guessing: float = 0.2) -> Fit:
    """Fit curves to models by items, in [0, 1]; NaN is missing. 3PL starts from ``guessing``.

    >>> found = fit(np.array([[1.0, 1, 1, 1], [1, 1, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0]]))
    >>> bool((np.diff(found.ability) < 0).all() and (np.diff(found.difficulty) > 0).all())
    True
    """
    seen = (~np.isnan(scores)).astype(np.float32)
    right = np.nan_to_num(scores).astype(np.float32)
    wrong = seen - right
    free = [[1], [0, 1], [0, 1, 2]][parameters - 1]
    # A row for each item: log a, b and logit c.
    values = np.zeros((scores.shape[1], 3))
    values[:, 1] = -1.3 * logit((right.sum(0, dtype=float) + 0.5) / (seen.sum(0, dtype=float) + 1))
    values[:, 2] = logit(np.float64(guessing)) if parameters == 3 else -np.inf
    centre, spread = values.mean(axis=0), _SPREADS.copy()
    means, pace = np.full(len(scores), np.inf), np.ones((len(values), 1))
    step: Floats = np.zeros((len(values), len(free)))
    for _ in range(MOST_STEPS):
        known, chances = _curves(values)
        logs = right @ np.log(chances) + wrong @ np.log1p(-chances) - GRID**2 / 2
        posterior, _ = normalised(logs)
        weights = np.where(posterior < 1e-9, 0, posterior).astype(np.float32)
        gradient, information = _score(values, known, chances, right.T @ weights, seen.T @ weights)
        information = information[:, free][:, :, free] + np.diag(spread[free] ** -2)
        gradient = gradient[:, free] - (values[:, free] - centre[free]) / spread[free] ** 2
        before, last_step, step = values[:, free], step, newton_step(information, gradient)
        # An item that the model does not fit can swing to and fro, so it is slowed when it turns.
        turned = (step * last_step).sum(axis=1, keepdims=True) < 0
        pace = np.where(turned, pace / 2, np.minimum(1, 1.2 * pace))
        values[:, free] += pace * step
        # The scale is set outright: left to EM, it drifts for hundreds of steps.
        last, means = means, posterior @ GRID
        shift = means.mean()
        scale = np.sqrt(((posterior @ GRID**2).sum() + 1) / (len(means) + 1) - shift**2)
        values[:, 0] += np.log(scale)
        values[:, 1] = (values[:, 1] - shift) / scale
        variances = np.zeros_like(values)
        variances[:, free] = np.linalg.inv(information).diagonal(axis1=1, axis2=2)
        # The priors follow the items, as if ten more had shown the first guess at their spread.
        centre[free] = values[:, free].mean(axis=0)
        squares = ((values[:, free] - centre[free]) ** 2 + variances[:, free]).sum(axis=0)
        spread[free] = np.sqrt((squares + 10 * _SPREADS[free] ** 2) / (len(values) + 10))
        moves = np.abs(values[:, free] - before).mean(), np.abs(means - last).mean()
        if done := bool(max(moves) < TOLERANCE):
            break
    a, c = np.exp(values[:, 0]), expit(values[:, 2])
    errors = np.sqrt(variances) * np.column_stack([a, np.ones_like(a), c * (1 - c)])
    ability = (means - shift) / scale
    se = np.sqrt(np.maximum(posterior @ GRID**2 - means**2, 0)) / scale
    if se.min() < 0.5 * (GRID[1] - GRID[0]):  # too sharp for the grid, and so as good as normal
        ability, se = _modes(Fit(a, values[:, 1], c, errors, ability, se, done), scores)
    return Fit(a, values[:, 1], c, errors, ability, se, done)


def _curves(values: Floats) -> tuple[Floats, Floats]:
    """Items by grid points: the chance of knowing, and of being right."""
    single = values.astype(np.float32)
    known = expit(np.exp(single[:, :1]) * (GRID.astype(np.float32) - single[:, 1:2]))
    floor = expit(single[:, 2:])
    return known, np.clip(floor + (1 - floor) * known, 1e-6, 1 - 1e-6)


def _score(
    values: Floats, known: Floats, chances: Floats, right: Floats, asked: Floats
) -> tuple[Floats, Floats]:
    """Each item's gradient and Fisher information, from its expected counts on the grid."""
    a, b, c = np.exp(values[:, 0]), values[:, 1], expit(values[:, 2])
    powers = np.vander(GRID, 3, increasing=True).astype(np.float32)
    # Over p (1 - p), a chance's derivative is `along` for the logit, and c / p for logit c.
    along = np.maximum(known, 1e-6) / chances
    residuals, weights = right - asked * chances, asked * chances * (1 - chances)

    def moments(terms: Floats) -> tuple[Floats, Floats, Floats]:
        """Sums of the terms times the logit to the powers 0, 1 and 2."""
        zero, one, two = (terms @ powers).astype(float).T
        return zero, a * (one - b * zero), a**2 * (two - 2 * b * one + b**2 * zero)

    gradient, information = np.zeros((len(a), 3)), np.zeros((len(a), 3, 3))
    (r0, r1, _), (w0, w1, w2) = moments(residuals * along), moments(weights * along**2)
    gradient[:, 0], gradient[:, 1] = r1, -a * r0
    information[:, 0, 0], information[:, 1, 1] = np.maximum(w2, 0), a**2 * w0
    information[:, 0, 1] = information[:, 1, 0] = -a * w1
    if c.any():
        guess = c[:, None] / chances
        x0, x1, _ = moments(weights * along * guess)
        gradient[:, 2] = (residuals * guess).sum(1)
        information[:, 2, 2] = (weights * guess**2).sum(1)
        information[:, 2, :2] = information[:, :2, 2] = np.column_stack([x1, -a * x0])
    return gradient, information


def _modes(items: Fit, scores: Floats) -> tuple[Floats, Floats]:
    """Each model's posterior mode, and its standard error."""
    ability, se = items.ability.copy(), np.ones(len(scores))
    for index, row in enumerate(scores):
        seen = ~np.isnan(row)
        a, b, c, row = (
            each[seen] for each in (items.discrimination, items.difficulty, items.guessing, row)
        )
        for _ in range(50):
            known = np.maximum(expit(a * (ability[index] - b)), _EDGE)
            chances = c + (1 - c) * known
            slope = a * known / chances
            information = 1 + slope**2 @ (chances * (1 - chances))
            step = (slope @ (row - chances) - ability[index]) / information
            ability[index] += np.clip(step, -0.5, 0.5)
            if abs(step) < 1e-3 * information**-0.5:
                break
        se[index] = information**-0.5
    return ability, se


def residual_factors(scores: Floats, found: Fit, count: int, penalty: float) -> Floats:
    """Each item's loadings on what models differ in besides ability, with a ridge on them."""
    seen, marginal = ~np.isnan(scores), np.clip(found.chances(found.ability), 1e-4, 1 - 1e-4)
    offset, filled = logit(marginal), np.nan_to_num(scores)
    residuals = seen * (filled - marginal) / np.sqrt(marginal * (1 - marginal) + 0.05)
    traits = np.linalg.eigh(residuals @ residuals.T)[1][:, -count:] * np.sqrt(len(scores))
    loadings: Floats = np.zeros((scores.shape[1], count))

    def step(own: Floats, others: Floats, chances: Floats, ridge: float, *, items: bool) -> Floats:
        errors, weights = seen * (filled - chances), seen * chances * (1 - chances)
        errors, weights = (errors.T, weights.T) if items else (errors, weights)
        pairs = (others[:, :, None] * others[:, None]).reshape(len(others), -1)
        information = (weights @ pairs).reshape(-1, count, count) + ridge * np.eye(count)
        return own + newton_step(information, errors @ others - ridge * own)

    for _ in range(8):
        chances = expit(offset + traits @ loadings.T)
        loadings = step(loadings, traits, chances, penalty, items=True)
        traits = step(traits, loadings, expit(offset + traits @ loadings.T), 1.0, items=False)
        traits /= np.maximum(traits.std(axis=0), 1e-9)
    return step(loadings, traits, expit(offset + traits @ loadings.T), penalty, items=True)
