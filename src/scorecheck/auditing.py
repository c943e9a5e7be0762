"""Everything that the input supports, led by one verdict, with what was skipped and why."""

from collections.abc import Sequence
from dataclasses import replace

from scorecheck.analyses.options import Options
from scorecheck.analyses.scores import compare, power, rank, scores
from scorecheck.analyses.scores.failures import failures
from scorecheck.analyses.stability.stability import stability
from scorecheck.analyses.study import Study
from scorecheck.errors import InputError
from scorecheck.result import SEVERITIES, Column, Result, Table
from scorecheck.tables import Data

MOST_MODELS = 60  # beyond this, a table of every pair is of no use to a reader


def audit(
    inputs: Sequence[Data], options: Options, question: compare.Question, primary: str | None = None
) -> Result:
    """``primary`` is the variant that a plan decides by, or ``all`` for their mean."""
    study, pairs = compare.arrange(inputs, options, question)
    sections, skipped = {"scores": scores.scores(study)}, dict[str, str]()
    by_mean = _is_grid(study) and (primary == "all" or (primary is None and not question.require))
    decisive = study
    if primary not in (None, "all"):
        decisive = replace(
            study, cells=[c for c in study.cells if c.key.variant == primary] or study.cells
        )
        sections["scores"] = (
            sections["scores"] if len(study.models) > 1 else scores.scores(decisive)
        )
    ungated = replace(question, require=None)
    _contest(decisive, pairs, ungated if by_mean else question, sections, skipped)
    try:
        sections["power"] = power.from_pilot(study, power.Plan(gap=question.margin))
    except InputError as error:
        skipped["power"] = error.cause
    try:
        sections["stability"] = stability(study, pairs, question if by_mean else ungated)
    except InputError as error:
        if by_mean and question.require:
            raise
        skipped["stability"] = error.cause

    order = ("rank", "compare") if pairs is None and len(study.models) > 2 else ("compare", "rank")
    names = (*["stability"] * by_mean, *order, "scores")
    lead = next(sections[name] for name in names if name in sections)
    # The lead's caveats are graded against its verdict. Others add only what it did not look at.
    caveats = {caveat.code: caveat for caveat in lead.caveats}
    for caveat in (caveat for section in sections.values() for caveat in section.caveats):
        milder = replace(caveat, severity="warning") if caveat.severity == "blocker" else caveat
        caveats.setdefault(caveat.code, milder)
    ordered = sorted(caveats.values(), key=lambda caveat: SEVERITIES.index(caveat.severity))
    columns = [Column("analysis", "label", brief=True), Column("reason", "text", brief=True)]
    rows = [{"analysis": name, "reason": reason} for name, reason in skipped.items()]
    # Most logs have no variants, which is not worth two lines of every screen.
    told = {name: reason for name, reason in skipped.items() if name != "stability"}
    reasons = {reason: [n for n in told if told[n] == reason] for reason in told.values()}
    findings = (
        *lead.findings,
        *failures(study)[1],
        *(f"Skipped {' and '.join(names)}. {reason}" for reason, names in reasons.items()),
    )
    return Result(
        analysis="audit",
        headline=lead.headline,
        tables={"skipped": Table.of("Skipped", columns, rows)},
        caveats=tuple(ordered),
        findings=tuple(dict.fromkeys(findings)),
        next=lead.next,
        gate=next((section.gate for section in sections.values() if section.gate), None),
        method="Each section gives its own method.",
        settings=options.settings(**vars(question)),
        sections=(lead, *(section for section in sections.values() if section is not lead)),
    )


def _is_grid(study: Study) -> bool:
    """Whether one benchmark was put in many ways. A harness's two filters stand side by side."""
    own = any(run.harness == "scorecheck" for cell in study.top for run in cell.runs.values())
    alike = len({cell.key[:2] for cell in study.top}) == 1
    return (
        alike
        and len(study.top) > (1 if own else 2)
        and all(cell.itemised.all() for cell in study.top)
    )


def _contest(
    study: Study, pairs: compare.Pairs, question: compare.Question, sections: dict[str, Result],
    skipped: dict[str, str],
) -> None:  # fmt: skip
    try:
        compared, gaps = compare.measure(study, pairs, question)
    except InputError as error:
        if question.require:
            raise
        skipped["compare"] = skipped["rank"] = error.cause
        return
    if pairs is None and len(study.models) > MOST_MODELS:
        skipped["compare"] = (
            f"{len(study.models)} models make too many pairs to read. Name one with "
            "--baseline, or run `scorecheck compare`."
        )
    else:
        sections["compare"] = compare.compare(compared, gaps, question)
    if question.margin or (pairs is not None and len(study.models) > 2):
        compared, gaps = compare.measure(study, None, replace(question, margin=None))
    sections["rank"] = rank.rank(compared, gaps)
