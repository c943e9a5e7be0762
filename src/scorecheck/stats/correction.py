"""A judge's score, corrected with a few true labels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from scorecheck.stats import Floats, Ints
from scorecheck.stats.contrasts import Estimate, mean
from scorecheck.stats.intervals import Interval, wilson

FEWEST_LABELS = 10


class Powered(NamedTuple):
    estimate: Estimate
    weight: float  # the trust put in the judge, from 0 to 1
    explained: float  # the share of the truth's variance that the judge explains


def prediction_powered(judged: Floats, truth: Floats, cluster: Ints, span: float = 1.0) -> Powered:
    """The true mean, from a judge's scores and a ``truth`` that is NaN where unlabelled.

    It is power-tuned prediction-powered inference (Angelopoulos et al., arXiv:2311.01453).
    The weight is fitted with two more labels on which the judge errs, one each way, so that a
    few labels that happen to show no error do not earn it full trust.
    """
    labelled = ~np.isnan(truth)
    n, f, y = labelled.sum(), judged[labelled], truth[labelled]
    covariance = ((f - f.mean()) @ (y - y.mean()) - span**2 / 2) / (n + 1)
    variances = [(own.var() * n + span**2 / 2) / (n + 1) for own in (f, y)]
    explained = max(covariance, 0) ** 2 / (variances[0] * variances[1])
    weight = float(np.clip(covariance / variances[0] * (1 - n / len(judged)), 0, 1))
    estimate = mean(truth - weight * judged, cluster)
    estimate = replace(estimate, guard=(span / estimate.units) ** 2)  # a whole cluster may be bad
    if weight:
        estimate += mean(judged, cluster, ~labelled, span=0) * weight
    return Powered(estimate, weight, float(explained))


def corrected_gap(judged: Floats, truth: Floats, cluster: Ints, *, graded: bool) -> Estimate | None:
    """The second row's true mean less the first's; None with too few labels of either.

    Arrays are two models by items. It is paired where the same items are labelled for both.
    """
    shared = ~np.isnan(judged).any(axis=0)
    judged, truth, cluster = judged[:, shared], truth[:, shared], cluster[shared]
    labelled = ~np.isnan(truth)
    if (fewest := labelled.sum(axis=1).min()) < FEWEST_LABELS:
        return None
    span = float(np.ptp(np.r_[judged.ravel(), truth[labelled]])) or 1.0 if graded else 1.0
    if labelled.all(axis=0).sum() >= max(FEWEST_LABELS, 0.8 * fewest):
        paired = prediction_powered(judged[1] - judged[0], truth[1] - truth[0], cluster, span)
        return paired.estimate
    first, second = (prediction_powered(judged[i], truth[i], cluster, span) for i in (0, 1))
    return second.estimate - first.estimate


def share_interval(own: Estimate, alpha: float) -> tuple[float, float]:
    """Wilson's interval for an estimated share: a sample that is too good varies too little."""
    low, high = own.interval(alpha)
    edge = 1 / (own.units + 2)
    share = float(np.clip(own.value, edge, 1 - edge))
    pull = ((high - low) / 2) ** 2 / (share * (1 - share))  # the quantile squared, over the size
    centre, half_width = map(float, wilson(float(np.clip(own.value, 0, 1)), 1, pull**0.5))
    low, high = min(own.value, centre - half_width), max(own.value, centre + half_width)
    return max(low, 0.0), min(high, 1.0)


def margin(labels: float, items: float, explained: float) -> float:
    """The standard error with so many labels, in standard deviations of the truth."""
    return float(np.sqrt((1 - explained) / labels + explained / items))


def labels_worth_having(labels: int, items: int, explained: float) -> int:
    """How many labels would halve the error, or bring it within a fifth of the least possible."""
    wanted = max(margin(labels, items, explained) / 2, 1.2 * margin(items, items, explained))
    return max(labels, int(np.ceil((1 - explained) / (wanted**2 - explained / items))))


Rate = tuple[float, float]  # a share, and the number of cases that it rests on


def rogan_gladen(
    passed: Rate, specificity: Rate, sensitivity: Rate, alpha: float
) -> Interval | None:
    """The estimate and interval of Lee et al. (arXiv:2511.21140); None for a judge at chance.

    >>> [round(x, 4) for x in rogan_gladen((0.4, 1000), (0.7, 200), (0.9, 200), 0.05)]
    [0.1667, 0.0564, 0.2627]
    """
    z = -float(special.ndtri(alpha / 2))

    def padded(rate: Rate, more: float) -> tuple[float, float]:
        total = rate[1] + 2 * more
        share = (rate[0] * rate[1] + more) / total
        return share, share * (1 - share) / total

    p, v = padded(passed, z**2 / 2)
    (q0, v0), (q1, v1) = padded(specificity, 1), padded(sensitivity, 1)
    if (skill := q0 + q1 - 1) <= z * np.sqrt(v0 + v1):
        return None
    point = (passed[0] + specificity[0] - 1) / (specificity[0] + sensitivity[0] - 1)
    middle = (p + q0 - 1) / skill
    centre = middle + 2 * z**2 * (middle * v1 - (1 - middle) * v0)
    half_width = z * np.sqrt(v + (1 - middle) ** 2 * v0 + middle**2 * v1) / skill
    ends = point, min(centre - half_width, point), max(centre + half_width, point)
    return Interval(*np.clip(ends, 0, 1).tolist())
