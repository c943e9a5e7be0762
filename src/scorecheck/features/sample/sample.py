"""An internal benchmark from production traffic: distinct prompts, weighted to follow the mix."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scorecheck.core import wording
from scorecheck.core.errors import UsageError
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat, Column, Result, Table
from scorecheck.features.compare import power
from scorecheck.stats import Floats, Ints
from scorecheck.stats.similar import duplicates
from scorecheck.stats.survey import allocate, draw_by_size

GAP = 0.05
METHOD = (
    "Prompts that are the same or nearly are merged, and keep their count. Each stratum gets items "
    "in proportion to its traffic, and at least a few. Within it, a prompt's chance follows its "
    "count. weight is the traffic that an item stands for, scaled to a mean of 1, so a weighted "
    "score estimates the score on all of the traffic. The size is what `power` calls for, raised "
    "to make up for unequal weights."
)


def _by_length(texts: Sequence[str]) -> list[str]:
    lengths = np.array([len(text) for text in texts])
    thirds = np.searchsorted(np.quantile(lengths, [1 / 3, 2 / 3]), lengths)
    return [("short", "medium", "long")[third] for third in thirds]


def _draw(
    strata: Ints, counts: Floats, traffic: Floats, size: int, seed: int
) -> tuple[Ints, Floats]:
    """Places among the distinct prompts, in random order, and their weights."""
    rng, places, weights = np.random.default_rng(seed), [], []
    for stratum, wanted in enumerate(
        allocate(traffic, np.bincount(strata, None, len(traffic)), size)
    ):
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


def sample(
    texts: Sequence[str],
    labels: Sequence[str] | None,
    plan: power.Plan,
    options: Options,
    *,
    distinct: bool,
) -> tuple[Result, list[dict[str, Any]]]:
    """Also each drawn item's row among the texts, with its stratum, count and weight."""
    names, stratum_of = np.unique(labels or _by_length(texts), return_inverse=True)
    same, near = duplicates(texts)
    firsts, counts = np.unique(near, return_counts=True)
    traffic, strata = np.bincount(stratum_of).astype(float), stratum_of[firsts]

    mix, sizes = (
        (np.bincount(strata, None, len(names)), 0 * counts + 1) if distinct else (traffic, counts)
    )

    def planned(**known: Any) -> Any:
        stated = power.Plan(
            power=plan.power, accuracy=plan.accuracy, correlation=plan.correlation, **known
        )
        return power.from_numbers(stated, options).tables["power"].rows[0]

    gap = plan.gap or GAP
    size = needed = plan.size or planned(gap=gap)["n_needed"]
    if len(names) > size:
        cause = f"{size:,} items cannot cover {len(names):,} strata."
        raise UsageError(cause, "Choose a coarser --by, or a larger --size.")
    while True:
        places, weights = _draw(strata, 1.0 * sizes, 1.0 * mix, size, options.seed)
        if plan.size or _effective(weights) >= needed or size >= min(2 * needed, len(firsts)):
            break
        size = min(2 * needed, size + max(1, size // 50))
    effective = _effective(weights)
    visible = planned(size=max(2, round(effective)))["detectable_gap"]
    drawn = [
        {"row": int(firsts[place]), "subject": str(names[strata[place]])}
        | {"count": int(counts[place]), "weight": float(weight)}
        for place, weight in zip(places, weights, strict=True)
    ]
    rows = [
        {"stratum": name, "requests": total, "share": total / len(texts), "unit": "fraction"}
        | {"distinct": (strata == index).sum(), "sampled": (strata[places] == index).sum()}
        for index, (name, total) in enumerate(zip(names.tolist(), traffic, strict=True))
    ]
    columns = [Column("stratum", "text", brief=True), Column("share", "score", brief=True)]
    columns += [Column(name, "count", brief=True) for name in ("requests", "distinct", "sampled")]
    caveats = []
    if effective < 0.5 * len(places) and sizes.max() > 1:
        message = (
            f"The commonest prompt is {sizes.max() / sizes.sum():.0%} of the traffic, so by weight "
            f"these {len(places):,} items count as only {effective:,.0f}."
        )
        remedy = "Add --distinct to count each prompt once, and test the commonest apart."
        caveats.append(Caveat("few_items", "warning", message, remedy, len(places)))
    elif not plan.size and effective < 0.95 * needed:
        message = (
            f"A gap of {wording.points(gap, True)} needs {needed:,} items, and these count as "
            f"{effective:,.0f}{'; there are no more' * (len(places) == len(firsts))}."
        )
        caveats.append(
            Caveat("few_items", "warning", message, "Collect more traffic.", len(places))
        )
    sees = "only a very large gap"
    if visible and visible < 0.75:
        sees = f"a gap of about {wording.points(visible, True)}"
    copies = len(texts) - len(np.unique(same))
    result = Result(
        analysis="sample",
        headline=f"Drew {len(places):,} of {len(firsts):,} distinct prompts. Once labelled, "
        f"they can show {sees} between two models.",
        tables={
            "strata": Table.of(
                "Strata",
                [*columns, Column("unit", "unit")],
                sorted(rows, key=lambda r: -r["requests"]),
            )
        },
        caveats=tuple(caveats),
        findings=(
            f"Of {len(texts):,} requests, {copies:,} were duplicates and "
            f"{len(texts) - copies - len(firsts):,} near-duplicates."
            + " They still count in the weights."
            * (not distinct),
            *["The strata are thirds by length; name a column with --by."] * (not labels),
        ),
        next=tuple(caveat.remedy for caveat in caveats),
        method=METHOD,
        settings=options.settings(
            gap=None if plan.size else gap, size=len(places), effective_size=effective
        ),
    )
    return result, drawn
