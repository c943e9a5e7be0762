"""Planning a test: how much one item's gap varies, and so how many items a gap needs."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from scorecheck.core.errors import UsageError
from scorecheck.stats import Floats
from scorecheck.stats.dependence import run_effect
from scorecheck.stats.intervals import t_quantile
from scorecheck.stats.paired import GuardedT, differences
from scorecheck.stats.power import Test, detectable_gap, items_needed
from scorecheck.stats.sample import ratio
from scorecheck.study.cell import Cell

# With one model there is no rival to measure against. Models of like ability are typically
# correlated at about this level, item by item.
CORRELATION = 0.5
LEADERS = 6  # decisions are made among the best models; those at the floor hardly ever differ
GAPS = (0.05, 0.02, 0.01)  # that are sized for, where none is stated


@dataclass(frozen=True)
class Noise:
    """How much one item's difference between two models varies."""

    between: float  # variance of the expected difference, over items
    within: float  # the two models' variances over repeats of one item, summed
    n: float
    repeats: float
    test: Test
    models: int  # how many it was measured on; with one, a rival is assumed
    runs: float = 0.0  # the variance that one whole run of each model adds to a gap

    def variance(self, repeats: float) -> float:
        return self.between + self.within / repeats


def noise_of(cell: Cell, correlation: float = CORRELATION) -> Noise | None:
    """The noise between neighbours among the leaders; None if the cell does not show it.

    Clusters count through their design effect.
    """
    ranked = np.array([i for i in cell.best_first if cell.sample.clusters[i] > 1][:LEADERS], int)
    if not len(ranked):
        return _of_summaries(cell)
    repeats = float(np.median(cell.repeats[ranked]))
    within = 2 * float(np.mean(_within(cell)[ranked])) if repeats > 1 else 0.0
    scores, pairs = cell.scores[ranked], (np.arange(len(ranked) - 1), np.arange(1, len(ranked)))
    gaps = differences(scores, *pairs, cell.gap_design)
    if measured := bool((usable := gaps.clusters > 1).any()):
        sample = gaps.take(usable)
        unseen_distance = GuardedT(gaps, scores, *pairs, cell.gap_design).unseen_distance[usable]
        between = float(np.median(sample.variance * sample.n)) - within / repeats
    else:
        sample = cell.sample.take(ranked)
        unseen_distance = sample.peak * np.sqrt(2 * (1 - correlation))
        total = float(np.median(sample.variance * sample.n))
        between = (2 * total - within / repeats) * (1 - correlation)
    between = max(between, 0.0)
    if between + within == 0 and not cell.fraction:
        return None
    unit, rare = float(np.median(sample.n / sample.units)), cell.rare_fall(ranked[0], ranked[0])
    test = Test(unseen_distance=float(np.median(unseen_distance)), unit=unit, rare=rare)
    if (cell.binary and cell.gap_design.plain and repeats == 1) or between + within == 0:
        test = Test(exact=True)
    n = float(np.median(sample.n))
    return Noise(between, within, n, repeats, test, len(ranked) if measured else 1, _of_runs(cell))


def _of_summaries(cell: Cell) -> Noise | None:
    summaries = cell.summaries
    usable = [i for i in cell.best_first if summaries.se[i] > 0 and summaries.n[i] > 1][:LEADERS]
    if not usable:
        return None
    n = float(np.median(summaries.n[usable]))
    variance = 2 * n * float(np.mean(summaries.se[usable] ** 2))
    test = Test(exact=bool((summaries.top[usable] == 1).all()))
    return Noise(variance, 0.0, n, 1.0, test, 2, _of_runs(cell))


def _of_runs(cell: Cell) -> float:
    if not cell.reruns:
        return 0.0
    leaders = np.array(cell.best_first[:LEADERS])
    sides = [cell.run_spread.take(own) for own in (leaders[:-1], leaders[1:]) if len(own)]
    sides = sides or [cell.run_spread] * 2
    return float(np.median(run_effect(*sides).variance * np.maximum(*(s.count for s in sides))))


def _within(cell: Cell) -> Floats:
    """Each model's variance among repeats of one item, pooled over items."""
    scored = ~np.isnan(cell.row_scores)
    residuals = cell.row_scores - cell.scores[cell.model_of, cell.items.of_row]
    spare = cell.count(scored) - cell.sample.n
    return ratio(cell.count(scored, residuals**2), spare, 0.0)


@dataclass(frozen=True)
class PowerRequest:
    """What the user states. The last four describe the noise, in place of a pilot."""

    gap: float | None = None
    size: int | None = None
    repeats: int | None = None
    power: float = 0.8
    accuracy: float | None = None
    correlation: float | None = None
    variance: float | None = None
    within_variance: float | None = None

    def __post_init__(self) -> None:
        for name, low, high, example in (
            ("gap", 1e-9, 1e100, "0.03"),
            ("size", 2, 1e15, "500"),
            ("repeats", 1, 1e9, "3"),
            ("power", 0.5, 0.9999, "0.8"),
            ("accuracy", 0.001, 0.999, "0.7"),
            ("correlation", -1, 0.999, "0.5"),
            ("variance", 0, 1e100, "0.11"),
            ("within_variance", 0, 1e100, "0.1"),
        ):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                bounds = f"at least {low:g}" if high > 1 else f"between {low:g} and {high:g}"
                option = name.replace("_", "-")
                raise UsageError(f"--{option} must be {bounds}, not {value}.", f"Try {example}.")

    @property
    def assumed_accuracy(self) -> float:
        return 0.5 if self.accuracy is None else self.accuracy

    @property
    def assumed_correlation(self) -> float:
        return CORRELATION if self.correlation is None else self.correlation


class Sizing(NamedTuple):
    """What ``n`` items can show at so many repeats, and how many a ``gap`` needs."""

    repeats: int
    n: float | None
    detectable_gap: float | None
    gap: float
    n_needed: float | None  # None where whole runs differ so much that no number would do


class PowerForecast(NamedTuple):
    noise: Noise
    fraction: bool  # whether scores run from 0 to 1
    sizings: list[Sizing]  # the first are for the repeats planned, or else for those in the pilot


def stated_forecast(plan: PowerRequest, alpha: float) -> PowerForecast:
    """What a test could show, by the plan's numbers alone."""
    if plan.gap is None and plan.size is None:
        raise UsageError(
            "There is nothing to work from.",
            "Pass pilot logs, or state --gap (0.03 is three points) or --size.",
        )
    within, accuracy = 2 * (plan.within_variance or 0), plan.assumed_accuracy
    if plan.variance is None:
        between = max(0.0, 2 * accuracy * (1 - accuracy) - within) * (1 - plan.assumed_correlation)
    elif (between := plan.variance) + within == 0:
        raise UsageError("With no variance, any gap shows at once.", "State a --variance above 0.")
    binary = plan.variance is None and not within
    noise = Noise(between, within, plan.size or 0, plan.repeats or 1, Test(exact=binary), 1)
    fraction = plan.variance is None or (between + within <= 1 and (plan.gap or 0) < 1)
    return forecast(noise, plan, alpha, fraction=fraction)


def forecast(noise: Noise, plan: PowerRequest, alpha: float, *, fraction: bool) -> PowerForecast:
    """What a test with this noise could show, at each number of repeats that is worth trying."""
    if fraction and plan.gap and plan.gap >= 1:
        raise UsageError(
            f"A gap of {plan.gap:g} is impossible, as these scores run from 0 to 1.",
            f"For {plan.gap:g} points, use --gap {plan.gap / 100:g}.",
        )
    n, choices, sizings = plan.size or noise.n, [plan.repeats or round(noise.repeats)], []
    if not plan.repeats and (noise.within or noise.runs):
        choices += [1, 3, 10]
    detectable = partial(detectable_gap, test=noise.test, alpha=alpha, power=plan.power)
    needed = partial(items_needed, test=noise.test, alpha=alpha, power=plan.power)
    for repeats in dict.fromkeys(choices):
        variance, hidden = noise.variance(repeats), _hidden_by_runs(noise, repeats, alpha, plan)
        visible = math.hypot(float(detectable(variance, n)), hidden) if n else None
        if visible and fraction:
            visible = min(visible, 1.0)
        others = GAPS if fraction else [float(f"{(visible or 1) / k:.1g}") for k in (2, 5)]
        for gap in [plan.gap] if plan.gap else others:
            items = float(needed(variance, math.sqrt(gap**2 - hidden**2))) if gap > hidden else None
            sizings.append(Sizing(repeats, n or None, visible, gap, items))
    return PowerForecast(noise, fraction, sizings)


def _hidden_by_runs(noise: Noise, runs: int, alpha: float, plan: PowerRequest) -> float:
    """The gap that whole runs' luck hides, however many items there are."""
    tails = t_quantile(np.full(2, max(2 * runs - 1, 3.0)), np.array([alpha / 2, 1 - plan.power]))
    return float(tails.sum()) * math.sqrt(noise.runs / runs) if noise.runs else 0.0
