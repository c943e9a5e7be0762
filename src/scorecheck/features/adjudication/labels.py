"""What adjudication reads besides verdicts: the texts to show, and a sheet that was filled in."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from scorecheck.core.errors import InputError, check_version
from scorecheck.data.checks import SHEET_VERSION, Marked
from scorecheck.io.question_rows import Rows, rows_of
from scorecheck.io.tabular.names import is_secret
from scorecheck.io.tabular.records import as_cell
from scorecheck.io.tabular.votes.columns import plain

_OURS = {
    "item": "item itemid id questionid promptid qid taskid docid exampleid instructionid battleid",
    "benchmark": "benchmark",
    "model": "model modelname modelid",
    "model_a": "modela",
    "model_b": "modelb",
    "question": "question instruction prompt input problem",
    "output": "output response completion",
    "output_a": "outputa responsea answera",
    "output_b": "outputb responseb answerb",
}
# A column that may hold the truth, or a judge's verdict.
_TELLING = re.compile(
    r"gold|label|truth|winner|verdict|judg|score|grade|rating|vote|prefer|chosen|rejected"
    r"|^(is)?(correct|pass(ed)?|choice|better|best|result|outcome|decision)$|^true|^human"
)


def _column(table: Rows, names: str) -> str | None:
    return next((c for name in names.split() for c in table.columns if plain(c) == name), None)


def _cell(row: Mapping[str, Any], column: str | None) -> str:
    return (as_cell(row.get(column or "")) or "").strip()


def read_texts(
    source: Any, column: Mapping[str, str], models: Collection[str]
) -> tuple[list[dict[str, Any]], list[str]]:
    """Rows under our names, and the columns that were withheld."""
    table = rows_of(source)
    found = {
        ours: column[ours] if column.get(ours) in table.columns else _column(table, usual)
        for ours, usual in _OURS.items()
    }
    if not found["item"]:
        hint = "Call the column of ids item, as in the verdicts."
        raise InputError("The items have no id.", hint, table.label)
    names = {theirs: ours for ours, theirs in found.items() if theirs}
    marked = [column.get(ours) for ours in ("gold", "true_score", "winner", "score")]
    withheld = [
        name
        for name in table.columns
        if name not in names
        and name not in models  # a column of that model's answers
        and (name in marked or is_secret(name) or _TELLING.search(plain(name)))
    ]
    keys = [ours for ours in ("item", "benchmark", "model", "model_a", "model_b") if found[ours]]
    rows: dict[tuple[str, ...], dict[str, Any]] = {}
    for index, row in enumerate(table.rows):
        key = {ours: _cell(row, found[ours]) for ours in keys}
        own = {names.get(n, n): value for n, value in row.items() if n not in withheld} | key
        if rows.setdefault(tuple(key.values()), own) != own:
            cause = f"Item {key['item']!r} already stands above, with other content."
            hint = "Keep one row for each item, or for each item and model."
            raise InputError(cause, hint, table.at(index))
    return list(rows.values()), withheld


def read_sheet(source: Any) -> Iterator[Marked]:
    table = rows_of(source)
    check, label, note, tag = (_column(table, n) for n in ("check", "label", "note", "sheet"))
    if not (check and tag):
        hint = "Write one with `scorecheck adjudicate --export`, and fill in only label and note."
        raise InputError("A sheet needs its columns check, label and sheet.", hint, table.label)
    if not any(_cell(row, label) for row in table.rows):
        raise InputError(
            "No row has a label.", "Put the verdicts in a column named label.", table.label
        )
    for index, row in enumerate(table.rows):
        if not (_cell(row, check) or _cell(row, label)):
            continue
        drawn = " ".join(_cell(row, tag).lower().split())
        if version := re.match(r"v(\d{1,9})\b", drawn):
            check_version("sheet", version[1], SHEET_VERSION, table.label)
        if not (found := re.fullmatch(r"v1 seed (\d{1,40}) budget (\d{1,40})", drawn)):
            cause = f"{drawn[:40]!r} does not say how the row was drawn."
            raise InputError(cause, "Leave the column sheet as it was written.", table.at(index))
        cells = (_cell(row, check).lower(), _cell(row, label), _cell(row, note))
        yield Marked(*cells, int(found[1]), int(found[2]), table.at(index))
