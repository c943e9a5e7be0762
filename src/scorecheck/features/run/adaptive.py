"""``--adaptive``: which items a model is asked, as its stored scores decide."""

from collections.abc import Callable

import numpy as np

from scorecheck.data.banks.adaptive import examine
from scorecheck.data.banks.bank import Bank
from scorecheck.data.banks.estimates import Estimator
from scorecheck.data.store import Store
from scorecheck.features.run.stopping import scores_on
from scorecheck.features.run.work import Work


def path_of(store: Store, work: Work, bank: str, run_item: Callable[[int], bool]) -> list[int]:
    """The positions asked, in order. ``run_item`` gets one's replies, and says whether it could."""
    estimator = Estimator(store.decode(bank, Bank), work.plan.decision.level)
    positions = {item.id: position for position, item in enumerate(work.items)}
    of_place, asked = [positions.get(entry.item, -1) for entry in estimator.bank.entries], []

    def ask(place: int) -> float | None:
        asked.append(position := of_place[place])
        if not run_item(position):
            return None
        scores = scores_on(
            store, work.run, work.model, work.items[position], work.plan.decision.primary
        )
        return float(np.clip(np.mean([*scores.values()]), 0, 1)) if scores else np.nan

    items = work.plan.items
    for _ in examine(
        estimator, np.array(of_place) >= 0, ask, precision=items.precision, limit=items.limit
    ):
        pass
    return asked
