"""Everything that the input supports, led by one verdict, with what was skipped and why."""

from collections.abc import Sequence
from dataclasses import replace

from scorecheck.auditing.answers import answered
from scorecheck.auditing.boards import is_board, of_board
from scorecheck.auditing.case import Case, Request
from scorecheck.auditing.checklist import checklist
from scorecheck.auditing.confirming import unconfirmed
from scorecheck.auditing.joining import joined
from scorecheck.auditing.leakage import with_leakage
from scorecheck.auditing.results import of_results
from scorecheck.auditing.threats import with_threats
from scorecheck.auditing.tries import with_tries
from scorecheck.auditing.votes import of_votes
from scorecheck.core.errors import InputError
from scorecheck.core.reporting import conclude
from scorecheck.core.result import Gate, Result
from scorecheck.data import Data
from scorecheck.features.traces.section import with_traces
from scorecheck.study import comparison, prepare

__all__ = ["Request", "audit"]


def audit(inputs: Sequence[Data], request: Request) -> Result:
    case = _examined(inputs, request)
    others = [each for each in request.evidence if not any(each is s for s in case.result.sections)]
    others += [check for check in request.records or () if check.caveats]
    raised = [c if c.code == "altered" else c.milder() for each in others for c in each.caveats]
    said = [each.headline for each in others if each.analysis.startswith("provenance")]
    case = with_threats(case.adding(sections=others, caveats=raised, findings=said))
    case = with_tries(case)
    result, skipped = _concluded(case), case.result.tables["skipped"]
    more = tuple({"analysis": name, "reason": why} for name, why in request.skipped.items())
    skipped = replace(skipped, rows=(*skipped.rows, *more))
    return replace(result, tables={**result.tables, "skipped": skipped})


def _examined(inputs: Sequence[Data], request: Request) -> Case:
    options, question = request.options, request.question
    if not inputs:
        return _without_results(request)
    if not any(data.responses.height or data.scores.height for data in inputs):
        case = Case(of_votes(inputs, request), request, inputs)
        rated = case.lead.analysis == "arena" or request.evidence
        return with_leakage(case, None) if rated else case
    voted = any(data.votes.height for data in inputs)
    plain = question == comparison.ComparisonOptions() and not (
        request.questions or request.policy or voted
    )
    if plain and is_board(inputs):
        dated = request.exposure.cutoffs or any("cutoff" in data.scores for data in inputs)
        case = Case(of_board(inputs, options), request, inputs)
        return with_leakage(case, prepare(inputs, options) if dated else None)
    case = of_results(inputs, request)
    case = with_leakage(case, case.study)
    return replace(case, result=with_traces(case.result, inputs, options, asked=request.steps))


def _without_results(request: Request) -> Case:
    """Questions, or texts."""
    if request.question.require or request.policy:
        raise InputError("These inputs hold no results to gate.", "Run the models first.")
    found = (each for each in request.evidence if each.analysis.startswith("provenance"))
    sections = {str(place): each for place, each in enumerate(found)}
    if request.questions:
        from scorecheck.features.items.items import items

        own = items([], request.questions, request.options, [], logged=False)
        sections = {"items": own, **sections}
    lead, *rest = sections.values()
    findings = [*lead.findings, *(each.headline for each in rest)]
    case = Case(joined(lead, sections, {}, findings, request.options.settings()), request)
    return with_leakage(case, None) if request.questions else case


def _concluded(case: Case) -> Result:
    result, policy = case.result, case.request.policy
    if result.blocked and not case.lead.blocked:  # by something that the lead did not look at
        what = "this ranking" if case.lead.analysis == "rank" else "this gap"
        headline, _ = conclude(what if case.claims else "this", "", (), result.caveats)
        codes = ", ".join(c.code for c in result.caveats if c.severity == "blocker")
        reason = f"An artefact could change the verdict: {codes}."
        gate = result.gate and Gate(result.gate.rule, False, reason)
        result = replace(result, headline=headline, gate=gate)
    questions, steps = answered(case)
    if not result.blocked and case.section("judges") and unconfirmed(case):
        result = replace(result, headline=f"{result.headline} The gold labels do not confirm it.")
    tables = {"questions": questions}
    if case.request.records is not None:
        tables["checklist"] = checklist(case)
    result = replace(result, next=steps, tables=tables | dict(result.tables))
    if policy is None:
        return result
    from scorecheck.auditing.policy.enforcing import enforced

    return enforced(policy, replace(case, result=result))
