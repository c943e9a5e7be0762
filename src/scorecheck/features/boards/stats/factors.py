"""A Bayesian factor model of a table with holes, drawn by Gibbs sampling.

For model m and benchmark b, on a standardised scale::

    true[m, b] = level[b] + ability[m] . loading[b] + kin[m, family[b]] + scale[b] * t(4)
    seen[m, b] = true[m, b] + normal(0, noise[m, b])

Abilities are normal about a mean that a developer's models share. ``kin`` is what a model has in
common across the versions of a benchmark. Levels, loadings and scales have priors that are learnt
across benchmarks, so one with few scores borrows from the rest.

With a ``Selection``, each sweep also draws which models hide their worst scores, and what those
are. They then count as seen.

All chains run at once. Arrays are (chain, ..., model), so that the long axis is contiguous.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scorecheck.features.boards.stats.selection import BLUR, Selection
from scorecheck.stats import Bools, Floats, Ints

TAILS = 4  # degrees of freedom
MOST_FACTORS = 8
# Priors. A variance is inverse gamma with this shape, and a scale of this size.
SHAPE = 2.0
LEVEL_SCALE, LOADING_SCALE, GROUP_SCALE, KIN_SCALE = 1.0, 0.06, 0.5, 0.25
NOISE_SHAPE, NOISE_RATE = 2.0, 0.5  # each scale^2 has a scale that is itself exponential
# The first factor's loadings have this mean and scale. They and the noise are left loose, since
# close peers have no general ability: to assume one would explain away the scores that they hide.
GENERAL, GENERAL_SCALE = 0.7, 0.3
MEAN_SD = 0.5  # the doubt about any factor's mean loading
SWING, _SETTLING = 0.8, 10  # the first sweeps do not swing, or they would overshoot
_F = np.float32
_RULED_OUT = 20  # once hiding has been remote for so many sweeps, it is no longer drawn
_SILENT = 1e12  # the noise of a cell that says nothing


@dataclass(frozen=True)
class Problem:
    """``seen`` and ``noise`` (a variance) are benchmarks by models; NaN in ``seen`` is a hole."""

    seen: Floats
    noise: Floats
    family: Ints  # of each benchmark, from 0; -1 if it has no kin
    group: Ints  # of each model, from 0
    teaches: Bools  # the models that benchmarks and developers may be learnt from
    selection: Selection | None = None

    @property
    def cells(self) -> Bools:
        """The cells that are seen, or may be hidden."""
        cells = ~np.isnan(self.seen)
        if self.selection:
            cells[self.selection.benchmark, self.selection.model] = True
        return cells

    @property
    def factors(self) -> int:
        benchmarks, models = self.seen.shape
        return max(1, min(MOST_FACTORS, benchmarks // 2, models // 3))


class Draw(NamedTuple):
    """One sweep of every chain. The problem's cells are in the order of ``np.nonzero``."""

    centre: Floats  # chain, benchmark, model
    scale: Floats  # chain, benchmark
    true: Floats  # chain, cell
    spread: Floats  # chain, cell: the variance of its true score about its centre
    hiding: Bools  # chain, model


def draw_normal(
    precision: Floats, shift: Floats, rng: np.random.Generator, last: Floats | None = None
) -> Floats:
    """Draw from N(P^-1 h, P^-1), for P as (chain, k, k, n), h as (chain, k, n). Both are spoilt.

    LAPACK takes longer to start on a small matrix than to factor it, so this works across ``n``.
    Given the ``last`` draw, the next lands across the mean from it (Adler, 1981). That keeps the
    distribution, and lets abilities and loadings travel where they would otherwise shuffle.
    """
    size, swing = shift.shape[1], 0.0 if last is None else SWING
    for k in range(size):
        root = np.sqrt(np.maximum(precision[:, k, k], 1e-6))
        precision[:, k:, k] /= root[:, None]
        precision[:, k, k] = root
        shift[:, k] /= root
        below = precision[:, k + 1 :, k]
        shift[:, k + 1 :] -= below * shift[:, k, None]
        precision[:, k + 1 :, k + 1 :] -= below[:, :, None] * below[:, None]
    shift *= 1 + swing
    shift += (1 - swing**2) ** 0.5 * rng.standard_normal(shift.shape, dtype=_F)
    for k in reversed(range(size)):
        shift[:, k] /= precision[:, k, k]
        shift[:, :k] -= precision[:, k, :k] * shift[:, k, None]
    return shift if last is None else shift - swing * last


def _products(rows: Floats) -> Floats:
    chains, size, n = rows.shape
    return (rows[:, :, None] * rows[:, None]).reshape(chains, size * size, n)


class _Sampler:
    def __init__(self, problem: Problem, chains: int, rng: np.random.Generator) -> None:
        self.rng, self.chains, self.k = rng, chains, problem.factors
        benchmarks, models = problem.seen.shape
        present, known = problem.cells, ~np.isnan(problem.seen)
        seen = np.nan_to_num(problem.seen).astype(_F)
        self.seen = np.tile(seen, (chains, 1, 1))
        self.cells = slice(None) if present.all() else np.flatnonzero(present)
        self.noise = np.tile(np.where(known, problem.noise, _SILENT)[present], (chains, 1)).astype(
            _F
        )
        self.selection, self.hiding = problem.selection, np.zeros((chains, models), dtype=bool)
        self.remote = 0
        if self.selection:
            holes = self.selection.benchmark, self.selection.model
            self.holes = np.cumsum(present).reshape(present.shape)[holes] - 1  # among the cells
            self.blur = problem.noise[holes] + BLUR**2
        self.noisy = bool(self.noise.any())
        self.counts, self.teaches = present.sum(axis=1), problem.teaches.astype(_F)
        self.taught = self.teaches[np.nonzero(present)[1]]
        self.family = (problem.family == np.arange(problem.family.max() + 1)[:, None]).astype(_F)
        self.kin_known = (self.family @ present > 0) * self.teaches
        self.group = problem.group
        self.groups = int(problem.group.max()) + 1
        self.members = np.bincount(problem.group, self.teaches, self.groups)
        self.prior_mean = np.array([0, GENERAL, *[0] * (self.k - 1)])
        self.prior_scale = np.array([LEVEL_SCALE, GENERAL_SCALE, *[LOADING_SCALE] * (self.k - 1)])

        # Chains start apart, about the table's principal components.
        covariance = seen @ seen.T / np.maximum(known @ known.T.astype(_F), 3)
        sizes, axes = np.linalg.eigh(covariance)
        start = (axes * np.sqrt(np.clip(sizes, 0.01, benchmarks))).T[::-1][: self.k]
        start[0] *= np.sign(start[0].sum()) or 1
        start = np.vstack([np.zeros(benchmarks), start])
        self.loading = (start + 0.15 * rng.normal(size=(chains, *start.shape))).astype(_F)
        self.mean = np.tile(self.prior_mean, (chains, 1))
        self.variance = np.tile(self.prior_scale, (chains, 1))
        self.centres = np.zeros((chains, self.k, self.groups), _F)
        self.group_variance = np.full((chains, 1, 1), GROUP_SCALE)
        self.kin_variance = np.full((chains, len(self.family), 1), KIN_SCALE, _F)
        self.scale2 = np.full((chains, benchmarks), 0.15, _F)
        self.spread = np.full(self.noise.shape, 0.15, _F)
        self.ability: Floats | None = None
        self.turn, self.swings = 0, False
        self.weight = np.zeros((chains, benchmarks, models), _F)

    def _inverse_gamma(self, shape: Floats | float, scale: Floats) -> Floats:
        return np.asarray(scale / self.rng.standard_gamma(shape, scale.shape))

    def _abilities(self) -> tuple[Floats, Floats | float]:
        """Abilities with ``kin`` integrated out, then ``kin``, so that neither pins the other."""
        chains, k, weight = self.chains, self.k, self.weight
        loading = self.loading[:, 1:]
        pull = weight * (self.seen - self.loading[:, 0, :, None])
        precision = (_products(loading) @ weight).reshape(chains, k, k, -1)
        precision[:, np.arange(k), np.arange(k)] += 1
        shift = loading @ pull + self.centres[:, :, self.group]
        if not len(self.family):
            return draw_normal(precision, shift, self.rng, self.ability), 0.0
        doubt = 1 / (1 / self.kin_variance + self.family @ weight)
        pulls = self.family @ pull
        within = (loading[:, :, None] * self.family).reshape(chains, -1, loading.shape[-1])
        shared = (within @ weight).reshape(chains, k, *doubt.shape[1:])
        weighed = shared * doubt[:, None]
        precision -= np.einsum("ckfm,clfm->cklm", weighed, shared)
        shift -= np.einsum("ckfm,cfm->ckm", weighed, pulls)
        ability = draw_normal(precision, shift, self.rng, self.ability)
        kin = doubt * (pulls - np.einsum("ckfm,ckm->cfm", shared, ability))
        kin += np.sqrt(doubt) * self.rng.standard_normal(kin.shape, dtype=_F)
        self.kin_variance = self._inverse_gamma(
            SHAPE + self.kin_known.sum(axis=1, keepdims=True) / 2,
            KIN_SCALE + (kin**2 * self.kin_known).sum(axis=2, keepdims=True) / 2,
        ).astype(_F)
        return ability, self.family.T @ kin

    def _developers(self, ability: Floats) -> None:
        rows = (ability * self.teaches).reshape(-1, ability.shape[-1])
        sums = np.array([np.bincount(self.group, row, self.groups) for row in rows])
        doubt = 1 / (self.members + 1 / self.group_variance)
        centres = doubt * sums.reshape(self.centres.shape)
        self.centres = (centres + np.sqrt(doubt) * self.rng.normal(size=centres.shape)).astype(_F)
        self.group_variance = self._inverse_gamma(
            SHAPE + self.centres[0].size / 2,
            GROUP_SCALE + (self.centres**2).sum(axis=(1, 2), keepdims=True) / 2,
        )

    def _benchmarks(self, ability: Floats, kin: Floats | float) -> Floats:
        size, benchmarks = self.k + 1, len(self.counts)
        design = np.concatenate([np.ones_like(ability[:, :1]), ability], axis=1)
        weight = self.weight if self.teaches.all() else self.weight * self.teaches
        precision = (_products(design) @ weight.mT).reshape(self.chains, size, size, -1)
        precision[:, np.arange(size), np.arange(size)] += 1 / self.variance[..., None]
        shift = design @ (weight * (self.seen - kin)).mT
        shift += (self.mean / self.variance)[..., None]
        self.loading = draw_normal(
            precision, shift, self.rng, self.loading if self.swings else None
        )

        doubt = 1 / (benchmarks / self.variance + MEAN_SD**-2)
        self.mean = doubt * (
            self.loading.sum(axis=2) / self.variance + self.prior_mean / MEAN_SD**2
        )
        self.mean += np.sqrt(doubt) * self.rng.normal(size=doubt.shape)
        squares = ((self.loading - self.mean[..., None]) ** 2).sum(axis=2)
        self.variance = self._inverse_gamma(SHAPE + benchmarks / 2, self.prior_scale + squares / 2)
        return np.asarray(self.loading.mT @ design + kin)

    def _by_benchmark(self, cells: Floats) -> Floats:
        running = np.zeros((self.chains, cells.shape[1] + 1))
        np.cumsum(cells, axis=1, dtype=float, out=running[:, 1:])
        return np.diff(running[:, np.r_[0, np.cumsum(self.counts)]])

    def _hidden(self, selection: Selection, centre: Floats) -> None:
        holes = slice(None), selection.benchmark, selection.model
        hiding, left_out, values, remote = selection.draw(
            centre[holes], self.spread[:, self.holes] + self.blur, self.rng
        )
        self.remote = self.remote + 1 if remote else 0
        self.hiding[:, selection.model] = hiding
        self.seen[holes] = np.where(left_out, values, 0)
        self.noise[:, self.holes] = np.where(left_out, self.blur, _SILENT)

    def _scales(self, centre: Floats) -> Floats:
        """Split each residual into sampling error and the rest, and learn how large the rest is."""
        rng, centres = self.rng, centre.reshape(self.chains, -1)[:, self.cells]
        rest = self.seen.reshape(self.chains, -1)[:, self.cells] - centres
        if self.noisy:
            share = self.spread / (self.spread + self.noise)
            rest *= share
            rest += np.sqrt(share * self.noise) * rng.standard_normal(rest.shape, dtype=_F)
        squares = rest**2
        # Student's t is a normal whose precision is gamma.
        trust = rng.standard_gamma((TAILS + 1) / 2, rest.shape, dtype=_F) + 1e-6
        trust /= (TAILS + squares / np.repeat(self.scale2, self.counts, axis=1)) / 2
        taught = self.taught * (self.noise < _SILENT / 2)
        lessons, sums = self._by_benchmark(taught), self._by_benchmark(trust * squares * taught)
        rate = NOISE_RATE + (1 / self.scale2).sum(axis=1, keepdims=True)
        typical = rng.standard_gamma(1 + NOISE_SHAPE * len(self.counts), rate.shape) / rate
        scale2 = self._inverse_gamma(NOISE_SHAPE + lessons / 2, typical + sums / 2)
        self.scale2 = np.clip(scale2, 1e-4, 25).astype(_F)
        self.spread = np.repeat(self.scale2, self.counts, axis=1) / trust
        return np.asarray(centres + rest)

    def sweep(self) -> Draw:
        self.weight.reshape(self.chains, -1)[:, self.cells] = 1 / (self.spread + self.noise)
        ability, kin = self._abilities()
        self.swings = self.turn > _SETTLING
        self.ability, self.turn = ability if self.swings else None, self.turn + 1
        self._developers(ability)
        centre = self._benchmarks(ability, kin)
        if self.selection and self.swings and self.remote < _RULED_OUT:
            self._hidden(self.selection, centre)
        true = self._scales(centre)
        return Draw(centre, np.sqrt(self.scale2), true, self.spread, self.hiding.copy())


def sweeps(problem: Problem, chains: int, rng: np.random.Generator) -> Iterator[Draw]:
    """Draws without end. The first are not yet from the posterior."""
    sampler = _Sampler(problem, chains, rng)
    while True:
        yield sampler.sweep()
