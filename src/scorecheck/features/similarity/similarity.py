"""Do models make the same mistakes? A shared mistake is not evidence of a shared origin."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.features.judges.measures import Row
from scorecheck.features.similarity.error_consistency import Answers, trend
from scorecheck.stats import Floats, Ints
from scorecheck.stats.contrasts import Estimate, mean
from scorecheck.stats.intervals import fraction_interval, t_quantile
from scorecheck.stats.sample import Design, ratio, summarise
from scorecheck.study import Study
from scorecheck.study.item_matrix import ItemMatrix, item_matrices
from scorecheck.study.items import encode

MOST_MODELS, _FEWEST_FOR_TREND = 60, 6
METHOD = (
    "same_wrong is the share of identical answers where both models gave a wrong one. chance is "
    "that of blind guesses, and distractors that of two other wrong models on the same items; "
    "excess is same_wrong less distractors. CAPA and error consistency are kappas, on answers and "
    "on right or wrong. Trends have jackknife errors over models."
)
_MEASURES = ("same_wrong", "excess", "capa", "error_consistency")
_BENCHMARK = Column("benchmark", "label", brief=True)


def _with_ends(name: str, meaning: Any, *, brief: bool = False) -> tuple[Column, ...]:
    return Column(name, meaning, brief), *columns(meaning, f"{name}_low", f"{name}_high")


PAIRS = (
    *columns("model", "model", "other", brief=True),
    _BENCHMARK,
    *_with_ends("same_wrong", "share", brief=True),
    *columns("count", "n_same_wrong", "n_both_wrong"),
    Column("chance", "share"),
    Column("distractors", "share"),
    *_with_ends("excess", "difference"),
    Column("p", "probability"),
    *_with_ends("capa", "correlation", brief=True),
    *_with_ends("error_consistency", "correlation"),
    Column("accuracy", "share", header="mean accuracy"),
    Column("n", "count"),
    UNIT,
)
TRENDS = (
    _BENCHMARK,
    Column("measure", "text"),
    *columns("difference", "estimate", "low", "high"),
    Column("models", "count"),
    UNIT,
)


def _answers(matrix: ItemMatrix, most: int) -> tuple[list[str], Answers, Floats]:
    """The best models, their answers and their accuracy. Of repeats, the first is used."""
    cell = matrix.cell
    kept = [m for m in cell.best_first if cell.itemised[m]][:most]
    right, answer = np.full(cell.scores.shape, np.nan), np.full(cell.scores.shape, -1)
    place = cell.model_of.astype(np.int64) * cell.scores.shape[1] + cell.items.of_row
    usable = np.flatnonzero(~np.isnan(cell.row_scores))
    rows = usable[np.unique(place[usable], return_index=True)[1]]
    right.flat[place[rows]] = (cell.row_scores[rows] >= 0.5) == cell.higher_is_better
    if "answer" in cell.rows.columns:
        said = (
            cell.rows["answer"]
            .cast(pl.String)
            .str.strip_chars(" \t\n.()")
            .str.to_lowercase()
            .replace("", None)
        )
        lost = cell.where(pl.col("status").cast(pl.String).is_in(["unparsed", "empty"]), "status")
        answer.flat[place[rows]] = np.where(lost, -1, encode(said)[0])[rows]
    items = np.arange(cell.scores.shape[1])
    cluster = items if cell.design.clusters is None else cell.design.clusters
    own = Answers(right[kept], answer[kept], ratio(np.ones(1), _options(matrix) - 1), cluster)
    return [cell.models[m] for m in kept], own, np.nanmean(own.right, axis=1)


def _options(matrix: ItemMatrix) -> Floats:
    """Each item's number of options: as stated, or else the number of keys if those are few."""
    stated = np.array([float(each or "nan") for each in matrix.column("n_choices")])
    keys = len(set(matrix.column("gold")) - {None})
    usual = keys if 1 < keys <= 10 and len(stated) >= 3 * keys else np.nan
    return np.where(np.isnan(stated), usual, stated)


def _ends(name: str, own: Estimate, alpha: float) -> Row:
    low, high = np.clip(own.interval(alpha), -1, 1)
    return {name: own.value, f"{name}_low": low, f"{name}_high": high}


def _pair(own: Answers, a: int, b: int, level: float) -> Row:
    row = _ends("error_consistency", own.error_consistency(a, b), 1 - level)
    row["n"] = np.count_nonzero(~np.isnan(own.right[a] + own.right[b]))
    if not own.wrong.any():
        return row
    row |= _ends("capa", own.capa(a, b), 1 - level)
    both = own.wrong[a] & own.wrong[b]
    same, cluster = (own.answer[a] == own.answer[b])[both], own.cluster[both]
    row |= {"n_both_wrong": both.sum(), "n_same_wrong": same.sum()}
    if not both.any():
        return row
    others = own.among_others(a, b)[both]
    beyond = mean(same - others, cluster)
    excess = _ends("excess", beyond, 1 - level) | {"p": beyond.p()}
    baselines = {"chance": own.luck[both], "distractors": others}
    row |= {name: mean(values, cluster).value for name, values in baselines.items()}
    return row | excess


def _same_wrong(own: Answers, first: Ints, second: Ints, level: float) -> Iterator[Row]:
    """Some pairs at a time, which is far quicker than singly."""
    for start in range(0, len(first), 64):
        a, b = first[start : start + 64], second[start : start + 64]
        same = np.where(own.wrong[a] & own.wrong[b], own.answer[a] == own.answer[b], np.nan)
        sample = summarise(same, Design(own.cluster))
        names = ("same_wrong", "same_wrong_low", "same_wrong_high")
        for figures in zip(sample.estimate, *fraction_interval(sample, level), strict=True):
            yield {} if np.isnan(figures[0]) else dict(zip(names, figures, strict=True))


def _measured(matrix: ItemMatrix, level: float, most: int) -> tuple[list[Row], list[Row]]:
    names, own, accuracy = _answers(matrix, most)
    first, second = np.triu_indices(len(names), 1)
    key = {"benchmark": matrix.cell.key.benchmark, "unit": "fraction"}
    rows = [
        {**key, "model": names[a], "other": names[b], "accuracy": accuracy[[a, b]].mean()}
        | _pair(own, a, b, level)
        | same
        for a, b, same in zip(
            first.tolist(), second.tolist(), _same_wrong(own, first, second, level), strict=True
        )
    ]
    trends = []
    for name in _MEASURES if len(names) >= _FEWEST_FOR_TREND else ():
        slope, se = trend(accuracy, np.array([r.get(name, np.nan) for r in rows]), first, second)
        reach = se * float(t_quantile(len(names), (1 - level) / 2))
        ends = {"estimate": slope, "low": slope - reach, "high": slope + reach}
        if not np.isnan(slope):
            trends.append(
                {**key, "measure": name, "models": len(names)}
                | {k: v / 10 for k, v in ends.items()}
            )
    rows.sort(key=lambda row: -np.nan_to_num(row.get("capa", row["error_consistency"]), nan=-2))
    return rows, trends


def similarity(study: Study, most: int = MOST_MODELS) -> Result:
    matrices, caveats = item_matrices(study)
    if not (matrices := [matrix for matrix in matrices if len(matrix.models) > 1]):
        raise InputError(
            "This needs two or more models on one benchmark.", "Add another's results."
        )
    found = [_measured(matrix, study.options.level, most) for matrix in matrices]
    rows, trends = ([row for each in found for row in each[part]] for part in (0, 1))
    answered = any("capa" in row for row in rows)
    shown = [
        Column(each.name, each.meaning, True)
        if each.name == "error_consistency" and not answered
        else each
        for each in PAIRS
    ]
    measure = "same_wrong" if answered else "error_consistency"
    return Result(
        "similarity",
        _headline(found[0][0], matrices[0].on.replace(" of ", " on ", 1) * (len(matrices) > 1)),
        {
            "pairs": Table.of("Pairs of models, the most alike first", shown, rows),
            "trend": Table.of("The change with 10 points of accuracy", TRENDS, trends),
        },
        (Chart("scatter", "pairs", "Likeness against accuracy", {"x": "accuracy", "y": measure}),),
        ordered([*caveats, *_doubts(matrices, most, answered=answered)]),
        tuple(_findings(study, *found[0])),
        (_step(_typical(rows, "error_consistency")),),
        method=METHOD,
        settings=study.options.settings(),
    )


def _step(consistency: float) -> str:
    if np.isnan(consistency):
        return "Run the models on the same items, and on harder ones."
    if consistency > 0.1:
        return "Do not count agreement between these models as independent confirmation."
    return "These models err on different items. Test a vote of them on fresh items."


def _typical(rows: Sequence[Row], name: str) -> float:
    values = [row[name] for row in rows if np.isfinite(row.get(name, np.nan))]
    return float(np.mean(values)) if values else np.nan


def _headline(rows: Sequence[Row], on: str) -> str:
    same, chance, kappa = (_typical(rows, n) for n in ("same_wrong", "chance", "error_consistency"))
    if np.isnan(same):
        if np.isnan(kappa):
            return f"These models' errors{on} cannot be compared: they have none on shared items."
        return (
            f"Error consistency{on} averages {kappa:.2f}, where 0 is independent errors and 1 is "
            "the same errors."
        )
    blind = f"; blind guesses would {chance:.0%} of the time" * bool(chance >= 0)
    which = "two of these models are both" if rows[1:] else "both models are"
    return f"When {which} wrong{on}, they give the same answer {same:.0%} of the time{blind}."


def _findings(study: Study, rows: Sequence[Row], trends: Sequence[Row]) -> Iterator[str]:
    bar = study.options.alpha / len(rows)
    if _typical(rows, "chance") == 1:
        yield "With two options, wrong answers always agree. Read error consistency instead."
    elif clear := [row for row in rows if row.get("excess", 0) > 0 and row["p"] <= bar]:
        row = max(clear, key=lambda row: row["excess_low"])
        yield (
            f"{study.short[row['model']]} and {study.short[row['other']]} agree most beyond what "
            f"tempting wrong options explain: {row['same_wrong']:.0%} against "
            f"{row['distractors']:.0%}."
        )
    for row in trends[:1]:
        if row["low"] > 0 or row["high"] < 0:
            yield (
                f"More accurate models are {'more' if row['low'] > 0 else 'less'} alike, by "
                f"{wording.points(abs(row['estimate']), True)} for 10 points of accuracy."
            )
    yield "Shared errors do not show that models are related: hard items and wrong keys cause them."


def _doubts(matrices: Sequence[ItemMatrix], most: int, *, answered: bool) -> Iterator[Caveat]:
    if not answered:
        message = "There are no wrong answers to compare, so this has only error consistency."
        yield Caveat("no_answers", "note", message, "Add the chosen answers as column `answer`.")
    if (held := max(len(matrix.models) for matrix in matrices)) > most:
        message = f"Of {held:,} models, `similarity` compares the best {most}."
        yield Caveat("best_models", "note", message, "Choose others with --where model=NAME.")
