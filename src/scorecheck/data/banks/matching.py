"""Whether some items are the ones that a bank was made from."""

from collections.abc import Sequence

import numpy as np

from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.data.banks.bank import Bank
from scorecheck.stats import Ints

_ANEW = "Use the bank that was made from these questions, or make a new one."


def places_in(
    bank: Bank, ids: Sequence[str], hashes: Sequence[str | None], golds: Sequence[str | None]
) -> Ints:
    """Each item's place among the bank's entries, or -1. Other questions are refused."""
    index = {entry.item: place for place, entry in enumerate(bank.entries)}
    places = np.array([index.get(item, -1) for item in ids], dtype=np.int64)
    if (places >= 0).sum() < 0.5 * min(len(ids), len(index)):
        raise InputError(
            f"The bank is of other items: it has ids such as {bank.entries[0].item!r}, and not "
            f"{ids[int(places.argmin())]!r}.",
            _ANEW,
        )
    shared = [
        (bank.entries[p], h, g) for p, h, g in zip(places, hashes, golds, strict=True) if p >= 0
    ]
    if changed := [e.item for e, own, _ in shared if own and e.question_hash not in (None, own)]:
        cause = f"{wording.count(len(changed), 'question')} changed since the bank was made"
        raise InputError(f"{cause}, such as {changed[0]!r}.", _ANEW)
    # Harnesses write a key as B or as 1, so keys are compared only where they are spelt alike.
    theirs = {entry.gold for entry, _, _ in shared} - {None}
    keyed = [(e.item, e.gold != gold) for e, _, gold in shared if e.gold and gold in theirs]
    if len(moved := [item for item, differs in keyed if differs]) > max(1, 0.2 * len(keyed)):
        cause = f"{len(moved):,} items have another key than in the bank, such as {moved[0]!r}."
        raise InputError(cause, _ANEW)
    return places
