"""An internal benchmark from production traffic: distinct prompts, weighted to follow the mix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, NamedTuple

import numpy as np

from scorecheck.core.checks import Facts
from scorecheck.core.errors import UsageError
from scorecheck.core.options import Options
from scorecheck.core.reporting import UNIT
from scorecheck.core.result import brief
from scorecheck.io.traffic import Traffic
from scorecheck.stats import Floats, Ints
from scorecheck.stats.similar import duplicates
from scorecheck.stats.survey import allocate, draw_by_size
from scorecheck.study.planning import PowerRequest, Sizing, stated_forecast

GAP = 0.05


class TrafficStratum(NamedTuple):
    stratum: Annotated[str, brief("text")]
    share: Annotated[float, brief("score")]
    requests: Annotated[int, brief("count")]
    distinct: Annotated[int, brief("count")]
    sampled: Annotated[int, brief("count")]
    unit: Annotated[str, UNIT] = "fraction"


class Drawn(NamedTuple):
    row: int  # of the traffic
    subject: str  # its stratum
    weight: float
    requests: int  # that were the same prompt, or nearly


@dataclass(frozen=True, eq=False)
class TrafficSample(Facts):
    needs: ClassVar[str] = "a table of prompts"

    traffic: Traffic
    distinct: bool  # whether a prompt counts once, however often it came
    strata: list[TrafficStratum]  # the largest first
    items: list[Drawn]
    gap: float | None  # that it was sized for; None if its size was stated
    needed: int  # items of equal weight
    effective: float  # how many of those the drawn ones count as
    detectable_gap: float | None
    copies: int  # requests that repeat an earlier one exactly
    counts: Ints  # of requests, for each distinct prompt


def draw(
    traffic: Traffic, plan: PowerRequest, options: Options, *, distinct: bool
) -> TrafficSample:
    """Draw the plan's number of prompts, or enough to show its gap."""
    texts, gap = traffic.texts, None if plan.size else plan.gap or GAP
    names, stratum_of = np.unique(traffic.strata or _by_length(texts), return_inverse=True)
    same, near = duplicates(texts)
    firsts, counts = np.unique(near, return_counts=True)
    requests, strata = np.bincount(stratum_of), stratum_of[firsts]
    prompts = np.bincount(strata, None, len(names))
    mix, sizes = (prompts, np.ones_like(counts)) if distinct else (requests, counts)

    def sizing(gap: float | None, size: int | None) -> Sizing:
        return stated_forecast(replace(plan, gap=gap, size=size), options.alpha).sizings[0]

    size = needed = plan.size or round(sizing(gap, None).n_needed or 0)
    if len(names) > size:
        cause = f"{size:,} items cannot cover {len(names):,} strata."
        raise UsageError(cause, "Choose a coarser --by, or a larger --size.")
    while True:
        places, weights = _draw(strata, 1.0 * sizes, 1.0 * mix, size, options.seed)
        if plan.size or _effective(weights) >= needed or size >= min(2 * needed, len(firsts)):
            break
        size = min(2 * needed, size + max(1, size // 50))
    effective, sampled = _effective(weights), np.bincount(strata[places], None, len(names))
    rows = map(TrafficStratum, names.tolist(), requests / len(texts), requests, prompts, sampled)
    items = [
        Drawn(int(firsts[place]), str(names[strata[place]]), float(weight), int(counts[place]))
        for place, weight in zip(places, weights, strict=True)
    ]
    return TrafficSample(
        traffic, distinct, sorted(rows, key=lambda each: -each.requests), items, gap, needed,
        effective, sizing(None, max(2, round(effective))).detectable_gap,
        len(texts) - len(np.unique(same)), counts, options=options,
    )  # fmt: skip


def _by_length(texts: Sequence[str]) -> list[str]:
    lengths = np.array([len(text) for text in texts])
    thirds = np.searchsorted(np.quantile(lengths, [1 / 3, 2 / 3]), lengths)
    return [("short", "medium", "long")[third] for third in thirds]


def _draw(
    strata: Ints, counts: Floats, traffic: Floats, size: int, seed: int
) -> tuple[Ints, Floats]:
    """Places among the distinct prompts, in random order, and their weights."""
    rng, places, weights = np.random.default_rng(seed), [], []
    quotas = allocate(traffic, np.bincount(strata, None, len(traffic)), size)
    for stratum, wanted in enumerate(quotas):
        if wanted:
            members = np.flatnonzero(strata == stratum)
            drawn, chances = draw_by_size(counts[members], int(wanted), rng)
            own = counts[members[drawn]] / chances
            places.append(members[drawn])
            weights.append(own * traffic[stratum] / own.sum())
    order, joined = rng.permutation(sum(map(len, places))), np.concatenate(weights)
    return np.concatenate(places)[order], (joined / joined.mean())[order]


def _effective(weights: Floats) -> float:
    return float(weights.sum() ** 2 / (weights**2).sum())
