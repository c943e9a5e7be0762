"""Which column is which, in a table of dated documents or of yearly word counts."""

from collections.abc import Mapping, Sequence

from scorecheck.core.errors import NoResults, UsageError, suggest
from scorecheck.data.settings import plain
from scorecheck.io.column_names import matching

_USUAL: dict[str, tuple[str, ...]] = {
    "date": (
        "year",
        "date",
        "pub_year publication_year",
        "published publication_date pub_date",
        "created created_at timestamp",
    ),
    "output": ("output", "text", "abstract body content document words tokens review response"),
    "word": ("word", "term token"),
    "count": ("count", "n_with_word documents_with_word n_with doc_count df", "n"),
    "frequency": ("frequency", "freq share rate proportion"),
    "total": ("total", "n_abstracts n_documents n_docs n_texts total_documents total_docs", "n"),
    "kind": ("kind", "type"),
}
_ALSO = {"year": "date", "text": "output", "term": "word"}


def resolve(columns: Sequence[str], given: Mapping[str, str], label: str) -> dict[str, str]:
    """Map our names to theirs. The table holds counts if ``word`` is among them.

    >>> resolve(["id", "Abstract", "Year"], {}, "")
    {'date': 'Year', 'output': 'Abstract'}
    """
    for name, theirs in given.items():
        if _ALSO.get(name, name) not in _USUAL:
            raise UsageError(f"No column of ours is named {name!r}.", suggest(name, _USUAL))
        if theirs.strip().casefold() not in map(str.casefold, columns):
            cause = f"There is no column {theirs!r} to be the {name}."
            raise UsageError(cause, suggest(theirs, columns), label)
    usual = dict(_USUAL)
    if set(map(plain, columns)) & set(" ".join(usual["frequency"]).split()):
        usual["count"] = usual["count"][:-1]  # beside a frequency, `n` is the total
    ours = {_ALSO.get(name, name): theirs for name, theirs in given.items()}
    found = matching(columns, usual, ours, label, usual, plain)
    if {"date", "word"} <= found.keys() and found.keys() & {"count", "frequency"}:
        return found
    if {"date", "output"} <= found.keys():
        return {ours: found[ours] for ours in ("date", "output")}
    lacking = "date" if "date" not in found else "count" if "word" in found else "output"
    raise NoResults(
        f"No column gives the {'text' if lacking == 'output' else lacking}.",
        "Documents need a date or year, and a text. Counts need word, year, and count with total "
        f"or frequency. Name yours with --column {lacking}=NAME.",
        label,
    )
