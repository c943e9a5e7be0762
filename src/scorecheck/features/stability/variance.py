"""Where the variation comes from, and so where the next requests are best spent."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core.result import Column, Table
from scorecheck.features.stability.components import components
from scorecheck.features.stability.contests import Contest
from scorecheck.features.stability.panel import Panel
from scorecheck.features.stability.profiles import KEY, Profile
from scorecheck.stats.spread import mean_over


def _sources(panel: Panel) -> Iterator[dict[str, Any]]:
    """Over the variants that every model has, lest a variant's effect be taken for a model's."""
    having = np.asarray(panel.counts.any(axis=2))
    models = having.any(axis=1)
    chosen = np.ix_(models, having[models].all(axis=0), panel.counts.any(axis=(0, 1)))
    scores, counts = panel.scores[chosen], panel.counts[chosen]
    if not counts.any():
        return
    within = mean_over(panel.within[chosen].ravel(), 0).item()
    per_mean = float((1 / counts[counts > 0]).mean())  # of a repeat's variance, in a cell's mean
    names = [
        n for n, size in zip(("model", panel.noun, "item"), scores.shape, strict=True) if size > 1
    ]
    for axes, (variance, freedom, mean_square) in components(scores.squeeze()).items():
        source = " x ".join(names[axis] for axis in axes)
        if len(axes) == len(names):  # the last interaction holds the repeats' noise too
            variance -= np.nan_to_num(within) * per_mean
            source = "residual" if np.isnan(within) and len(axes) > 1 else source
        yield {
            "source": source,
            "variance": variance,
            "df": freedom,
            "mean_square": mean_square / per_mean,
        }
    if not np.isnan(within):
        freedom = int(np.maximum(counts - 1, 0).sum())
        yield {"source": "repeat", "variance": within, "df": freedom, "mean_square": within}


def variance_table(panels: Sequence[Panel]) -> Table:
    rows = []
    for panel in panels:
        own = [row | {"variance": np.maximum(row["variance"], 0)} for row in _sources(panel)]
        total = np.nansum([row["variance"] for row in own]) or np.nan
        rows += [panel.key | row | {"share": row["variance"] / total} for row in own]
    columns = [
        *KEY,
        Column("source", "label", brief=True),
        Column("variance", "number", brief=True),
        Column("share", "number", brief=True),
        Column("df", "count"),
        Column("mean_square", "number"),
    ]
    return Table.of("Where the variance comes from", columns, rows)


def spending(focus: Contest | Profile) -> list[dict[str, Any]]:
    """The standard error after doubling each of three things, which all cost the same. Best first.

    What has not been varied cannot be judged, and has none.
    """
    panel, size, spread = focus.panel, len(focus.variants), focus.spread
    if isinstance(focus, Contest):
        sides, by_item = [focus.baseline, focus.candidate], float(focus.as_run.se[0] ** 2)
    else:
        sides, by_item = [focus], float(panel.whole.sample.se[focus.index] ** 2)
    counts = [panel.counts[side.index, focus.variants] for side in sides]
    if not by_item > 0:
        return []
    by_repeat = sum(
        mean_over(panel.within[side.index, focus.variants].ravel(), 0).item()
        * (1 / own[own > 0]).sum() / (own > 0).sum() ** 2
        for side, own in zip(sides, counts, strict=True)
    )  # fmt: skip
    by_variant = spread.real / size if spread else 0.0
    removed = {
        "items": by_item / 2,
        f"{panel.noun if size > 1 else 'template'}s": (
            (by_variant + min(by_item, spread.expected / size)) / 2 if spread else np.nan
        ),
        "repeats": np.minimum(by_item, by_repeat) / 2,
    }
    now, about = by_item + by_variant, " against ".join(side.model for side in reversed(sides))
    return [
        panel.key
        | {"about": about, "double": name, "se_now": np.sqrt(now), "se": np.sqrt(now - gain)}
        | {"more_replies": sum(own.sum() for own in counts)}
        for name, gain in sorted(
            removed.items(), key=lambda entry: -np.nan_to_num(entry[1], nan=-1)
        )
    ]


def spending_table(rows: Sequence[dict[str, Any]]) -> Table:
    columns = [
        *KEY,
        Column("about", "label", brief=True),
        Column("double", "text", brief=True),
        Column("more_replies", "count", brief=True),
        Column("se_now", "error", brief=True),
        Column("se", "error", brief=True),
        common.UNIT,
    ]
    return Table.of("Where to spend the next requests", columns, rows)
