"""Telling authors apart: ridge scores, then chances for one text, a batch and a stranger."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from scorecheck.stats import Floats, Ints
from scorecheck.stats.logistic import normalised

PENALTY, STEPS = 1.0, 8
STRANGER = 0.1  # the chance of one, before any text is seen
# How far a stranger's mean may lie from a known model's, as a share of one text's variance.
_GAPS = np.array([0.005, 0.02, 0.06, 0.2, 0.6, 2.0])
_DRAWS, _TAILS = 500, 12
_STIFFNESS = (100.0, 60.0)  # penalties on the scores, and on the measures


def ridge(
    marks: sparse.csr_array, authors: Ints, number: int, steps: int = STEPS
) -> tuple[Floats, Floats]:
    """Weights and offsets that predict each author's indicator, by conjugate gradients."""
    usual = np.bincount(marks.indices, minlength=marks.shape[1]) > 0.04 * marks.shape[0]
    dense, rare, cut = marks[:, usual].toarray(), sparse.csc_array(marks[:, ~usual]), usual.sum()

    def forward(weights: Floats) -> Floats:
        return np.asarray(dense @ weights[:cut] + rare @ weights[cut:])

    def back(scores: Floats) -> Floats:
        scores = scores - scores.mean(axis=0)
        return np.vstack([dense.T @ scores, rare.T @ scores])

    # Each author counts alike, however many texts it has.
    targets = np.eye(number)[authors] * len(authors) / number / np.bincount(authors)[authors, None]
    left = back(targets.astype(np.float32))
    weights, way, size = np.zeros_like(left), left.copy(), np.einsum("ij,ij->j", left, left)
    for _ in range(steps if number > 1 else 0):
        image = back(forward(way))
        image += PENALTY * way
        step = size / (np.einsum("ij,ij->j", way, image) + 1e-30)
        weights += step * way
        left -= step * image
        size, before = np.einsum("ij,ij->j", left, left), size
        way *= size / (before + 1e-30)
        way += left
    ordered = np.empty_like(weights)
    ordered[usual], ordered[~usual] = weights[:cut], weights[cut:]
    return ordered, -forward(weights).mean(axis=0)


def calibration(points: Floats, authors: Ints, number: int) -> Floats:
    """A softmax regression on the scores and measures, with a last row of offsets.

    It is drawn toward the scores as they are, times one free factor.
    """
    from scipy.optimize import minimize

    design = np.c_[points, np.ones(len(points))].astype(np.float32)
    truth, plain = np.eye(number, dtype=np.float32)[authors], np.eye(design.shape[1], number)
    weight = (len(authors) / number / np.bincount(authors)[authors]).astype(np.float32)
    stiff = np.repeat(_STIFFNESS, [number, design.shape[1] - number])[:, None] ** -0.5

    def whole(free: Floats) -> Floats:
        return np.asarray(free[0] * 0.02 * plain + free[1:].reshape(plain.shape) * stiff)

    def loss(free: Floats) -> tuple[float, Floats]:
        logits = design @ whole(free).astype(np.float32)
        chances, totals = normalised(logits)
        slope = design.T @ ((chances - truth) * weight[:, None])
        lost = weight.astype(float) @ (totals - logits[np.arange(len(authors)), authors])
        ease = np.r_[1e-4, np.ones(plain.size)]
        slopes = np.r_[0.02 * np.trace(slope), (slope * stiff).ravel()]
        return float(lost + (ease * free) @ free / 2), slopes + ease * free

    start = np.r_[50.0, np.zeros(plain.size)]
    return whole(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 30}).x)


def chances(points: Floats, calibrated: Floats) -> Floats:
    return normalised(points @ calibrated[:-1] + calibrated[-1])[0]


@lru_cache(8)
def _resampling(size: int, known: int) -> Floats:
    """Weights on known points that give a resampled batch's mean less a resampled known mean."""
    rng, even = np.random.default_rng(0), np.full(known, 1 / known)
    return rng.multinomial(size, even, _DRAWS) / size - rng.multinomial(known, even, _DRAWS) / known


def ranked(chances: Floats) -> Ints:
    """Answers from first to last. The last column, a stranger, leads only above one half."""
    best, none = chances[:, :-1].max(axis=1), chances[:, -1]
    return np.argsort(
        -np.c_[chances[:, :-1], np.where(none > 0.5, 1, np.minimum(none, best))], 1, kind="stable"
    )


@dataclass(frozen=True)
class Clouds:
    """Each author's held-out points, one for each prompt, for judging a batch by its mean."""

    points: Floats
    authors: Ints

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.authors)

    @cached_property
    def means(self) -> Floats:
        return np.array([self.points[self.authors == k].mean(0) for k in range(len(self.sizes))])

    @cached_property
    def whitening(self) -> Floats:
        gaps = self.points - self.means[self.authors]
        shared = gaps.T @ gaps / (len(gaps) - len(self.sizes))
        shrink = 0.05 + len(shared) / len(gaps)
        values, vectors = np.linalg.eigh(shared + shrink * np.diag(np.diag(shared) + 0.1))
        return np.asarray(vectors / np.sqrt(values))

    def distances(self, means: Floats) -> Floats:
        """The squared distance from each batch's mean to each author's."""
        ours, theirs = means @ self.whitening, self.means @ self.whitening
        squares = (ours**2).sum(axis=1)[:, None] + (theirs**2).sum(axis=1)
        return np.asarray(np.maximum(squares - 2 * ours @ theirs.T, 1e-12))

    def chances(self, means: Floats, size: int) -> Floats:
        """Each known author's chance of each batch, allowing for the error in its own mean."""
        # Part of each distance is that error alone, and more so for an author of few texts.
        own = self.distances(means) - np.array([v.sum() for v in self._variances]) / self.sizes
        return normalised(-own / (2 / size + 2 / self.sizes.min()))[0]

    @cached_property
    def _gaps(self) -> list[Floats]:
        """Whitened, and widened to what they would be had each been left out of the fit."""
        gaps = (self.points - self.means[self.authors]) @ self.whitening
        leverage = (gaps**2).sum(axis=1, keepdims=True) / (len(gaps) - len(self.sizes))
        gaps = gaps / np.sqrt(np.maximum(1 - leverage, 0.1))
        return [gaps[self.authors == k] * np.sqrt(n / (n - 1)) for k, n in enumerate(self.sizes)]

    @cached_property
    def _variances(self) -> list[Floats]:
        return [gaps.var(axis=0) for gaps in self._gaps]

    @cached_property
    def _telling(self) -> Floats:
        """Whitened points to the ways in which these authors differ, and faintly to the rest."""
        centred = (self.means - self.means.mean(axis=0)) @ self.whitening
        values, vectors = np.linalg.eigh(centred.T @ centred / len(centred))
        return np.asarray(vectors * np.sqrt(0.1 + values / (values + 0.2)))

    def stranger(self, means: Floats, nearest: Ints, size: int) -> Floats:
        """The chance that each batch is by none of the authors, from its distance to its nearest.

        The cube root of the squared distance is taken to follow a t distribution, fitted to batches
        drawn from the author's own points. A stranger's is stretched by a gap of unknown size.
        """
        apart = (means - self.means[nearest]) @ self.whitening @ self._telling
        seen, found = np.cbrt((apart**2).sum(axis=1)), np.zeros(len(means))
        for author in np.unique(nearest):
            gaps = self._gaps[author] @ self._telling
            usual = np.cbrt(((_resampling(size, len(gaps)) @ gaps) ** 2).sum(axis=1) + 1e-3 / size)
            stretch = np.cbrt(1 + np.r_[0, _GAPS] / (1 / size + 1 / len(gaps)))
            # Being nearer than usual is no more evidence, and being very far is no less.
            far = np.maximum(seen[nearest == author, None] / stretch / usual.mean(), 1 / stretch)
            far[:, -1] = np.minimum(far[:, -1], 1)
            scaled = (far - 1) / (usual.std() / usual.mean() + 0.005)
            density = (1 + scaled**2 / _TAILS) ** -(_TAILS / 2 + 0.5) / stretch
            odds = STRANGER / (1 - STRANGER) * density[:, 1:].mean(axis=1) / density[:, 0]
            found[nearest == author] = odds / (1 + odds)
        return found
