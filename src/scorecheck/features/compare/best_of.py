"""What is left of a score, and of its verdicts, when it was the best of several tries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.reporting import KEY, interval_words
from scorecheck.core.result import Caveat, Chart, Table
from scorecheck.stats import Floats
from scorecheck.stats.sample import Design, sum_by
from scorecheck.study import Cell, Study, selection
from scorecheck.study.gaps import Gaps, gaps_in
from scorecheck.study.selection import PROMPTS, Attempts, Row


@dataclass
class Chosen:
    rows: list[Row] = field(default_factory=list)
    tries: list[Row] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    caveats: list[Caveat] = field(default_factory=list)

    @property
    def tables(self) -> dict[str, Table]:
        return selection.tables(self.rows, self.tries, KEY) if self.rows else {}

    @property
    def charts(self) -> list[Chart]:
        return selection.charts(self.tries)

    @property
    def method(self) -> str:
        return f" {selection.METHOD}" * bool(self.rows)

    def add(self, study: Study, cell: Cell, row: Row, tries: Sequence[Row] = ()) -> None:
        """The figures come turned so that higher is better."""
        row, *tries = ({**cell.key._asdict(), "unit": cell.unit, **each} for each in (row, *tries))
        if not cell.higher_is_better:
            for each in (row, *tries):
                each |= {k: -each[k] for k in ("observed", "estimate", "shrunk") if k in each}
                low, high = (f"{'observed_' * (each is not row)}{end}" for end in ("low", "high"))
                each[low], each[high] = -each[high], -each[low]
        if cell.fraction:
            row |= {name: float(np.clip(row[name], 0, 1)) for name in ("estimate", "low", "high")}
        self.rows.append(row)
        self.tries += tries
        ends = interval_words(
            row["low"], row["high"], cell.fraction, study.options.level, signed=False
        )
        self.findings += [
            f"As the best of {row['tries']:,}, {study.short[row['model']]} is flattered"
            f"{study.on(cell)} by {'up to ' * (not tries)}"
            f"{wording.points(row['penalty'], cell.fraction)}. Corrected, "
            f"it scores {wording.score(row['estimate'], cell.fraction)} ({ends})."
        ] * (len(self.findings) < 2)


def _check(se: Floats) -> None:
    if np.isnan(se).any():
        raise InputError("A try's error is unknown.", "Give its `n` or `se`, or per-item results.")


def _covariance(scores: Floats, design: Design, se: Floats) -> Floats:
    """Tries on the same items share their luck. Those known only by a summary share none."""
    _check(se)
    present = ~np.isnan(scores)
    alike = np.eye(len(se))
    if present.any(axis=1).all():
        shares, filled = design.shares(present), np.nan_to_num(scores)
        pulls = shares * (filled - (shares * filled).sum(axis=1, keepdims=True))
        pulls = pulls if design.clusters is None else sum_by(pulls, design.clusters)
        pulls /= np.maximum(np.linalg.norm(pulls, axis=1, keepdims=True), 1e-300)
        alike = pulls @ pulls.T
    return np.asarray(alike * np.outer(se, se) + 1e-12 * np.eye(len(se)))


def _of_prompts(study: Study, found: Chosen) -> None:
    ways = defaultdict(list)
    for cell in study.top:
        for m, model in enumerate(cell.models):
            ways[model, *cell.key[:2]].append((cell, m))
    if not (varied := {key: own for key, own in ways.items() if own[1:]}):
        raise UsageError("No model was run under several variants.", "Give their number instead.")
    for (model, *_), own in varied.items():
        first, cells = own[0][0], [cell for cell, _ in own]
        scores = np.full((len(own), 0), np.nan)
        if all(cell.items.ids.equals(first.items.ids) for cell in cells):
            scores = np.array([cell.scores[m] for cell, m in own])
        merit, se = np.array([(cell.merit[m], cell.summaries.se[m]) for cell, m in own]).T
        names = [str(cell.key.variant) for cell in cells]
        row, each = selection.from_all(
            names, merit, _covariance(scores, first.design, se), study.options
        )
        each = [{**one, "try": model, "variant": one["try"]} for one in each]
        found.add(study, cells[names.index(row["model"])], row | {"model": model}, each)


def _of_models(whole: Study, cell: Cell, tries: Attempts, found: Chosen) -> list[str]:
    """Adds the winner among the named models, and gives their names."""
    names = [whole.models[i] for i in tries.among(whole.models) if whole.models[i] in cell.models]
    if len(own := [cell.models.index(name) for name in names]) > 1:
        spread = _covariance(cell.scores[own], cell.design, cell.summaries.se[own])
        found.add(whole, cell, *selection.from_all(names, cell.merit[own], spread, whole.options))
    return names


def _lost(study: Study, gaps: Gaps, m: int, tries: Sequence[str], number: int) -> Iterator[Caveat]:
    """The verdicts for model ``m`` that fail once every try counts as a comparison."""
    cell = gaps.cell
    mine = np.flatnonzero((gaps.first == m) | (gaps.second == m))
    rivals = (gaps.first + gaps.second - m)[mine]
    outside = np.array([cell.models[r] not in tries for r in rivals], dtype=bool)
    if number < 2 or not outside.any():
        return
    rivals, own = rivals[outside], np.full(outside.sum(), m)
    plain = replace(gaps.rule, resamples=None)
    before, after = (
        gaps_in(cell, rivals, own, replace(plain, family=plain.family * n)) for n in (1, number)
    )
    wins, stays = (each.toward_better()[0] > 0 for each in (before, after))
    lost = wins & ~stays
    if gaps.rule.require != "not-clearly-worse":  # which a wider interval only helps
        lost |= before.not_worse() & ~after.not_worse()
    if lost.any():
        names = wording.listing([study.short[cell.models[r]] for r in rivals[lost]], 3)
        message = (
            f"Being the best of {number:,} tries could explain {study.short[cell.models[m]]}'s "
            f"showing against {names}{study.on(cell)}."
        )
        severity = study.options.severity("best_of", blocks=bool(before.not_worse().all()))
        remedy = "Test the winner alone, on items that played no part in choosing it."
        yield Caveat("best_of", severity, message, remedy)


def corrected(
    study: Study, gaps: Sequence[Gaps], tries: Attempts | None, whole: Study | None, *, sided: bool,
    leads: Sequence[Gaps] = (),
) -> Chosen:  # fmt: skip
    """``whole`` has every model. In ``sided`` gaps, a bare count is the best candidate's.

    ``leads`` are the leaders' own gaps, whose verdicts the tries could undo as well.
    """
    found, whole = Chosen(), whole or study
    if tries is None:
        return found
    if set(tries.patterns) & set(PROMPTS) - set(whole.models):
        _of_prompts(study, found)
        tries = replace(tries, patterns=tuple(p for p in tries.patterns if p not in PROMPTS))
    for each in gaps:
        cell = each.cell
        claims = [each, *(own for own in leads if own.cell is cell)]
        leader = next(m for m in cell.best_first if not sided or m in each.second)
        named = tries.counted(whole.models, whole.models.index(cell.models[leader]))
        for model, number in ((whole.models[i], n) for i, n in named.items()):
            if model in cell.models:
                m = cell.models.index(model)
                _check(cell.summaries.se[[m]])
                row = selection.from_count(
                    cell.merit[m], cell.summaries.se[m], number, study.options.alpha
                )
                found.add(study, cell, row | {"model": model})
                found.caveats += [c for own in claims for c in _lost(study, own, m, (), number)]
        if tries.patterns and (full := next((c for c in whole.top if c.key == cell.key), None)):
            names = _of_models(whole, full, tries, found)
            # Tries that are among the comparisons are already allowed for.
            if here := [m for m in cell.best_first if cell.models[m] in names]:
                for own in claims:
                    unseen = len(here) < len(names) or own is not each
                    found.caveats += _lost(study, own, here[0], names, len(names) * unseen)
    found.caveats = sorted(found.caveats, key=lambda caveat: caveat.severity != "blocker")[:1]
    return found
