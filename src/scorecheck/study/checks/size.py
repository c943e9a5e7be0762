"""Limits of the evidence: how many items, clusters and runs there are."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.checks import Order, Question
from scorecheck.data.schema import text
from scorecheck.stats import Bools, dependence
from scorecheck.stats.power import detectable_gap
from scorecheck.study import Cell, Study
from scorecheck.study.checks.cells import (
    Flaw,
    Need,
    cell_check,
    concluded,
    held,
)
from scorecheck.study.checks.conclusions import Conclusions
from scorecheck.study.clusters import ID, QUESTION, own_clusters
from scorecheck.study.gaps import UNDECIDED, gaps_in
from scorecheck.study.planning import noise_of

TO_RANK, TO_DECIDE = 250, 500
ENOUGH_CLUSTERS = 20  # the fewest for which coverage is validated


def _each(cell: Cell, chosen: Bools) -> dict[str, float]:
    sizes = np.nan_to_num(cell.summaries.n)
    return {cell.models[i]: sizes[i] for i in np.flatnonzero(chosen)}


def _names(study: Study, cell: Cell, chosen: Bools) -> list[str]:
    return [study.short[cell.models[i]] for i in np.flatnonzero(chosen)]


@cell_check(Question.ARTEFACT, Order.MEANING)
def chosen_items(study: Study, cell: Cell, conclusions: Conclusions) -> Iterator[Flaw]:
    """A plain mean was taken over items that a bank picked. It blocks for an adaptive run.

    Such items are no random sample of the benchmark, and an adaptive test gives each model its own.

    Example: an adaptive test gives a strong model hard items, and its plain mean is 50%.
    """
    settings = [cell.runs[model].settings for model in cell.models]
    if (banked := np.array([bool(own.get("bank")) for own in settings])).any():
        yield Flaw(
            "blocker" if any(own.get("adaptive") for own in settings) else "warning",
            cell,
            "The items were chosen by a bank, so their plain mean is not the benchmark's score",
            "Estimate that with `scorecheck scores --bank BANK`.",
            _each(cell, banked),
        )


@cell_check(Question.METHOD, Order.LIMIT)
def summary_only(study: Study, cell: Cell, conclusions: Conclusions) -> Iterator[Flaw]:
    """There are only summary scores, so a test is unpaired and replies cannot be checked.

    Example: lm-eval was run without --log_samples, and left only its results file.
    """
    bare = (cell.replies == 0) & ~cell.itemised
    if not bare.any():
        return
    names = _names(study, cell, bare)
    unknown = np.isnan(cell.interval(0.95)[0]) & bare
    effect = "its replies" if len(names) == 1 else "their replies"
    if conclusions.comparing:
        effect = "the test is unpaired, and replies"
    message = f"Only a summary is known for {wording.listing(names, 3)}: {effect} cannot be checked"
    missing = [str(task.key.benchmark) for task in cell.tasks if not task.replies.all()]
    if missing and any(task.replies.any() for task in cell.tasks):
        message += f". There are no samples for {wording.listing(missing, 3)}"
    if any(r.top > 0 and not r.claimed_se > 0 for r in cell.reported.values()):
        message += ". Errors are worked out from n, taking each score as a share of right answers"
    if any(r.repeats and np.isnan(r.se) for r in cell.reported.values()):
        message += ". With no item count, intervals cover the spread between runs alone"
    if unknown.any():
        message += ". With no standard error or usable item count, the uncertainty is unknown"
    yield Flaw(
        "warning" if conclusions.comparing or unknown.any() else "note",
        cell,
        message,
        "Supply per-item results (in lm-eval, --log_samples); a paired test is much sharper.",
        _each(cell, bare),
        names,
        count=len(names),
        weight=float(not unknown.any()),
    )


@cell_check(
    Question.NOISE,
    Order.LIMIT,
    rivals=True,
    needs=Need("There is no column subject{of}.", lambda cell: held(cell, "subject")),
)
def cluster_sensitive(study: Study, cell: Cell, conclusions: Conclusions) -> Iterator[Flaw]:
    """A verdict holds for these subjects, but `--cluster subject` would change it.

    Example: a model leads by 2 points overall, all of it from 3 of 57 subjects.
    """
    gaps = conclusions.by_cell.get(cell)
    if gaps is None or cell.gap_design.clusters is not None:
        return
    decided = gaps.paired & (gaps.verdicts != UNDECIDED)
    subjects = cell.labels("subject") if decided.any() else None
    if subjects is None or len(subjects[1]) < 2:
        return
    design = replace(cell.design, clusters=own_clusters(subjects[0]))
    rule = replace(gaps.rule, resamples=None)
    again = gaps_in(cell, gaps.first[decided], gaps.second[decided], rule, design)
    changed = again.verdicts != gaps.verdicts[decided]
    if changed.any():
        pairs = [
            (cell.models[a], cell.models[b])
            for a, b in zip(again.first[changed], again.second[changed], strict=True)
        ]
        phrases = [f"{study.short[b]} against {study.short[a]}" for a, b in pairs]
        which = f"{len(phrases):,} of {len(gaps):,} verdicts" if len(gaps) > 1 else "The verdict"
        yield Flaw(
            "warning" if len(subjects[1]) >= 10 else "note",
            cell,
            f"{which} would change if the {len(subjects[1])} subjects, not the items, were taken "
            "as the sample",
            "To generalise to other subjects, add --cluster subject.",
            dict.fromkeys((model for pair in pairs for model in pair), 1),
            phrases,
            count=len(phrases),
        )


@cell_check(Question.NOISE, Order.LIMIT)
def few_clusters(study: Study, cell: Cell, conclusions: Conclusions) -> Iterator[Flaw]:
    """There are under 20 clusters, the fewest for which coverage is validated.

    Example: 500 items come from 5 documents, so the interval is wide and rough.
    """
    if (cell.gap_design if conclusions.comparing else cell.design).clusters is None:
        return
    few = cell.itemised & (cell.sample.clusters < ENOUGH_CLUSTERS)
    if few.any():
        clusters = cell.sample.clusters[few].min()
        labels = cell.labels(cell.clustered_by or study.options.cluster or "cluster")
        yield Flaw(
            "warning",
            cell,
            f"The items fall into only {wording.count(clusters, 'cluster')}, which is few: "
            f"below {ENOUGH_CLUSTERS}, intervals are rough",
            "Add clusters (more passages or subjects), not more items in each.",
            {cell.models[i]: cell.sample.clusters[i] for i in np.flatnonzero(few)},
            labels[1] if labels else (),
            count=clusters,
            weight=-clusters,
        )


@cell_check(Question.NOISE, Order.LIMIT)
def few_items(study: Study, cell: Cell, conclusions: Conclusions) -> Iterator[Flaw]:
    """There are under 500 items. It gives the smallest gap that the test can see.

    The intervals already allow for this, so it never blocks. It is a warning under 250.

    Example: with 100 items, a gap under about 13 points will usually stay undecided.
    """
    sizes = conclusions.by_cell[cell].n if conclusions.comparing else cell.summaries.n
    sizes = sizes[sizes > 0]
    if not len(sizes) or (n := float(np.median(sizes))) >= TO_DECIDE:
        return
    message = f"{wording.count(n, 'item')} can show only a very large gap"
    if noise := noise_of(cell):
        variance = noise.variance(noise.repeats)
        gap = float(detectable_gap(variance, n, noise.test, alpha=study.options.alpha, power=0.8))
    if noise and not (cell.fraction and gap > 0.75):
        message = (
            f"With {wording.count(n, 'item')}, the smallest gap that this test can reliably see "
            f"is about {wording.points(gap, cell.fraction)}"
        )
    advice = f"the usual advice is {TO_RANK} items to rank models and {TO_DECIDE} to decide"
    yield Flaw(
        "warning" if n < TO_RANK else "note",
        cell,
        f"{message}; {advice}",
        "Add items: `scorecheck power` says how many a given gap needs.",
        dict.fromkeys(cell.models, n),
        [
            f"{study.short[m]}: {wording.count(size, 'item')}"
            for m, size in _each(cell, cell.summaries.n > 0).items()
        ],
        count=n,
        weight=-n,
        alike=True,
    )


@cell_check(Question.METHOD, Order.LIMIT)
def single_run(study: Study, cell: Cell, conclusions: Conclusions) -> Iterator[Flaw]:
    """Answers were sampled, and each item was run once. An API run with no temperature set counts
    as sampled.

    Example: at temperature 1 a model scores 71%, and 68% when it is run again.
    """
    warm = cell.where(text("temperature").cast(pl.Float64, strict=False) > 0, "temperature")
    sampled = np.array(
        [cell.runs[m].settings.get("sampled") not in (None, False) for m in cell.models]
    )
    once = (sampled | (cell.count(warm) > 0)) & cell.itemised & (cell.repeats == 1)
    if once.any():
        names = _names(study, cell, once)
        yield Flaw(
            "note",
            cell,
            f"The answers of {wording.listing(names, 3)} were sampled, and each item was run once, "
            "so a rerun will give another score",
            "Repeat each item three or more times, or set the temperature to 0.",
            _each(cell, once),
            names,
            count=len(names),
        )


def _with_suites(conclusions: Conclusions) -> Iterator[tuple[Cell, Conclusions]]:
    yield from concluded(conclusions)
    yield from (pair for pair in conclusions.further if pair[0] not in conclusions.study.top)


@cell_check(Question.METHOD, Order.LAST, cells=_with_suites)
def clustered(study: Study, cell: Cell, conclusions: Conclusions) -> Iterator[Flaw]:
    """The table shows sets of items that rise and fall together, and the intervals allow for that.

    Example: 1,000 questions are about 40 passages, so they count as 40 clusters.
    """
    design = cell.gap_design if conclusions.comparing else cell.design
    if cell.clustered_by is None or design.clusters is None:
        return
    items, clusters = len(design.clusters), len(np.unique(design.clusters))
    moving = "gaps" if conclusions.comparing else "scores"
    alike = "like ids" if cell.clustered_by == ID else f"the same {cell.clustered_by}"
    what = f"items with {alike}, whose {moving} move together,"
    if cell.clustered_by == QUESTION:
        what = "identical questions"
    yield Flaw(
        "note",
        cell,
        f"The {items:,} items count as {clusters:,} clusters: {what} are not independent",
        "Name another column with --cluster, or say --cluster none.",
        dict.fromkeys(cell.models, clusters),
        count=clusters,
    )


@cell_check(Question.METHOD, Order.LAST)
def run_effect(study: Study, cell: Cell, conclusions: Conclusions) -> Iterator[Flaw]:
    """Whole runs differ by more than their items explain, and the intervals allow for that.

    Example: three training seeds of one recipe score 61%, 64% and 66% on 2,000 items.
    """
    if not cell.reruns:
        return
    varied = dependence.run_effect(cell.run_spread).variance > 0
    if gaps := conclusions.by_cell.get(cell):
        varied = np.zeros_like(varied)
        varied[[*gaps.first[gaps.run_variance > 0], *gaps.second[gaps.run_variance > 0]]] = True
    spread = cell.run_spread
    if not (varied := varied & (spread.count > 1)).any():
        return
    size = wording.points(float(np.sqrt(spread.variance[varied].mean())), cell.fraction)
    yield Flaw(
        "note",
        cell,
        f"Whole runs of {wording.listing(_names(study, cell, varied), 3)} differ by about {size} "
        "(standard deviation), and the intervals allow for that",
        "More runs narrow this part of an interval; more items do not.",
        {cell.models[i]: spread.count[i] for i in np.flatnonzero(varied)},
    )
