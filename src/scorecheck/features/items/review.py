"""What a reviewer's labels show: the flawed share, and every model's score without the flaws."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
import polars as pl
from scipy import special

from scorecheck.core.checks import Facts
from scorecheck.core.errors import InputError
from scorecheck.core.reporting import UNIT, limits
from scorecheck.core.result import brief, detail
from scorecheck.data.items import Item
from scorecheck.data.labels import RANDOM, SUSPICIOUS, Label
from scorecheck.features.items.items import ItemAnalysis
from scorecheck.features.items.keys import QueueItem, replies_of
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.intervals import NO_INTERVAL, Interval
from scorecheck.stats.ranks import places
from scorecheck.stats.similar import folded
from scorecheck.stats.survey import stratified_share
from scorecheck.study.gaps import VERDICTS, Rule, all_gaps
from scorecheck.study.item_matrix import ItemMatrix, codes_of

_LETTER = r"\(?[A-Za-z]\)?"


class FlawedShare(NamedTuple):
    """Of ``items``, going by the ``n`` that were labelled. NaN if none was drawn at random."""

    subject: Annotated[str, brief("text")]
    kind: Annotated[str, brief("text")]
    share: Annotated[Interval, limits("score")]
    flawed: Annotated[int, brief("count")]
    n: Annotated[int, brief("count")]
    items: Annotated[int | None, detail("count")] = None
    unit: Annotated[str, UNIT] = "fraction"


class Rescored(NamedTuple):
    """A model's score as it was, on corrected keys, and on the clean items alone."""

    model: Annotated[str, brief("model")]
    original: Annotated[float, brief("score")]
    corrected: Annotated[float, brief("score")]
    clean: Annotated[float, brief("score")]
    original_rank: Annotated[float, brief("rank")]
    corrected_rank: Annotated[float, brief("rank")]
    clean_rank: Annotated[float, detail("rank")]
    corrected_low: Annotated[float, detail("score")]
    corrected_high: Annotated[float, detail("score")]
    clean_low: Annotated[float, detail("score")]
    clean_high: Annotated[float, detail("score")]
    unit: Annotated[str, UNIT]


class VerdictChange(NamedTuple):
    """A pair of models whose verdict is not the same under the three ways of scoring."""

    baseline: Annotated[str, brief("model")]
    candidate: Annotated[str, brief("model")]
    original: Annotated[str, brief("verdict")]
    corrected: Annotated[str, brief("verdict")]
    clean: Annotated[str, brief("verdict")]


class AfterReview(NamedTuple):
    models: list[Rescored]
    moves: list[VerdictChange]
    pairs: int
    wrong_keys: int
    corrected_keys: int


@dataclass(frozen=True)
class LabelledSample:
    """How the labelled items were drawn. Each array has an entry for each item of the queue."""

    labelled: Bools
    picked: Bools  # as suspicious, so it stands for no other
    strata: Ints
    assumed: bool = False  # to be random, since the sheet does not say

    def share(
        self, subject: str, kind: str, hits: Bools, among: Bools, level: float
    ) -> FlawedShare:
        counted = int((among & hits).sum()), int((among & self.labelled).sum())
        top, rest = among & self.picked, among & ~self.picked
        sizes, sampled, found = (
            np.bincount(self.strata[rest & own], minlength=self.strata.max() + 1).astype(float)
            for own in (rest, self.labelled, hits)
        )
        if not sampled.any() and rest.any():
            return FlawedShare(subject, kind, NO_INTERVAL, *counted)
        checked, top_hits = (top & self.labelled).sum(), (top & hits).sum()
        skipped, size = top.sum() - checked, sizes[sampled > 0].sum()
        own = (found[sampled > 0], sampled[sampled > 0], sizes[sampled > 0])
        counts = size * np.array(stratified_share(*own, level)) if size else np.zeros(3)
        # Suspicious items that were skipped may all be flawed, or none.
        counts += top_hits + skipped * np.array([top_hits / checked if checked else 0.5, 0, 1])
        items = int(size + top.sum())
        return FlawedShare(subject, kind, Interval(*counts / items), *counted, items)


@dataclass(frozen=True, eq=False)
class Review(Facts):
    needs: ClassVar[str] = "a review sheet that has been filled in"

    analysis: ItemAnalysis
    sample: LabelledSample
    shares: list[FlawedShare]  # of any flaw in all items; then by kind; then by subject
    unsure: int
    strays: list[str]  # labelled items that are not in the queue
    rescoring: AfterReview | None  # None without results


def review(analysis: ItemAnalysis, given: Sequence[Label]) -> Review:
    queue, (benchmark,), level = analysis.queue, analysis.benchmarks, analysis.options.level
    by_item = {label.item: label for label in given}
    labels = [by_item.get(each.item) or Label(each.item, None) for each in queue]
    if not any(label.kind for label in labels):
        cause = f"No label is of an item here: {given[0].item!r} is not like {queue[0].item!r}."
        raise InputError(cause, "Pass the results that the sheet was made from.")
    sample = _sample_of(queue, labels, given)
    shares = list(_shares(queue, sample, labels, level))
    if not (sample.labelled & ~sample.picked).any() and not sample.picked.all():
        shares = [each._replace(share=NO_INTERVAL) for each in shares]
    unsure = sum(label.kind == "unsure" for label in labels)
    strays = sorted({label.item for label in given if label.kind} - {each.item for each in queue})
    matrix = benchmark.matrix
    rescoring = _rescore(matrix, given, benchmark.questions, level) if matrix else None
    return Review(analysis, sample, shares, unsure, strays, rescoring, options=analysis.options)


def _sample_of(
    queue: Sequence[QueueItem], labels: Sequence[Label], given: Sequence[Label]
) -> LabelledSample:
    labelled = np.array([bool(label.kind) for label in labels])
    one_stratum = np.zeros(len(labels), dtype=np.int64)
    all_picked = LabelledSample(labelled, labelled, one_stratum)
    if _cherry_picked(given):
        return all_picked
    if any(label.drawn for label in labels):
        return replace(all_picked, picked=np.array([each.drawn == SUSPICIOUS for each in labels]))
    subjects = codes_of([each.subject for each in queue])
    sizes, taken = np.bincount(subjects), np.bincount(subjects, labelled)
    expected = sizes * labelled.mean()
    chi_square = ((taken - expected) ** 2 / (expected * max(1 - labelled.mean(), 1e-9))).sum()
    uneven = len(sizes) > 1 and special.chdtrc(len(sizes) - 1, chi_square) < 0.001
    strata = subjects if uneven else one_stratum
    suspicion = np.nan_to_num([e.suspicion if e.suspicion > 0 else e.difficulty for e in queue])
    flawed_only = all(label.flawed for label in labels if label.kind)
    if not labelled.all() and (flawed_only or _leans_suspicious(suspicion, labelled, strata)):
        return all_picked
    return LabelledSample(labelled, np.zeros_like(labelled), strata, assumed=not labelled.all())


def _leans_suspicious(suspicion: Floats, labelled: Bools, strata: Ints) -> bool:
    """Whether the labelled items rank higher in their strata than a random sample would."""
    from scipy.stats import rankdata  # slow to import

    excess = variance = 0.0
    for stratum in np.unique(strata[labelled]):
        own = strata == stratum
        ranks, taken, size = rankdata(suspicion[own]) / own.sum(), labelled[own], own.sum()
        weights = ranks**8  # the top of the queue counts most
        excess += (weights[taken] - weights.mean()).sum()
        variance += taken.sum() * (size - taken.sum()) / max(size - 1, 1) * weights.var()
    return bool(excess > 3 * np.sqrt(variance) + 1e-9)


def _cherry_picked(given: Sequence[Label]) -> bool:
    """Whether random rows were skipped here and there, as when only the flawed ones are marked."""
    done = np.trim_zeros(np.array([bool(x.kind) for x in given if x.drawn == RANDOM]), "b")
    return bool(len(done)) and done.mean() < 0.9


def _shares(
    queue: Sequence[QueueItem], sample: LabelledSample, labels: Sequence[Label], level: float
) -> Iterator[FlawedShare]:
    flawed, every = np.array([label.flawed for label in labels]), np.ones(len(labels), dtype=bool)
    kinds = np.array([label.kind or "" for label in labels])

    def any_flaw(subject: str, among: Bools) -> FlawedShare:
        """The share of flawed items. An unsure label counts toward the upper limit alone."""
        at_most = sample.share(
            subject, "any", flawed | (kinds == "unsure"), among, level
        ).share.high
        found = sample.share(subject, "any", flawed, among, level)
        return found._replace(share=found.share._replace(high=at_most))

    yield any_flaw("all", every)
    for kind, _ in Counter(kinds[flawed].tolist()).most_common():
        yield sample.share("all", kind, kinds == kind, every, level)
    subjects = np.array([each.subject or "" for each in queue])
    names = sorted(set(subjects[sample.labelled].tolist()) - {""})
    by_subject = [any_flaw(name, subjects == name) for name in names]
    yield from sorted(by_subject, key=lambda each: -np.nan_to_num(each.share.low))


def _rescore(
    matrix: ItemMatrix, labels: Sequence[Label], questions: Mapping[str, Item], level: float
) -> AfterReview:
    cell, place_of = matrix.cell, {item: place for place, item in enumerate(matrix.ids)}
    flawed = {place_of[each.item]: each for each in labels if each.flawed and each.item in place_of}
    wrong = {place: label for place, label in flawed.items() if label.kind == "wrong_key"}
    clean = cell.scores.copy()
    clean[:, list(flawed)] = np.nan
    corrected, corrections = clean.copy(), list(_corrections(matrix, wrong, questions))
    for place, means in corrections:
        corrected[np.flatnonzero(cell.itemised)[means["model"]], place] = means["right"]
    cells = [replace(cell, scores=each, reported={}) for each in (cell.scores, corrected, clean)]
    figures = np.column_stack(
        [each.sample.estimate for each in cells]
        + [places(each.sample.estimate * cell.sign) for each in cells]
        + [end for each in cells[1:] for end in each.interval(level)]
    )
    order = [index for index in cells[0].best_first if cell.itemised[index]]
    models = [Rescored._make([cell.models[index], *figures[index], cell.unit]) for index in order]
    gaps = [own for each in cells for own in all_gaps([each], None, Rule(1 - level, 1))]
    verdicts = list(zip(*(each.verdicts for each in gaps), strict=True))
    moves = [
        VerdictChange(cell.models[gaps[0].first[pair]], cell.models[gaps[0].second[pair]], *names)
        for pair, names in enumerate([VERDICTS[each] for each in own] for own in verdicts)
        if len(set(names)) > 1
    ]
    return AfterReview(models, moves, len(verdicts), len(wrong), len(corrections))


def _corrections(
    matrix: ItemMatrix, wrong: Mapping[int, Label], questions: Mapping[str, Item]
) -> Iterator[tuple[int, pl.DataFrame]]:
    """The place of each key that can be corrected, and how often each model is then right."""
    golds, replies = matrix.column("gold"), replies_of(matrix)
    used = {folded(each) for each in (*golds, *replies["answer"].unique()) if each}
    letters = used if all(re.fullmatch(_LETTER, gold or "") for gold in golds) else set()
    for place, label in wrong.items():
        gold = golds[place]
        key = label.correction and _as_answer(label.correction, gold, questions.get(label.item))
        if not key or (letters and folded(key) not in letters):  # no item has such an option
            continue
        own = replies.filter(pl.col("item") == place, pl.col("gold").eq_missing(gold))
        if folded(key) != folded(gold or "") and own["answer"].is_not_null().any():
            right = pl.Series([folded(answer or "") == folded(key) for answer in own["answer"]])
            yield place, own.with_columns(right=right).group_by("model").agg(pl.mean("right"))


def _as_answer(text: str, gold: str | None, item: Item | None) -> str | None:
    """A correction as answers are written. Beside letters, a digit could count from 0 or 1."""
    if not re.fullmatch(_LETTER, gold or ""):
        return text
    if letter := re.match(r"\(?([A-Za-z])(?:[.):](?:\s|$)|$)", text):
        return str(gold).replace(str(gold).strip("()"), letter[1])
    options = [folded(choice) for choice in item.choices] if item else []
    if folded(text) in options and not text.isdigit():
        return chr(65 + options.index(folded(text)))
    return None
