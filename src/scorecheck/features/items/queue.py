"""Each item's suspicion, suggested answer and reason, from what the models answered."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from scorecheck.core.result import Caveat
from scorecheck.data.items import Item
from scorecheck.data.schema import optional
from scorecheck.features.items.keys import suspect_keys
from scorecheck.stats import Floats, Ints
from scorecheck.stats.items.kinship import witness_weights
from scorecheck.stats.sample import ratio
from scorecheck.stats.spread import mean_over
from scorecheck.study.item_matrix import ItemMatrix, codes_of


@dataclass(frozen=True)
class Answers:
    codes: Ints  # models by items: 0 is the key, the rest go by how common they are, -1 is none
    texts: Mapping[tuple[int, int], str]  # by item and code; empty where only scores are known


def replies_of(matrix: ItemMatrix) -> pl.DataFrame:
    """Each scored reply, with the places of its model and item."""
    cell = matrix.cell
    answer = optional(cell.rows, "answer").str.strip_chars().replace("", None)
    return cell.rows.select(
        answer,
        optional(cell.rows, "gold"),
        model=pl.Series((np.cumsum(cell.itemised) - 1)[cell.model_of]),
        item=pl.Series(cell.items.of_row),
        score=pl.Series(cell.row_scores),
    ).filter(pl.col("score").is_not_nan())


def answers_of(matrix: ItemMatrix) -> Answers:
    replies = replies_of(matrix).with_columns(right=pl.col("score") >= 0.5)
    wrong = replies.filter(~pl.col("right"))["answer"]
    if not matrix.cell.higher_is_better or wrong.count() < max(1, 0.2 * len(wrong)):
        return Answers(np.where(np.isnan(matrix.scores), -1, matrix.scores < 0.5), {})
    # Under another key, such as after a shuffle of the options, a letter means something else.
    usual = pl.Series(matrix.column("gold"), dtype=pl.String).gather(replies["item"])
    said = pl.when(~pl.col("right")).then(pl.col("answer").str.to_lowercase())
    replies = (
        replies.filter(
            pl.col("gold").eq_missing(usual), pl.col("right") | pl.col("answer").is_not_null()
        )
        .with_columns(said=said)
        .with_columns(times=pl.len().over("model", "item", "said"))
        .sort("times", descending=True, maintain_order=True)
        .unique(["model", "item"], keep="first")
    )
    others = (
        replies.drop_nulls("said")
        .group_by("item", "said")
        .agg(pl.len(), pl.col("answer").min())
        .sort("item", "len", "said", descending=[False, True, False])
        .with_columns(code=pl.int_range(1, pl.len() + 1).over("item"))
    )
    replies = replies.join(others.select("item", "said", "code"), on=["item", "said"], how="left")
    codes = np.full(matrix.scores.shape, -1)
    codes[replies["model"], replies["item"]] = replies["code"].fill_null(0)
    named = others.select("item", "code", "answer").iter_rows()
    return Answers(codes, {(item, code): answer for item, code, answer in named})


def option_counts(matrix: ItemMatrix, questions: Mapping[str, Item]) -> Floats:
    """Infinite where the answer is free."""
    keys = set(matrix.column("gold")) - {None}
    usual = len(keys) if 2 <= len(keys) <= min(26, len(matrix.ids) / 4) else np.inf
    return np.array(
        [
            float((item in questions and len(questions[item].choices)) or logged or usual)
            for item, logged in zip(matrix.ids, matrix.column("n_choices"), strict=True)
        ]
    )


def _backing(answers: Answers) -> Floats:
    """For each item, the share of its answers that are the commonest other one."""
    return ratio((answers.codes == 1).sum(axis=0), (answers.codes >= 0).sum(axis=0), 0)


def mismatch(answers: Answers, questions: Mapping[str, Item], matrix: ItemMatrix) -> list[Caveat]:
    """A key that is off everywhere, which no single item would give away."""
    agreed, chance = (_backing(answers) > 0.5).mean(), (1 / option_counts(matrix, questions)).mean()
    right = (answers.codes == 0).sum() / max(1, (answers.codes >= 0).sum())
    if (
        not answers.texts
        or len(matrix.models) < 2
        or agreed <= 0.5
        or right > max(0.6 * chance, 0.1)
    ):
        return []
    message = (
        f"On {agreed:.0%} of the items{matrix.on}, most models give one answer that is not "
        "the key, "
        f"and they score only {right:.0%}."
    )
    remedy = "Check that the key is not shifted by one, and is written as the answers are."
    return [Caveat("key_mismatch", "blocker", message, remedy, round(agreed * len(matrix.ids)))]


def discriminations(scores: Floats) -> Floats:
    """Each item's correlation with the models' scores on the other items."""
    seen, centred = ~np.isnan(scores), np.nan_to_num(scores - mean_over(scores, 0))
    rest = ratio(
        centred.sum(axis=1, keepdims=True) - centred, seen.sum(axis=1, keepdims=True) - 1, 0
    )
    rest = seen * (rest - ratio((seen * rest).sum(axis=0), seen.sum(axis=0), 0))
    scale = np.sqrt((centred**2).sum(axis=0) * (rest**2).sum(axis=0))
    return ratio(
        (centred * rest).sum(axis=0), np.where((scale > 1e-12) & (seen.sum(0) > 2), scale, 0)
    )


def queue_rows(
    matrix: ItemMatrix, answers: Answers, questions: Mapping[str, Item]
) -> Iterator[dict[str, Any]]:
    """In the order of the exam's items. One model alone can cast no doubt on a key."""
    codes, scores, size = answers.codes, matrix.scores, len(matrix.ids)
    chance, rival = np.full(size, np.nan), np.where((codes == 1).any(axis=0), 1, -1)
    if mismatch(answers, questions, matrix):
        chance = _backing(answers)
    elif len(matrix.models) > 1:
        options = option_counts(matrix, questions) if answers.texts else np.full(size, 2.0)
        found = suspect_keys(codes, options, codes_of(matrix.subjects), witness_weights(codes))
        # From scores alone, an item that is far harder than the rest looks just the same.
        chance, rival = found.chance * (1 if answers.texts else 0.5), found.rival
    easiness, golds = mean_over(scores, 0), matrix.column("gold")
    best = np.argsort(-mean_over(scores - easiness, 1), kind="stable")[: min(3, len(scores) // 2)]
    backing = (codes == rival) & (rival > 0)
    figures = {
        "suspicion": chance,
        "difficulty": 1 - easiness,
        "discrimination": discriminations(scores),
        "n": (~np.isnan(scores)).sum(axis=0),
        "for_key": (codes == 0).sum(axis=0),
        "for_rival": backing.sum(axis=0),
        "of_best": backing[best].sum(axis=0),
        "rival": rival,
    }
    for place, values in enumerate(zip(*(each.tolist() for each in figures.values()), strict=True)):
        row = dict(zip(figures, values, strict=True))
        contested = row["for_rival"] > row["for_key"] or row["suspicion"] >= 0.05
        suggested = answers.texts.get((place, row["rival"])) if contested else None
        yield row | {
            "item": matrix.ids[place],
            "subject": matrix.subjects[place],
            "gold": golds[place],
            "suggested_answer": suggested,
            "reason": _reason(row, suggested, len(best)),
        }


def _reason(row: Mapping[str, Any], suggested: str | None, best: int) -> str:
    if suggested:
        able = f"; {row['of_best']} of the best {best}" * (best > 1)
        return f"{row['for_rival']} of {row['n']} answer {suggested[:30]}{able}"
    if row["difficulty"] == 1:
        return "no model gets it right"
    if row["discrimination"] < -2 / np.sqrt(max(row["n"], 1)):
        return "abler models do worse on it"
    if row["difficulty"] == 0:
        return "every model gets it right"
    return f"{row['for_key']} of {row['n']} get it right"
