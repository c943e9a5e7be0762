"""``--claimed``: does a published figure replicate, and which variant would explain it?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.errors import UsageError, suggest
from scorecheck.core.result import Column, Table
from scorecheck.features.stability.profiles import KEY, MODEL, Profile
from scorecheck.study import Study

TOO_WIDE = 0.2  # an interval wider than this fits almost any claim


def _figure(given: float | str, fraction: bool) -> float:
    text = str(given).strip()
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = np.nan
    value /= 100 if fraction and (value > 1 or text.endswith("%")) else 1
    if not np.isfinite(value) or (fraction and not 0 <= value <= 1):
        raise UsageError(f"{given!r} cannot be a score here.", "Write one such as 0.637 or 63.7%.")
    return value


def _claim(profile: Profile, given: float | str) -> dict[str, Any]:
    fraction = profile.panel.whole.fraction
    claimed, (low, high) = _figure(given, fraction), profile.items_only
    fitting = (profile.ends[0] <= claimed) & (claimed <= profile.ends[1])
    distance = np.abs(profile.values - claimed)
    nearest = int(np.lexsort((distance, ~fitting))[0])
    if low <= claimed <= high:
        status = "undecided" if fraction and high - low > TOO_WIDE else "replicates"
    else:
        status = (
            "undecided" if np.isnan(low) else "variant_only" if fitting.any() else "not_replicated"
        )
    return profile.panel.key | {
        "model": profile.model,
        "claimed": claimed,
        "estimate": profile.estimate,
        "low": low,
        "high": high,
        "status": status,
        "variant": profile.name(nearest) if fitting.any() and len(fitting) > 1 else None,
        "nearest": profile.values[nearest],
        "fitting": int(fitting.sum()),
        "variants": len(fitting),
    }


def _sentence(row: Mapping[str, Any], study: Study) -> str:
    fraction, name = row["unit"] == "fraction", study.short[row["model"]]
    claimed, own, nearest = (
        wording.score(row[k], fraction) for k in ("claimed", "estimate", "nearest")
    )
    ends = common.interval_words(
        row["low"], row["high"], fraction, study.options.level, signed=False
    )
    over = f" over {row['variants']} variants" * (row["variants"] > 1)
    scores = f"{name} scores {own}{over} ({ends})"
    return {
        "replicates": f"The claimed {claimed} replicates: {scores}.",
        "undecided": f"Undecided: {scores}, too uncertain to check the claimed {claimed}.",
        "variant_only": f"The claimed {claimed} fits only {row['fitting']} of {row['variants']} "
        f"variants, best of all {row['variant']} ({nearest}): {scores}.",
        "not_replicated": f"The claimed {claimed} does not replicate: {scores}"
        + (f", and no variant comes nearer than {nearest}." if over else "."),
    }[row["status"]]


def claims_table(
    study: Study, profiles: Sequence[Profile], claimed: Mapping[str, float | str]
) -> tuple[Table, list[str]]:
    """A benchmark that has no name takes any."""
    rows = []
    for name, figure in claimed.items():
        held = [each for each in profiles if each.panel.whole.key.benchmark in (name, None)]
        if not held:
            known = sorted({str(each.panel.whole.key.benchmark) for each in profiles})
            raise UsageError(f"There is no benchmark named {name!r}.", suggest(name, known))
        rows += [_claim(profile, figure) for profile in held]
    columns = [
        MODEL,
        *KEY,
        *(Column(name, "score", brief=True) for name in ("claimed", "estimate", "low", "high")),
        Column("status", "text", brief=True),
        Column("variant", "text", brief=True),
        Column("nearest", "score"),
        Column("fitting", "count"),
        Column("variants", "count"),
        common.UNIT,
    ]
    sentences = [_sentence(row, study) for row in rows]
    if len(rows) > len(claimed):  # a claim is about one model, and we were not told which
        replicated = sum(row["status"] == "replicates" for row in rows)
        sentences = [
            f"The claim fits {replicated} of {len(rows)} scores here. Say which it is about with "
            "--where model=NAME or --metric."
        ]
    return Table.of("Claims", columns, rows), sentences
