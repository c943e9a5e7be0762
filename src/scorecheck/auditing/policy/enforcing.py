"""A policy against an audit: a row for each rule, and one gate."""

from collections.abc import Iterator
from dataclasses import replace

from scorecheck.auditing import answers
from scorecheck.auditing.case import Case
from scorecheck.auditing.policy import measures
from scorecheck.auditing.policy.measures import Outcome
from scorecheck.auditing.policy.rules import Policy
from scorecheck.auditing.tries import most_tries
from scorecheck.core import wording
from scorecheck.core.checks import every_check
from scorecheck.core.errors import UsageError, check_among, suggest
from scorecheck.core.result import Column, Gate, Result, Table
from scorecheck.data.measures import names_for
from scorecheck.study.gate import missed_loss

_COLUMNS = (
    Column("rule", "text", brief=True),
    Column("status", "verdict", brief=True),
    Column("evidence", "text", brief=True),
)


def enforced(policy: Policy, case: Case) -> Result:
    result = case.result
    outcomes = [*_of_scores(policy, case), *_of_caveats(policy, case)]
    failed = [each for each in outcomes if not each.passed]
    reason = f"All {len(outcomes):,} rules hold." if outcomes[1:] else "There is no blocker."
    lenient = [
        (each, row)
        for each in (*case.gaps, *(gaps for outcome in outcomes for gaps in outcome.gaps))
        if each.rule.require == "not-clearly-worse"
        for row in range(len(each))
    ]
    if (study := case.joint or case.study) and lenient:
        whole = [(each, row) for each, row in lenient if each.cell in study.top]
        missed = missed_loss(study, whole or lenient, "" if whole else " in a slice")
        reason = f"{reason} {missed}".strip()
    if failed:
        others = wording.listing([each.rule for each in failed[1:]])
        reason = (
            f"{failed[0].rule}: {failed[0].evidence}{f' Also failed: {others}.' * bool(others)}"
        )
    rows = [
        {"rule": each.rule, "status": "pass" if each.passed else "fail", "evidence": each.evidence}
        for each in sorted(outcomes, key=lambda each: each.passed)
    ]
    tables = {name: result.tables[name] for name in ("questions", "checklist")}
    tables["policy"] = Table.of("The policy's rules", _COLUMNS, rows)
    if failed and not result.blocked:
        step = f"See to the rule that failed: {failed[0].rule}."
        result = replace(
            result,
            headline=f"The policy fails on {wording.count(len(failed), 'rule')}. {result.headline}",
            next=(step, *result.next)[: answers.MOST_STEPS],
        )
    return replace(
        result, gate=Gate("policy", not failed, reason), tables=tables | dict(result.tables)
    )


def _of_scores(policy: Policy, case: Case) -> Iterator[Outcome]:
    study, question = case.joint or case.study, case.request.question
    if study is None:
        free = ("forbid", "accept", "must_be_ok", "level")
        if policy != Policy(**{name: getattr(policy, name) for name in free}):
            raise UsageError(
                "The policy has rules about scores, and these are votes.",
                "Keep only forbid and must_be_ok.",
            )
        return
    pairs = case.pairs or ()
    if policy.relative and not pairs:
        raise UsageError(
            "The policy compares a candidate with a baseline, and none is named.",
            "Pass two inputs, or give `baseline` in the policy.",
        )
    models = [*dict.fromkeys(candidate for _, candidate in pairs)] or study.models
    tries = most_tries(case)
    known = {name for cell in study.top for name in names_for(cell.key[:2])}
    for own in policy.measures:
        check_among("metric or benchmark named", None if own.ignore else own.name, sorted(known))
    yield from measures.absences(study, models, pairs)
    if question.require and (gate := case.result.gate):
        margin = f", margin = {question.margin:g}" if question.margin else ""
        rule = "each measure's rule" if question.measures else f"{question.require}{margin}"
        yield Outcome(rule, gate.passed, gate.reason)
    yield from measures.floors(study, policy, models, tries)
    if policy.must_pass:
        yield measures.must_pass(study, models, [*map(str, policy.must_pass)])
    for each in policy.slices:
        yield from measures.slices(study, each, models, pairs, tries)
    everyone = [*dict.fromkeys([*models, *(baseline for baseline, _ in pairs)])]
    if policy.min_items:
        rule = f"min_items = {policy.min_items}"
        yield measures.min_items(study, study.top, everyone, policy.min_items, rule)
    if policy.min_repeats:
        yield measures.min_repeats(study, everyone, policy.min_repeats)
    yield from measures.spending(study, policy, models, pairs)


def _of_caveats(policy: Policy, case: Case) -> Iterator[Outcome]:
    caveats = case.result.caveats
    blockers = [caveat.message for caveat in caveats if caveat.severity == "blocker"]
    yield Outcome("no blocker", not blockers, blockers[0] if blockers else "None was raised.")
    known = sorted(
        {
            "lower_is_better",
            *(each.code for each in every_check()),
            *answers.CODES,
            "undecided",
            "contamination",
            "unconfirmed",
            "unchecked_dissent",
            *(c.code for c in caveats),
            "warning",
        }
    )
    for code in policy.forbid:
        if code not in known:
            cause = f"The policy forbids {code!r}, which is no caveat that it can forbid."
            raise UsageError(cause, suggest(code, known))
        raised = [c.message for c in caveats if code in (c.code, c.severity)]
        raised += [
            row["evidence"] for row in case.result.tables["questions"] if row["code"] == code
        ]
        yield Outcome(f"forbid {code}", not raised, raised[0] if raised else "It was not raised.")
    questions = {row["key"]: row for row in case.result.tables["questions"]}
    for key in policy.must_be_ok:
        if key not in questions:
            raise UsageError(f"No question has the key {key!r}.", suggest(key, questions))
        status, evidence = questions[key]["status"], questions[key]["evidence"]
        passed = status in ("ok", "not_applicable")
        yield Outcome(f"must_be_ok {key}", passed, f"It is {status}. {evidence}")
