"""Were the models asked the same things?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from scorecheck import wording
from scorecheck.analyses.artefacts.finding import Finding
from scorecheck.analyses.artefacts.stakes import BLOCKING, Stakes, overturned
from scorecheck.analyses.study import Cell, Study
from scorecheck.analyses.study.gaps import gaps_in
from scorecheck.analyses.study.items import encode
from scorecheck.result import EXAMPLES
from scorecheck.stats import Bools


def different_items(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    if (cell.replies > 0).sum() > 1:
        yield from _reused_ids(cell)
        yield from _rekeyed(study, cell, stakes)
    if len(cell.models) > 1 and not cell.itemised.all():
        yield from _unlike_summaries(study, cell, stakes)


def _reused_ids(cell: Cell) -> Iterator[Finding]:
    if conflicts := cell.items.conflicts or _unlike_keys(cell):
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


def _unlike_keys(cell: Cell) -> tuple[str, ...]:
    """With no question to compare, the answer key is the only sign that an id was reused."""
    if {"content_hash", "question_hash"} & set(cell.rows.columns):
        return ()
    return tuple(cell.items.ids.filter(_varies(cell, "gold")))


def _varies(cell: Cell, column: str) -> Bools:
    """The items on which the models' rows differ in a column. Repeats may shuffle the options."""
    varies = np.zeros(cell.scores.shape[1], dtype=bool)
    if column in cell.rows.columns and cell.repeats.max() == 1:
        texts = cell.rows[column]
        # A long log keeps only the start of its later texts.
        codes = encode(texts.str.head(12) if texts.dtype == pl.String else texts)[0]
        latest = np.full(len(varies), -1, dtype=codes.dtype)
        np.maximum.at(latest, cell.items.of_row, codes)
        varies[cell.items.of_row[(codes >= 0) & (codes != latest[cell.items.of_row])]] = True
    return varies


def _rekeyed(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    """A changed answer key is a changed instrument, where a verdict rests on those items."""
    gaps = stakes.gaps.get(cell)
    if gaps is None or len({run.harness for run in cell.runs.values()}) > 1:
        return
    if not (changed := _varies(cell, "gold")).any():
        return
    reply = "answer" if "answer" in cell.rows.columns else "output"
    unmoved = reply in cell.rows.columns and _varies(cell, reply)[changed].mean() < 0.5
    if changed.mean() > 0.5 and not unmoved:  # the options were shuffled, and the replies followed
        return
    rest = gaps_in(
        cell.among(~changed), gaps.first, gaps.second, replace(gaps.rule, resamples=None)
    )
    moved = gaps.moved(np.nan_to_num(rest.estimate) - gaps.estimate)
    tipped = overturned(gaps, moved, claims_only=True) | gaps.distorted(
        moved.estimate - gaps.estimate
    )
    tipped &= gaps.paired
    tips = np.zeros((len(cell.models),) * 2, dtype=bool)
    tips[gaps.first[tipped], gaps.second[tipped]] = True
    if (stakes.harm_of(cell, tips) == BLOCKING).any():
        yield Finding(
            "instrument_changed",
            "blocker",
            cell,
            f"The runs were not measured alike: the answer key differs on {changed.sum():,} of "
            f"{len(changed):,} items, and the gap rests on those",
            "Score both runs against the same key.",
            dict.fromkeys(cell.models, int(changed.sum())),
            [f"item {item}" for item in cell.items.ids.filter(changed).head(EXAMPLES)],
            count=changed.sum(),
        )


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
