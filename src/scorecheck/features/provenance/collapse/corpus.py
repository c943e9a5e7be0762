"""Loss of diversity and of rare words across the generations of a corpus."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from scorecheck.core.errors import InputError, UsageError, suggest
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.core.wording import count, listing, percent
from scorecheck.features.provenance.collapse import diversity
from scorecheck.features.provenance.collapse.blocks import BLOCKS, Blocks, blocks

Row = Mapping[str, Any]
_REAL = ("baseline", "base", "real", "human", "original")
_VARIETY, _RARE = diversity.MEASURES[:3], diversity.MEASURES[3]
_COLUMNS = (
    Column("generation", "label", brief=True),
    Column("measure", "label", brief=True),
    Column("baseline_value", "number", brief=True, header="baseline"),
    Column("value", "number", brief=True),
    Column("estimate", "difference", brief=True, header="change in %"),
    Column("se", "error"),
    Column("low", "difference"),
    Column("high", "difference"),
    Column("verdict", "verdict", brief=True),
    Column("step", "count"),
    Column("n", "count", header="texts"),
    Column("unit", "unit"),
)
_PATH = (
    Column("measure", "label", brief=True),
    Column("generation", "label", brief=True),
    Column("step", "count", header="steps from the baseline"),
    Column("left", "share", brief=True, header="of the baseline"),
)
_METHOD = (
    f"Each generation is cut into {BLOCKS} blocks with equally many words and no text in common, "
    "and the blocks' means are compared by Welch's method. The five intervals of a generation hold "
    "jointly. Other texts of the baseline say which words are rare."
)


def collapse(texts: pl.DataFrame, baseline: str | None, options: Options) -> Result:
    texts, caveats = _usable(texts)
    order = _order(texts["generation"].unique().to_list(), baseline)
    cut = blocks(texts, order, options.seed)
    sizes = dict(texts.group_by("generation").len().iter_rows())
    rows = [
        {**row, "step": step, "n": sizes[name]}
        for step, name in enumerate(order[1:], 1)
        for row in _changes(cut, name, order[0], options.alpha)
    ]
    last = [row for row in rows if row["generation"] == order[-1]]
    start = [
        {"measure": m, "generation": order[0], "step": 0, "left": 1.0} for m in diversity.MEASURES
    ]
    path = [*start, *({**row, "left": 1 + row["estimate"]} for row in rows)]
    headline, step = _verdict(last, order, options.level)
    findings = [f"Every figure is for {count(cut.size, 'word')}, as the mean of {BLOCKS} samples."]
    if len(order) > 2 and any(row["verdict"] == "lower" for row in last):
        later = _changes(cut, order[-1], order[1], options.alpha)
        fell = listing([row["measure"] for row in later if row["verdict"] == "lower"], 5)
        findings.append(
            f"The loss goes on after generation {order[1]}, in {fell}."
            if fell
            else f"No further loss shows after generation {order[1]}: this may be a single step."
        )
    if any(row["measure"] == _RARE and row["verdict"] == "higher" for row in last):
        findings.append(
            "More rare words need be no gain: a model trained on the baseline has seen the texts "
            "that they were taken from."
        )
    ratio = cut.lengths[order[-1]] / cut.lengths[order[0]]
    if not 2 / 3 < ratio < 1.5:
        message = (
            f"Texts of generation {order[-1]} are {ratio:.2g} times as long as the baseline's. "
            "Longer texts cover fewer subjects in as many words, so they look less varied."
        )
        caveats.append(Caveat("unequal_lengths", "warning", message, "Cut them to one length."))
    if cut.by_item:
        items = [set(texts.filter(generation=name)["item"]) for name in (order[0], order[-1])]
        if 0 < len(items[0] & items[1]) < 0.8 * max(map(len, items)):
            message = "The generations answer partly different items, which may differ in variety."
            caveats.append(Caveat("other_prompts", "warning", message, "Use the same prompts."))
    lines = {"x": "step", "y": "left", "label": "measure"}
    return Result(
        "provenance collapse",
        headline,
        {
            "latest": Table.of(f"Generation {order[-1]} against {order[0]}", _COLUMNS, last),
            "generations": Table.of(f"Each generation against {order[0]}", _COLUMNS, rows),
            "path": Table.of("What is left", _PATH, path),
        },
        (Chart("line", "path", "What is left, generation by generation", lines),),
        ordered(caveats),
        tuple(findings),
        (step,),
        method=_METHOD,
        settings={"level": options.level, "seed": options.seed, "baseline": order[0]}
        | {"words": cut.size, "comparisons": len(diversity.MEASURES)},
    )


def _usable(texts: pl.DataFrame) -> tuple[pl.DataFrame, list[Caveat]]:
    if "generation" not in texts:
        raise InputError(
            "No column says which generation each text belongs to.",
            "Name it with --column generation=NAME, or give the real texts with --baseline FILE.",
        )
    texts = texts.with_columns(pl.col("generation").cast(pl.String))
    kept = texts.filter(pl.col("generation").is_not_null(), pl.col("output").str.contains(r"\p{L}"))
    caveats = []
    if lost := texts.height - kept.height:
        message = f"Left out, with no generation or no words: {count(lost, 'text')}."
        remedy = "Empty texts can be a sign of collapse too: see which generation has them."
        caveats.append(
            Caveat(
                "wordless_texts", "warning" if lost > 0.05 * len(texts) else "note", message, remedy
            )
        )
    for name in sorted(set(texts["generation"].drop_nulls()) - set(kept["generation"])):
        raise InputError(f"No text of generation {name} holds a word.", "Check the text column.")
    if (
        "model" in kept
        and kept.select(pl.col("model").n_unique().over("generation").max()).item() > 1
    ):
        message = "A generation pools several models, which makes it look more varied."
        caveats.append(
            Caveat("pooled_models", "warning", message, "Choose with --where model=NAME.")
        )
    return kept, caveats


def _order(names: Sequence[str], baseline: str | None) -> list[str]:
    """The baseline, then the rest by the numbers in their names.

    >>> _order(["gen10", "gen2", "human"], None)
    ['human', 'gen2', 'gen10']
    """

    def place(name: str) -> tuple[bool, list[float], str]:
        numbers = [float(each) for each in re.findall(r"(?:^-)?\d+(?:\.\d+)?", name)]
        return name.casefold() not in _REAL, numbers, name

    order = sorted(names, key=place)
    if len(order) < 2:
        hint = "Add texts of another, or the real ones with --baseline FILE."
        raise InputError(f"It takes two generations, and there is {len(order)}.", hint)
    if baseline is None and place(order[0])[:2] == (True, []):
        hint = f"Name it, as in --baseline {order[0]}."
        raise UsageError(f"Which of {listing(order)} is the baseline?", hint)
    if baseline is not None and baseline not in order:
        cause = f"There is no generation or file {baseline!r}."
        raise UsageError(cause, suggest(baseline, order))
    return sorted(order, key=lambda name: name != baseline)


def _changes(cut: Blocks, name: str, against: str, alpha: float) -> list[Row]:
    now, base = cut.measures[name], cut.measures[against]
    estimate, se, low, high = diversity.change(now, base, alpha / len(diversity.MEASURES))
    return [
        {
            "generation": name,
            "measure": measure,
            "baseline_value": base[:, i].mean(),
            "value": now[:, i].mean(),
            "estimate": estimate[i],
            "se": se[i],
            "low": low[i],
            "high": high[i],
            "verdict": "lower" if high[i] < 0 else "higher" if low[i] > 0 else "undecided",
            "unit": "fraction",
        }
        for i, measure in enumerate(diversity.MEASURES)
    ]


def _verdict(rows: Sequence[Row], order: Sequence[str], level: float) -> tuple[str, str]:
    first, last = (n if not n[0].isdigit() else f"generation {n}" for n in (order[0], order[-1]))
    lower, higher = ([r for r in rows if r["verdict"] == way] for way in ("lower", "higher"))
    # Whatever learnt from the baseline has seen the texts that say which words are rare.
    higher = [row for row in higher if row["measure"] != _RARE]
    # A text can hold few words, all of them uncommon.
    narrower = [row for row in lower if row["measure"] in _VARIETY]
    if lower:
        row = min((higher and narrower) or lower, key=lambda each: each["high"])
        size = (
            f"{-row['estimate']:.1%} down in {row['measure']} ({percent(level)} interval "
            f"{-100 * row['high']:.1f} to {-100 * row['low']:.1f})"
        )
        keep = "Keep the real data in each round of training, and add to it; do not replace it."
        read = "Read some texts: a change of subject, or garbled words, would do this."
        if higher and (not narrower or any(each["measure"] in _VARIETY for each in higher)):
            up = listing([each["measure"] for each in higher])
            return (
                f"The words of {last} differ from those of {first}: {size}, but up in {up}.",
                read,
            )
        said = f"The text of {last} is less varied than that of {first}: {size}."
        return (f"{said} It also uses other words.", read) if higher else (said, keep)
    worst = -np.nanmin([0, *(row["low"] for row in rows)])
    return (
        f"No loss of variety shows in {last} against {first}. A loss of up to {worst:.0%} on "
        "some measure could have been missed.",
        "Four times as many texts in each generation would about halve that.",
    )
