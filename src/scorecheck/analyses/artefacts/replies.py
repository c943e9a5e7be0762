"""Replies that were lost: to an error, or by being empty, cut short or unreadable."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from scorecheck import wording
from scorecheck.analyses.artefacts.finding import Finding
from scorecheck.analyses.artefacts.stakes import Stakes
from scorecheck.analyses.study import Cell, Study
from scorecheck.stats import Bools, Floats
from scorecheck.stats.sample import ratio
from scorecheck.tables.schema import TRUNCATING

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
    lost = np.logical_or.reduce(list(kinds.values()))
    reach = _Reach(cell, lost)
    shifts = {code: reach.of(rows) for code, rows in kinds.items()}
    blocks = {code: stakes.could_change(cell, *shift) for code, shift in shifts.items()}
    # Losses that are harmless alone may matter together; the largest then stands for them all.
    together = stakes.could_change(cell, *reach.of(lost)) & ~np.any(list(blocks.values()), axis=0)
    largest = np.argmax([down + up for down, up in shifts.values()], axis=0)
    for position, (code, rows) in enumerate(kinds.items()):
        blocking = blocks[code] | (together & (largest == position))
        yield _finding(study, cell, code, rows, blocking, lost, float(np.max(sum(shifts[code]))))


class _Reach:
    """How far each model's score could move if some lost replies were recovered.

    A failed request could have scored anything. A reply that was scored, though mangled, might
    have done as well as the model's other replies plausibly do, or as well as the best model.
    """

    def __init__(self, cell: Cell, lost: Bools) -> None:
        self.cell = cell
        values = cell.row_scores
        self.bottom, self.top = 0.0, 1.0
        if not cell.fraction and cell.itemised.any():
            self.bottom, self.top = float(np.nanmin(values)), float(np.nanmax(values))
        span = (self.top - self.bottom) or 1.0
        n = cell.count(~lost)
        share = np.clip((ratio(cell.count(~lost, values), n, 0.0) - self.bottom) / span, 0, 1)
        centre = (n * share + 2) / (n + 4)  # Wilson's interval, at two standard errors
        half = 2 * np.sqrt(n * share * (1 - share) + 1) / (n + 4)
        self.low = self.bottom + span * (centre - half)
        self.high = self.bottom + span * (centre + half)
        if cell.higher_is_better:
            self.high = np.fmax(self.high, np.fmax.reduce(cell.summaries.estimate))

    def of(self, rows: Bools) -> tuple[Floats, Floats]:
        cell, values = self.cell, self.cell.row_scores
        failed = rows & np.isnan(values)
        errors, mangled = cell.count(failed), cell.count(rows & ~failed)
        got = cell.count(rows & ~failed, values)
        estimate = np.nan_to_num(cell.summaries.estimate, nan=self.bottom)
        down = errors * (estimate - self.bottom) + np.maximum(got - mangled * self.low, 0)
        up = errors * (self.top - estimate) + np.maximum(mangled * self.high - got, 0)
        return ratio(down, cell.replies, 0.0), ratio(up, cell.replies, 0.0)


def _finding(
    study: Study, cell: Cell, code: str, rows: Bools, blocking: Bools, lost: Bools, weight: float
) -> Finding:
    counts, total = cell.count(rows), cell.replies
    share = ratio(counts, total, 0.0)
    order = [int(i) for i in np.lexsort((-share, ~blocking)) if counts[i]]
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
        "blocker" if blocking.any() else "warning" if share.max() >= 0.02 else "note",
        cell,
        message,
        remedy + ".",
        {cell.models[i]: counts[i] for i in order},
        [
            _example(names[worst], row)
            for row in cell.rows[np.flatnonzero(rows & (cell.model_of == worst))[:3]].to_dicts()
        ],
        weight=weight,
    )


def _example(model: str, row: dict[str, object]) -> str:
    shown = row.get("error") or row.get("output")
    said = f": {wording.excerpt(str(shown), 100)}" if shown is not None else ""
    return f"{model}, item {row['item']}{said}"
