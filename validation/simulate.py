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


def monte_carlo_error(rate, trials):
    return float(np.sqrt(rate * (1 - rate) / trials))


def rate(what, trials, target, at_most):
    """The worst setting's rate, judged within two Monte Carlo errors."""
    rates = {name: float(np.mean(outcomes)) for name, outcomes in trials.items()}
    name = (max if at_most else min)(rates, key=rates.get)
    slack = 2 * monte_carlo_error(target, len(trials[name]))
    met = rates[name] <= target + slack if at_most else rates[name] >= target - slack
    figure = f"{rates[name]:.1%} ({name})"
    if len(rates) > 1:
        figure = f"{np.mean([*rates.values()]):.1%} over {len(rates)} settings; worst {figure}"
    return what, figure, f"{'at most' if at_most else 'at least'} {target:.0%}", met


def each(settings, trial, part, trials=600):
    return {
        name: [trial(rng, **options) for _ in range(trials)]
        for index, (name, options) in enumerate(settings.items())
        for rng in [np.random.default_rng([SEED, part, index])]
    }


def verdict(rows):
    """Print rows of (what, figure, target, met) as Markdown, and exit 1 if any was missed."""
    print("| What | Measured | Target | Met |\n|---|---|---|---|")
    for what, figure, target, met in rows:
        print(
            f"| {what} | {figure} | {target} | {'-' if met is None else 'yes' if met else 'NO'} |"
        )
    sys.exit(int(any(met is not None and not met for *_, met in rows)))
