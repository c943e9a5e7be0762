"""Replies with no grade: the system's own failures, which count, and those that are missing."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from scorecheck import wording
from scorecheck.analyses.artefacts.examples import examples_of, how_many
from scorecheck.analyses.artefacts.finding import Finding
from scorecheck.analyses.artefacts.replies import worst_first
from scorecheck.analyses.artefacts.stakes import BLOCKING, HARMLESS, Stakes, overturned
from scorecheck.analyses.study import Cell, Study
from scorecheck.analyses.study.gaps import Gaps, gaps_in
from scorecheck.analyses.study.missing import ABSENT, FAILED, UNFINISHED, Missing
from scorecheck.result import EXAMPLES
from scorecheck.stats import Bools, Floats, Ints
from scorecheck.stats.missingness import are_few
from scorecheck.stats.sample import summarise
from scorecheck.tables.outcomes import Outcome

_MOST_CELLS = 2_000_000  # pairs times items, beyond which only the pairs that could block are read
_WORST_MODELS = 5
# What happened, and what to do. Only a failure that was not the system's may be tried again.
_WORDS = {
    Outcome.INFRASTRUCTURE: ("were lost to the infrastructure", "Rerun just those"),
    Outcome.GRADER: ("got no grade from the grader", "Grade those replies again"),
    Outcome.UNATTRIBUTED: (
        "failed or have no score",
        "Find out whose failures they were, and say so in a column named fault: system, "
        "infrastructure or grader. The system's own count against it",
    ),
}


def own_failures(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    if (rows := cell.outcomes == Outcome.SYSTEM).any():
        counts = cell.count(rows)
        order, severity = worst_first(cell, rows, np.zeros(len(counts), dtype=np.int32))
        verb = "count as its own failures" + _such_as(cell, rows, order[0])
        yield Finding(
            "own_failures",
            severity,
            cell,
            how_many(study, cell, counts, order, verb),
            "They count in its score. Read a few, to see what it ran out of or got wrong.",
            {cell.models[i]: counts[i] for i in order},
            examples_of(study, cell, rows, order),
        )


def _such_as(cell: Cell, rows: Bools, model: int) -> str:
    """The commonest error among a model's rows, in brackets."""
    if "error" not in cell.rows.columns:
        return ""
    errors = cell.rows["error"].filter(rows & (cell.model_of == model)).drop_nulls()
    return f" ({wording.excerpt(min(errors.mode()), 45)})" if len(errors) else ""


def missing_replies(study: Study, cell: Cell, stakes: Stakes) -> Iterator[Finding]:
    """They are weighed together, and a model's commonest kind stands for all of its own."""
    if cell.rows.is_empty():
        return
    not_run = cell.outcomes == Outcome.NOT_RUN
    failed = np.isnan(cell.row_scores) & ~not_run
    counts = {
        FAILED: cell.count(failed),
        UNFINISHED: cell.count(not_run),
        ABSENT: cell.absent.sum(axis=1),
    }
    weighed = [own * (code not in study.options.accept) for code, own in counts.items()]
    harm = np.full(len(cell.models), HARMLESS)
    if missing := Missing.of(cell, study.options.accept):
        logged = weighed[0] + weighed[1]
        harm = (
            _to_gaps(missing, stakes, logged) if stakes.comparing else _to_scores(missing, stakes)
        )
    harms = {code: harm * (np.argmax(weighed, axis=0) == i) for i, code in enumerate(counts)}
    if failed.any():
        yield _failed(study, cell, failed, harms[FAILED])
    if counts[ABSENT].any():
        yield _absent(study, cell, bool((harms[ABSENT] == BLOCKING).any()))
    yield from _unfinished(study, cell, stakes, counts[UNFINISHED], harms[UNFINISHED])


def _to_scores(missing: Missing, stakes: Stakes) -> Ints:
    """A score is on the items that its model was given, whatever the others were."""
    cell = missing.cell
    if (own := Missing.of(cell, [ABSENT, *stakes.accepted])) is None:
        return np.full(len(cell.models), HARMLESS)
    few = are_few(own.missing.sum(axis=1), own.scored.sum(axis=1))[:, None]
    ends = [
        summarise(np.where(few, own.counted, scores), cell.design).estimate
        - cell.summaries.estimate
        for scores in (own.at_worst, own.at_best)
    ]
    return stakes.harm_to_scores(cell, -np.fmin(*ends), np.fmax(*ends))


def _to_gaps(missing: Missing, stakes: Stakes, logged: Floats) -> Ints:
    """``logged`` counts each model's missing replies that its own log tells of."""
    cell, counts = missing.cell, missing.missing.sum(axis=1)
    tips = np.zeros((len(counts), len(counts)), dtype=bool)
    if len(gaps := _at_stake(stakes.gaps[cell], counts)):
        read = missing.readings(gaps)
        # Items that a model was never given, or a few accidents, do not unsettle "undecided".
        calm = read.few | (logged[gaps.first] + logged[gaps.second] == 0)
        tipped = gaps.distorted(read.counted.estimate - gaps.estimate)
        tipped |= overturned(gaps, read.counted, claims_only=read.even)
        tipped |= overturned(gaps, read.against, claims_only=calm)
        tipped |= overturned(gaps, read.in_favour, claims_only=calm)
        if gaps.run_variance.any():  # many missing replies must not hide in the runs' luck
            steady = replace(missing, cell=replace(cell, reruns={}))
            plain = gaps_in(
                steady.cell, gaps.first, gaps.second, replace(gaps.rule, resamples=None)
            )
            tipped |= (
                overturned(plain, steady.readings(plain).against, claims_only=True) & ~read.few
            )
        tipped |= np.isnan(gaps.estimate) & (logged[gaps.first] + logged[gaps.second] > 0)
        pairs = np.array([gaps.first, gaps.second])[:, tipped]
        blamed, rivals = np.take_along_axis(pairs, np.argsort(-counts[pairs], axis=0), axis=0)
        tips[blamed, rivals] = True
    return stakes.harm_of(cell, tips)


def _at_stake(gaps: Gaps, counts: Floats) -> Gaps:
    chosen = counts[gaps.first] + counts[gaps.second] > 0
    if chosen.sum() * gaps.cell.scores.shape[1] > _MOST_CELLS and not gaps.rule.require:
        key = [gaps.cell.best_first[0], *np.argsort(-counts)[:_WORST_MODELS]]
        chosen &= np.isin(gaps.first, key) | np.isin(gaps.second, key)
    return gaps.take(np.flatnonzero(chosen))


def _failed(study: Study, cell: Cell, rows: Bools, harm: Ints) -> Finding:
    counts, (order, severity) = cell.count(rows), worst_first(cell, rows, harm)
    own = cell.model_of == (worst := order[0])
    kinds = [Outcome(kind) for kind in np.unique(cell.outcomes[rows])]
    verb, remedy = _WORDS[kinds[0] if len(kinds) == 1 else Outcome.UNATTRIBUTED]
    if kinds[1:] and Outcome.UNATTRIBUTED not in kinds:
        remedy = "Rerun those that the infrastructure lost, and grade the others again"
    if cell.fraction:
        got, total = float(np.nansum(cell.row_scores[own])), cell.count(~np.isnan(cell.row_scores))
        ends = (got, got + counts[worst])
        span = " to ".join(wording.score(v / (total + counts)[worst], True) for v in ends)
        name = study.short[cell.models[worst]]
        remedy += f". They are left out; with them, {name} would score {span}"
    return Finding(
        FAILED,
        severity,
        cell,
        how_many(study, cell, counts, order, verb + _such_as(cell, rows, worst)),
        remedy + ".",
        {cell.models[i]: counts[i] for i in order},
        examples_of(study, cell, rows, order),
        weight=float(counts[worst] / cell.replies[worst]),
    )


def _absent(study: Study, cell: Cell, blocking: bool) -> Finding:
    asked = cell.by_item(np.ones(len(cell.model_of), dtype=bool)) > 0
    models = np.flatnonzero(cell.replies > 0)
    shared, own = asked[models].sum(axis=0) == len(models), asked.sum(axis=1)
    short = cell.absent.sum(axis=0) > 0
    if shared.all():
        lacking = {cell.models[i]: cell.absent[i].sum() for i in models if cell.absent[i].any()}
        said = [
            f"{study.short[model]} lacks {lacks:,.0f} of its "
            f"{lacks + cell.replies[cell.models.index(model)]:,.0f} replies"
            for model, lacks in sorted(lacking.items(), key=lambda each: -each[1])
        ]
        message, noun = f"Some repeats were not run: {wording.listing(said, 3)}", "repeats"
    else:
        lacking = {cell.models[i]: own[i] - shared.sum() for i in models}
        fewest = sorted(models, key=lambda i: own[i])
        fewest = fewest if len(models) == 2 else [i for i in fewest if own[i] < len(shared)]
        sizes = wording.listing(
            [f"{study.short[cell.models[i]]} has {own[i]:,}" for i in fewest], 3
        )
        message = f"The models share only {shared.sum():,} of {len(shared):,} items: {sizes}"
        noun = "items"
    meanwhile = (
        f"To judge on the shared {noun} alone, add --accept {ABSENT}"
        if blocking
        else f"Until then, `scorecheck compare` uses the {noun} that there are"
    )
    return Finding(
        ABSENT,
        "blocker" if blocking else "warning",
        cell,
        message,
        f"Run the missing {noun}, or put back any that failed and were left out. {meanwhile}.",
        lacking,
        [f"item {item}" for item in cell.items.ids.filter(pl.Series(short)).head(EXAMPLES)],
        count=short.sum(),
        weight=1.0,
    )


def _unfinished(
    study: Study, cell: Cell, stakes: Stakes, not_run: Floats, harm: Ints
) -> Iterator[Finding]:
    """No gate passes on part of a run, since a log need not say how much was still to come."""
    stopped = [
        index
        for index, model in enumerate(cell.models)
        if not_run[index] or cell.runs[model].status not in (None, "success")
    ]
    if not stopped:
        return
    states = {
        cell.models[i]: f"{not_run[i]:,.0f} of {cell.replies[i]:,.0f} replies not run"
        if not_run[i]
        else f"status {cell.runs[cell.models[i]].status}"
        for i in stopped
    }
    said = [f"{study.short[model]} ({state})" for model, state in states.items()]
    yield Finding(
        UNFINISHED,
        "blocker" if stakes.gated or (harm == BLOCKING).any() else "warning",
        cell,
        f"The run of {wording.listing(said)} did not finish",
        "Finish it: the items done first may be the quick and easy ones.",
        {cell.models[i]: np.nan_to_num(cell.summaries.n[i]) for i in stopped},
        said,
        count=len(said),
    )
