"""A review sheet that has been filled in, ours or anyone's."""

import re
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

from scorecheck.core.errors import InputError, check_version, suggest
from scorecheck.core.wording import listing
from scorecheck.data.labels import KINDS, RANDOM, SHEET_VERSION, SUSPICIOUS, Label
from scorecheck.io.question_rows import rows_of
from scorecheck.io.tabular.records import as_cell

_SPELLINGS = {kind: kind for kind in KINDS} | {
    name: kind
    for kind, names in {
        "ok": "okay fine good",
        "wrong_key": "wrong_groundtruth wrong_ground_truth wrong_answer wrong_gold wrong_label",
        "unclear_question": "bad_question_clarity ambiguous",
        "unclear_options": "bad_options_clarity",
        "several_correct": "multiple_correct_answers multiple_correct several_correct_answers",
        "flawed": "bad broken",
        "unsure": "expert skip",
    }.items()
    for name in names.split()
}


def _plain(text: str) -> str:
    return re.sub(r"[\W_]+", "_", normalize("NFKC", text).partition("(")[0].casefold()).strip("_")


def _column(columns: Sequence[str], *names: str) -> str | None:
    return next((column for name in names for column in columns if _plain(column) == name), None)


def read_labels(source: Any) -> list[Label]:
    table = rows_of(source)
    for row in table.rows:
        if version := re.fullmatch(r"v(\d{1,9})", str(row.get("sheet")).strip()):
            check_version("review sheet", version[1], SHEET_VERSION, table.label)
    item = _column(table.columns, "item", "id", "item_id", "question_id")
    label = _column(table.columns, "label", "error_type", "verdict", "review")
    if not (item and label):
        hint = "Write one with `scorecheck items --export`, and fill it in."
        raise InputError("A review sheet needs columns item and label.", hint, table.label)
    drawn = _column(table.columns, "drawn")
    # On our own sheets, a suggestion is the models' and not the reviewer's.
    names = (
        "corrected_answer",
        "correct_answer",
        "correction",
        *["suggested_answer"] * (not drawn),
    )
    correction, labels, unknown, first = _column(table.columns, *names), [], [], dict[str, int]()
    for index, row in enumerate(table.rows):
        name, said, answer, how = (
            (as_cell(row.get(column or "")) or "").strip()
            for column in (item, label, correction, drawn)
        )
        if not name or first.setdefault(name, index) != index:
            cause = (
                f"Item {name!r} already stands at {table.at(first[name])}."
                if name
                else "The row has no item."
            )
            raise InputError(cause, "Keep one row for each item.", table.at(index))
        if drawn and _plain(how) not in (SUSPICIOUS, RANDOM):
            cause = f"{how!r} is not how an item is drawn."
            raise InputError(
                cause, f"Write {RANDOM} only if it was, or else {SUSPICIOUS}.", table.at(index)
            )
        if said and _plain(said) not in _SPELLINGS:
            unknown.append((index, said))
        labels.append(
            Label(name, _SPELLINGS.get(_plain(said)), answer or None, _plain(how) or None)
        )
    if unknown:
        places = [
            f"{said[:30]!r} at {table.at(index).rpartition(', ')[2]}" for index, said in unknown
        ]
        hint = suggest(unknown[0][1], KINDS)
        raise InputError(f"Unknown labels: {listing(places, 10)}.", hint, table.label)
    if not any(each.kind for each in labels):
        raise InputError("No row has a label.", f"Fill in one of: {', '.join(KINDS)}.", table.label)
    return labels
