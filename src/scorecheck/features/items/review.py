"""The sheet that goes to a reviewer, and the flawed share that their labels show."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.core.result import EXAMPLES, Caveat, Column, Result, Table
from scorecheck.data.items import Item
from scorecheck.data.labels import FLAWS, RANDOM, SHEET_VERSION, SUSPICIOUS, Label
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.survey import stratified_share
from scorecheck.study.item_matrix import codes_of

METHOD = (
    " The flawed share is a stratified estimate: the suspicious items count for themselves alone, "
    "and the random ones for the rest. Items labelled unsure count only toward its upper limit."
)


def sheet(
    queue: Table, questions: Mapping[str, Item], top: int, random: int, seed: int
) -> list[dict[str, Any]]:
    """The top of the queue, and then others in random order, so that any first part is a sample."""
    rest = top + np.random.default_rng(seed).permutation(max(0, len(queue) - top))[:random]
    drawn = [(row, SUSPICIOUS) for row in queue.rows[:top]] + [
        (queue.rows[i], RANDOM) for i in rest
    ]
    rows = []
    for row, how in drawn:
        item = questions.get(row["item"]) or Item(row["item"])
        options = "\n".join(f"{chr(65 + i)}. {choice}" for i, choice in enumerate(item.choices))
        rows.append(
            {
                "item": row["item"],
                "subject": row["subject"],
                "question": item.question,
                "options": options,
            }
            | {name: row[name] for name in ("gold", "suggested_answer", "suspicion", "reason")}
            | {
                f"label (ok, {', '.join(FLAWS)} or unsure)": "",
                "corrected_answer": "",
                "note": "",
                "drawn": how,
                "sheet": f"v{SHEET_VERSION}",
            }
        )
    return rows


@dataclass(frozen=True)
class _Sample:
    """For each item of the queue."""

    labelled: Bools
    picked: Bools  # as suspicious, so it stands for no other
    strata: Ints
    unsure: Bools

    def share(self, hits: Bools, among: Bools, level: float) -> dict[str, Any]:
        counted = {
            "n": (among & self.labelled).sum(),
            "flawed": (among & hits).sum(),
            "unit": "fraction",
        }
        rest = among & ~self.picked
        sizes, sampled, found = (
            np.bincount(self.strata[rest & own], minlength=self.strata.max() + 1).astype(float)
            for own in (rest, self.labelled, hits)
        )
        if not sampled.any() and rest.any():
            return counted
        top = among & self.picked
        checked, top_hits = (top & self.labelled).sum(), (top & hits).sum()
        skipped, size = top.sum() - checked, sizes[sampled > 0].sum()
        own = (found[sampled > 0], sampled[sampled > 0], sizes[sampled > 0])
        counts = size * np.array(stratified_share(*own, level)) if size else np.zeros(3)
        # Suspicious items that were skipped may all be flawed, or none.
        counts += top_hits + skipped * np.array([top_hits / checked if checked else 0.5, 0, 1])
        ends = dict(zip(("estimate", "low", "high"), counts / (size + top.sum()), strict=True))
        return counted | ends | {"items": size + top.sum()}

    def any_flaw(self, flawed: Bools, among: Bools, level: float) -> dict[str, Any]:
        """Those that the reviewer was unsure of count toward the upper limit alone."""
        at_most = self.share(flawed | self.unsure, among, level).get("high")
        return self.share(flawed, among, level) | {"kind": "any", "high": at_most}


def _leans_suspicious(suspicion: Floats, labelled: Bools, strata: Ints) -> bool:
    """Whether the labelled items rank higher in their strata than a random sample would."""
    excess = variance = 0.0
    for stratum in np.unique(strata[labelled]):
        own = strata == stratum
        ranks, taken, size = stats.rankdata(suspicion[own]) / own.sum(), labelled[own], own.sum()
        weights = ranks**8  # the top of the queue counts most
        excess += (weights[taken] - weights.mean()).sum()
        variance += taken.sum() * (size - taken.sum()) / max(size - 1, 1) * weights.var()
    return bool(excess > 3 * np.sqrt(variance) + 1e-9)


def _cherry_picked(given: Sequence[Label]) -> bool:
    """Whether random rows were skipped here and there, as when only the flawed ones are marked."""
    done = np.trim_zeros(np.array([bool(x.kind) for x in given if x.drawn == RANDOM]), "b")
    return bool(len(done)) and done.mean() < 0.9


def _sample_of(
    queue: Table, labels: Sequence[Label | None], given: Sequence[Label]
) -> tuple[_Sample, list[Caveat]]:
    labelled = np.array([bool(label and label.kind) for label in labels])
    one = np.zeros(len(labels), dtype=np.int64)
    unsure = np.array([bool(label and label.kind == "unsure") for label in labels])
    if _cherry_picked(given):
        return _Sample(labelled, labelled, one, unsure), []
    if any(label and label.drawn for label in labels):
        picked = np.array([bool(label and label.drawn == SUSPICIOUS) for label in labels])
        return _Sample(labelled, picked, one, unsure), []
    subjects = codes_of([row["subject"] for row in queue])
    sizes, taken = np.bincount(subjects), np.bincount(subjects, labelled)
    expected = sizes * labelled.mean()
    spread = ((taken - expected) ** 2 / (expected * max(1 - labelled.mean(), 1e-9))).sum()
    by_subject = len(sizes) > 1 and bool(stats.chi2.sf(spread, len(sizes) - 1) < 0.001)
    strata = subjects if by_subject else one
    suspicion = np.array([row["suspicion"] or row["difficulty"] or 0 for row in queue])
    flawed_only = all(label.flawed for label in labels if label and label.kind)
    if not labelled.all() and (flawed_only or _leans_suspicious(suspicion, labelled, strata)):
        return _Sample(labelled, labelled, one, unsure), []
    message = f"The labelled items are taken as a random sample{' of their subjects' * by_subject}."
    if by_subject and (left := int((taken == 0).sum())):
        message += f" The share leaves out {wording.count(left, 'subject')} with no labels."
    caveat = Caveat("assumed_random", "note", message, "If they were picked, add a column drawn.")
    return _Sample(labelled, one.astype(bool), strata, unsure), [caveat] * (not labelled.all())


def _rows(
    queue: Table, sample: _Sample, labels: Sequence[Label | None], level: float
) -> Iterator[dict[str, Any]]:
    flawed, every = (
        np.array([bool(label and label.flawed) for label in labels]),
        np.ones(len(labels), dtype=bool),
    )
    yield {"subject": "all"} | sample.any_flaw(flawed, every, level)
    kinds = np.array([label.kind or "" if label else "" for label in labels])
    for kind, _ in Counter(kinds[flawed].tolist()).most_common():
        yield {"subject": "all", "kind": kind} | sample.share(kinds == kind, every, level)
    subjects = np.array([row["subject"] or "" for row in queue])
    names = sorted(set(subjects[sample.labelled].tolist()) - {""})
    rows = [{"subject": s} | sample.any_flaw(flawed, subjects == s, level) for s in names]
    yield from sorted(rows, key=lambda row: -row.get("low", 0))


def with_labels(result: Result, given: Sequence[Label], level: float) -> Result:
    queue, by_item = result.tables["items"], {label.item: label for label in given}
    labels = [by_item.get(row["item"]) for row in queue]
    if not any(label and label.kind for label in labels):
        cause = (
            f"No label is of an item here: {given[0].item!r} is not like {queue.rows[0]['item']!r}."
        )
        raise InputError(cause, "Pass the results that the sheet was made from.")
    sample, caveats = _sample_of(queue, labels, given)
    if strays := sorted({x.item for x in given if x.kind} - {row["item"] for row in queue}):
        message = (
            f"{wording.count(len(strays), 'label')} of items that are not here went unused, "
            f"such as {strays[0]!r}."
        )
        caveats.append(
            Caveat(
                "other_labels",
                "note",
                message,
                "Check the ids.",
                len(strays),
                tuple(strays[:EXAMPLES]),
            )
        )
    columns = [Column(name, "text", brief=True) for name in ("subject", "kind")]
    columns += [Column(name, "score", brief=True) for name in ("estimate", "low", "high")]
    columns += [
        Column("flawed", "count", brief=True),
        Column("n", "count", brief=True),
        Column("items", "count"),
    ]
    rows = list(_rows(queue, sample, labels, level))
    if not (sample.labelled & ~sample.picked).any() and not sample.picked.all():
        rows = [
            {k: v for k, v in row.items() if k not in ("estimate", "low", "high")} for row in rows
        ]
    flaws = Table.of("Flawed items", [*columns, common.UNIT], rows)
    whole, step = flaws.rows[0], "Mend or drop the flawed items, and quote the corrected scores."
    unsure = int(sample.unsure.sum())
    seen = f"{whole['flawed']:,} of the {whole['n']:,} labelled"
    if whole["estimate"] is None:
        headline = (
            f"{seen} items are flawed, but they were not drawn at random, so the share of all "
            "is unknown."
        )
        step = "Label the rows marked random on a sheet from --export, from the top, ok ones too."
        caveats.append(
            Caveat("not_random", "warning", "The labels are of items that were picked out.", step)
        )
    elif 2 * unsure > whole["n"]:
        headline = (
            f"The flawed share is unknown: {unsure:,} of the {whole['n']:,} labels are unsure."
        )
        step = "Have someone who knows the subject settle those."
    else:
        ends = common.interval_words(whole["low"], whole["high"], True, level, signed=False)
        share = wording.score(whole["estimate"], True)
        headline = (
            f"{whole['flawed']:,} of the {whole['n']:,} labelled items are flawed ({share})."
            if whole["n"] == whole["items"]
            else (
                f"About {share} of the {whole['items']:,} items are flawed ({ends}), going "
                f"by {wording.count(whole['flawed'], 'flaw')} among the {whole['n']:,} labelled."
            )
        )
    return replace(
        result,
        headline=headline,
        tables={"flaws": flaws, **result.tables},
        caveats=(*caveats, *result.caveats),
        findings=(f"{unsure:,} more were labelled unsure.",) * (0 < 2 * unsure <= whole["n"]),
        next=(step,),
        method=result.method + METHOD,
    )
