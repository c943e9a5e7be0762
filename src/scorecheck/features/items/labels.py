"""The review sheet: writing ours, and reading anyone's once it is filled in."""

import re
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np

from scorecheck.core.errors import InputError, check_version, suggest
from scorecheck.core.options import Place
from scorecheck.core.wording import listing
from scorecheck.data.items import Item
from scorecheck.data.labels import FLAWS, KINDS, RANDOM, SHEET_VERSION, SUSPICIOUS, Label
from scorecheck.features.items.items import ItemAnalysis, logged_questions
from scorecheck.io.export import write_rows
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


def write_sheet(facts: ItemAnalysis, path: Place, top: int, random: int) -> int:
    """Write the top of the queue and ``random`` others, and give how many items that makes.

    The others are in random order, so that any first part of them is a sample.
    """
    queue, (benchmark,) = facts.queue, facts.benchmarks
    logged = logged_questions(benchmark.matrix) if benchmark.matrix else {}
    rng = np.random.default_rng(facts.options.seed)
    rest = top + rng.permutation(max(0, len(queue) - top))[:random]
    drawn = [(each, SUSPICIOUS) for each in queue[:top]] + [(queue[i], RANDOM) for i in rest]
    rows = []
    for each, how in drawn:
        item = benchmark.questions.get(each.item) or logged.get(each.item) or Item(each.item)
        row = {
            "item": each.item,
            "subject": each.subject,
            "question": item.question,
            "options": "\n".join(f"{chr(65 + i)}. {text}" for i, text in enumerate(item.choices)),
            "gold": each.gold,
            "suggested_answer": each.suggested_answer,
            "suspicion": None if np.isnan(each.suspicion) else each.suspicion,
            "reason": each.reason,
        }
        blank = (f"label (ok, {', '.join(FLAWS)} or unsure)", "corrected_answer", "note")
        rows.append(row | dict.fromkeys(blank, "") | {"drawn": how, "sheet": f"v{SHEET_VERSION}"})
    write_rows(rows, path, "review")
    return len(rows)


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
    names = ["corrected_answer", "correct_answer", "correction"]
    if not drawn:  # on our own sheets, a suggestion is the models' and not the reviewer's
        names.append("suggested_answer")
    correction, labels, unknown, first = _column(table.columns, *names), [], [], dict[str, int]()
    for index, row in enumerate(table.rows):
        name, kind, answer, how = (
            (as_cell(row.get(column or "")) or "").strip()
            for column in (item, label, correction, drawn)
        )
        if not name or first.setdefault(name, index) != index:
            cause = "The row has no item."
            if name:
                cause = f"Item {name!r} already stands at {table.at(first[name])}."
            raise InputError(cause, "Keep one row for each item.", table.at(index))
        if drawn and _plain(how) not in (SUSPICIOUS, RANDOM):
            hint = f"Write {RANDOM} only if it was, or else {SUSPICIOUS}."
            raise InputError(f"{how!r} is not how an item is drawn.", hint, table.at(index))
        if kind and _plain(kind) not in _SPELLINGS:
            unknown.append((index, kind))
        labels.append(
            Label(name, _SPELLINGS.get(_plain(kind)), answer or None, _plain(how) or None)
        )
    if unknown:
        places = [f"{kind[:30]!r} at {table.place(index)}" for index, kind in unknown]
        hint = suggest(unknown[0][1], KINDS)
        raise InputError(f"Unknown labels: {listing(places, 10)}.", hint, table.label)
    if not any(each.kind for each in labels):
        raise InputError("No row has a label.", f"Fill in one of: {', '.join(KINDS)}.", table.label)
    return labels
