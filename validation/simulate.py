"""Simulated evaluations whose true scores and gaps are known exactly."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scorecheck.stats.sample import Design

DATA = Path(os.environ.get("SCORECHECK_DATA", Path(__file__).parents[2] / "shared" / "data"))
# Seeds follow from a setting's position in its grid. Pass a number to draw afresh.
SEED = int(sys.argv[1]) if len(sys.argv) > 1 and sys.argv[1].isdigit() else 2026


@dataclass(frozen=True)
class Setting:
    """Items, or clusters of them, whose success rates follow a beta distribution.

    ``icc`` is the correlation between two answers to one item (or within one cluster).
    """

    kind: str  # repeats, fractional, clusters or uneven clusters
    n: int
    icc: float
    clusters: int = 0
    repeats: int = 1

    def labels(self):
        if not self.clusters:
            return np.arange(self.n)
        # Uneven sizes run from 1 to 10 in proportion, as subjects of real benchmarks do.
        sizes = np.geomspace(1, 10 if self.kind == "uneven clusters" else 1, self.clusters)
        edges = np.cumsum(1 + sizes / sizes.sum() * (self.n - self.clusters))
        return np.searchsorted(edges, np.arange(self.n) + 0.5)

    def design(self):
        return Design(clusters=self.labels() if self.clusters else None)

    def rates(self, mean, trials, rng):
        labels = self.labels()
        if not self.icc:
            return np.full((trials, self.n), mean)
        size = 1 / self.icc - 1
        return rng.beta(mean * size, (1 - mean) * size, (trials, labels.max() + 1))[:, labels]

    def observe(self, rates, rng):
        if self.kind == "fractional":
            return rates
        return rng.binomial(self.repeats, rates) / self.repeats


def each(settings, trial, stream, trials=600):
    """The trials' outcomes by setting. ``stream`` keeps a script's simulations independent."""
    return {
        name: [trial(rng, **options) for _ in range(trials)]
        for index, (name, options) in enumerate(settings.items())
        for rng in [np.random.default_rng([SEED, stream, index])]
    }


def part(found, index):
    """One of the values that each trial of `each` gave, without the trials where it is None."""
    return {
        name: [one[index] for one in own if one[index] is not None] for name, own in found.items()
    }
