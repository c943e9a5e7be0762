"""Do these texts carry a key's green-list watermark, whether written with it or inherited?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from scipy.special import ndtr

from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat, Chart, Column, Result, Table
from scorecheck.stats import greenlist
from scorecheck.stats.greenlist import Counts
from scorecheck.stats.intervals import exact_interval

EVIDENCE, UNDECIDED, NONE, UNCHECKED = "evidence", "undecided", "no evidence", "cannot be checked"
SUGGESTIVE = 0.01  # a chance this small, over all pools, is worth more text
INHERITED = 0.03  # a green share this far above chance is faint, as an inherited one may be
METHOD = (
    "The key and the tokens before each token make part of the vocabulary green (Kirchenbauer et "
    "al., arXiv:2301.10226), as in transformers. Each pair of a list and a token counts once in a "
    "pool, however often it recurs, so that for text written without the key the green count is "
    "binomial. p is its exact tail. The threshold allows for the number of pools (Bonferroni), and "
    "a pool must also pass every wrong key."
)
POOLS = (
    Column("pool", "model", brief=True),
    Column("model", "text"),
    Column("texts", "count", brief=True),
    Column("n", "count", brief=True, header="tokens"),
    Column("green", "count", header="green tokens"),
    Column("estimate", "score", brief=True, header="green"),
    Column("low", "score"),
    Column("high", "score"),
    Column("z", "number", brief=True),
    Column("p", "probability"),
    Column("wrong_z", "number", header="top wrong z"),
    Column("finding", "verdict", brief=True),
    Column("detectable", "share"),
    Column("excess", "difference", header="green beyond chance"),
    Column("excess_low", "difference"),
    Column("excess_high", "difference"),
    Column("unit", "unit"),
)
_COUNTS = (Column("n", "count", header="tokens"), Column("green", "count"), Column("z", "number"))
CONTROLS = (Column("pool", "model"), Column("wrong_key", "count"), *_COUNTS, POOLS[9])
_DISTINCT = (
    Column("n_distinct", "count", header="distinct"),
    Column("green_distinct", "count"),
    Column("z_distinct", "number"),
)


@dataclass(frozen=True)
class Test:
    share: float  # of the vocabulary, as it was set
    threshold: float = 4.0
    # For each model that a store ran: whether with a watermark, without, or both.
    marked: Mapping[str, set[bool]] = field(default_factory=dict)
    other_key: bool = False  # a store's watermark was made with another
    marked_prompts: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.threshold <= 30:
            cause = f"--threshold cannot be {self.threshold:g}."
            raise UsageError(cause, "Give a z-score from 1 to 30, such as 4.")

    @property
    def alpha(self) -> float:
        return float(ndtr(-self.threshold))


def watermark(texts: pl.DataFrame, counts: Counts, test: Test, options: Options) -> Result:
    """``texts`` has a row for each text, with its ``pool`` and that pool's ``_number``."""
    pools = [part for _, part in sorted(texts.partition_by("_number", as_dict=True).items())]
    alpha = test.alpha / len(pools)
    least = greenlist.needed((1 + counts.chance) / 2, counts.chance, alpha)
    rows, controls = [], []
    for pool, tallies in zip(pools, counts.pools.tolist(), strict=True):
        own, *wrong = (_tested(green, n, test, counts) | {"pool": pool["pool"][0]}
                       for green, n in tallies)  # fmt: skip
        controls += [each | {"wrong_key": number} for number, each in enumerate(wrong, 1)]
        own |= _estimated(own, counts.chance, alpha, options.level) | {"texts": pool.height}
        own["wrong_z"] = max((each["z"] for each in wrong if each["n"]), default=None)
        own["model"] = (
            pool["model"][0] if "model" in pool and pool["model"].n_unique() < 2 else None
        )
        rows.append(own | {"finding": _finding(own, alpha, SUGGESTIVE / len(pools), least)})
    if all(row["finding"] == UNCHECKED for row in rows):
        raise InputError(
            f"There is too little text: {max(row['n'] for row in rows):,} tokens"
            f"{' at most in a pool' * (len(rows) > 1)} can be scored, since repeats count once.",
            f"A strong watermark needs about {least:,}, and a faint, inherited one about "
            f"{_for_faint(counts.chance, alpha)}. Add texts"
            f"{', or pool them with --by none' * (len(rows) > 1)}.",
        )
    order = (EVIDENCE, UNDECIDED, NONE, UNCHECKED)
    rows.sort(key=lambda row: (order.index(row["finding"]), -np.nan_to_num(row["z"])))
    headline, step = _conclusion(rows, test, counts.chance, alpha)
    columns = [c for c in POOLS if c.name != "model" or "model" in texts]
    return Result(
        analysis="provenance watermark",
        headline=headline,
        tables={
            "watermarks": Table.of("Green tokens under the key", columns, rows),
            "controls": Table.of("The same under wrong keys", CONTROLS, controls),
            "texts": _each_text(texts, counts, test.share),
        },
        charts=(
            Chart(
                "interval",
                "watermarks",
                f"Green tokens beyond the {test.share:.0%} that chance gives",
                {"label": "pool", "value": "excess", "low": "excess_low", "high": "excess_high"},
            ),
        ),
        findings=tuple(_findings(rows, controls, test)),
        caveats=tuple(_caveats(rows, test, least)),
        next=(step,),
        method=METHOD,
        settings={"level": options.level, "seed": options.seed, "threshold": test.threshold},
    )


def _tested(green: int, n: int, test: Test, counts: Counts) -> dict[str, Any]:
    z, p = greenlist.z_score(green, n, test.share), greenlist.tail(green, n, counts.chance)
    return {"green": green, "n": n, "z": z, "p": p}


def _estimated(row: Mapping[str, Any], chance: float, alpha: float, level: float) -> dict[str, Any]:
    if not row["n"]:
        return {"unit": "fraction"}
    ends = exact_interval(row["green"], row["n"] - row["green"], (1 - level) / 2)
    shares = (row["green"] / row["n"], *map(float, ends))
    return {
        **dict(zip(("estimate", "low", "high"), shares, strict=True)),
        **{
            f"excess{end}": s - chance for end, s in zip(("", "_low", "_high"), shares, strict=True)
        },
        "detectable": greenlist.detectable(row["n"], chance, alpha),
        "unit": "fraction",
    }


def _finding(row: Mapping[str, Any], alpha: float, suggestive: float, least: int) -> str:
    if row["p"] <= alpha and (row["wrong_z"] is None or row["z"] > row["wrong_z"]):
        return EVIDENCE
    if row["p"] <= max(alpha, suggestive):
        return UNDECIDED
    return NONE if row["n"] >= least else UNCHECKED


def _each_text(texts: pl.DataFrame, counts: Counts, share: float) -> Table:
    """Counts alone: one text gets no finding."""
    names = [name for name in ("model", "item", "repeat") if name in texts]
    rows = texts.select("pool", *names).to_dicts()
    for end, tallies in (("", counts.texts), ("_distinct", counts.distinct)):
        for row, (green, n) in zip(rows, tallies.tolist(), strict=True):
            row |= {f"n{end}": n, f"green{end}": green}
            row[f"z{end}"] = greenlist.z_score(green, n, share)
    keys = [Column(name, "model" if name == "model" else "text") for name in names]
    return Table.of("Each text", [Column("pool", "model"), *keys, *_COUNTS, *_DISTINCT], rows)


def _for_faint(chance: float, alpha: float) -> str:
    return wording.about(greenlist.needed(min(chance + INHERITED, (1 + chance) / 2), chance, alpha))


def _having(rows: Sequence[Mapping[str, Any]], finding: str) -> list[Mapping[str, Any]]:
    return [row for row in rows if row["finding"] == finding]


def _named(some: Sequence[Mapping[str, Any]], rows: Sequence[Mapping[str, Any]]) -> str:
    short = wording.short_names(row["pool"] for row in rows)
    return wording.listing([short[row["pool"]] for row in some], 3)


def _conclusion(
    rows: Sequence[Mapping[str, Any]], test: Test, chance: float, alpha: float
) -> tuple[str, str]:
    def whose(some: Sequence[Mapping[str, Any]]) -> str:
        if len(rows) == 1 and rows[0]["pool"] != rows[0]["model"]:
            return "these texts" if rows[0]["texts"] > 1 else "this text"
        return f"the texts of {_named(some, rows)}"

    against = f"where chance gives {wording.percent(test.share)}"
    if found := _having(rows, EVIDENCE):
        shares = sorted(row["estimate"] for row in found)
        size = " to ".join(dict.fromkeys(f"{share:.1%}" for share in (shares[0], shares[-1])))
        said = (
            f"This key's watermark shows in {whose(found)}: {size} of the tokens are green, "
            f"{against}."
        )
        if near := _having(rows, UNDECIDED):
            names = _named(near, rows)
            return f"{said} It is undecided for {names}.", f"Test more texts of {names}."
        return said, "Check who else has the key, and repeat the test on fresh prompts."
    if found := _having(rows, UNDECIDED):
        top = found[0]
        more = max(greenlist.needed(top["estimate"], chance, alpha), 2 * top["n"])
        return (
            f"Undecided: {top['estimate']:.1%} of the tokens in {whose([top])} are green, "
            f"{against}. That is unusual, but short of evidence.",
            f"Collect at least {wording.about(more)} tokens in all, on varied prompts.",
        )
    checked = _having(rows, NONE)
    where = whose(checked) if len(checked) < 4 else f"any of the {len(checked):,} pools checked"
    said = f"No watermark of this key shows in {where}. That does not rule one out."
    if test.other_key:
        return said, "Give the key that the store's texts were made with."
    step = "Try text that you know is marked: the tokeniser, settings and device must all match."
    if max(row["detectable"] for row in checked) > chance + INHERITED:
        step += f" A faint, inherited mark needs about {_for_faint(chance, alpha)} tokens."
    return said, step


def _findings(
    rows: Sequence[Mapping[str, Any]], controls: Sequence[Mapping[str, Any]], test: Test
) -> Iterator[str]:
    said = f"Unmarked texts give evidence under at most 1 key in {_round_down(1 / test.alpha)}."
    if scores := [each["z"] for each in controls if each["n"]]:
        keys = wording.count(len(controls) // len(rows), "wrong key")
        said += f" The highest z under {keys} was {max(scores):.1f}."
    yield said
    found = [row for row in _having(rows, EVIDENCE) if row["model"]]
    if heirs := [row for row in found if test.marked.get(row["model"]) == {False}]:
        yield (
            f"No watermark was applied to {_named(heirs, rows)}, so the mark is inherited: it fits "
            "training on marked text, at first hand or not."
        )
    elif any(row["model"] not in test.marked for row in found):
        yield (
            "A model shows the mark if it was run with it, was trained on marked text, or repeats "
            "marked prompts."
        )


def _round_down(number: float) -> str:
    step = 10 ** max(0, int(np.log10(number)) - 1)
    return f"{int(number // step * step):,}" if number < 1e12 else "a trillion"


def _caveats(rows: Sequence[Mapping[str, Any]], test: Test, least: int) -> Iterator[Caveat]:
    if test.other_key:
        message = "A store's texts were watermarked with another key than this one."
        yield Caveat("other_key", "warning", message, "Give the key that they were made with.")
    if any(row["texts"] == 1 for row in _having(rows, EVIDENCE)):
        message = "A mark in one text does not say who wrote it: people quote and edit."
        yield Caveat("single_text", "warning", message, "Draw no conclusion about a person.")
    if both := [row for row in rows if len(test.marked.get(row["model"], ())) > 1]:
        message = f"Marked and unmarked runs of {_named(both, rows)} are pooled under one name."
        yield Caveat("pooled_runs", "warning", message, "Test each store by itself.")
    if test.marked_prompts:
        message = "The prompts lean green themselves, so what recurs from them was not counted."
        yield Caveat("marked_prompts", "warning", message, "Ask again with unmarked prompts.")
    if short := _having(rows, UNCHECKED):
        message = f"There is too little text from {_named(short, rows)}."
        remedy = f"Even a strong watermark needs about {least:,} tokens."
        yield Caveat("little_text", "warning", message, remedy, len(short))
    if clear := _having(rows, NONE):
        seen = max(row["detectable"] for row in clear)
        message = (
            f"Absence clears nobody: paraphrase removes a mark, and one under {seen:.1%} green "
            "could be missed."
        )
        remedy = "More distinct text lowers that bound; nothing brings back a removed mark."
        yield Caveat("absence", "note", message, remedy)
