"""Everything that the input supports, led by one verdict, with what was skipped and why."""

from collections.abc import Sequence
from dataclasses import replace

from scorecheck.analyses.options import Options
from scorecheck.analyses.scores import compare, power, rank, scores
from scorecheck.errors import InputError
from scorecheck.result import SEVERITIES, Column, Result, Table
from scorecheck.tables import Data

MOST_MODELS = 60  # beyond this, a table of every pair is of no use to a reader


def audit(inputs: Sequence[Data], options: Options, question: compare.Question) -> Result:
    study, pairs = compare.arrange(inputs, options, question)
    sections = {"scores": scores.scores(study)}
    skipped = {}
    try:
        compared, gaps = compare.measure(study, pairs, question)
    except InputError as error:
        if question.require:
            raise
        skipped["compare"] = skipped["rank"] = error.cause
    else:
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
    try:
        sections["power"] = power.from_pilot(study, power.Plan(gap=question.margin))
    except InputError as error:
        skipped["power"] = error.cause

    order = ("rank", "compare") if pairs is None and len(study.models) > 2 else ("compare", "rank")
    lead = next(sections[name] for name in (*order, "scores") if name in sections)
    # The lead's caveats are graded against its verdict. Others add only what it did not look at.
    caveats = {caveat.code: caveat for caveat in lead.caveats}
    for caveat in (caveat for section in sections.values() for caveat in section.caveats):
        milder = replace(caveat, severity="warning") if caveat.severity == "blocker" else caveat
        caveats.setdefault(caveat.code, milder)
    ordered = sorted(caveats.values(), key=lambda caveat: SEVERITIES.index(caveat.severity))
    columns = [Column("analysis", "label", brief=True), Column("reason", "text", brief=True)]
    rows = [{"analysis": name, "reason": reason} for name, reason in skipped.items()]
    reasons = {reason: [n for n in skipped if skipped[n] == reason] for reason in skipped.values()}
    return Result(
        analysis="audit",
        headline=lead.headline,
        tables={"skipped": Table.of("Skipped", columns, rows)},
        caveats=tuple(ordered),
        findings=(
            *lead.findings,
            *(f"Skipped {' and '.join(names)}. {reason}" for reason, names in reasons.items()),
        ),
        next=lead.next,
        gate=sections["compare"].gate if "compare" in sections else None,
        method="Each section gives its own method.",
        settings=options.settings(**vars(question)),
        sections=(lead, *(section for section in sections.values() if section is not lead)),
    )
