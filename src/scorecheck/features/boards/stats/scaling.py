"""A correlation among entries that come in clusters, such as one submitter's models."""

import numpy as np
from scipy import special

from scorecheck.stats import Floats, Ints


def correlation(x: Floats, y: Floats, cluster: Ints, level: float) -> tuple[float, float, float]:
    """Pearson's r, and an interval from leaving out one cluster at a time, on Fisher's scale.

    A few clusters may hold most of the spread, so the degrees of freedom follow their shares of it.
    """
    x, y, cluster = x - x.mean(), y - y.mean(), np.unique(cluster, return_inverse=True)[1]
    own = np.array([np.bincount(cluster, each) for each in (x * 0 + 1, x, y, x * x, y * y, x * y)])
    total = own.sum(axis=1, keepdims=True)
    n, sx, sy, xx, yy, xy = np.hstack([total, total - own])
    with np.errstate(divide="ignore", invalid="ignore"):
        r = (xy - sx * sy / n) / np.sqrt((xx - sx**2 / n) * (yy - sy**2 / n))
    clusters = own.shape[1]
    if clusters < 4 or not np.isfinite(r).all():
        return float(r[0]), np.nan, np.nan
    z = np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12))
    se = np.sqrt((clusters - 1) * z[1:].var())
    freedom = max(own[0].sum() ** 2 / (own[0] ** 2).sum() - 1, 2)
    half_width = se * float(special.stdtrit(freedom, (1 + level) / 2))
    return float(r[0]), float(np.tanh(z[0] - half_width)), float(np.tanh(z[0] + half_width))
