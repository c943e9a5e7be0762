"""Limits of the evidence: how many items, clusters and runs there are."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from scorecheck import wording
from scorecheck.analyses.artefacts.finding import Finding
from scorecheck.analyses.artefacts.stakes import Stakes
from scorecheck.analyses.study import Cell, Study
from scorecheck.analyses.study.clusters import ID, QUESTION, own_clusters
from scorecheck.analyses.study.gaps import UNDECIDED, gaps_in
from scorecheck.analyses.study.noise import noise_of
from scorecheck.stats import Bools
from scorecheck.stats.dependence import run_effect
from scorecheck.stats.power import detectable_gap
from scorecheck.tables.schema import text

TO_RANK, TO_DECIDE = 250, 500
ENOUGH_CLUSTERS = 20  # the fewest for which coverage is validated


def _each(cell: Cell, chosen: Bools) -> dict[str, float]:
    sizes = np.nan_to_num(cell.summaries.n)
    return {cell.models[i]: sizes[i] for i in np.flatnonzero(chosen)}


def _names(study: Study, cell: Cell, chosen: Bools) -> list[str]:
    return [study.short[cell.models[i]] for i in np.flatnonzero(chosen)]


def few_items(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    sizes = stakes.gaps[cell].n if stakes.comparing else cell.summaries.n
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
    yield Finding(
        "few_items",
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
    )


def found_clusters(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    design = cell.gap_design if stakes.comparing else cell.design
    if cell.clustered_by is None or design.clusters is None:
        return
    items, clusters = len(design.clusters), len(np.unique(design.clusters))
    moving = "gaps" if stakes.comparing else "scores"
    what = {
        QUESTION: "identical questions",
        ID: f"items with like ids, whose {moving} move together,",
    }.get(
        cell.clustered_by, f"items with the same {cell.clustered_by}, whose {moving} move together,"
    )
    yield Finding(
        "clustered",
        "note",
        cell,
        f"The {items:,} items count as {clusters:,} clusters: {what} are not independent",
        "Name another column with --cluster, or say --cluster none.",
        dict.fromkeys(cell.models, clusters),
        count=clusters,
    )


def run_effects(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    if not cell.reruns:
        return
    varied = run_effect(cell.run_spread).variance > 0
    if gaps := stakes.gaps.get(cell):
        varied = np.zeros_like(varied)
        varied[[*gaps.first[gaps.run_variance > 0], *gaps.second[gaps.run_variance > 0]]] = True
    spread = cell.run_spread
    if not (varied := varied & (spread.count > 1)).any():
        return
    size = wording.points(float(np.sqrt(spread.variance[varied].mean())), cell.fraction)
    yield Finding(
        "run_effect",
        "note",
        cell,
        f"Whole runs of {wording.listing(_names(study, cell, varied), 3)} differ by about {size} "
        "(standard deviation), and the intervals allow for that",
        "More runs narrow this part of an interval; more items do not.",
        {cell.models[i]: spread.count[i] for i in np.flatnonzero(varied)},
    )


def few_clusters(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    if (cell.gap_design if stakes.comparing else cell.design).clusters is None:
        return
    few = cell.itemised & (cell.sample.clusters < ENOUGH_CLUSTERS)
    if few.any():
        clusters = cell.sample.clusters[few].min()
        _, names = cell.labels(cell.clustered_by or study.options.cluster or "cluster") or (
            None,
            [],
        )
        yield Finding(
            "few_clusters",
            "warning",
            cell,
            f"The items fall into only {wording.count(clusters, 'cluster')}, which is few: "
            f"below {ENOUGH_CLUSTERS}, intervals are rough",
            "Add clusters (more passages or subjects), not more items in each.",
            {cell.models[i]: cell.sample.clusters[i] for i in np.flatnonzero(few)},
            names,
            count=clusters,
            weight=-clusters,
        )


def chosen_items(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    settings = [cell.runs[model].settings for model in cell.models]
    if (banked := np.array([bool(own.get("bank")) for own in settings])).any():
        yield Finding(
            "chosen_items",
            "blocker" if any(own.get("adaptive") for own in settings) else "warning",
            cell,
            "The items were chosen by a bank, so their plain mean is not the benchmark's score",
            "Estimate that with `scorecheck scores --bank BANK`.",
            _each(cell, banked),
        )


def single_run(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    warm = cell.where(text("temperature").cast(pl.Float64, strict=False) > 0, "temperature")
    sampled = np.array(
        [cell.runs[m].settings.get("sampled") not in (None, False) for m in cell.models]
    )
    once = (sampled | (cell.count(warm) > 0)) & cell.itemised & (cell.repeats == 1)
    if once.any():
        names = _names(study, cell, once)
        yield Finding(
            "single_run",
            "note",
            cell,
            f"The answers of {wording.listing(names, 3)} were sampled, and each item was run once, "
            "so a rerun will give another score",
            "Repeat each item three or more times, or set the temperature to 0.",
            _each(cell, once),
            names,
            count=len(names),
        )


def summary_only(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    bare = (cell.replies == 0) & ~cell.itemised
    if not bare.any():
        return
    names = _names(study, cell, bare)
    unknown = np.isnan(cell.interval(0.95)[0]) & bare
    effect = "the test is unpaired, and replies" if stakes.comparing else "its replies"
    effect = effect if len(names) == 1 else effect.replace("its", "their")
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
    yield Finding(
        "summary_only",
        "warning" if stakes.comparing or unknown.any() else "note",
        cell,
        message,
        "Supply per-item results (in lm-eval, --log_samples); a paired test is much sharper.",
        _each(cell, bare),
        names,
        count=len(names),
        weight=float(not unknown.any()),
    )


def cluster_sensitive(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    """Verdicts that hold for these subjects, but not for subjects like them."""
    gaps = stakes.gaps.get(cell)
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
        said = [f"{study.short[b]} against {study.short[a]}" for a, b in pairs]
        which = f"{len(said):,} of {len(gaps):,} verdicts" if len(gaps) > 1 else "The verdict"
        yield Finding(
            "cluster_sensitive",
            "warning" if len(subjects[1]) >= 10 else "note",
            cell,
            f"{which} would change if the {len(subjects[1])} subjects, not the items, were taken "
            "as the sample",
            "To generalise to other subjects, add --cluster subject.",
            dict.fromkeys((model for pair in pairs for model in pair), 1),
            said,
            count=len(said),
        )
