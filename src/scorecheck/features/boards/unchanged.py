"""A suite's release often carries a task over as it was. That is one test, not two."""

from itertools import pairwise

import numpy as np
import polars as pl

from scorecheck.core.result import Caveat
from scorecheck.core.wording import count
from scorecheck.features.boards.benchmarks import age

FEWEST, SAME = 3, 0.7  # distinct scores that recur exactly; their share of the models in both
_TASK = ("benchmark", "metric", "variant")


def _same_test(old: pl.DataFrame, new: pl.DataFrame) -> bool:
    before, after = old.join(new, on="model").select("score", "score_right").to_numpy().T
    same = before == after
    return len(np.unique(before[same])) >= FEWEST and same.mean() >= SAME


def carried_over(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[Caveat]]:
    """Give such scores the later version. Where a model has both, the later score stands."""
    if rows["version"].n_unique() < 2 or rows["date"].n_unique() > 1:
        return rows, []
    parts, joined = list[pl.DataFrame](), []
    for (name, *_), task in rows.group_by(_TASK, maintain_order=True):
        versions = {key[0]: own for key, own in task.group_by("version")}
        order = sorted((v for v in versions if age(v)), key=lambda v: (age(v), v or ""))
        for old, new in [
            pair for pair in pairwise(order) if _same_test(*map(versions.__getitem__, pair))
        ]:
            others = versions.pop(old).join(versions[new], on="model", how="anti")
            versions[new] = pl.concat([versions[new], others.with_columns(version=pl.lit(new))])
            joined.append(f"{name}: {old} and {new}")
        parts += versions.values()
    if not joined:
        return rows, []
    message = (
        f"In {count(len(joined), 'case')}, two versions of a benchmark give the same scores, so "
        f"they are taken as one test, under the later version ({joined[0]})."
    )
    remedy = "To use one version alone, add --where version=NAME."
    return pl.concat(parts), [
        Caveat("unchanged_versions", "note", message, remedy, len(joined), tuple(joined[:20]))
    ]
