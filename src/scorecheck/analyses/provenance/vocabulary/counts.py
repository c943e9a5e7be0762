"""From yearly counts. They do not say which words share a document, so gaps are never added."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from scorecheck.analyses.provenance.vocabulary import years
from scorecheck.analyses.provenance.vocabulary.lexicon import STYLE
from scorecheck.analyses.provenance.vocabulary.tracks import ONE_WORD, Evidence, Measure, Track
from scorecheck.errors import InputError
from scorecheck.result import Caveat
from scorecheck.stats import projection, risers
from scorecheck.tables.words import WordCounts


def from_counts(
    counts: WordCounts, given: Mapping[str, Sequence[str]], year: int | None, since: int, seed: int
) -> Evidence:
    totals = dict(zip(counts.years, counts.totals.tolist(), strict=True))
    steps = years.steps(totals, year, since)
    listed = frozenset(word for words in given.values() for word in words)
    named = [s for s in sorted(counts.sets) if not given or s in given or s.lower() in listed]
    tracks = [Track(name, "given", list(_of_set(counts, name, steps))) for name in named]
    for track in tracks:
        if not track.measures or track.measures[-1].step != steps[-1]:
            first, base, last = steps[-1].years
            cause = f"The set {track.name!r} lacks a figure for {first}, {base} or {last}."
            raise InputError(cause, "Add it, or leave that set out.")
    caveats = []
    if not np.isfinite(counts.totals).all():
        message = "Without each year's number of documents, sampling error is unknown."
        remedy = "Add a column total. Single words give no bound without it."
        caveats.append(Caveat("no_totals", "warning", message, remedy))
    if not tracks:
        wanted = listed or STYLE
        rows = [i for i, term in enumerate(counts.terms) if term.lower() in wanted]
        if given and not rows:
            raise InputError("None of the given words is in the counts.", "Check the word list.")
        if rows and not caveats:
            tracks = list(_best_word(counts, rows, steps, seed, bool(given)))
    return Evidence(steps, tracks, counts, totals, False, listed, caveats=caveats)


def _of_set(counts: WordCounts, name: str, steps: Sequence[years.Step]) -> Iterator[Measure]:
    for step in steps:
        at = [counts.years.index(each) for each in step.years]
        rates, totals = counts.rates[counts.terms.index(name), at], counts.totals[at]
        if not np.isnan(rates).any():
            yield Measure(step, projection.project(rates, totals, step.ahead), totals[2])


def _best_word(
    counts: WordCounts, rows: Sequence[int], steps: Sequence[years.Step], seed: int, given: bool
) -> Iterator[Track]:
    """Each count is dealt between two halves of the documents, as a random split would deal it.
    Each half chooses the word that the other measures."""
    rates, totals = counts.rates[rows], counts.totals.astype(int)
    hits = np.clip(np.rint(np.nan_to_num(rates) * (totals + 1) - 1), 0, totals).astype(int)
    rng, size = np.random.default_rng(seed), totals // 2
    huge = totals.max() >= 10**9  # more than NumPy will draw without replacement
    first = rng.binomial(hits, 0.5) if huge else rng.hypergeometric(hits, totals - hits, size)
    halves = ((first, size), (hits - first, totals - size))

    def measured(chosen: Sequence[int], step: years.Step) -> Measure:
        at = [counts.years.index(each) for each in step.years]
        held = halves[1][0][chosen[0], at] + halves[0][0][chosen[1], at]
        found = projection.project((held + 1) / (totals[at] + 1), counts.totals[at], step.ahead)
        return Measure(step, found, totals[at[2]])

    measures, chosen, knowns = [], [], []
    for step in steps:
        at = [counts.years.index(each) for each in step.years]
        if not (known := ~np.isnan(rates[:, at]).any(1)).any():
            continue
        merits = (risers.surest(h[:, at] * 1.0, n[at] * 1.0, step.ahead) for h, n in halves)
        chosen = [int(np.argmax(np.where(known, merit, -np.inf))) for merit in merits]
        measures.append(measured(chosen, step))
        knowns.append((step, known))
    if measures and measures[-1].step == steps[-1]:
        words = sorted({counts.terms[rows[each]] for each in chosen})
        traced = [measured(chosen, step) for step, known in knowns if known[chosen].all()]
        yield Track(ONE_WORD, "given" if given else "lexicon", measures, words, traced)
