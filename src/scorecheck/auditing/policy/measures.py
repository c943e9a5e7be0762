"""The rules about the candidate's own results. What was not logged fails a rule."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from scorecheck import wording
from scorecheck.analyses.scores.common import interval_words
from scorecheck.analyses.scores.compare import Question, rule_for
from scorecheck.analyses.study import Cell, Study
from scorecheck.analyses.study.gaps import BETTER, gaps_in, pairs_in
from scorecheck.auditing.policy.rules import Policy, Slice
from scorecheck.errors import UsageError, suggest
from scorecheck.stats import Floats


class Outcome(NamedTuple):
    rule: str
    passed: bool
    evidence: str


Pairs = Sequence[tuple[str, str]]


def _worst(rule: str, found: Sequence[tuple[bool, float, str]], absent: str) -> Outcome:
    """Of (passed, how well, words) for each model and measure, the one that does least well."""
    if not found:
        return Outcome(rule, False, absent)
    passed, _, words = min(found, key=lambda each: (each[0], np.nan_to_num(each[1], nan=-np.inf)))
    failed = sum(not each[0] for each in found)
    return Outcome(
        rule, bool(passed), words + f"; {failed} of {len(found)} fail" * (failed > 1) + "."
    )


def _each(cells: Sequence[Cell], models: Sequence[str]) -> Iterator[tuple[Cell, int, str]]:
    return ((c, c.models.index(m), m) for c in cells for m in models if m in c.models)


def absences(study: Study, models: Sequence[str], pairs: Pairs) -> Iterator[Outcome]:
    """No rule can hold on a measure that was skipped."""
    for cell in study.top:
        owed = [m for baseline, m in pairs if baseline in cell.models] if pairs else models
        for model in (model for model in owed if model not in cell.models):
            evidence = f"{study.short[model]} has no results{study.on(cell)}."
            yield Outcome("every measure run", False, evidence)
            return


def min_items(
    study: Study, cells: Sequence[Cell], models: Sequence[str], least: int, rule: str
) -> Outcome:
    found = [
        (
            n >= least,
            n,
            f"{study.short[model]} has {wording.count(n, 'scored item')}{study.on(cell)}",
        )
        for cell, m, model in _each(cells, models)
        for n in [float(np.nan_to_num(cell.summaries.n[m]))]
    ]
    return _worst(rule, found, "There are no results.")


def min_repeats(study: Study, models: Sequence[str], least: int) -> Outcome:
    found = []
    for cell, m, model in _each(study.top, models):
        own = (cell.model_of == m) & ~np.isnan(cell.row_scores)
        counts = np.bincount(cell.items.of_row[own], minlength=cell.scores.shape[1])
        fewest = int(counts.min()) if own.any() else 0
        replies = wording.count(fewest, "scored reply", "scored replies")
        said = f"{study.short[model]} has as few as {replies}"
        found.append((fewest >= least, fewest, f"{said} for an item{study.on(cell)}"))
    return _worst(f"min_repeats = {least}", found, "There are no results.")


def min_score(
    study: Study, cells: Sequence[Cell], models: Sequence[str], least: float, rule: str, tries: int
) -> Outcome:
    """The whole interval must clear it. Where lower is better, it is the highest score allowed."""
    found = []
    for cell, m, model in _each(cells, models):
        if cell.fraction and least > 1:
            cause = f"min_score is {least:g}, and these scores run from 0 to 1."
            raise UsageError(cause, f"For {least:g}%, write {least / 100:g}.")
        low, high = (end[m] for end in cell.interval(1 - study.options.alpha / tries))
        end, sign = (low, 1) if cell.higher_is_better else (high, -1)
        could = "has no known interval" if np.isnan(end) else ""
        could = could or f"could score as {'low' if sign > 0 else 'high'} as "
        could += "" if np.isnan(end) else wording.score(end, cell.fraction)
        words = f"{study.short[model]} {could}{study.on(cell)}"
        words += f", as the best of {tries:,}" * (tries > 1)
        found.append((sign * end >= sign * least, sign * end, words))
    return _worst(rule, found, "There are no results.")


def must_pass(study: Study, models: Sequence[str], items: Sequence[str]) -> Outcome:
    """Every reply to the item must have full marks, under every variant and metric."""
    rule, faults = f"must_pass ({wording.count(len(items), 'item')})", []
    cells = [c for c in study.top if c.fraction and c.higher_is_better]
    for model in models:
        passed: dict[str, bool] = {}
        for cell, m, _ in _each(cells, [model]):
            short = (cell.model_of == m) & ~(cell.row_scores >= 1)
            size = len(cell.items.ids)
            asked = np.bincount(cell.items.of_row[cell.model_of == m], minlength=size) > 0
            right = np.bincount(cell.items.of_row[short], minlength=size) == 0
            for item, held, good in zip(cell.items.ids, asked, right, strict=True):
                for name in (item, f"{cell.key.benchmark}/{item}") if held else ():
                    passed[name] = passed.get(name, True) and bool(good)
        for verb, own in (
            ("fails", [item for item in items if passed.get(item) is False]),
            ("has no result for", [item for item in items if item not in passed]),
        ):
            faults += [f"{study.short[model]} {verb} {wording.listing(own, 6)}."] * bool(own)
    return Outcome(rule, not faults, " ".join(faults) or "Every reply to them has full marks.")


def _usage(study: Study, model: str, column: str) -> Floats | None:
    """One value for each reply. Metrics and filters repeat a reply, which then counts once."""
    found: dict[tuple[str | None, bytes], Floats] = {}
    ran, logged = set(), set()
    for cell, m, _ in _each(study.top, [model]):
        ran.add(way := (cell.key.benchmark, cell.key.variant))
        own = cell.rows[column].to_numpy()[cell.model_of == m] if column in cell.rows else ()
        if len(own) and np.isnan(own).mean() <= 0.1:
            logged.add(way)
            found[cell.key.benchmark, np.asarray(own).tobytes()] = np.asarray(own)[~np.isnan(own)]
    return np.concatenate([*found.values()]) if ran and ran == logged else None


def spending(
    study: Study, policy: Policy, models: Sequence[str], pairs: Pairs
) -> Iterator[Outcome]:
    for column, kind in product(("cost", "latency"), ("", "_p95", "_ratio")):
        if (most := getattr(policy, name := f"max_{column}{kind}", None)) is None:
            continue
        found = []
        for baseline, model in pairs if kind == "_ratio" else [(m, m) for m in models]:
            before, own = (_usage(study, each, column) for each in (baseline, model))
            if own is None or before is None:
                who = study.short[model if own is None else baseline]
                found.append((False, -np.inf, f"The {column} of {who}'s replies is not logged"))
                continue
            value = float(np.quantile(own, 0.95) if kind == "_p95" else own.mean())
            what = "95th percentile of" if kind == "_p95" else "mean"
            unit = " s" * (column == "latency")
            if kind == "_ratio":
                value = value / before.mean() if before.any() else np.inf if value else 1.0
                unit = f" times {study.short[baseline]}'s"
            words = f"{study.short[model]}'s {what} {column} is {value:.3g}{unit}"
            found.append((value <= most, -value, words))
        yield _worst(f"{name} = {most:g}", found, "There is no baseline.")


def _parts(study: Study, rule: Slice) -> dict[str, list[Cell]]:
    """By value. A group's tasks are its subjects and its benchmarks."""
    parts: dict[str, list[Cell]] = {}
    for cell in study.top:
        if rule.column == "benchmark" or (rule.column == "subject" and cell.tasks):
            for task in cell.tasks or (cell,):
                parts.setdefault(str(task.key.benchmark), []).append(task)
        elif found := cell.labels(rule.column):
            for label, name in enumerate(found[1]):
                parts.setdefault(name, []).append(cell.among(found[0] == label))
    if not parts:
        known = {name for cell in study.top for name in cell.rows.columns if name[0] != "_"}
        cause = f"The policy slices by {rule.column!r}, and the results have no such column."
        raise UsageError(cause, suggest(rule.column, sorted(known)))
    if rule.value is None:
        return dict(sorted(parts.items()))
    value = str(rule.value).lower() if isinstance(rule.value, bool) else str(rule.value)
    return {value: parts.get(value, [])}


def slices(
    study: Study, rule: Slice, models: Sequence[str], pairs: Pairs, tries: int
) -> Iterator[Outcome]:
    parts = _parts(study, rule)
    for value, cells in parts.items():
        where = f"{rule.column} {value}"
        if rule.min_items:
            name = f"{where}: min_items = {rule.min_items}"
            yield min_items(study, cells, models, rule.min_items, name)
        if rule.min_score is not None:
            name = f"{where}: min_score = {rule.min_score:g}"
            yield min_score(study, cells, models, rule.min_score, name, tries)
        if rule.comparison:
            # To pass, every slice must be shown sound, which needs no correction for their number.
            # To fail, one must be shown worse, and that does.
            size = sum(len(own) for own in parts.values()) * len(pairs)
            family = size if rule.comparison == "not-clearly-worse" else tries
            yield _compared(study, cells, pairs, rule, family, where)


def _compared(
    study: Study, cells: Sequence[Cell], pairs: Pairs, rule: Slice, family: int, where: str
) -> Outcome:
    found, margin = [], rule.margin or 0.0
    how = replace(rule_for(study, Question()), family=family)
    for cell in cells:
        if margin >= 1 and cell.fraction:
            cause = f"A margin of {margin:g} covers every gap, as these scores run from 0 to 1."
            raise UsageError(cause, f"For {margin:g} points, write {margin / 100:g}.")
        first, second = pairs_in(cell, pairs)
        gaps = gaps_in(cell, first, second, how)
        low, high = gaps.toward_better()
        passed = {
            "better": gaps.verdicts == BETTER,
            "not-worse": low > -margin,
            "not-clearly-worse": high >= -margin,
        }[str(rule.comparison)]
        for row in range(len(gaps)):
            name = study.short[cell.models[second[row]]]
            words = f"{name} shares no scored item with its baseline"
            if gaps.n[row] > 0:
                gap = wording.figure(gaps.estimate[row], cell.fraction, signed=True)
                limits = gaps.low[row], gaps.high[row], cell.fraction, study.options.level
                words = f"{name}'s gap{study.on(cell)} is {gap}{' points' * cell.fraction} "
                words += f"({interval_words(*limits, signed=True)}; {gaps.n[row]:,.0f} items)"
            found.append((passed[row], low[row], words))
    name = f"{where}: {rule.comparison}{f', margin = {margin:g}' * bool(margin)}"
    return _worst(name, found, "There are no results for both models.")
