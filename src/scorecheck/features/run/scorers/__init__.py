"""Choosing a plan's scorer, and checking before any request that the items suit it."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from scorecheck.core.errors import InputError
from scorecheck.data.items import Item
from scorecheck.data.templates import accepted
from scorecheck.features.run.planning.plan import NO_SCORER, Plan, Scoring
from scorecheck.features.run.prompts import Shown
from scorecheck.features.run.scorers import answers, structured
from scorecheck.features.run.scorers.answers import Grade, Scorer
from scorecheck.marking.numerals import as_number
from scorecheck.models.functions import Function, Functions, called, described, parameters_of
from scorecheck.models.messages import Reply, calls_in

_OPEN_ENDED = " For open-ended items, add --judge MODEL, or --scorer none to collect the texts."


def scorer_for(scoring: Scoring, functions: Functions) -> Scorer:
    built_in: dict[str, Scorer] = {
        "choice": answers.prose,
        "number": answers.prose,
        "short": answers.prose,
        "regex": partial(answers.regex, pattern=scoring.pattern),
        "json": partial(structured.json_value, schema=scoring.json_schema),
        "tool": structured.tool_call,
        NO_SCORER: lambda shown, reply, lenient: Grade(None),
    }
    name = str(scoring.scorer)
    return built_in.get(name) or partial(_own, functions.get(name))


def _own(function: Function, shown: Shown, reply: Reply, lenient: bool) -> Grade:
    """``function(reply, item)``, or ``function(reply, gold)`` if it names its argument so."""
    item, gold, names = shown.item, shown.key, parameters_of(function)
    row = {**item.fields, "item": item.id, "question": item.question, "gold": gold}
    row |= {"choices": list(shown.choices), "messages": list(item.messages)}
    second = gold if names[1:2] and names[1] in ("gold", "expected", "target", "reference") else row
    extra = {"tool_calls": list(reply.tool_calls)} if "tool_calls" in names else {}
    arguments = [reply.text or ""] if len(names) == 1 else [reply.text or "", second]
    try:
        returned = called(function, *arguments, **extra)
    except Exception as error:  # the user's code may raise anything
        return Grade(None, error=f"The scorer raised {described(error)}")
    fields: Mapping[str, Any] = returned if isinstance(returned, Mapping) else {"score": returned}
    score, texts = fields.get("score"), [fields.get(name) for name in ("answer", "failure")]
    answer, failure = (None if each is None else str(each)[:200] for each in texts)
    if score is None:
        return Grade(0, answer, failure, unparsed=failure is None)
    if isinstance(score, str) or not hasattr(score, "__float__") or not math.isfinite(score):
        return Grade(None, error=f"The scorer returned {score!r:.60}, which is not a number")
    return Grade(float(score), answer, failure)


def check_items(plan: Plan, items: Sequence[Item]) -> None:
    scoring = plan.scoring
    for item in (item for item in items if scoring.grades(item) or not plan.judges):
        try:
            _check(scoring, item)
        except (ValueError, re.error) as error:
            cause = f"Item {item.id!r} does not suit the {scoring.scorer} scorer: {error}."
            hint = (
                "Mend the item, name its key with --column gold=NAME, or choose another --scorer."
            )
            raise InputError(cause, hint + _OPEN_ENDED if item.gold is None else hint) from None


def _check(scoring: Scoring, item: Item) -> None:
    name = scoring.scorer
    if name == "choice" and not item.choices:
        raise ValueError("it has no choices")
    if name in ("number", "short", "json", "tool") and item.choices:
        raise ValueError("it has choices")
    keyed_by_pattern = name == "regex" and not scoring.pattern
    if item.gold is None and (name in ("number", "short") or keyed_by_pattern):
        raise ValueError("it has no gold answer")
    if name == "number" and None in map(as_number, accepted(item.gold)):
        raise ValueError(f"its key {item.gold!r:.40} is not a number")
    if keyed_by_pattern:
        for pattern in accepted(item.gold):
            re.compile(pattern)
    if name == "json" and (schema := structured.schema_for(item.schema, scoring.json_schema)):
        structured.validator(schema)
    if name == "tool":
        offered = [tool["function"]["name"] for tool in item.tools]
        for wanted, _ in calls_in(item.gold):
            if offered and wanted not in offered:
                raise ValueError(f"it expects a call of {wanted!r}, which is not among its tools")
