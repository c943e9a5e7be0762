"""Were the models asked the same things?"""

from collections.abc import Iterator, Sequence

import numpy as np

from scorecheck import wording
from scorecheck.analyses.artefacts.finding import Finding
from scorecheck.analyses.artefacts.stakes import Stakes
from scorecheck.analyses.study import Cell, Study
from scorecheck.analyses.study.items import encode
from scorecheck.result import EXAMPLES


def different_items(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    if (cell.replies > 0).sum() > 1:
        yield from _reused_ids(cell)
    if len(cell.models) > 1 and not cell.itemised.all():
        yield from _unlike_summaries(study, cell, stakes)


def _reused_ids(cell: Cell) -> Iterator[Finding]:
    if conflicts := cell.items.conflicts or _changed_keys(cell):
        by_content = bool(cell.items.conflicts)
        what = "stand for different questions" if by_content else "have different answer keys"
        fewest = cell.sample.n[cell.replies > 0].min()
        yield Finding(
            "different_items",
            "blocker" if len(conflicts) > (0.1 if by_content else 0.2) * fewest else "warning",
            cell,
            f"{wording.count(len(conflicts), 'item id')} {what} in different runs"
            + ", so they are not paired" * by_content,
            "Run the models on the same version and split of the benchmark.",
            dict.fromkeys(cell.models, len(conflicts)),
            [f"item {item}" for item in conflicts[:EXAMPLES]],
            count=len(conflicts),
            weight=2.0 if by_content else 0.0,
        )


def _changed_keys(cell: Cell) -> tuple[str, ...]:
    """With no question to compare, the answer key is the only sign that an id was reused."""
    rows = cell.rows
    if "gold" not in rows.columns or {"content_hash", "question_hash"} & set(rows.columns):
        return ()
    if cell.repeats.max() > 1:  # repeats may shuffle the options
        return ()
    gold = encode(rows["gold"])[0]
    latest = np.full(cell.scores.shape[1], -1, dtype=gold.dtype)
    np.maximum.at(latest, cell.items.of_row, gold)
    changed = cell.items.of_row[(gold >= 0) & (gold != latest[cell.items.of_row])]
    return tuple(cell.items.ids.gather(np.unique(changed)))


def _unlike_summaries(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    """Summaries cannot be cut down to what they share, but their tasks and sizes can be seen."""
    tasks = np.array([len(cell.members.get(model, ())) or np.nan for model in cell.models])
    sizes = np.where(cell.summaries.n > 0, cell.summaries.n, np.nan)
    lists = set(cell.members.values())
    if len(lists) > 1:
        counts, noun = tasks, "task"
        examples = sorted(frozenset.union(*lists) - frozenset.intersection(*lists))
    elif np.fmin.reduce(sizes) < 0.98 * np.fmax.reduce(sizes):
        counts, noun, examples = sizes, "item", []
    else:
        return
    known = [int(i) for i in np.argsort(counts) if counts[i] > 0]
    said = [f"{study.short[cell.models[i]]} on {wording.count(counts[i], noun)}" for i in known]
    grave = noun == "task" or counts[known[0]] < 0.9 * counts[known[-1]]
    yield Finding(
        "different_items",
        "blocker" if grave and stakes.comparing and stakes.claims(cell).any() else "warning",
        cell,
        f"The scores rest on different {noun}s: {said[0]}, and {said[-1]}",
        f"Run the models on the same {noun}s.",
        {cell.models[i]: counts[i] for i in known},
        examples or said,
        count=len(examples) or counts[known[-1]] - counts[known[0]],
    )


def not_compared(study: Study, stakes: Stakes, baselines: Sequence[str]) -> Iterator[Finding]:
    """Results with no counterpart. A candidate cannot pass a gate by skipping part of the test."""
    for cell in study.top if stakes.comparing else ():
        gaps = stakes.gaps.get(cell)
        used = {cell.models[i] for i in np.union1d(gaps.first, gaps.second)} if gaps else set()
        names = [study.short[model] for model in cell.models if model not in used]
        absent = [study.short[m] for m in study.models if m not in cell.models]
        if names:
            message = f"Nothing matches the results of {wording.listing(names)}"
        elif absent:
            message = f"There are no results for {wording.listing(absent)}"
        else:
            continue
        unmatched = set(cell.models) - used
        unmet = unmatched & set(baselines) or (
            set(study.models) - {*cell.models, *baselines} and used
        )
        yield Finding(
            "not_compared",
            "blocker" if stakes.gated and unmet else "warning",
            cell,
            message,
            "Run every model on the same benchmarks, or select with --where or --metric.",
            dict.fromkeys(
                sorted(unmatched) or [m for m in study.models if m not in cell.models], 1
            ),
            [" ".join(filter(None, cell.key))],
        )
