"""Excess vocabulary."""

from collections.abc import Sequence

from scorecheck.core.checks import Finding, NotRun, Outcome, Question, check, notice
from scorecheck.core.wording import count, listing
from scorecheck.features.provenance.vocabulary.bounds import ExcessVocabulary
from scorecheck.features.provenance.vocabulary.projection import FEWEST_DOCUMENTS, FEWEST_PLACEBOS

_NO_DOCUMENTS = NotRun("It needs the documents, and not only their counts.")


@check(Question.METHOD)
def few_placebo_years(facts: ExcessVocabulary) -> Outcome:
    """Fewer than three years can test the projection, so part of its error is assumed.

    Example: the documents start in 2021, which leaves no earlier year to try it on.
    """
    if not facts.tracks:
        return NotRun("It needs a set of words that can be measured.")
    if (have := len(facts.tracks[0].placebos)) >= FEWEST_PLACEBOS:
        return None
    message = (
        f"{'Only ' + count(have, 'year') if have else 'No year'} before {facts.since} can test the "
        "projection, so the interval assumes that it typically misses by up to 2 points."
    )
    start = min(facts.since, facts.target.year) - FEWEST_PLACEBOS - facts.target.ahead - 1
    return Finding("warning", message, f"Add years from {start}.")


@check(Question.METHOD)
def late_base(facts: ExcessVocabulary) -> Outcome:
    """The year that is projected from may hold model text, which hides a share.

    Example: the documents start in 2022, so 2025 is projected from 2023.
    """
    if facts.target.base < facts.since:
        return None
    message = f"The base year {facts.target.base} may hold model text too, which hides a share."
    return Finding("warning", message, f"Add {facts.since - 2} and {facts.since - 1}.")


@check(Question.METHOD)
def longer_documents(facts: ExcessVocabulary) -> Outcome:
    """Part of the gap is put down to length, and taken off.

    Example: abstracts grew from 150 words to 200, so more of them hold any word.
    """
    if not facts.floor or (part := facts.floor.length) < 0.0005:
        return None if facts.from_documents else _NO_DOCUMENTS
    message = f"Documents grew longer, which gives {100 * part:.1f} points; they are taken off."
    return Finding("note", message, "Compare texts of one kind.")


@check(Question.METHOD)
def given_words(facts: ExcessVocabulary) -> Outcome:
    """The words came from outside, and may have been picked on these documents.

    Example: the 20 words that rose most in a corpus are measured on that corpus.
    """
    if not facts.tracks or facts.tracks[0].origin != "given" or facts.tracks[0].one_word:
        return None
    message = "If the given words were picked on these documents, the gap is overstated."
    return Finding("note", message, "Pick them on other documents.")


@check(Question.METHOD)
def counts_only(facts: ExcessVocabulary) -> Outcome:
    """A bound rests on counts, which allow for neither topic nor length.

    Example: "harness" may rise because more papers are about wiring.
    """
    if facts.from_documents or not facts.floor or not facts.floor.low > 0:
        return None
    message = "Counts cannot show whether topics or lengths changed along with the words."
    return Finding("note", message, "Pass the documents.")


@check(Question.READING)
def thin_years(facts: ExcessVocabulary) -> Outcome:
    """Years of under 30 documents were left out.

    Example: three documents are dated 1970.
    """
    if not (thin := sorted(str(y) for y, n in facts.totals.items() if n < FEWEST_DOCUMENTS)):
        return None if facts.has_totals else NotRun("It needs each year's number of documents.")
    message = f"Left out, with under {FEWEST_DOCUMENTS} documents: {listing(thin)}."
    return Finding("note", message, "Check their dates.")


@check(Question.METHOD)
def no_totals(facts: ExcessVocabulary) -> Outcome:
    """Frequencies came without numbers of documents, so sampling error is unknown.

    Example: 2% may be 2 documents in 100, or 20,000 in a million.
    """
    if facts.has_totals:
        return None
    message = "Without each year's number of documents, sampling error is unknown."
    return Finding("warning", message, "Add a column total. Single words give no bound without it.")


@check(Question.METHOD)
def copied_documents(facts: ExcessVocabulary) -> Outcome:
    """5% or more of a year's documents repeat another, so the interval is too narrow.

    Example: an export has a paper's abstract once for each of its authors.
    """
    year, share = max(facts.copies, key=lambda pair: pair[1], default=(None, 0))
    if share < 0.05:
        return None if facts.from_documents else _NO_DOCUMENTS
    message = (
        f"About {share:.0%} of the documents of {year} repeat another. Each counts as "
        "independent, so the interval is too narrow."
    )
    return Finding("warning", message, "Remove the copies.")


@check(Question.METHOD)
def rare_words_dropped(facts: ExcessVocabulary) -> Outcome:
    """There were too many different words to count the rarest exactly. The bound is unaffected.

    Example: the texts hold millions of different product codes.
    """
    if not facts.dropped:
        return None
    message = (
        f"To save memory, words seen {facts.dropped} times or fewer were dropped along the "
        "way. The rarest excess words may be undercounted; the bound is not."
    )
    return Finding("note", message, "Clean the text of codes.")


@notice(Question.READING)
def absent_counts(times: int, as_zero: bool) -> Finding:
    """A word has no row for a year. That is 0 if the table's lowest count is 1, and otherwise
    unknown.

    Example: a table lists only each year's 1,000 commonest words.
    """
    taken = "0, since the lowest count is 1" if as_zero else "unknown, so those words may be missed"
    where = f"Where a word has no figure for a year ({count(times, 'time')})"
    remedy = "Give every word a row in every year."
    return Finding("note", f"{where}, counts are taken as {taken}.", remedy)


@notice(Question.READING)
def undated(rows: int) -> Finding:
    """Rows without a date or a text were left out.

    Example: withdrawn papers have no abstract.
    """
    message = f"Left out for want of a date or a text: {count(rows, 'row')}."
    return Finding("note", message, "Check that they are like the rest.")


@notice(Question.READING, shown_from="note", advises=False)
def skipped_files(names: Sequence[str]) -> Finding:
    """A folder of dated documents holds files that are not tables.

    Example: a README stands beside the Parquet files.
    """
    message = f"Not tables, so not read: {listing(names)}."
    return Finding("note", message, "Pass one by name to see why.")
