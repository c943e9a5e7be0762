"""Whose attempts count, how many there were, and what is left of the result after them."""

import re
from dataclasses import replace

import numpy as np

from scorecheck.auditing.case import Case
from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.core.reporting import KEY
from scorecheck.features.compare.best_of import Chosen, corrected
from scorecheck.study import Study, prepare, selection
from scorecheck.study.selection import Attempts

_TRY = re.compile(r"(?i)(?<![a-z])(ckpt|checkpoint|step|epoch|iter|seed|try|trial|run)[-_ ]?\d+")


def _field(case: Case) -> tuple[list[str], list[str]]:
    """Every model, and those whose showing the verdict is about."""
    if not (study := case.study):
        rows = case.rows("arena", "ratings") or case.rows("decide", "choices")
        models = [*dict.fromkeys(row["model"] for row in rows)]
        return models, models[:1]
    frames = (f for data in case.inputs for f in (data.responses, data.scores) if f.height)
    held = sorted({model for frame in frames for model in frame["model"].unique()})
    bare = {model.split(" (")[0] for model in study.models}
    everyone = [*study.models, *(model for model in held if model not in {*bare, *study.models})]
    if case.pairs:
        return everyone, [*dict.fromkeys(candidate for _, candidate in case.pairs)]
    return everyone, [*dict.fromkeys(cell.models[cell.best_first[0]] for cell in study.top)]


def uncounted(case: Case) -> list[str]:
    """The deciding models that the stated tries say nothing of. A misspelt name is an error."""
    (everyone, deciding), tries = _field(case), case.request.tries
    if tries is None or not everyone:
        return deciding
    named = {*tries.counted(everyone, -1), *([] if tries.of_prompts else tries.among(everyone))}
    if None in tries.counts or tries.of_prompts:
        return []
    return [model for model in deciding if everyone.index(model) not in named]


def siblings(case: Case) -> list[str]:
    """The checkpoints or seeds, by their names, of which the named candidate is one."""
    everyone, deciding = _field(case)
    if not case.pairs or deciding[1:] or not _TRY.search(name := deciding[0]):
        return []
    rivals = {baseline for baseline, _ in case.pairs}
    stem = _TRY.sub(r"\1", name)
    found = [m for m in everyone if m not in rivals and _TRY.sub(r"\1", m) == stem]
    return found if found[1:] else []


def with_tries(case: Case) -> Case:
    tries, left_out = case.request.tries, uncounted(case)
    if not (study := case.study):
        return case
    seen = len(siblings(case))
    stated = 0 if left_out or not tries else max(tries.counts.values(), default=np.inf)
    if seen > stated:  # nobody can have tried fewer than are here
        tries = Attempts({None: seen}, ())
    if tries is None or tries.single:
        return case
    try:
        chosen = _corrected(case, study, tries)
    except InputError:  # a score with no known error
        return case
    case = case.adding(caveats=chosen.caveats, urgent=chosen.findings[:1])
    tables = selection.tables(chosen.rows, chosen.tries, KEY) if chosen.rows else {}
    return replace(case, result=replace(case.result, tables={**case.result.tables, **tables}))


def most_tries(case: Case) -> int:
    deciding = _field(case)[1]
    rows = case.result.tables.get("selection", ())
    own = [row for row in rows if row["model"] in deciding or row["given"] == "all the tries"]
    return max((row["tries"] for row in own), default=1)


def names(case: Case, models: list[str]) -> str:
    short = case.study.short if case.study else wording.short_names(models)
    return wording.listing([short[model] for model in models], 3)


def _corrected(case: Case, study: Study, tries: Attempts) -> Chosen:
    if not case.claims:
        return _alone(study, tries)
    whole = (
        prepare(case.inputs, study.options) if tries.patterns or {*tries.counts} - {None} else study
    )
    gaps = list({id(claim.gaps): claim.gaps for claim in case.claims}.values())
    if tries.patterns and not tries.of_prompts and case.lead.analysis == "stability":
        tries = Attempts({None: len(tries.among(whole.models))}, ())
    if not set(study.models) <= set(whole.models):  # two inputs name their runs apart
        whole = study
    return corrected(study, gaps, tries, whole, sided=case.pairs is not None)


def _alone(study: Study, tries: Attempts) -> Chosen:
    """With no rival, there is a score to correct and no verdict to lose."""
    found = corrected(study, (), replace(tries, counts={}), None, sided=False)
    for cell in study.top:
        sign = 1 if cell.higher_is_better else -1
        leader = study.models.index(cell.models[cell.best_first[0]])
        for place, number in tries.counted(study.models, leader).items():
            if (model := study.models[place]) in cell.models:
                m, scores = cell.models.index(model), cell.summaries
                if not np.isnan(scores.se[m]):
                    figures = sign * scores.estimate[m], scores.se[m], number, study.options.alpha
                    found.add(study, cell, selection.from_count(*figures) | {"model": model})
    return found
