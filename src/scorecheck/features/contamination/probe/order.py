"""Does the model prefer the items in their published order? (Oren et al., arXiv:2310.17623)"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import special

from scorecheck.core.errors import InputError
from scorecheck.data.probes import Probe
from scorecheck.features.contamination.findings import EVIDENCE, NO_EVIDENCE, UNCHECKED
from scorecheck.features.contamination.probe import blind
from scorecheck.features.contamination.probe.outcomes import POWER, SUSPECT, Check, Row, unchecked
from scorecheck.stats import Floats

FEWEST = 10  # shards


def exchangeability(model: str, probes: Sequence[Probe], seed: int) -> Check:
    shards: dict[str, list[Probe]] = defaultdict(list)
    for probe in probes:
        shards[str(probe.shard)].append(probe)
    gaps, orders = [], []
    for name, own in sorted(shards.items()):
        published = {probe.order: probe for probe in own if probe.published}
        if len(published) > 1 or len({tuple(sorted(probe.order)) for probe in own}) > 1:
            cause = f"Shard {name} of {model} has several published orders, or differing texts."
            raise InputError(cause, "Each shard is one set of texts, in several orders.")
        shuffled = np.array([probe.logprob for probe in own if not probe.published], dtype=float)
        for order, probe in published.items() if len(shuffled) else ():
            gaps.append((probe.logprob or 0) - shuffled.mean())
            orders.append(order)
    about = {"n": sum(map(len, orders)), "shards": len(gaps)}
    if len(gaps) < FEWEST:
        reason = f"It needs {FEWEST} shards, each in its published order and in another."
        return unchecked(model, "order", reason, **about)
    test = partial(_preferred, np.array(gaps), *blind.in_order(orders, np.random.default_rng(seed)))
    return Check({"model": model, "method": "order", **about}, test)


def _preferred(gaps: Floats, sorted_p: float, sorted_by: str, tail: float) -> Row:
    estimate, df = float(gaps.mean()), len(gaps) - 1
    se = float(gaps.std(ddof=1) / np.sqrt(len(gaps)))
    row: Row = {"measure": "nats", "estimate": estimate, "blind_p": sorted_p}
    if se < 1e-9:
        return row | {"finding": UNCHECKED, "reason": "Every shard gave the same figure."}
    reach = -float(special.stdtrit(df, tail)) * se
    detectable = reach + float(special.stdtrit(df, POWER)) * se
    row |= {"low": estimate - reach, "high": estimate + reach}
    row["p"] = float(special.stdtr(df, -estimate / se))
    if sorted_p <= SUSPECT:
        reason = f"The items seem ordered by {sorted_by}, which any model could prefer."
        return row | {"finding": UNCHECKED, "reason": reason, "sorted": True}
    if estimate > reach:
        reason = f"It prefers their published order, by {estimate:.2g} nats a shard."
        return row | {"finding": EVIDENCE, "reason": reason, "detectable": detectable}
    reason = f"It would probably have seen {detectable:.2g} nats a shard for the published order."
    return row | {"finding": NO_EVIDENCE, "reason": reason, "detectable": detectable}
