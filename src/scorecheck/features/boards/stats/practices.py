"""How much selective practice would reproduce a leaderboard? (After Bierman and others, 2016.)

Honest averages follow a regression on log size, with skewed scatter. Some entries report the best
of several prompts on each benchmark. Some leave out their worst benchmark, and some leave out one
at random. Parameters are fitted to summary statistics, with the same random numbers throughout.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from scorecheck.features.boards.stats.genetic import evolve
from scorecheck.stats import Floats, Ints
from scorecheck.stats.sample import ratio

GENES = ("cherry_picking", "selective_reporting", "innocent", "mean", "scatter", "slope", "skew")
PROMPTS, PROMPT_SD = 5, 2.0  # tried by those who pick; points between prompts on a benchmark
ENTRIES, ISLANDS = 2000, 5
_F = np.float32


@dataclass(frozen=True)
class Ecosystem:
    average: Floats  # of each entry's reported scores, out of 100
    size: Floats  # standardised log size; zero where it is unknown
    omits: Floats  # 1 where an entry lacks a benchmark
    cluster: Ints
    benchmarks: int
    within: float  # the spread of an entry's scores about its own level


class Fits(NamedTuple):
    """The near-optimal fits, best first."""

    genes: Floats
    inflation: Floats
    loss: Floats


def statistics(average: Floats, size: Floats, omits: Floats, mark: float) -> Floats:
    """Mean, spread, skew, correlation with size, shares high and omitting, and omitters' edge.

    Along the last axis. ``mark`` is the round number above which an entry is high.
    """
    mean = average.mean(axis=-1, keepdims=True)
    centred = average - mean
    squares = centred * centred
    sd = np.sqrt(squares.mean(axis=-1)) + 1e-6
    found = (
        mean[..., 0],
        sd,
        (squares * centred).mean(axis=-1) / sd**3,
        (centred * size).mean(axis=-1) / sd,
        (average >= mark).mean(axis=-1, dtype=_F),
        omits.mean(axis=-1, dtype=_F),
        (centred * omits).mean(axis=-1),
    )
    return np.stack(found, axis=-1)


class World:
    """Simulated entries, whose luck is drawn once."""

    def __init__(self, like: Ecosystem, entries: int, rng: np.random.Generator) -> None:
        shape = (entries, like.benchmarks)
        self.size = rng.permutation(np.resize(rng.permutation(like.size), entries)).astype(_F)
        self.ability = rng.standard_normal(entries, dtype=_F)
        self.bend = (self.ability**2 - 1) / 2
        prompts = rng.normal(0, PROMPT_SD, (PROMPTS, *shape))
        self.gain = (prompts.max(axis=0) - prompts[0]).mean(axis=1).astype(_F)
        own = rng.normal(0, like.within, shape)
        lift = (own.mean(axis=1, keepdims=True) - own) / max(like.benchmarks - 1, 1)
        self.worst, self.any = lift.max(axis=1).astype(_F), lift[:, 0].astype(_F)
        self.dice = (
            (rng.permuted(np.tile(np.arange(entries), (3, 1)), axis=1) + 0.5) / entries
        ).astype(_F)

    def report(self, genes: Floats) -> tuple[Floats, Floats, Floats]:
        """For each row of genes: the reported averages, who omits, and the mean inflation."""
        picks, drops, innocent, mean, scatter, slope, skew = genes.astype(_F).T[..., None]
        honest = mean + slope * self.size + scatter * (self.ability + skew * self.bend)
        dropping = self.dice[1] < drops
        forgetting = (self.dice[2] < innocent) & ~dropping
        extra = (self.dice[0] < picks) * self.gain + dropping * self.worst + forgetting * self.any
        return honest + extra, dropping | forgetting, extra.mean(axis=1)


def fit(observed: Ecosystem, rng: np.random.Generator) -> Fits:
    """Each island keeps to one band of cherry-picking, so that no band goes unexplored."""
    mark = 10.0 * round(float(np.quantile(observed.average, 0.85)) / 10)
    columns = (observed.average, observed.size, observed.omits)
    target = statistics(*columns, mark)
    members = [np.flatnonzero(observed.cluster == each) for each in np.unique(observed.cluster)]
    resampled = [
        statistics(columns[0][rows], columns[1][rows], columns[2][rows], mark)
        for picks in rng.integers(len(members), size=(200, len(members)))
        for rows in [np.concatenate([members[pick] for pick in picks])]
    ]
    world, n = World(observed, ENTRIES, rng), len(observed.average)
    # The simulation has sampling error too, and a share of exactly 0 or 1 is not known exactly.
    rows = rng.integers(n, size=(100, ENTRIES))
    simulation = statistics(columns[0][rows], columns[1][rows], columns[2][rows], mark)
    floor = np.array([0, 0, 0, 0, 1, 1, target[1]]) / n
    error = np.sqrt(np.var(resampled, axis=0) + np.var(simulation, axis=0) + floor**2)

    def loss(genes: Floats) -> Floats:
        average, omits, _ = world.report(genes)
        return np.asarray(
            (ratio(statistics(average, world.size, omits, mark) - target, error, 0.0) ** 2).sum(
                axis=1
            )
        )

    mean, sd, share = target[0], target[1], min(1.0, target[5] + 3 * error[5])
    sized = bool(observed.size.any())
    low = np.array([0, 0, 0, mean - 4 - observed.within, 0.2 * sd, -sd * sized, -1])
    high = np.array([1, share, share, mean + 1, 1.2 * sd, sd * sized, 1])
    islands = []
    for low[0], high[0] in pairwise(np.linspace(0, 1, ISLANDS + 1)):
        islands.append(evolve(loss, low, high, rng))
    genes, losses = (np.concatenate(each) for each in zip(*islands, strict=True))
    # A simulation that fits badly says less about its parameters, not more.
    near = np.flatnonzero(losses <= losses.min() + 3.84 * max(1.0, float(losses.min())))
    near = near[np.argsort(losses[near], kind="stable")]
    inflation = [
        world.report(genes[part])[2] for part in np.array_split(near, 1 + len(near) // 200)
    ]
    return Fits(genes[near], np.concatenate(inflation), losses[near])


def planted(like: Ecosystem, genes: Floats, rng: np.random.Generator) -> tuple[Ecosystem, float]:
    """A leaderboard of the same size that follows the simulation, and its true inflation."""
    entries = len(like.average)
    world = World(like, entries, rng)
    average, omits, inflation = (each[0] for each in world.report(genes[None]))
    fake = Ecosystem(
        average, world.size, omits * 1.0, np.arange(entries), like.benchmarks, like.within
    )
    return fake, float(inflation)
