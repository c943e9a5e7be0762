"""Whose attempts count, how many there were, and what is left of the result after them."""

import re

import numpy as np

from scorecheck.auditing.case import Case
from scorecheck.core.errors import InputError
from scorecheck.features.arena.arena import Arena
from scorecheck.features.boards.decide import Decision
from scorecheck.features.compare.best_of import Selection
from scorecheck.features.stability.stability import Stability
from scorecheck.study import prepare
from scorecheck.study.selection import Attempts

_NUMBERED = re.compile(
    r"(?i)(?<![a-z])(ckpt|checkpoint|step|epoch|iter|seed|try|trial|run)[-_ ]?\d+"
)


def _field(case: Case) -> tuple[list[str], list[str]]:
    """Every model, and those whose showing the verdict is about."""
    if not (study := case.study):
        arena, decision = case.get(Arena), case.get(Decision)
        models = arena.models if arena else [c.model for c in decision.choices] if decision else []
        return models, models[:1]
    held = sorted({model for data in case.inputs for model in data.values("model")})
    studied = {
        *study.models,
        *(own.model for own in study.systems.values() if own.name in study.models),
    }
    everyone = [*study.models, *(model for model in held if model not in studied)]
    if case.pairs:
        return everyone, [*dict.fromkeys(candidate for _, candidate in case.pairs)]
    return everyone, [*dict.fromkeys(cell.models[cell.best_first[0]] for cell in study.top)]


def uncounted(case: Case) -> list[str]:
    """The deciding models that the stated attempts say nothing of. A misspelt name is an error."""
    (everyone, deciding), stated = _field(case), case.request.attempts
    if stated is None or not everyone:
        return deciding
    named = {*stated.counted(everyone, -1), *([] if stated.of_prompts else stated.among(everyone))}
    if None in stated.counts or stated.of_prompts:
        return []
    return [model for model in deciding if everyone.index(model) not in named]


def siblings(case: Case) -> list[str]:
    """The checkpoints or seeds, by their names, of which the named candidate is one."""
    everyone, deciding = _field(case)
    if not case.pairs or deciding[1:] or not _NUMBERED.search(name := deciding[0]):
        return []
    rivals, stem = {baseline for baseline, _ in case.pairs}, _NUMBERED.sub(r"\1", name)
    found = [m for m in everyone if m not in rivals and _NUMBERED.sub(r"\1", m) == stem]
    return found if found[1:] else []


def selection(case: Case) -> Selection | None:
    """The correction of the scores for their attempts. None if there is none to make."""
    attempts, left_out = case.request.attempts, uncounted(case)
    if not (study := case.study):
        return None
    stated = 0 if left_out or not attempts else max(attempts.counts.values(), default=np.inf)
    if (seen := len(siblings(case))) > stated:  # nobody can have tried fewer than are here
        attempts = Attempts({None: seen}, ())
    if attempts is None or attempts.single:
        return None
    gaps, whole = [*{id(gap.gaps): gap.gaps for gap in case.claims}.values()], study
    try:
        if gaps and (attempts.patterns or {*attempts.counts} - {None}):
            whole = prepare(case.inputs, study.options)
        if (
            gaps
            and attempts.patterns
            and not attempts.of_prompts
            and isinstance(case.lead, Stability)
        ):
            attempts = Attempts({None: len(attempts.among(whole.models))}, ())
        if not set(study.models) <= set(whole.models):  # two inputs name their runs apart
            whole = study
        return Selection.of(study, gaps, attempts, whole=whole, sided=case.pairs is not None)
    except InputError:  # a score with no known error
        return None


def most_attempts(case: Case) -> int:
    deciding, found = _field(case)[1], case.get(Selection)
    winners = found.winners if found else ()
    own = [each for each in winners if each.model in deciding or each.correction.attempts]
    return max((each.correction.number for each in own), default=1)
