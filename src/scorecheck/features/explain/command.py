"""The command `explain`."""

from itertools import groupby

from scorecheck.core.command import Topic, command
from scorecheck.core.result import Column, Result, Table

_COLUMNS = (
    Column("code", "text", brief=True),
    Column("question", "text", brief=True),
    Column("raised_when", "text"),
)


@command(Topic.START, "What does this caveat mean?", "empty_replies", takes="[CODE]")
def explain(code: str | None = None) -> Result:
    """When a caveat is raised, why it matters, and an example. With no code, table ``codes``.

    >>> explain("ceiling").headline
    'ceiling: A score is 95% or more, on ten or more items.'
    """
    from scorecheck.core.checks import declared, every_check

    checks = sorted(every_check(), key=lambda each: each.code)
    if code is None:
        usual = [next(same) for _, same in groupby(checks, lambda each: each.code)]
        rows = (
            {"code": each.code, "question": each.question.value, "raised_when": each.paragraphs[0]}
            for each in usual
        )
        headline = f"There are {len(usual)} codes of caveats."
        step = "Name one, as in `scorecheck explain empty_replies`; or add --details for all."
        return Result(
            "explain", headline, {"codes": Table.of("Codes", _COLUMNS, rows)}, next=(step,)
        )
    question = declared(code).question.value
    first, *others = (each for each in checks if each.code == code)
    findings = list(first.paragraphs[1:])
    for other in others:
        findings += [f"Also: {other.paragraphs[0]}", *other.paragraphs[1:]]
    findings.append(f"It bears on the question: {question}")
    return Result("explain", f"{code}: {first.paragraphs[0]}", findings=tuple(findings))
