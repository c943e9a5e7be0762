"""Joint normal draws, and the bootstrap, whose resamples every pair of models shares."""

import numpy as np
from scipy import special

from scorecheck.stats import Floats, Ints
from scorecheck.stats.paired import GuardedT, Tests, differences
from scorecheck.stats.sample import Design, Sample, ratio, sum_by


def joint_normals(covariance: Floats, draws: int, rng: np.random.Generator) -> Floats:
    """Normal draws with mean zero, as rows. The covariance may be singular."""
    sizes, axes = np.linalg.eigh(covariance)
    return np.asarray(rng.standard_normal((draws, len(sizes))) @ (axes * np.sqrt(sizes.clip(0))).T)


def resampled_means(
    scores: Floats, design: Design, resamples: int, rng: np.random.Generator
) -> Floats:
    """Each model's mean (columns) in each resample (rows), drawing units with replacement.

    The scores must be complete. A resample is a row of counts, so all means are one product.
    """
    shares = design.shares(np.ones((1, scores.shape[1]), dtype=bool))
    totals = np.vstack([(scores - scores.mean()) * shares, shares])
    if design.clusters is not None:
        totals = sum_by(totals, design.clusters)
    units = totals.shape[1]
    table = np.ascontiguousarray(totals.T, dtype=np.float32)
    sums = np.empty((resamples, len(totals)))
    counts = np.empty((max(1, min(256, 4_000_000 // units)), units), dtype=np.float32)
    for start in range(0, resamples, len(counts)):
        batch = counts[: resamples - start]
        for row in batch:
            row[:] = np.bincount(rng.integers(units, size=units), minlength=units)
        sums[start : start + len(batch)] = batch @ table
    return np.asarray(ratio(sums[:, :-1], sums[:, -1:], 0.0) + scores.mean())


def bootstrap_gaps(
    scores: Floats,
    first: Ints,
    second: Ints,
    design: Design,
    *,
    alpha: float,
    family: int,
    resamples: int,
    rng: np.random.Generator,
) -> tuple[Sample, Tests]:
    """Paired gaps judged against the largest standardised gap in each resample (max-t).

    That allows for the overlap between pairs, which Bonferroni ignores. These pairs take their
    share of ``alpha`` among ``family`` tests. The small-sample guards of the analytic test stay:
    a bootstrap alone has zero width on a sample with no flips.
    """
    sample = differences(scores, first, second, design)
    means = resampled_means(scores, design, resamples, rng)
    means -= means.mean(axis=0)
    test = GuardedT(sample, scores, first, second, design)
    # Resampled gaps are near normal, so t is first put on the normal scale.
    z = -special.ndtri(test.p() / 2)

    largest, beyond = np.zeros(resamples), np.zeros(len(first))
    for start in range(0, len(first), 256):
        rows = slice(start, start + 256)
        gaps = means[:, second[rows]] - means[:, first[rows]]
        spread = np.where(sample.peak[rows] > 0, gaps.std(axis=0), 0.0)
        sizes = ratio(np.abs(gaps), spread, np.nan)
        # A pair with no spread of its own still needs a reference: the normal one.
        sizes[:, spread == 0] = np.abs(rng.standard_normal((resamples, 1)))
        largest = np.maximum(largest, sizes.max(axis=1))
        beyond[rows] = (sizes >= z[rows]).sum(axis=0)
    largest.sort()

    parts = family / len(first)
    exceeding = resamples - np.searchsorted(largest, z)
    p_adjusted = np.minimum(1.0, parts * (1 + exceeding) / (1 + resamples))
    allowed = int(np.ceil(alpha / parts * (1 + resamples) - 1e-9)) - 2
    cut = largest[resamples - 1 - allowed] if allowed >= 0 else np.nan
    low, high = test.interval(float(special.ndtr(-cut)))
    return sample, Tests(
        low, high, (1 + beyond) / (1 + resamples), p_adjusted, test.unseen_distance
    )
