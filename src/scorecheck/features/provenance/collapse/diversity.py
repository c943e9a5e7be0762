"""How varied a run of words is, and how that changes between independent samples of one size."""

import numpy as np
from scipy import special

from scorecheck.stats import Bools, Floats, Ints

MEASURES = ("distinct words", "distinct word pairs", "diversity", "rare words", "tail mass")
HEAD = 0.8  # the share of the reference's words that its commonest make up


def head_and_tail(reference: Ints, size: int) -> tuple[Bools, Bools]:
    """The commonest words, and the others that were seen. Words of one count stay together."""
    counts = np.bincount(reference, minlength=size)
    ordered = np.sort(counts)[::-1]
    edge = ordered[np.searchsorted(np.cumsum(ordered), HEAD * len(reference))]
    head = counts > edge if (counts > edge).any() else counts >= edge
    return head, (counts > 0) & ~head


def measures(words: Ints, texts: Ints, head: Bools, rare: Bools) -> Floats:
    """In the order of MEASURES. Pairs do not cross from one text into the next, so they are
    counted as the share that is distinct.

    >>> head = np.array([True, False, False])
    >>> measures(np.array([0, 1, 0, 1, 2]), np.zeros(5, int), head, ~head).round(2).tolist()
    [3.0, 0.75, 0.8, 2.0, 0.6]
    """
    kinds, counts = np.unique(words, return_counts=True)
    pairs = (words[:-1].astype(np.int64) * len(head) + words[1:])[texts[:-1] == texts[1:]]
    return np.array(
        [
            len(kinds),
            len(np.unique(pairs)) / len(pairs) if len(pairs) else np.nan,
            1 - (counts * (counts - 1.0)).sum() / (len(words) * (len(words) - 1.0)),
            rare[kinds].sum(),
            1 - head[words].mean(),
        ]
    )


def change(now: Floats, base: Floats, alpha: float) -> tuple[Floats, Floats, Floats, Floats]:
    """The relative change of the mean, its standard error and its limits. Rows are samples.

    Welch's interval for a ratio, by the delta method. NaN where the base is 0.
    """
    level = np.where(base.mean(0) > 0, base.mean(0), np.nan)
    ratio = now.mean(0) / level
    own = now.var(0, ddof=1) / len(now) + 1e-24
    other = ratio**2 * base.var(0, ddof=1) / len(base)
    df = (own + other) ** 2 / (own**2 / (len(now) - 1) + other**2 / (len(base) - 1))
    se = np.sqrt(own + other) / level
    reach = special.stdtrit(df, 1 - alpha / 2) * se
    return ratio - 1, se, np.maximum(ratio - 1 - reach, -1), ratio - 1 + reach
