"""The audit of models' results on benchmarks."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from scorecheck.auditing.case import Case, Request
from scorecheck.auditing.joining import joined
from scorecheck.auditing.votes import add_judging
from scorecheck.core.errors import InputError
from scorecheck.core.result import Result
from scorecheck.data import Data
from scorecheck.data.items import Item
from scorecheck.features.compare import compare, overall, power, rank, scores
from scorecheck.features.compare.failures import failures
from scorecheck.features.stability.contests import Contest
from scorecheck.features.stability.panel import varies
from scorecheck.features.stability.stability import stability, survey_of
from scorecheck.study import Study, comparison, prepare
from scorecheck.study.gaps import Gaps, holds_a_pair
from scorecheck.study.leader import leads_in

FEW_MODELS = 5
_MOST_ALIKE = 12  # the leading models whose mistakes are compared
MOST_MODELS = 60  # beyond this, a table of every pair is of no use to a reader


def of_results(inputs: Sequence[Data], request: Request) -> Case:
    options, question, primary = request.options, request.question, request.primary
    study, pairs = _arranged([d for d in inputs if d.responses.height or d.scores.height], request)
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
    compared, gaps, suites = _contest(
        decisive, pairs, ungated if by_mean else question, sections, skipped
    )
    try:
        sections["power"] = power.from_pilot(study, power.Plan(gap=question.margin))
    except InputError as error:
        skipped["power"] = error.cause
    contests: Sequence[Contest] = ()
    try:
        survey = survey_of(study, pairs, question) if varies(study) else None
        rule = question if by_mean else ungated
        sections["stability"] = stability(study, pairs, rule, survey=survey)
        contests = survey.contests if survey else ()
    except InputError as error:
        if by_mean and question.require:
            raise
        skipped["stability"] = error.cause
    _instrument(study, _everyone(study, inputs), request.questions, sections, skipped)
    add_judging(inputs, request, sections, skipped)

    order = ("rank", "compare") if pairs is None and len(study.models) > 2 else ("compare", "rank")
    names = (*["stability"] * by_mean, *order, "scores")
    lead = next(sections[name] for name in names if name in sections)
    # Most logs have no variants and few models, which is not worth lines of every screen.
    told = {
        name: reason for name, reason in skipped.items() if name in ("compare", "rank", "power")
    }
    reasons = {reason: [n for n in told if told[n] == reason] for reason in told.values()}
    findings = (
        *lead.findings,
        *failures(study)[1],
        *_about_keys(sections.get("items")),
        *(sections[name].headline for name in ("arena", "judges") if name in sections),
        *(f"Skipped {' and '.join(names)}. {reason}" for reason, names in reasons.items()),
    )
    result = joined(lead, sections, skipped, findings, options.settings(**vars(question)))
    if lead.analysis == "stability":
        gaps, suites = [each.general for each in contests], []
    joint = None if compared is decisive else compared
    return Case(result, request, inputs, study, pairs, gaps, contests, joint=joint, overall=suites)


def _arranged(inputs: Sequence[Data], request: Request) -> tuple[Study, comparison.Pairs]:
    """Two inputs that share no measure are no baseline and candidate, if each has rivals."""
    question = request.question
    study, pairs = comparison.arrange(inputs, request.options, question)
    if not pairs or question.baseline or question.candidate or question.require:
        return study, pairs
    met = any(holds_a_pair(cell, pairs) for cell in study.top)
    if met or not any(cell.models[1:] for cell in study.top):
        return study, pairs
    return prepare(inputs, request.options), None


def _everyone(study: Study, inputs: Sequence[Data]) -> Study:
    """Naming two models leaves out the others, whose answers still bear on the keys."""
    held = {m for data in inputs if data.responses.height for m in data.responses["model"].unique()}
    return prepare(inputs, study.options) if len(held) >= FEW_MODELS > len(study.models) else study


def _instrument(
    study: Study, whole: Study, questions: Sequence[Item], sections: dict[str, Result],
    skipped: dict[str, str],
) -> None:  # fmt: skip
    """The benchmark itself, where there are models enough to judge it by."""
    if len(study.models) < FEW_MODELS:
        reason = f"This needs {FEW_MODELS} or more models."
        skipped |= dict.fromkeys(("agreement", "similarity"), reason)
        if not questions and whole is study:
            skipped["items"] = reason
            return
    from scorecheck.features.items.items import items
    from scorecheck.features.similarity.similarity import similarity
    from scorecheck.study.item_matrix import item_matrices

    analyses: dict[str, Callable[[], Result]] = {
        "items": lambda: items(item_matrices(whole)[0], questions, study.options, [], logged=False),
        "agreement": lambda: _agreement(study),
    }
    if any("answer" in cell.rows and cell.rows["answer"].count() for cell in study.top):
        analyses["similarity"] = lambda: similarity(study, _MOST_ALIKE)
    if len({cell.key.benchmark for cell in study.top}) < 2:
        skipped.setdefault("agreement", "There is only one benchmark.")
    for name in (name for name in analyses if name not in skipped):
        try:
            sections[name] = analyses[name]()
        except InputError as error:
            skipped[name] = error.cause


def _agreement(study: Study) -> Result:
    from scorecheck.features.agreement import agreement, report  # SciPy is slow to import

    return report.report(agreement.agreement(study))


def _about_keys(items: Result | None) -> list[str]:
    suspect = items and any(row["suspect"] for row in items.tables["summary"])
    return [f"{items.headline} See `scorecheck items`."] if items and suspect else []


def _is_grid(study: Study) -> bool:
    """Whether one benchmark was put in many ways. A harness's two filters stand side by side."""
    own = any(run.harness == "scorecheck" for cell in study.top for run in cell.runs.values())
    alike = len({cell.key[:2] for cell in study.top}) == 1
    judges = {j for cell in study.top if "judge" in cell.rows for j in cell.rows["judge"].unique()}
    return (
        alike
        and (len(study.models) == 1 or any(cell.models[1:] for cell in study.top))
        and len(judges) < 2  # a panel is no sample of prompts
        and len(study.top) > (1 if own else 2)
        and all(cell.itemised.all() for cell in study.top)
    )


def _contest(
    study: Study, pairs: comparison.Pairs, question: comparison.ComparisonOptions,
    sections: dict[str, Result], skipped: dict[str, str],
) -> tuple[Study, list[Gaps], list[Gaps]]:  # fmt: skip
    """The study that was compared, the deciding gaps, and those over any suites that lead."""
    try:
        compared, gaps = comparison.measure(study, pairs, question)
    except InputError as error:
        if question.require:
            raise
        skipped["compare"] = skipped["rank"] = error.cause
        return study, [], []
    if pairs is None and len(study.models) > MOST_MODELS:
        skipped["compare"] = (
            f"{len(study.models)} models make too many pairs to read. Name one with --baseline."
        )
    else:
        sections["compare"] = compare.compare(compared, gaps, question)
    ranked = compared, gaps
    if question.margin or question.require or (pairs is not None and len(study.models) > 2):
        ranked = comparison.measure(study, None, replace(question, margin=None, require=None))
    leads = leads_in(ranked[0], ranked[1][0].rule)
    sections["rank"] = rank.rank(*ranked, leads)
    if pairs is None and len(study.models) > 2:
        suites = [lead.gaps for lead in leads.suites[:1] if leads.by_suite]
        return compared, [lead.gaps for lead in leads.measures], suites
    found = overall.overall_gaps(compared, pairs, gaps[0].rule)
    by_suite = overall.leads(compared, [each.suite for each in found])
    return compared, gaps, [each.main for each in found if by_suite]
