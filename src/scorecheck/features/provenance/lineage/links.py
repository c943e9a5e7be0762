"""Which models are nearest, which are close enough to be kin, and which fit no one branch."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy import special

from scorecheck.features.provenance.lineage import trees
from scorecheck.stats import Floats

Row = dict[str, Any]
# Kin share twice the quirks that would be expected, and surely half as many again.
KIN, SURELY = 2.0, 1.5
PULL = 0.14  # in distance: 15% more quirks than any tree allows


def pairs(names: Sequence[str], distances: Floats, replicates: Floats, alpha: float) -> list[Row]:
    """Every pair, the closest first."""
    times = np.exp(trees.excess(distances))
    low, high = np.exp(np.quantile(trees.excess(replicates), [alpha / 2, 1 - alpha / 2], axis=0))
    upper = np.triu_indices(len(names), 1)
    # Two strangers among a family's members are each other's nearest, yet are not near.
    near = distances <= np.quantile(distances[upper], 0.75) - np.log(SURELY)
    sure = (trees.excess(replicates) >= np.log(SURELY)).mean(axis=0) >= 0.975
    kin = (times >= KIN) & sure & near
    rows = [
        {"model": names[i], "other": names[j], "distance": distances[i, j], "kin": kin[i, j]}
        | {"closeness": times[i, j], "closeness_low": low[i, j], "closeness_high": high[i, j]}
        for i, j in combinations(range(len(names)), 2)
    ]
    if len(names) < 4:  # nothing is left to say what would be expected
        rows = [{k: v for k, v in row.items() if "closeness" not in k} for row in rows]
    return sorted(rows, key=lambda row: row["distance"])


def _nearest(distances: Floats) -> Any:
    return (distances + np.diag(np.full(distances.shape[-1], np.inf))).argmin(axis=-1)


def neighbours(names: Sequence[str], distances: Floats, replicates: Floats) -> list[Row]:
    """In the order of the names. Models that tie for nearest share the support."""
    others = replicates + np.diag(np.full(len(names), np.inf))
    best = np.isclose(others, others.min(axis=-1, keepdims=True), rtol=0, atol=1e-9)
    support = (best / best.sum(axis=-1, keepdims=True)).mean(axis=0)
    return [
        {"model": names[i], "nearest": names[j], "distance": distances[i, j]}
        | {"support": support[i, j]}
        for i, j in enumerate(_nearest(distances))
    ]


def mixed(names: Sequence[str], distances: Floats, replicates: Floats, alpha: float) -> list[Row]:
    """Models that are drawn to their nearest and to another, though those two are apart."""
    rows = []
    for model, one in enumerate(_nearest(distances) if len(names) > 5 else ()):
        others = [i for i in range(len(names)) if i not in (model, one)]
        other = max(others, key=lambda i: float(trees.pull(distances, model, one, i)))
        estimate = float(trees.pull(distances, model, one, other))
        drawn = trees.pull(replicates, model, one, other)
        # The strongest of all these pulls is the one tested.
        reach = -special.ndtri(0.05 / (len(names) * len(others))) * drawn.std()
        if estimate >= PULL and estimate > reach:
            low, high = np.quantile(drawn, [alpha / 2, 1 - alpha / 2])
            rows.append(
                {"model": names[model], "nearest": names[one], "also": names[other]}
                | {"pull": estimate, "pull_low": low, "pull_high": high}
            )
    return sorted(rows, key=lambda row: -row["pull"])
