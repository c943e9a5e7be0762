"""Replies that were lost: to an error, or by being empty, cut short or unreadable."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from scorecheck import wording
from scorecheck.analyses.artefacts.finding import Finding
from scorecheck.analyses.artefacts.reach import Reach
from scorecheck.analyses.artefacts.stakes import BLOCKING, Stakes
from scorecheck.analyses.study import Cell, Study
from scorecheck.result import EXAMPLES
from scorecheck.stats import Bools, Ints
from scorecheck.stats.sample import ratio
from scorecheck.tables.schema import TRUNCATING, optional, text

_WORDS = {
    "errors": ("failed or have no score", "Rerun the failed items"),
    "empty_replies": ("are empty", "Check the stop strings and chat template"),
    "truncated": ("were cut off at a limit", "Raise the token limit and rerun"),
    "unparsed": (
        "gave no answer that the scorer could read",
        "Read a few of them, then mend the answer format, the token limit or the extraction",
    ),
}


def lost_replies(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    def status(name: str) -> Bools:
        return cell.where(pl.col("status") == name, "status")

    failed = np.isnan(cell.row_scores)
    stopped = cell.where(pl.col("finish_reason").is_in(TRUNCATING), "finish_reason")
    kinds = {
        "errors": failed,
        "empty_replies": status("empty") & ~failed,
        "truncated": (status("truncated") | stopped) & ~failed,
        "unparsed": status("unparsed") & ~failed,
    }
    kinds = {code: rows for code, rows in kinds.items() if rows.any()}
    if not kinds:
        return
    at_risk = dict(kinds)
    if "truncated" in kinds:
        at_risk["truncated"] = kinds["truncated"] & ~_gave_an_option(cell)
    lost = np.logical_or.reduce(list(at_risk.values()))
    reach = Reach(cell, lost)
    shifts = {code: reach.of(rows) for code, rows in at_risk.items()}
    harms = {code: stakes.harm(cell, shift) for code, shift in shifts.items()}
    sizes = {code: shift.down + shift.up for code, shift in shifts.items()}
    if len(kinds) > 1:  # harmless alone, they may matter together; the largest stands for them all
        together = stakes.harm(cell, reach.of(lost))
        together = together * (together > np.max(list(harms.values()), axis=0))
        largest = np.argmax(list(sizes.values()), axis=0)
        harms = {c: np.maximum(harms[c], together * (largest == i)) for i, c in enumerate(harms)}
    for code, rows in kinds.items():
        finding = _finding(study, cell, code, rows, harms[code], lost)
        mild = finding.severity == "warning" and not at_risk[code].any()
        yield replace(
            finding, weight=float(sizes[code].max()), severity="note" if mild else finding.severity
        )


def _gave_an_option(cell: Cell) -> Bools:
    """Replies that are just one of the options, as when a task allows a single token."""
    if not {"answer", "gold"} <= set(cell.rows.columns) or cell.rows["gold"].n_unique() > 27:
        return np.zeros(cell.rows.height, dtype=bool)
    options = cell.rows["gold"].drop_nulls().unique().cast(pl.String).to_list()
    brief = optional(cell.rows, "output").str.len_chars().fill_null(0) <= 8
    return cell.where(text("answer").is_in(options) & brief)


def _finding(study: Study, cell: Cell, code: str, rows: Bools, harm: Ints, lost: Bools) -> Finding:
    counts, total = cell.count(rows), cell.replies
    share = ratio(counts, total, 0.0)
    order = [int(i) for i in np.lexsort((-share, -harm)) if counts[i]]
    names = [study.short[model] for model in cell.models]
    worst = order[0]
    verb, remedy = _WORDS[code]
    message = f"{counts[worst]:,.0f} of {names[worst]}'s {total[worst]:,.0f} replies {verb}"
    if len(cell.models) == 2 and total[1 - worst]:
        other = 1 - worst
        message += (
            f", and {f'{counts[other]:,.0f}' if counts[other] else 'none'} of {names[other]}'s"
        )
    elif len(order) > 1:
        rest = [f"{counts[i]:,.0f} of {names[i]}'s" for i in order[1:]]
        if len(rest) > 2:
            rest = [f"up to {counts[order[1:]].max():,.0f} for each of {len(rest)} other models"]
        message += f", and {wording.listing(rest)}"

    sound = ~lost & (cell.model_of == worst)
    if code == "errors" and cell.fraction:
        right = float(np.nansum(cell.row_scores[cell.model_of == worst]))
        ends = (wording.score(v / total[worst], True) for v in (right, right + counts[worst]))
        remedy += f". They are left out; with them, {names[worst]} would score {' to '.join(ends)}"
    elif sound.sum() >= 10:
        got, replies = float(cell.row_scores[sound].sum()), int(sound.sum())
        outcome = (
            f"got {got:,.0f} right"
            if cell.fraction and np.isin(cell.row_scores[sound], (0, 1)).all()
            else f"averaged {wording.score(got / replies, cell.fraction)}"
        )
        others = wording.count(replies, "other reply", "other replies")
        remedy += f". Of its {others}, {names[worst]} {outcome}"

    return Finding(
        code,
        "blocker"
        if harm[worst] == BLOCKING
        else "warning"
        if harm[worst] or share.max() >= 0.02
        else "note",
        cell,
        message,
        remedy + ".",
        {cell.models[i]: counts[i] for i in order},
        _examples(cell, rows, {i: names[i] for i in order[:EXAMPLES]}),
    )


def _examples(cell: Cell, rows: Bools, names: Mapping[int, str]) -> list[str]:
    """As many as a caveat holds, shared out among the models, the worst first."""
    lost = np.flatnonzero(rows)
    own = [lost[cell.model_of[lost] == model] for model in names]
    turns = np.argsort(np.concatenate([np.arange(len(each)) for each in own]), kind="stable")
    chosen = np.concatenate(own)[np.sort(turns[:EXAMPLES])]
    shown = cell.rows.select(pl.selectors.by_name("item", "error", "output", require_all=False))
    return [
        _example(names[model], row)
        for model, row in zip(cell.model_of[chosen], shown[chosen].to_dicts(), strict=True)
    ]


def _example(model: str, row: dict[str, object]) -> str:
    shown = row.get("error") or row.get("output")
    said = f": {wording.excerpt(str(shown), 100)}" if shown else ""
    return f"{model}, item {row['item']}{said}"
