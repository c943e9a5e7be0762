"""Where a rerun of the same items would land."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core.result import Column, Table
from scorecheck.features.stability import rerun_intervals as reruns
from scorecheck.features.stability.profiles import MODEL, Profile
from scorecheck.stats.paired import ends_of

LEAST_PILOT = 5


def _rerun(profile: Profile, variant: int, level: float) -> dict[str, Any] | None:
    panel, index = profile.panel, profile.index
    runs, had = panel.runs(index, variant), panel.counts[index, variant] > 0
    within, again = panel.within[index, variant, had], max(len(runs), 1)
    pilot = int((~np.isnan(within)).sum())
    # Runs that tie by chance would give an interval of no width.
    if len(runs) > 1 and np.ptp(runs) > 1e-12:
        estimate, method = float(runs.mean()), "full repeats"
        halves = [reruns.from_repeats(runs, level, each) for each in (again, 1)]
    elif pilot >= LEAST_PILOT:
        shares, (bottom, top) = panel.design.shares(had[None])[0, had], ends_of(panel.scores[index])
        estimate, method = float(shares @ panel.scores[index, variant, had]), "repeated items"
        counts = panel.counts[index, variant, had]
        halves = [
            reruns.from_items(within, counts, shares, top - bottom, level, n) for n in (again, 1)
        ]
    else:
        return None
    ends = np.array([estimate + sign * half for half in halves for sign in (-1, 1)])
    ends = np.clip(ends, 0, 1) if panel.whole.fraction else ends
    return (
        panel.key
        | dict(zip(("low", "high", "single_low", "single_high"), ends, strict=True))
        | {"model": profile.model, "variant": panel.cells[variant].key.variant}
        | {
            "estimate": estimate,
            "repeats": again,
            "repeated_items": pilot or None,
            "method": method,
        }
    )


def reruns_table(profiles: Sequence[Profile], level: float) -> Table:
    rows = [
        _rerun(profile, variant, level)
        for profile in profiles
        if profile.panel.repeated
        for variant in profile.variants
    ]
    columns = [
        MODEL,
        *common.KEY,
        *(Column(name, "score", brief=True) for name in ("estimate", "low", "high")),
        Column("repeats", "count", brief=True),
        Column("single_low", "score"),
        Column("single_high", "score"),
        Column("repeated_items", "count"),
        Column("method", "label", brief=True),
        common.UNIT,
    ]
    return Table.of("Where a rerun would land", columns, filter(None, rows))
