"""Replies that were scored, though they were empty, cut short or unreadable."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from scorecheck import wording
from scorecheck.analyses.artefacts.examples import examples_of, how_many
from scorecheck.analyses.artefacts.finding import Finding
from scorecheck.analyses.artefacts.reach import Reach
from scorecheck.analyses.artefacts.settings import smaller_budgets
from scorecheck.analyses.artefacts.stakes import BLOCKING, Stakes
from scorecheck.analyses.study import Cell, Study
from scorecheck.result import Severity
from scorecheck.stats import Bools, Ints
from scorecheck.stats.sample import ratio
from scorecheck.tables.outcomes import Outcome
from scorecheck.tables.schema import TRUNCATING, optional, text

_WORDS = {
    "empty_replies": ("are empty", "Check the stop strings and chat template"),
    "truncated": (
        "were cut off at a limit",
        "If the limit is not meant, raise it for every model and run all the items again",
    ),
    "unparsed": (
        "gave no answer that the scorer could read",
        "Read a few of them, then mend the answer format, the token limit or the extraction",
    ),
}
_COST_OF_BUDGET = "They count in its score, as what the smaller budget costs."
_EVEN_BUDGETS = "Give every model the same token budget, and run all the items again."


def lost_replies(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    def status(name: str) -> Bools:
        return cell.where(pl.col("status") == name, "status")

    graded = cell.outcomes == Outcome.GRADED
    stopped = cell.where(pl.col("finish_reason").is_in(TRUNCATING), "finish_reason")
    kinds = {
        "empty_replies": status("empty") & graded,
        "truncated": (status("truncated") | stopped) & graded,
        "unparsed": status("unparsed") & graded,
    }
    kinds = {code: rows for code, rows in kinds.items() if rows.any()}
    if not kinds:
        return
    # Where a smaller token budget is the change under test, what it costs is part of the result.
    losers = np.flatnonzero(cell.count(np.logical_or.reduce(list(kinds.values()))))
    budgets = smaller_budgets(cell, losers)
    meant = np.isin(cell.model_of, [model for model, each in budgets.items() if each.under_test])
    at_risk = {code: rows & ~meant for code, rows in kinds.items()}
    if "truncated" in kinds:
        at_risk["truncated"] &= ~_gave_an_option(cell)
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
        if budget := budgets.get(cell.models.index(worst := next(iter(finding.counts)))):
            cause = f"{finding.message}: {study.short[worst]}'s {budget.words}"
            remedy = _COST_OF_BUDGET if budget.under_test else _EVEN_BUDGETS
            finding = replace(finding, message=cause, remedy=remedy)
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


def worst_first(cell: Cell, rows: Bools, harm: Ints) -> tuple[list[int], Severity]:
    """The models that have any of these rows, and how serious the first one's are."""
    share = ratio(cell.count(rows), cell.replies, 0.0)
    order = [int(i) for i in np.lexsort((-share, -harm)) if share[i]]
    if harm[order[0]] == BLOCKING:
        return order, "blocker"
    return order, "warning" if harm[order[0]] or share.max() >= 0.02 else "note"


def _finding(study: Study, cell: Cell, code: str, rows: Bools, harm: Ints, lost: Bools) -> Finding:
    counts, (order, severity) = cell.count(rows), worst_first(cell, rows, harm)
    verb, remedy = _WORDS[code]
    sound = ~lost & ~np.isnan(cell.row_scores) & (cell.model_of == order[0])
    if sound.sum() >= 10:
        got, replies = float(cell.row_scores[sound].sum()), int(sound.sum())
        outcome = (
            f"got {got:,.0f} right"
            if cell.fraction and np.isin(cell.row_scores[sound], (0, 1)).all()
            else f"averaged {wording.score(got / replies, cell.fraction)}"
        )
        others = wording.count(replies, "other reply", "other replies")
        remedy += f". Of its {others}, {study.short[cell.models[order[0]]]} {outcome}"
    return Finding(
        code,
        severity,
        cell,
        how_many(study, cell, counts, order, verb),
        remedy + ".",
        {cell.models[i]: counts[i] for i in order},
        examples_of(study, cell, rows, order),
    )
