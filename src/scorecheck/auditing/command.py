"""The public function that runs every analysis that the input supports."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from scorecheck import auditing
from scorecheck.auditing import evidence as gathering
from scorecheck.auditing import texts as audit_texts
from scorecheck.auditing.command_lines import Commands
from scorecheck.auditing.declarations import FORMAT, Declarations
from scorecheck.auditing.policy import rules
from scorecheck.core.errors import NoResults, UsageError
from scorecheck.core.options import (
    BestOf,
    Common,
    Dates,
    Input,
    Options,
    Place,
    Require,
    flat,
    noting,
    options_of,
    several,
    spread,
)
from scorecheck.core.output import writing
from scorecheck.core.result import Column, Result, Table
from scorecheck.data import Data
from scorecheck.data.items import Item
from scorecheck.data.schema import RESPONSES
from scorecheck.data.select import without_measures
from scorecheck.features.contamination.dates.exposure import declared
from scorecheck.io import protect_inputs
from scorecheck.io.inputs import OnlyTexts, read_both, stored_questions
from scorecheck.io.settings import read_settings
from scorecheck.study.comparison import ComparisonOptions
from scorecheck.study.gaps import Requirement
from scorecheck.study.selection import Attempts

_PAGE = "docs/audit.md"
_HASHED = ("items", "probes", "evidence", "declarations", "policy")


def audit(
    *inputs: Input,
    baseline: str | None = None,
    candidate: str | None = None,
    margin: float | None = None,
    require: Require | None = None,
    sequential: bool = False,
    items: Any = None,
    steps: bool = False,
    best_of: BestOf | None = None,
    cutoff: Dates | None = None,
    published: Dates | None = None,
    private: bool = False,
    reference: str | Sequence[str] = (),
    corpus: Place | Sequence[Place] = (),
    probes: Any = None,
    evidence: Result | Place | Sequence[Result | Place] = (),
    declarations: Place | Mapping[str, Any] | None = None,
    policy: Place | Mapping[str, Any] | None = None,
    card: Place | None = None,
    **options: Unpack[Common],
) -> Result:
    """One verdict on any mix of logs, stores, leaderboards, votes and texts.

    Tables ``questions`` and ``checklist``; each analysis that the input supports is one of the
    ``sections``, and table ``skipped`` has the rest. ``evidence`` is the results of checks that
    were run apart. ``declarations`` and ``policy`` are TOML files, or the same as dictionaries;
    with a policy, the result's ``gate`` says whether it held. ``card`` names a Markdown file to
    write.

    >>> rows = [dict(model=m, item=i, score=i % n > 0) for m, n in [("a", 2), ("b", 9)]
    ...         for i in range(300)]
    >>> audit(rows, baseline="a", policy={"require": "better", "min_items": 500}).gate.reason
    'min_items = 500: b has 300 scored items; 2 of 2 fail.'
    """
    own = {name: value for name, value in locals().items() if name not in ("inputs", "options")}
    given = flat(inputs)
    named = [each for name in _HASHED if own[name] is not None for each in spread(own[name])]
    if card is not None:
        protect_inputs([Path(card)], [*given, *named, *spread(corpus)])
    stated = Declarations()
    if declarations is not None:
        stated = read_settings(declarations, Declarations, FORMAT, _PAGE)
    rule = None if policy is None else read_settings(policy, rules.Policy, rules.FORMAT, _PAGE)
    shared = _options(rule, options)
    question = _question(
        rule, baseline=baseline, candidate=candidate, margin=margin, require=require
    )
    question = replace(question, sequential=sequential)
    best_of = stated.attempts if best_of is None else best_of
    exposure = declared(
        cutoff or stated.cutoff, published or stated.published, private or stated.private
    )

    if exposure.private and exposure.published:
        raise UsageError("A private test has no date of publication.", "Leave out one of the two.")
    sliced = [each.column for each in (rule.slices if rule else ()) if each.column not in RESPONSES]
    texts = audit_texts.sort(given, options.get("column") or {})
    commands = Commands(given, options, own | {"card": None}, [*texts.rest])
    results, questions = _read(
        texts, {**options, "keep": sliced}, items, card, whole=steps or bool(sliced)
    )
    if rule and results:
        results = without_measures(results, [each.name for each in rule.measures if each.ignore])
    questions = questions or (stored_questions(texts.rest) if results else [])
    found, skipped = audit_texts.examined(texts, options, alone=not (results or questions))
    found += [
        *gathering.checks(results, questions, shared, several(reference), spread(corpus), probes),
        *gathering.saved(spread(evidence), results, questions),
    ]
    request = auditing.Request(
        shared,
        question,
        commands,
        questions=questions,
        steps=steps,
        exposure=exposure,
        tries=Attempts.of(best_of),
        statements=stated.statements,
        evidence=found,
        skipped=skipped,
        records=gathering.records(results),
        kinship=gathering.kinship(found),
        policy=rule,
    )
    result = noting(auditing.audit(results, request), options, best_of=best_of)
    if card is None:
        return result
    return _with_card(result, Path(card), [*given, *named], commands.audit(card=card))


def _read(
    found: audit_texts.Sorted,
    options: Mapping[str, Any],
    items: Any,
    card: Place | None,
    *,
    whole: bool,
) -> tuple[list[Data], list[Item]]:
    """What turns out to hold only texts joins the texts."""
    texts = bool(found.texts or found.dated)
    if texts and not found.rest and items is None:
        return [], []
    leave_out = set(found.files)
    for folder in (Path(each) for each in found.rest if card and isinstance(each, str | Path)):
        if (own := Path(str(card)).resolve()).is_relative_to(folder.resolve()):
            leave_out.add(folder / own.relative_to(folder.resolve()))
    try:
        return read_both(
            found.rest, {**options, "leave_out": frozenset(leave_out)}, items, None, whole=whole
        )
    except NoResults as error:
        if isinstance(error, OnlyTexts) or "output" in (options.get("column") or {}):
            found.texts += found.rest
        elif not texts or not all(_only_describes(each, found) for each in found.rest):
            raise
        return [], []


def _only_describes(given: Any, found: audit_texts.Sorted) -> bool:
    """Whether it is a table of families, or a folder that the texts came from."""
    inside = isinstance(given, str | os.PathLike) and any(
        path.is_relative_to(given) for path in found.files
    )
    return inside or any(given is each for each in found.families)


def _options(policy: rules.Policy | None, options: Mapping[str, Any]) -> Options:
    """Under a policy, only the policy may set what could turn a fail into a pass."""
    given = options_of(options)
    if policy is None:
        return given
    guarded = ("level", "accept", "lower_is_better", "higher_is_better")
    own = {name: getattr(policy, name) for name in guarded}
    for name, stated in own.items():
        value = getattr(given, name)
        if options.get(name) and not (
            value == stated if name == "level" else {*value} <= {*stated}
        ):
            cause = f"--{name.replace('_', '-')} could loosen the policy."
            raise UsageError(cause, f"Set `{name}` in the policy instead.")
    return replace(given, **own)


def _question(policy: rules.Policy | None, **asked: Any) -> ComparisonOptions:
    """An option may add to a policy, but not loosen it."""
    for name, value in asked.items() if policy else ():
        stated = getattr(policy, "comparison" if name == "require" else name)
        if None not in (value, stated) and value != stated:
            cause = f"--{name} is {value}, and the policy says {stated}."
            raise UsageError(cause, "Leave out the option, or change the policy.")
        asked[name] = stated if value is None else value
    measures = {
        each.name: Requirement(require=each.comparison, margin=each.margin)
        for each in (policy.measures if policy else ())
        if each.comparison
    }
    return ComparisonOptions(**asked, measures=measures or None)


def _with_card(result: Result, card: Path, read: Sequence[Any], command: str) -> Result:
    from scorecheck.auditing.hashes import hashes_of
    from scorecheck.render.card import render

    columns = Column("file", "text"), Column("bytes", "count"), Column("sha256", "text")
    inputs = Table.of("Inputs", columns, hashes_of(read, {card.resolve()}))
    result = replace(
        result,
        tables={**result.tables, "inputs": inputs},
        settings={**result.settings, "command": command},
    )
    with writing([card]) as (draft,):
        draft.write_bytes(render(result).encode())
    return result
