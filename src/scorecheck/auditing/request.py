"""From the options of `audit` to its inputs and its request, and from there to its result."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scorecheck.auditing import evidence, texts
from scorecheck.auditing.case import Request
from scorecheck.auditing.command_lines import Commands
from scorecheck.auditing.declarations import FORMAT, Declarations
from scorecheck.auditing.policy import rules
from scorecheck.auditing.report import report
from scorecheck.auditing.sections import examine
from scorecheck.core.errors import NoResults, UsageError
from scorecheck.core.options import (
    Options,
    Place,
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
from scorecheck.io.files.ahead import parsing_once
from scorecheck.io.inputs import UnscoredTexts, read_results_and_questions, stored_questions
from scorecheck.io.settings import read_settings
from scorecheck.study.comparison import ComparisonOptions
from scorecheck.study.gaps import Requirement
from scorecheck.study.selection import Attempts

_PAGE = "docs/audit.md"
_HASHED = ("items", "probes", "evidence", "declarations", "policy")
_COMPARING = ("baseline", "candidate", "margin", "require")


@parsing_once()
def audit_as_asked(given: list[Any], own: Mapping[str, Any], options: Mapping[str, Any]) -> Result:
    """``own`` holds the options that only `audit` has, and ``options`` those of every analysis."""
    card, corpus, steps = own["card"], spread(own["corpus"]), own["steps"]
    named = [each for name in _HASHED if own[name] is not None for each in spread(own[name])]
    if card is not None:
        protect_inputs([Path(card)], [*given, *named, *corpus])
    stated, policy = Declarations(), None
    if own["declarations"] is not None:
        stated = read_settings(own["declarations"], Declarations, FORMAT, _PAGE)
    if own["policy"] is not None:
        policy = read_settings(own["policy"], rules.Policy, rules.FORMAT, _PAGE)
    shared = _options(policy, options)
    question = _question(policy, **{name: own[name] for name in _COMPARING})
    best_of = stated.attempts if own["best_of"] is None else own["best_of"]
    exposure = declared(
        own["cutoff"] or stated.cutoff,
        own["published"] or stated.published,
        own["private"] or stated.private,
    )
    if exposure.private and exposure.published:
        raise UsageError("A private test has no date of publication.", "Leave out one of the two.")

    slices = policy.slices if policy else ()
    sliced = [each.column for each in slices if each.column not in RESPONSES]
    kinds = texts.by_kind(given, options.get("column") or {})
    commands = Commands(given, options, {**own, "card": None}, [*kinds.rest])
    results, questions = _read(
        kinds, {**options, "keep": sliced}, own["items"], card, whole=steps or bool(sliced)
    )
    if policy and results:
        results = without_measures(results, [each.name for each in policy.measures if each.ignore])
    questions = questions or (stored_questions(kinds.rest) if results else [])
    of_texts, skipped = texts.examined(kinds, options, alone=not (results or questions))
    references = several(own["reference"])
    found = [
        *(evidence.section_from_result(each, shared) for each in of_texts),
        *evidence.contamination_sections(
            results, questions, shared, references, corpus, own["probes"]
        ),
        *evidence.saved(spread(own["evidence"]), results, questions, shared),
    ]
    request = Request(
        shared,
        replace(question, sequential=own["sequential"]),
        commands,
        questions=questions,
        steps=steps,
        exposure=exposure,
        attempts=Attempts.of(best_of),
        statements=stated.statements,
        evidence=found,
        skipped=skipped,
        stores=evidence.verified_stores(results),
        policy=policy,
    )
    result = noting(report(examine(results, request)), options, best_of=best_of)
    if card is None:
        return result
    return _with_card(result, Path(card), [*given, *named], commands.audit(card=card))


def audit_store(
    store: Path, inputs: Sequence[Data], options: Options, question: ComparisonOptions,
    primary: str | None,
) -> Result:  # fmt: skip
    """The audit with which a run ends. ``primary`` is the variant that its plan decides by."""
    commands = Commands(
        [store], own={"baseline": question.baseline, "candidate": question.candidate}
    )
    return report(examine(inputs, Request(options, question, commands, primary, stores=None)))


def _read(
    found: texts.InputKinds,
    options: Mapping[str, Any],
    items: Any,
    card: Place | None,
    *,
    whole: bool,
) -> tuple[list[Data], list[Item]]:
    """Read the results and the questions. Inputs that prove to have no scores join the texts."""
    has_texts = bool(found.texts or found.dated)
    if has_texts and not found.rest and items is None:
        return [], []
    leave_out = set(found.files)
    for folder in (Path(each) for each in found.rest if card and isinstance(each, str | Path)):
        if (own := Path(str(card)).resolve()).is_relative_to(folder.resolve()):
            leave_out.add(folder / own.relative_to(folder.resolve()))
    try:
        return read_results_and_questions(
            found.rest, {**options, "leave_out": frozenset(leave_out)}, items, None, whole=whole
        )
    except NoResults as error:
        if isinstance(error, UnscoredTexts) or "output" in (options.get("column") or {}):
            found.texts += found.rest
        elif not has_texts or not all(_only_describes(each, found) for each in found.rest):
            raise
        return [], []


def _only_describes(given: Any, found: texts.InputKinds) -> bool:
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
    inputs = Table.of("Inputs", columns, hashes_of(read, {card.resolve()}), sparse=True)
    result = replace(
        result,
        tables={**result.tables, "inputs": inputs},
        settings={**result.settings, "command": command},
    )
    with writing([card]) as (draft,):
        draft.write_bytes(render(result).encode())
    return result
