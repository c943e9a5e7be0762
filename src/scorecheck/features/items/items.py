"""Which items are broken, and which tell nothing? A queue for review."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.core.options import Options
from scorecheck.core.reporting import UNIT, columns, conclude
from scorecheck.core.result import EXAMPLES, Caveat, Chart, Column, Result, Table, ordered
from scorecheck.data.items import Item
from scorecheck.features.items import health, texts, verdict
from scorecheck.features.items.queue import answers_of, mismatch, queue_rows
from scorecheck.study.item_matrix import ItemMatrix, few_models

LEAST_MODELS = 5
METHOD = (
    "suspicion is the chance that the key is wrong, under a model in which abler models more often "
    "give the true answer, mistakes are often shared, near copies count as one, and subjects "
    "differ. A key that misleads every model in the same way as a popular "
    "misconception cannot be told from one, so only a reviewer can confirm it. difficulty is the "
    "share of models wrong, and discrimination the correlation with their other scores. "
    "reliability is Cronbach's alpha over these models."
)
_BENCHMARK = Column("benchmark", "label", brief=True)
_TITLES = {
    "items": "Review queue",
    "summary": "The test",
    "duplicates": "Duplicates",
    "giveaways": "Ways to guess",
    "subjects": "Subjects",
}
_TABLES = {
    "items": (
        Column("item", "text", brief=True),
        Column("subject", "text"),
        Column("suspicion", "chance", brief=True),
        *columns("text", "gold", "suggested_answer", "reason", brief=True),
        *columns("number", "difficulty", "discrimination"),
        Column("n", "count"),
    ),
    "summary": (
        *columns("count", "items", "models", "all_right", "all_wrong", "suspect", brief=True),
        Column("reliability", "number", brief=True),
        *columns("number", "reliability_low", "reliability_high", "expected_wrong_keys"),
        *columns("score", "best", "leaders_solve"),
        UNIT,
    ),
    "duplicates": (
        *columns("text", "item", "duplicate_of", "kind", brief=True),
        Column("keys_differ", "flag", brief=True),
        Column("question", "text"),
    ),
    "giveaways": (
        Column("cue", "text", brief=True),
        *columns("score", "right", "chance", brief=True),
        Column("n", "count", brief=True),
        Column("p", "probability"),
        Column("flagged", "flag", brief=True),
        UNIT,
    ),
    "subjects": (
        Column("subject", "text", brief=True),
        Column("n", "count", brief=True),
        *columns("score", "share", "score", brief=True),
        Column("half_width", "error", brief=True, header="margin"),
        *columns("count", "separating", "suspect", brief=True),
        UNIT,
    ),
}


def _table(name: str, rows: Sequence[Mapping[str, Any]]) -> Table:
    return Table.of(
        _TITLES[name], [_BENCHMARK, *_TABLES[name]], ({"unit": "fraction", **row} for row in rows)
    )


def questions_of(matrix: ItemMatrix, given: Sequence[Item], *, logged: bool) -> dict[str, Item]:
    """Those given, if they are this exam's; or else the log's own, where it holds them whole."""
    held = {item.id: item for item in given}
    if 2 * len(held.keys() & set(matrix.ids)) >= min(len(held), len(matrix.ids)) > 0:
        return held
    if not logged or any(
        matrix.column("n_choices")
    ):  # without its options, a question is not whole
        return {}
    return logged_questions(matrix)


def logged_questions(matrix: ItemMatrix) -> dict[str, Item]:
    own = zip(matrix.ids, matrix.column("question"), matrix.column("gold"), strict=True)
    return {item: Item(item, question, gold=gold) for item, question, gold in own if question}


def _unscored(item: Item) -> dict[str, Any]:
    gold = chr(65 + item.gold) if item.choices and isinstance(item.gold, int) else item.gold
    row = {"item": item.id, "subject": item.subject, "gold": None if gold is None else str(gold)}
    return row | {"suspicion": np.nan, "reason": ""}


def _one(
    matrix: ItemMatrix | None, questions: Mapping[str, Item], on: str, level: float
) -> tuple[dict[str, list[dict[str, Any]]], list[Caveat]]:
    """One benchmark's rows, by table."""
    rows, caveats = [_unscored(item) for item in questions.values()], list[Caveat]()
    summary: dict[str, Any] = {"items": len(rows), "models": 0}
    if matrix:
        answers = answers_of(matrix)
        rows = list(queue_rows(matrix, answers, questions))
        summary = health.summary_row(matrix, rows, level)
        instead = "The queue is rough, and a hard item looks much like a wrong key."
        caveats += few_models(matrix, LEAST_MODELS, "Finding wrong keys", instead)
        caveats += mismatch(answers, questions, matrix)
        if not answers.texts:
            message = (
                f"The results{on} hold scores but no answers, so suspicion is weak and no "
                "answer is suggested."
            )
            caveats.append(
                Caveat(
                    "no_answers",
                    "note",
                    message,
                    "Add an answer column, or pass the harness's logs.",
                )
            )
    for row in rows:
        if item := questions.get(row["item"]):
            row["subject"] = row["subject"] or item.subject
    twins = list(texts.duplicate_rows([*questions.values()]))
    cues = texts.giveaway_rows([*questions.values()], [row["gold"] for row in rows])
    notes, broken = defaultdict[str, list[str]](list), set[str]()
    for item in questions.values():
        notes[item.id] += texts.faults_of(item)
        broken |= {item.id} if notes[item.id] else set()
    for twin in twins:
        notes[twin["item"]].append(
            f"{'nearly ' * (twin['kind'] == 'near')}repeats {twin['duplicate_of']}"
            + " with another key" * twin["keys_differ"]
        )
    for row in rows:
        row["reason"] = "; ".join(filter(None, [*notes[row["item"]], row["reason"]]))
    if broken:
        examples = tuple(f"{item}: {notes[item][0]}" for item in sorted(broken)[:EXAMPLES])
        message = (
            f"{wording.count(len(broken), 'item')} cannot be scored as written, such as "
            f"{examples[0]}."
        )
        caveats.append(
            Caveat(
                "broken_items", "warning", message, "Mend or remove them.", len(broken), examples
            )
        )
    subjects = list(health.subject_rows(rows, level))
    caveats += [*texts.caveats_on(twins, cues), *health.caveats_on(summary, subjects, on)]
    tables = {
        "items": rows,
        "summary": [summary],
        "duplicates": twins,
        "giveaways": cues,
        "subjects": subjects,
    }
    return tables, caveats


def items(
    matrices: Sequence[ItemMatrix],
    given: Sequence[Item],
    options: Options,
    caveats: Sequence[Caveat],
    *,
    logged: bool,
) -> Result:
    """``logged`` says that the results' own question texts are whole."""
    parts: list[tuple[ItemMatrix | None, dict[str, Item]]]
    parts = [(matrix, questions_of(matrix, given, logged=logged)) for matrix in matrices]
    if given and parts and not any(given[0] is own.get(given[0].id) for _, own in parts):
        theirs, ours = given[0].id, matrices[0].ids[0]
        cause = f"The questions have ids such as {theirs!r}, and the results {ours!r}."
        raise InputError(cause, "Give both the same ids, in a column named item.")
    rows, found = defaultdict[str, list[dict[str, Any]]](list), list[Caveat]()
    for matrix, questions in parts or [(None, {item.id: item for item in given})]:
        own, more = _one(
            matrix,
            questions,
            matrix.on.replace(" of", " on", 1) if matrix and matrices[1:] else "",
            options.level,
        )
        for name, part in own.items():
            rows[name] += [
                row | {"benchmark": matrix and matrix.cell.key.benchmark} for row in part
            ]
        found += [each.milder() if each.code in options.accept else each for each in more]
    rows["items"].sort(
        key=lambda row: (
            *(-own if own > 0 else 0 for own in (row["suspicion"], row.get("difficulty", 0))),
            not row["reason"],
        )
    )
    tables = {name: _table(name, rows[name]) for name in _TABLES}
    merged: dict[str, Caveat] = {}
    for caveat in (*found, *caveats):
        first = merged.setdefault(caveat.code, caveat)
        if first.message != caveat.message:
            merged[caveat.code] = replace(first, examples=(*first.examples, caveat.message))
    roles = {"x": "difficulty", "y": "suspicion"}
    step = (
        "Have someone check them: --export review.xlsx writes the top of the queue and a random "
        "sample, and --labels reads it back."
        if matrices
        else "Run five or more models on them, and pass the results too."
    )
    said = verdict.headline(tables, found, texts=bool(given) or any(own for _, own in parts))
    headline, steps = conclude("these keys", said, [step], [*merged.values()])
    return Result(
        analysis="items",
        headline=headline,
        tables=tables,
        charts=(Chart("scatter", "items", "Hard items, and suspect ones", roles),),
        caveats=ordered([*merged.values()]),
        findings=tuple(verdict.findings(tables)),
        next=steps,
        method=METHOD,
        settings=options.settings(),
    )
