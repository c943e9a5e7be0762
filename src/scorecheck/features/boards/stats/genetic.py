"""A genetic algorithm: tournaments, blend crossover, Gaussian mutation and elitism."""

from collections.abc import Callable

import numpy as np

from scorecheck.stats import Floats

POPULATION, GENERATIONS, ELITE = 100, 30, 4
_TOURNAMENT, _BLEND, _MUTATION = 3, 0.5, 0.15


def evolve(
    loss: Callable[[Floats], Floats], low: Floats, high: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Every individual that was tried, as (individual, gene), and its loss."""
    population = rng.uniform(low, high, (POPULATION, len(low)))
    losses = loss(population)
    individuals, results = [population], [losses]
    for generation in range(GENERATIONS):
        entrants = rng.integers(POPULATION, size=(2, POPULATION - ELITE, _TOURNAMENT))
        winners = np.take_along_axis(entrants, losses[entrants].argmin(axis=2)[..., None], axis=2)
        mother, father = population[winners[..., 0]]
        # One blend for all genes follows a ridge, along which confounded parameters lie.
        children = mother + rng.uniform(-_BLEND, 1 + _BLEND, (len(mother), 1)) * (father - mother)
        step = (high - low) * 0.2 * 0.88**generation * rng.normal(size=children.shape)
        children = np.clip(children + step * (rng.random(children.shape) < _MUTATION), low, high)
        elite = np.argsort(losses)[:ELITE]
        individuals.append(children)
        results.append(loss(children))
        population, losses = np.r_[population[elite], children], np.r_[losses[elite], results[-1]]
    return np.concatenate(individuals), np.concatenate(results)
