"""From yearly counts. They do not say which words share a document, so gaps are never added."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from scorecheck.core.errors import InputError
from scorecheck.core.options import Options
from scorecheck.features.provenance.vocabulary import projection, rising_words
from scorecheck.features.provenance.vocabulary.bounds import ExcessVocabulary, Track, YearExcess
from scorecheck.features.provenance.vocabulary.lexicon import STYLE
from scorecheck.features.provenance.words import WordCounts
from scorecheck.stats import Ints

SPLITS, ONE_WORD = 20, "best single word"


def from_counts(
    counts: WordCounts,
    given: Mapping[str, Sequence[str]],
    year: int | None,
    since: int,
    options: Options,
) -> ExcessVocabulary:
    totals = dict(zip(counts.years, counts.totals.tolist(), strict=True))
    targets = projection.targets(totals, year, since)
    listed = frozenset(word for words in given.values() for word in words)
    asked = listed.union(map(str.lower, given))
    named = [name for name in sorted(counts.sets) if not given or name.lower() in asked]
    tracks = [Track(name, "given", list(_of_set(counts, name, targets))) for name in named]
    for track in tracks:
        if not track.measures or track.measures[-1].target != targets[-1]:
            first, base, last = targets[-1].years
            cause = f"The set {track.name!r} lacks a figure for {first}, {base} or {last}."
            raise InputError(cause, "Add it, or leave that set out.")
    if not tracks:
        wanted = listed or STYLE
        rows = [i for i, term in enumerate(counts.terms) if term.lower() in wanted]
        if given and not rows:
            raise InputError("None of the given words is in the counts.", "Check the word list.")
        if rows and np.isfinite(counts.totals).all():
            tracks = list(_best_word(counts, rows, targets, options.seed, bool(given)))
    return ExcessVocabulary(since, targets[-1], tracks, counts, totals, listed, options=options)


def _of_set(
    counts: WordCounts, name: str, targets: Sequence[projection.TargetYear]
) -> Iterator[YearExcess]:
    for target in targets:
        at = [counts.years.index(each) for each in target.years]
        rates, totals = counts.rates[counts.terms.index(name), at], counts.totals[at]
        if not np.isnan(rates).any():
            yield YearExcess(target, projection.project(rates, totals, target.ahead), totals[2])


def _best_word(
    counts: WordCounts,
    rows: Sequence[int],
    targets: Sequence[projection.TargetYear],
    seed: int,
    given: bool,
) -> Iterator[Track]:
    """Each count is dealt between two halves of the documents, as a random split would deal it.
    Each half chooses the word that the other measures, and several splits are averaged."""
    rates, totals = counts.rates[rows], counts.totals.astype(int)
    hits = np.clip(np.rint(np.nan_to_num(rates) * (totals + 1) - 1), 0, totals).astype(int)
    rng, size, shape = np.random.default_rng(seed), totals // 2, (SPLITS, *hits.shape)
    if totals.max() < 10**9:
        first = rng.hypergeometric(hits, totals - hits, size, shape)
    else:  # more than NumPy will draw without replacement
        first = rng.binomial(hits, 0.5, shape)
    halves, sizes = np.stack([first, hits - first]) * 1.0, np.stack([size, totals - size]) * 1.0
    columns = {target: [counts.years.index(each) for each in target.years] for target in targets}
    known = {target: ~np.isnan(rates[:, at]).any(1) for target, at in columns.items()}

    def choice(target: projection.TargetYear) -> Ints:
        at = columns[target]
        merits = [
            rising_words.surest(halves[h][..., at], sizes[h, at], target.ahead) for h in (0, 1)
        ]
        return np.asarray(np.where(known[target], merits, -np.inf).argmax(-1))

    def measured(chosen: Ints, target: projection.TargetYear) -> YearExcess:
        at = columns[target]
        held = np.take_along_axis(halves[::-1], chosen[..., None, None], 2).sum(0).mean((0, 1))
        shares = (held[at] + 1) / (totals[at] + 1)
        found = projection.project(shares, counts.totals[at], target.ahead)
        return YearExcess(target, found, totals[at[2]])

    if known[targets[-1]].any():
        last = choice(targets[-1])
        often = Counter(last.ravel().tolist()).most_common(3)
        words = [counts.terms[rows[at]] for at, times in often if 10 * times >= often[0][1]]
        measures = [measured(choice(target), target) for target in targets if known[target].any()]
        traced = [measured(last, target) for target in targets if known[target][last].all()]
        yield Track(ONE_WORD, "given" if given else "lexicon", measures, words, traced, True)
