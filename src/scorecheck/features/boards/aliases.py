"""Names that may be one model. They are pointed out, and never merged."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from scorecheck.core.result import Caveat
from scorecheck.core.wording import count
from scorecheck.data.model_names import DATE_STAMP, spelling
from scorecheck.stats import Bools


def _distinct(one: str, other: str) -> bool:
    """Two publishers' models, or two dated editions."""
    owners = [name.casefold().rpartition("/")[0] for name in (one, other)]
    days = [
        re.sub(r"\D", "", m[1]) if (m := DATE_STAMP.search(name)) else "" for name in (one, other)
    ]
    return any(all(pair) and pair[0] != pair[1] for pair in (owners, days))


def aliases(models: Sequence[str], seen: Bools) -> Iterator[Caveat]:
    alike = defaultdict(list)
    for index, name in enumerate(models):
        alike[spelling(name)].append(index)
    pairs = [
        (models[a], models[b], bool((seen[:, a] & seen[:, b]).any()))
        for key, members in alike.items()
        for a, b in combinations(members[:30], 2)
        if key and not _distinct(models[a], models[b])
    ]
    if not pairs:
        return
    pairs.sort(key=lambda pair: pair[2])
    examples = [f"{one!r} and {other!r}" for one, other, _ in pairs]
    more = f" So may {count(len(pairs) - 1, 'other pair')}." * (len(pairs) > 1)
    yield Caveat(
        "likely_aliases",
        "note" if pairs[0][2] else "warning",  # if they share no benchmark, each fills the other
        f"{examples[0]} may be one model, and are kept apart.{more}",
        "Give each model one spelling, wherever two names are the same model.",
        len(pairs),
        tuple(examples[:20]),
        tuple(dict.fromkeys(name for pair in pairs for name in pair[:2])),
    )
