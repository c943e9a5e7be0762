"""A subset, an item response model and a bank's estimates, as results."""

import os
from collections.abc import Iterator
from dataclasses import replace

from msgspec.structs import asdict

from scorecheck.core import wording
from scorecheck.core.options import Place
from scorecheck.core.reporting import columns, conclude, interval_words
from scorecheck.core.result import Chart, Result, Table, ordered
from scorecheck.data.banks.adaptive import PRECISION
from scorecheck.features.banks.banked import AdaptiveStep, FullScore, FullScores
from scorecheck.features.banks.irt import Ability, HiddenFit, Information, ItemCurve, ResponseModel
from scorecheck.features.banks.subset import Subset, SubsetAccuracy
from scorecheck.study.checks import coverage, flaws_table, guessing, size

SUBSET_METHOD = (
    "random draws items; stratified draws them evenly along subject and difficulty; model picks "
    "those that most reduce the full score's variance under a normal model of item scores, and "
    "predicts by regression. Each is tried on held-out models, with near copies on one side. mae "
    "is the mean absolute error of the full score. mdad is the smallest gap whose order 80% of "
    "pairs keep, which is far weaker than significance. A method is chosen over random only if "
    "it is clearly better."
)
IRT_METHOD = (
    "An item is right with chance guessing + (1 - guessing) / (1 + exp(-discrimination x (ability "
    "- difficulty))). Abilities are standard normal over these models. Items have hierarchical "
    "priors, and are fitted by EM. An ability's error takes the items as known and independent, so "
    "it is too small if there is a strong second trait. infit is 1 where answers vary as the model "
    "expects. log_loss is on a tenth of the cells, hidden from the fit."
)
SCORES_METHOD = (
    "Each estimate is of the score that the model would get on every item of the bank's benchmark. "
    "Its interval is for that score, and leaves out the sampling of the benchmark's own items. {}"
)
_BY_DESIGN = "The items were drawn at random, so it holds for any model."
_BY_MODEL = (
    "It is as wide as held-out models showed to be needed, and wider near or beyond the strongest "
    "model that the bank has seen."
)
# These speak of a plain mean over the items at hand, which a bank's estimate is not.
_OF_A_PLAIN_MEAN = (
    size.few_items, size.chosen_items, coverage.different_items,
    guessing.at_chance, guessing.floor, guessing.ceiling,
)  # fmt: skip

_CHOSEN = (
    *columns("text", "item", "subject", brief=True),
    *columns("number", "difficulty", "discrimination", brief=True),
)


def _saved(result: Result, path: Place | None, flags: str = "") -> Result:
    if path is None:
        return result
    step = (
        f"Run a new model with `scorecheck run --bank {path}{flags}`, or score its results with "
        f"`scorecheck scores --bank {path}`."
    )
    return replace(result, next=(step,), settings={**result.settings, "bank": os.fspath(path)})


def of_subset(facts: Subset, saved: Place | None) -> Result:
    """``saved`` is where the bank was written."""
    bank, chosen, subjects = facts.bank, facts.chosen, facts.matrix.subjects
    items = [asdict(bank.entries[place]) | {"subject": subjects[place]} for place in bank.chosen]
    stronger = "On models stronger than any fitted, before widening"
    roles = {"x": "size", "y": "mae", "label": "method"}
    result = Result(
        analysis="subset",
        headline=_subset_headline(facts),
        tables={
            "validation": Table.of("On held-out models", SubsetAccuracy, facts.validation),
            "items": Table.of("The chosen items", _CHOSEN, items),
            "sizes": Table.of("At other sizes", SubsetAccuracy, facts.accuracies),
            "stronger": Table.of(stronger, SubsetAccuracy, facts.on_stronger.values()),
        },
        charts=(Chart("line", "sizes", "Error by size", roles),),
        caveats=facts.caveats,
        next=("Add --save BANK to keep these items, and score new models by them.",),
        method=SUBSET_METHOD,
        settings=facts.options.settings(size=chosen.size, method=chosen.method),
    )
    return _saved(result, saved)


def _subset_headline(facts: Subset) -> str:
    own, (random, *others) = facts.chosen, facts.validation
    kind = "chosen" if own.method == "model" else own.method
    claim = (
        f"{own.size:,} {kind} items of {len(facts.matrix.ids):,} give a new model's full score "
        f"to within {wording.points(own.mae, True)} on average"
    )
    if others and not facts.random_beaten:
        return f"{claim}. Random is as good as any other way here."
    if own is random:
        return f"{claim}."
    return f"{claim}, against {wording.figure(random.mae, True)} at random."


def of_irt(facts: ResponseModel, saved: Place | None) -> Result:
    """``saved`` is where a bank was written."""
    title = "Where the test is informative, and the models"
    roles = {"x": "ability", "y": "information", "bars": "models"}
    result = Result(
        analysis="irt",
        headline=_irt_headline(facts),
        tables={
            "abilities": Table.of("Abilities", Ability, facts.abilities),
            "items": Table.of("Items", ItemCurve, facts.items),
            "information": Table.of("Information", Information, facts.information),
            "fit": Table.of("Fit on hidden cells", HiddenFit, facts.hidden_fits),
        },
        charts=(Chart("line", "information", title, roles),),
        caveats=facts.caveats,
        findings=tuple(_irt_findings(facts)),
        next=("Add --save BANK to test new models on a few items, with `run --adaptive`.",),
        method=IRT_METHOD,
        settings=facts.options.settings(kind=facts.kind),
    )
    return _saved(result, saved, " --adaptive")


def _irt_headline(facts: ResponseModel) -> str:
    matrix, reliability, (score, left) = facts.matrix, facts.reliability, facts.peak
    how = "well" if reliability >= 0.9 else "roughly" if reliability >= 0.7 else "poorly"
    of = f" of {matrix.benchmark}" if matrix.benchmark else ""
    claim = (
        f"The {len(matrix.ids):,} items{of} tell these {len(matrix.models):,} models apart {how} "
        f"(reliability {reliability:.3f}), and are most informative about a model that scores "
        f"{score:.0%}."
    )
    return (
        f"{claim} About the best model they say only {left:.0%} as much." if left < 0.5 else claim
    )


def _irt_findings(facts: ResponseModel) -> Iterator[str]:
    flags = [each.flag for each in facts.items]
    yield (
        f"{wording.count(flags.count('uninformative'), 'item')} got the same score from every "
        f"model, and {flags.count('misfit'):,} do not fit."
    )
    if losses := {each.kind: each.log_loss for each in facts.hidden_fits}:
        best = min(losses, key=losses.__getitem__)
        if losses[best] < 0.99 * losses[facts.kind]:
            yield f"--kind {best} predicts hidden answers better."


def of_scores(facts: FullScores) -> Result:
    top, conclusions, limit = facts.scores[0], facts.conclusions, facts.limit
    full, irrelevant = top.full, {each.code for each in _OF_A_PLAIN_MEAN}
    usual = [each for each in conclusions.caveats if each.code not in irrelevant]
    caveats = ordered([*facts.caveats, *usual])
    ends = interval_words(full.low, full.high, True, facts.options.level, signed=False)
    headline = (
        f"{conclusions.study.short[top.model]}{', the highest,' if facts.scores[1:] else ''} would "
        f"score about {wording.score(full.estimate, True)} on all {len(facts.bank.entries):,} "
        f"items ({ends}), going by {full.n:,} of them."
    )
    step = "To separate models whose intervals overlap, run more items and `scorecheck compare`."
    headline, steps = conclude("this estimate", headline, [step], caveats)
    roles = {"x": "step", "y": "estimate", "label": "model"}
    return Result(
        analysis="scores",
        headline=headline,
        tables={
            "scores": Table.of("Estimated full scores", FullScore, facts.scores),
            "steps": Table.of("Steps", AdaptiveStep, facts.progress),
            "checks": flaws_table(conclusions),
        },
        charts=(
            Chart("interval", "scores", "Estimated full scores", {"label": "model"}),
            Chart("line", "steps", "The estimate after each item", roles),
        ),
        caveats=caveats,
        next=steps,
        method=SCORES_METHOD.format(_BY_MODEL if top.modelled else _BY_DESIGN),
        settings=facts.options.settings(
            method="adaptive" if facts.adaptive else facts.bank.method,
            precision=facts.precision or (PRECISION if facts.adaptive and not limit else None),
            limit=limit,
        ),
    )
