"""Choosing the words that rose in a year, and telling those of a topic from the rest.

Nothing here is a test: whatever is chosen is then measured on other documents.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from scorecheck.features.provenance.vocabulary.projection import project
from scorecheck.stats import Bools, Floats, Ints

STYLE_Z, ANY_Z = 2.5, 3.5  # there are far more words at large than words of style
FEWEST_USES = 5
TOPICS = 20
TIED = 1.0  # squared distance, in standard deviations, between documents with and without a word


class RisenWords(NamedTuple):
    """Columns of the matrix, the clearest rise first."""

    style: Ints
    untied: Ints  # any words that are tied to no topic, those of style among them
    topic: Ints
    tied: Ints  # all that are tied to a topic, of which ``topic`` is the leading part


def baseline(hits: Floats, totals: Floats, ahead: int) -> Floats:
    """A steadier projection than the one measured against: a trend counts only if it is clear."""
    before, base = hits[..., 0] / totals[0], hits[..., 1] / totals[1]
    pooled = (hits[..., 0] + hits[..., 1] + 0.5) / (totals[0] + totals[1] + 1)
    clear = base - before > 2 * np.sqrt(pooled * (1 - pooled) * (1 / totals[0] + 1 / totals[1]))
    return np.asarray(np.where(clear, np.minimum(base + ahead * (base - before), 1), pooled))


def rise(hits: Floats, totals: Floats, ahead: int) -> tuple[Floats, Floats]:
    """Each word's gap over the baseline, and that gap's standard error."""
    expected, now = baseline(hits, totals, ahead), hits[..., 2] / totals[2]
    earlier = totals[0] + totals[1]
    mean = (expected * earlier + now * totals[2] + 0.5) / (totals.sum() + 1)
    return now - expected, np.sqrt(mean * (1 - mean) * (1 / earlier + 1 / totals[2]))


def surest(hits: Floats, totals: Floats, ahead: int) -> Floats:
    """Each word's lower limit. It is to be the best of many, so those that rose clearly lead."""
    gap, se = rise(hits, totals, ahead)
    found = project((hits + 1) / (totals + 1), totals, ahead)
    low = np.minimum(found.over_level - 2 * found.level_se, found.over_trend - 2 * found.trend_se)
    return np.asarray(low + (gap > ANY_Z * se))


def choose(holds: Any, period: Ints, style: Bools, ahead: int) -> RisenWords:
    """``holds`` is a sparse 0/1 matrix of documents by words; ``period`` is 0, 1 or 2 for each
    document: the year before the base, the base, and the year in question."""
    totals = np.bincount(period, minlength=3).astype(float)
    nothing = np.zeros(0, int)
    if not totals.all():
        return RisenWords(nothing, nothing, nothing, nothing)
    hits = holds.T @ np.eye(3)[period]
    gap, se = rise(hits, totals, ahead)
    z = np.where(hits[:, 2] >= FEWEST_USES, gap / se, 0)
    risen = np.flatnonzero(z > np.where(style, STYLE_Z, ANY_Z))
    if not risen.size:
        return RisenWords(nothing, nothing, nothing, nothing)
    risen = risen[np.argsort(-z[risen], kind="stable")]
    uses = hits.sum(1)
    settled = (uses >= FEWEST_USES) & (uses < 0.5 * len(period)) & (z <= STYLE_Z) & ~style
    tied = topic_ties(holds[:, settled], holds[:, risen], period) > TIED

    def best(words: Ints) -> Ints:
        """Steepest first, for as long as adding words lifts the lower limit of the set's gap."""
        if not words.size:
            return words
        order = words[np.argsort(-gap[words] / hits[words, 2], kind="stable")]
        union = _running_union(holds[:, order], period)
        noise = project(union / totals, totals, ahead).trend_se
        merit = rise(union, totals, ahead)[0] - 2 * noise
        return words[np.isin(words, order[: int(np.argmax(merit)) + 1])]

    free, topic = risen[~tied], risen[tied]
    covered = _running_union(holds[:, topic], period)[:, 2] / totals[2]
    leading = topic[: max(1, int((covered <= 0.8).sum()))]  # so that documents are left to compare
    return RisenWords(best(free[style[free]]), best(free), leading, topic)


def _running_union(holds: Any, period: Ints) -> Floats:
    """For each column, the documents of each period that hold it or an earlier one."""
    cells, size = holds.tocoo(), holds.shape[1]
    first = np.full(len(period), size)
    np.minimum.at(first, cells.row, cells.col)
    counts = np.bincount(3 * first + period, minlength=3 * size + 3)
    return counts.reshape(-1, 3)[:-1].cumsum(0).astype(float)


def topic_ties(settled: Any, words: Any, period: Ints) -> Floats:
    """How far, in subject matter, the documents with each word lie from those without.

    Subject matter is the leading components of the words that did not rise, and how well a
    document fits them at all, which is poorly for a wholly new subject. The squared distance is
    less what chance gives, so it is near 0 for a word that is sprinkled at random.
    """
    size = min(TOPICS, min(settled.shape) - 2)
    if size < 2:
        return np.zeros(words.shape[1])
    weighted = settled @ sparse.diags_array(np.log(len(period) / settled.sum(0)))
    norms = np.sqrt(weighted.multiply(weighted).sum(1))
    weighted = sparse.diags_array(1 / np.maximum(norms, 1e-12)) @ weighted
    places = _components(weighted.tocsr(), size)
    places = np.column_stack([places, np.linalg.norm(places, axis=1)])
    for each in range(3):
        places[period == each] -= places[period == each].mean(0)
    left, values, _ = np.linalg.svd(places, full_matrices=False)
    places = left[:, values > 1e-6] * np.sqrt(len(period))
    uses = words.sum(0)
    sums, own = words.T @ places, words.T @ (places**2).sum(1)
    apart = np.maximum(1 - uses / len(period), 0.05)
    distance = ((sums**2).sum(1) - own * apart) / (uses * (uses - 1))
    return np.asarray(distance / apart**2)


def _components(matrix: Any, size: int) -> Floats:
    """The rows on their leading axes. A rough subspace serves, and takes a fraction of ARPACK's
    time."""
    axes = np.random.default_rng(0).standard_normal((matrix.shape[1], size + 10))
    for _ in range(3):
        axes = np.linalg.qr(matrix.T @ (matrix @ (matrix.T @ (matrix @ axes))))[0]
    places = matrix @ axes
    return np.asarray(places @ np.linalg.eigh(places.T @ places)[1][:, -size:])
