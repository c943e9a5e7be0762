"""Known layouts of judgments, each rewritten to a row for each verdict."""

import json
import re
from itertools import combinations
from typing import Any

import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.core.wording import listing
from scorecheck.data.schema import LINE, text
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import names, profiles, score_columns, values
from scorecheck.io.tabular.sheet import Sheet
from scorecheck.io.tabular.systems import look_like_systems

_WINNER = ("winner", "best", "preferred", "best_model", "winning_model")
_DECIDES = re.compile(r"(?i)(winner|verdict|preferred)$")
_TIES = ("tie", "draw")
_ABOUT = re.compile(r"(?i)reason|expla|rationale|comment|note|judge|query|date|time|rater|\bid\b")


def rewrite(sheet: Sheet, options: ReadOptions) -> None:
    for needs, layout in _LAYOUTS:
        if set(needs.split()) <= set(sheet.columns) and "winner" not in sheet.columns:
            sheet.frame = layout(sheet, options)
            break
    _named_winner(sheet)
    _unnamed_sides(sheet)
    frame = sheet.frame
    if {"question_id", "turn", "model_a"} <= set(sheet.columns) and "item" not in sheet.columns:
        item = pl.format("{}/{}", text("question_id"), text("turn"))
        frame = frame.with_columns(item=item, cluster=text("question_id"))
        # MT-Bench's releases do not say which answer was shown first.
        if "order_known" not in sheet.columns and "tstamp" not in sheet.columns:
            frame = frame.with_columns(order_known=False)
    sheet.frame = frame


def _unnamed_sides(sheet: Sheet) -> None:
    """Verdicts of A or B, or of one of two names, where no column says whose the answers are."""
    column = next((n for n in sheet.columns if _DECIDES.search(n)), None)
    if column is None or any(re.search(r"(?i)model|system|^[ab]$", n) for n in sheet.columns):
        return
    cells = values.text(sheet.frame[column]).str.strip_chars()
    sides = sorted({cell for cell in cells.drop_nulls().unique() if cell.casefold() not in _TIES})
    lettered = bool(sides) and {*map(str.upper, sides)} <= {"A", "B"}
    named = len(sides) == 2 and "winner" in column.casefold() and profiles.is_text(sheet, column)
    if not (lettered or named):
        return
    plain = lettered and "preferred" not in column.casefold()
    if not plain and score_columns.candidates(sheet, {"item": ""}, ReadOptions()):
        return  # scores say more
    if lettered:
        cells, sides = cells.str.to_uppercase(), ["A", "B"]
    sheet.frame = sheet.frame.drop(column).with_columns(
        model_a=pl.lit(sides[0]), model_b=pl.lit(sides[1]), winner=cells, order_known=False
    )
    sheet.guesses.append(f"{column!r} is a vote between two systems, {listing(sides)}")


def _named_winner(sheet: Sheet) -> None:
    """A column of answers for each system, and a winner that names one: it beats each other."""
    column = next((n for n in sheet.columns if n.casefold() in _WINNER), None)
    if column is None or {"model_a", "model"} & {name.casefold() for name in sheet.columns}:
        return
    winner = values.labels(sheet.frame[column]).cast(pl.String)
    named, ties = set(winner.drop_nulls()), winner.str.to_lowercase().is_in(_TIES)
    if len(named & set(sheet.columns)) < 2 or not (winner.is_in(sheet.columns) | ties).all():
        return
    if any(values.is_numeric(sheet.frame[name]) for name in named & set(sheet.columns)):
        return  # those are scores, which say more
    # Those that never won stand among, or next to, those that did.
    others = [n for n in sheet.columns if n != column and not names.role(n)]
    systems = [
        n for n in others if n in named or (profiles.is_text(sheet, n) and not _ABOUT.search(n))
    ]
    rest, votes = sheet.frame.drop(column, *systems), []
    if not {"item", "question", "prompt"} & set(sheet.columns):
        rest = rest.with_columns(item=text(LINE))
    for one, other in combinations(systems, 2):
        side = winner.replace_strict({one: "model_a", other: "model_b"}, default=None).set(
            ties.fill_null(False), "tie"
        )
        sides = {"model_a": pl.lit(one), "model_b": pl.lit(other)}
        votes.append(
            rest.with_columns(**sides, winner=side, order_known=False).drop_nulls("winner")
        )
    sheet.frame = pl.concat(votes).sort(LINE, maintain_order=True)
    sheet.guesses.append(
        f"the {column!r} of a row beats each other of {listing([*map(repr, systems)], 6)}"
    )


def _alpaca_eval(sheet: Sheet, _: ReadOptions) -> pl.DataFrame:
    names = {"baseline": "model_a", "model": "model_b"}
    names |= {"chars_baseline": "length_a", "chars_model": "length_b"}
    kept = [pl.col(old).alias(new) for old, new in names.items() if old in sheet.columns]
    return sheet.frame.with_columns(*kept, order_known=False)


def _llmbar(sheet: Sheet, options: ReadOptions) -> pl.DataFrame:
    """``choice`` and ``gold`` name an output, not a place."""
    frame = sheet.frame.with_columns(
        values.text(sheet.frame[name])
        for name in ("shown_first", "choice", "gold")
        if name in sheet.columns
    )
    if (bad := ~frame["shown_first"].is_in(["1", "2"]).fill_null(False)).any():
        values.refuse(sheet, frame["shown_first"], bad, "is not an output", "Use 1 or 2.")
    swapped, outputs = pl.col("shown_first") == "2", {"1": "output_1", "2": "output_2"}

    def sides(name: str, one: pl.Expr, two: pl.Expr) -> list[pl.Expr]:
        return [
            pl.when(swapped).then(two).otherwise(one).alias(f"{name}_a"),
            pl.when(swapped).then(one).otherwise(two).alias(f"{name}_b"),
        ]

    new = sides("model", pl.lit("output_1"), pl.lit("output_2"))
    for ours, theirs in (("length", "chars"), ("output", "output")):
        if f"{theirs}_1" in frame.columns:
            new += sides(ours, pl.col(f"{theirs}_1"), pl.col(f"{theirs}_2"))
    if "strategy" in frame.columns:  # these rate each output alone, or see both orders
        new.append(~text("strategy").str.contains("^(Rating|Swap)").alias("order_known"))
    named = (pl.col(name).replace(outputs) for name in ("choice", "gold") if name in frame.columns)
    return frame.with_columns(*new, *named).drop(
        "chars_1", "chars_2", "output_1", "output_2", strict=False
    )


def _nested(sheet: Sheet, line: int, cell: Any) -> Any:
    try:
        return json.loads(cell) if isinstance(cell, str) else cell
    except ValueError:
        raise InputError(
            "The results are not JSON.", "Use the file as written.", sheet.at(line)
        ) from None


def _llmbar_results(sheet: Sheet, options: ReadOptions) -> pl.DataFrame:
    """LLMBar's own ``result.json``. The last stage of a strategy gives its verdict."""
    rows = []
    for row in sheet.frame.to_dicts():
        stages = _nested(sheet, row[LINE], row.pop("results"))
        last = stages[-1] if isinstance(stages, list) and stages else None
        for first, key in enumerate(("swap = False", "swap = True"), 1):
            if not (isinstance(last, dict) and isinstance(last.get(key), dict)):
                raise InputError(
                    f"The row has no {key!r}.", "Use a pairwise result.", sheet.at(row[LINE])
                )
            winner = last[key].get("winner")
            own = {"shown_first": first, "choice": winner and str(winner), "gold": row["label"]}
            rows.append(row | own | {"item": str(row[LINE]), "judge": sheet.name})
    sheet.frame = pl.DataFrame(rows, infer_schema_length=None).drop("label")
    return _llmbar(sheet, options)


def _mt_bench_pairs(sheet: Sheet, _: ReadOptions) -> pl.DataFrame:
    """FastChat's pairwise judgments: two games, the second with the answers swapped."""
    frame, games = sheet.frame, []
    if "judge" in frame.columns:  # the model, then its prompt
        names = [
            re.split(r"[\s,]+", re.sub(r"""[\[\]'"]""", "", str(each)))[0]
            for each in frame["judge"].to_list()
        ]
        frame = frame.with_columns(judge=pl.Series(names))
    for game, order in ((1, "12"), (2, "21")):
        places = {f"model_{n}": f"model_{side}" for n, side in zip(order, "ab", strict=True)}
        own = frame.with_columns(winner=text(f"g{game}_winner").replace(places), order_known=True)
        games.append(own.rename(places).select(pl.exclude("^g[12]_.*$")))
    return pl.concat(games, how="diagonal_relaxed").sort(LINE, maintain_order=True)


def _named_judges(sheet: Sheet, options: ReadOptions) -> pl.DataFrame:
    """A column for each judge, such as ``gpt4_winner``, beside ``human_winner``."""
    sides = {"a", "b", "model_a", "model_b", *_TIES}
    judges = [
        name
        for name in sheet.columns
        if name not in ("human_winner", "model_a", "model_b")
        and (
            name.endswith("_winner")
            or (look_like_systems([name]) and {*values.text(sheet.frame[name])} <= sides)
        )
    ]
    if "winner" in options.column or {"verdict", "judge"} & set(sheet.columns):
        return sheet.frame
    own = [
        sheet.frame.drop(judges).with_columns(
            winner=values.text(sheet.frame[name]), judge=pl.lit(name.removesuffix("_winner"))
        )
        for name in judges
    ]
    return pl.concat(own) if own else sheet.frame.rename({"human_winner": "winner"})


_LAYOUTS = (
    ("model baseline preference", _alpaca_eval),
    ("shown_first choice", _llmbar),
    ("output_1 output_2 label results", _llmbar_results),
    ("model_1 model_2 g1_winner g2_winner", _mt_bench_pairs),
    ("model_a model_b human_winner", _named_judges),
)
