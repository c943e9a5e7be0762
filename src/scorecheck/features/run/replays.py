"""A store's results beside those that its replies give again, or that a second run gave."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np

from scorecheck.core.checks import Facts
from scorecheck.core.errors import InputError
from scorecheck.core.options import Options
from scorecheck.core.reporting import KEY, UNIT, estimate_columns
from scorecheck.core.result import Column, brief, detail
from scorecheck.data import Data
from scorecheck.data.store import ORIGINAL, Scored, Store, Verdict
from scorecheck.features.run.corrections import earlier_attempts
from scorecheck.features.run.costs import RunUsage
from scorecheck.features.run.grading import Regraded, all_regraded
from scorecheck.features.run.judging import reread_verdicts, unanswered
from scorecheck.features.run.ledger import ModelChange
from scorecheck.features.run.planning.plan import Plan
from scorecheck.features.run.scorers import check_items, scorer_for
from scorecheck.features.run.verification import Integrity
from scorecheck.io import ReadOptions
from scorecheck.io.harnesses.run_store import tables_of
from scorecheck.io.inputs import read_inputs
from scorecheck.models.functions import Functions
from scorecheck.stats.intervals import Mean
from scorecheck.study import Cell, Study, prepare
from scorecheck.study.cell import Key
from scorecheck.study.checks import Conclusions, missing, replies, settings
from scorecheck.study.gaps import UNDECIDED, Gaps, Rule, all_gaps

TOO_WIDE, LEAST_COVER = 0.1, 0.9
Status = Literal["identical", "replicated", "undecided", "not replicated"]
_BEAR_ON_REPLICATION = (
    missing.errors, missing.incomplete_run, replies.empty_replies, replies.truncated,
    settings.settings_differ, settings.instrument_changed,
)  # fmt: skip


class ChangedScores(NamedTuple):
    model: Annotated[str, brief("model")]
    key: Annotated[Key, KEY]
    original: Annotated[float | None, brief("score")]
    replay: Annotated[float | None, brief("score")]
    changed: Annotated[int, brief("count")]
    n: Annotated[int, detail("count")]
    unit: Annotated[str, UNIT]


class ChangedVerdicts(NamedTuple):
    judge: Annotated[str, brief("model")]
    judging: Annotated[str, brief("label")]
    n: Annotated[int, brief("count")]
    changed: Annotated[int, brief("count")]


class ChangedTexts(NamedTuple):
    model: Annotated[str, brief("model")]
    n: Annotated[int, Column("texts", "count", brief=True)]
    changed: Annotated[int, brief("count")]


class Changed(NamedTuple):
    """Of ``n`` scores, verdicts or texts, how many came out differently."""

    changed: int
    n: int

    @staticmethod
    def among(rows: Sequence[ChangedScores | ChangedVerdicts | ChangedTexts]) -> "Changed":
        return Changed(sum(row.changed for row in rows), sum(row.n for row in rows))


_NONE = Changed(0, 0)


@dataclass(frozen=True, eq=False)
class Rescoring(Integrity):
    """What the stored replies give when they are read again. A store has texts, or the rest."""

    study: Study | None = None  # of the scores as they come out now
    same_scorer: bool = True
    scores: Sequence[ChangedScores] = ()
    verdicts: Sequence[ChangedVerdicts] = ()
    texts: Sequence[ChangedTexts] = ()
    unexplained: Changed = _NONE  # of the scores: changed, but by no other scorer or marker


def rescoring(store: Store, plan: Plan, scored_as: Plan, functions: Functions) -> Rescoring:
    """The prompts are those of ``plan``, which its own scorer helped to word."""
    check_items(scored_as, store.materials().items)
    rows = all_regraded(store, plan, scorer_for(scored_as.scoring, functions))
    options = Options(level=plan.decision.level)
    if plan.texts_only:
        return Rescoring(texts=_changed_texts(rows), options=options)
    marks = list(rows)
    verdicts, changed = _changed_verdicts(store, plan)
    again = tables_of(store, _rescored(marks), ReadOptions(), verdicts)
    stored = tables_of(store, store.results(), ReadOptions())
    if not (stored.responses.height or changed):
        hint = "Run the same command again to go on."
        raise InputError("This store holds no scores or verdicts yet.", hint, store.path)
    if not stored.responses.height:
        return Rescoring(verdicts=changed, options=options)
    before, after = prepare([stored], options), prepare([again], options)
    scores = sorted(_changed_scores(before, after), key=lambda row: -row.changed)
    unexplained = Changed.among(scores if scored_as == plan else ())
    if unexplained.changed and any(each.corrected for each in marks):
        uncorrected = (e._replace(again=e.stored) if e.corrected else e for e in marks)
        kept = tables_of(store, _rescored(uncorrected), ReadOptions(), verdicts)
        unexplained = Changed.among([*_changed_scores(before, prepare([kept], options))])
    return Rescoring(after, scored_as == plan, scores, changed, (), unexplained, options=options)


def _rescored(rows: Iterable[Regraded]) -> Iterator[Scored]:
    """A request that failed has no reply to score, and stays as it was."""
    for old, new, _ in rows:
        if new:
            yield new
        elif old and old.status == "error":
            yield old


def under_one_marker(store: Store, plan: Plan, functions: Functions) -> Data | None:
    """The store with the marks of an earlier marker corrected, if it has any."""
    if not earlier_attempts(store):
        return None
    rows = all_regraded(store, plan, scorer_for(plan.scoring, functions))
    marks = (new if corrected else old for old, new, corrected in rows)
    return tables_of(store, filter(None, marks), ReadOptions())


def _changed_texts(rows: Iterable[Regraded]) -> list[ChangedTexts]:
    texts, changed = Counter[str](), Counter[str]()
    for old, new, _ in rows:
        if old and old.status != "error":
            texts[old.model] += 1
            changed[old.model] += new is None or old.output != new.output
    if not texts:
        raise InputError("This store holds no texts yet.", "Run the same command again to go on.")
    return [ChangedTexts(model, n, changed[model]) for model, n in texts.items()]


def _changed_verdicts(store: Store, plan: Plan) -> tuple[list[Verdict], list[ChangedVerdicts]]:
    """The verdicts that the judges' stored replies give, and how many differ from the stored."""
    verdicts, counts, changed = [], Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for old, new in (pair for run in store.runs() for pair in reread_verdicts(store, plan, run)):
        if old and old.status == "error":  # there is no reply to read, so it stays as it was
            verdicts.append(old)
        elif old:
            if not unanswered(new):
                verdicts.append(new)
            counts[old.judge, old.kind] += 1
            changed[old.judge, old.kind] += (old.verdict, old.status) != (new.verdict, new.status)
    return verdicts, [ChangedVerdicts(*key, n, changed[key]) for key, n in counts.items()]


def _changed_scores(stored: Study, again: Study) -> Iterator[ChangedScores]:
    def of(cell: Cell | None, model: str) -> tuple[float | None, dict[object, float]]:
        """The model's mean, and each reply's score."""
        if cell is None or model not in cell.models:
            return None, {}
        place = cell.models.index(model)
        own = (cell.model_of == place) & ~np.isnan(cell.row_scores)
        names = cell.rows.filter(own).select("item", "repeat").rows()
        return cell.sample.estimate[place], dict(zip(names, cell.row_scores[own], strict=True))

    before, after = ({cell.key: cell for cell in study.top} for study in (stored, again))
    for key, cell in (after | before).items():
        for model in cell.models:
            (original, old), (replay, new) = of(before.get(key), model), of(after.get(key), model)
            changed = sum(old.get(reply) != new.get(reply) for reply in old | new)
            yield ChangedScores(model, key, original, replay, changed, len(old | new), cell.unit)


class ReplayGap(NamedTuple):
    """A live replay's score less the original's, under one variant or over all."""

    model: Annotated[str, brief("model")]
    key: Annotated[Key, KEY]
    original: Annotated[float, brief("score")]
    replay: Annotated[float, brief("score")]
    gap: Annotated[Mean, estimate_columns("difference")]
    changed: Annotated[float, detail("count")]
    status: Annotated[Status, brief("text")]
    part_of: Annotated[str | None, detail("parent")]
    unit: Annotated[str, UNIT]


@dataclass(frozen=True, eq=False)
class Replication(Facts):
    needs: ClassVar[str] = "a live replay"

    usage: RunUsage
    changes: list[ModelChange]  # in the models, since the original run


@dataclass(frozen=True, eq=False)
class TextReplication(Replication):
    texts: list[ChangedTexts]  # of those that both runs have
    originals: int


@dataclass(frozen=True, eq=False)
class ScoreReplication(Replication):
    conclusions: Conclusions
    gaps: list[ReplayGap]
    overall: list[ReplayGap]  # one for each model; empty if the replay lacks any

    def parts(self) -> list[Facts]:
        return []  # of the study's caveats, those that bear on this are among the notices


def text_replication(store: Store, usage: RunUsage, changes: list[ModelChange]) -> TextReplication:
    again = {row.key[1:]: row.output for row in store.results(run=usage.run)}
    first, texts = store.results(run=ORIGINAL), []
    for model in sorted({row.model for row in first}):
        pairs = [(row.output, again.get(row.key[1:])) for row in first if row.model == model]
        pairs = [pair for pair in pairs if None not in pair]
        texts.append(ChangedTexts(model, len(pairs), sum(old != new for old, new in pairs)))
    originals = sum(row.output is not None for row in first)
    return TextReplication(usage, changes, texts, originals, options=Options())


def score_replication(
    plan: Plan, metric: str, usage: RunUsage, changes: list[ModelChange], marked: Data | None
) -> ScoreReplication:
    from scorecheck.study.panel import panels_of

    both = [ORIGINAL, usage.run]
    inputs = read_inputs([marked or usage.store], {"where": {"replay": both}, "metric": metric})
    study = prepare(inputs, Options(level=plan.decision.level))
    names = {run.id: name for cell in study.top for name, run in cell.runs.items()}
    labels = [spec.label for spec in plan.models]
    pairs = [(names.get(f"{m}/{ORIGINAL}", ""), names.get(f"{m}/{usage.run}", "")) for m in labels]
    label_of = {original: label for (original, _), label in zip(pairs, labels, strict=True)}
    (panel,) = panels_of(study)
    cells = [panel.whole, *panel.cells] if len(panel.cells) > 1 else panel.cells
    gaps = all_gaps(cells, pairs, Rule(study.options.alpha, 1))
    rows = [row for own in gaps for row in _gaps(own, label_of, overall=own.cell is cells[0])]
    rows = [row if row.part_of else _allowing_for_variants(row, rows) for row in rows]
    overall = [row for row in rows if not row.part_of]
    conclusions = Conclusions.of(study)
    notices = [own.milder() for own in map(conclusions.found, _BEAR_ON_REPLICATION) if own]
    return ScoreReplication(
        usage, changes, conclusions, rows, overall if len(overall) == len(labels) else [],
        options=study.options, notices=notices,
    )  # fmt: skip


def _gaps(gaps: Gaps, label_of: dict[str, str], *, overall: bool) -> Iterator[ReplayGap]:
    cell = gaps.cell
    for row, first in enumerate(gaps.first):
        gap = Mean(gaps.estimate[row], gaps.se[row], gaps.low[row], gaps.high[row], gaps.n[row])
        changed = gaps.ups[row] + gaps.downs[row]
        status: Status = "undecided"
        if gaps.verdicts[row] != UNDECIDED:
            status = "not replicated"
        elif gap.n and gap.n >= LEAST_COVER * cell.sample.n[first]:
            if not changed:
                status = "identical"
            elif max(-gap.low, gap.high) <= TOO_WIDE or not cell.fraction:
                status = "replicated"
        yield ReplayGap(
            label_of[cell.models[first]], cell.key, gaps.means[0][row], gaps.means[1][row], gap,
            changed, status, None if overall else "all variants", cell.unit,
        )  # fmt: skip


def _allowing_for_variants(overall: ReplayGap, rows: Sequence[ReplayGap]) -> ReplayGap:
    """A mean that stands still can hide variants that moved."""
    statuses = {row.status for row in rows if row.model == overall.model}
    if "not replicated" in statuses:
        return overall._replace(status="not replicated")
    if overall.status == "identical" and len(statuses) > 1:
        return overall._replace(status="replicated")
    return overall
