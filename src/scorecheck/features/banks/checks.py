"""Subsets, item response models and item banks."""

import math
from collections.abc import Iterable

from scorecheck.core import wording
from scorecheck.core.checks import Finding, NotRun, Outcome, Question, check
from scorecheck.core.result import Severity
from scorecheck.features.banks.banked import FullScore, FullScores
from scorecheck.features.banks.fitting import Fitted, WithBank
from scorecheck.features.banks.irt import ResponseModel
from scorecheck.features.banks.subset import COMPLETE, DRAWS, Subset
from scorecheck.study.item_matrix import too_few_models


@check(Question.METHOD)
def few_models(facts: Fitted) -> Outcome:
    """There are too few unrelated models: 20 for a bank, and 30, 100 or 300 for 1PL, 2PL or 3PL.

    Example: 40 fine-tunes of three base models answer so alike that they count as three.
    """
    purpose, effect = "Model-based selection", "Only random and stratified draws were tried."
    if isinstance(facts, ResponseModel):
        purpose = f"A {facts.kind.upper()} fit"
        effect = (
            "Item parameters lean on their priors; abilities and the order of items are sounder."
        )
    return too_few_models(facts.matrix, facts.models_needed, purpose, effect)


@check(Question.METHOD)
def not_converged(facts: ResponseModel) -> Outcome:
    """The fit of an item response model did not settle.

    Example: a 3PL fit to 10 models is still moving after 200 steps.
    """
    if facts.training.fit.converged:
        return None
    message = "The fit reached its limit of steps before it settled."
    return Finding("warning", message, "Use a simpler --kind, or add models.")


@check(Question.METHOD)
def second_trait(facts: ResponseModel) -> Outcome:
    """One ability does not explain the answers, so the abilities' errors are too small.

    Example: a test mixes law and algebra, and the models that are good at each are not the same.
    """
    share, by_chance = facts.second_trait
    if share <= max(2 * by_chance, 0.02):
        return None
    message = (
        f"One ability does not explain the answers: a second pattern holds {share:.0%} of what "
        f"is left, where noise gives {by_chance:.0%}. The abilities' errors are too small."
    )
    remedy = "Fit subjects apart with --where, or drop near copies of a model."
    return Finding("note", message, remedy)


@check(Question.METHOD)
def low_coverage(facts: Subset) -> Outcome:
    """A subset's intervals missed too often on held-out models.

    Example: with 10 items, 95% intervals hold the full score of only 85% of the models.
    """
    own, level = facts.chosen, facts.options.level
    trials = own.models if own.method == "model" else own.models * DRAWS
    if own.coverage >= level - 0.01 - 2 * math.sqrt(level * (1 - level) / trials):
        return None
    message = f"Its {wording.percent(level)} intervals held for only {own.coverage:.0%} of models."
    return Finding("warning", message, "Use a larger --size.")


def _about(
    facts: FullScores, scores: Iterable[FullScore], message: str, remedy: str,
    severity: Severity = "warning",
) -> Finding | None:  # fmt: skip
    """A finding on these scores, if there are any. ``message`` has a place for their models."""
    if not (models := [*dict.fromkeys(each.model for each in scores)]):
        return None
    names = wording.listing([facts.conclusions.study.short[model] for model in models], 3)
    return Finding(severity, message.format(names), remedy, len(models), models=models)


@check(Question.METHOD)
def misfit(facts: FullScores) -> Outcome:
    """A model's answers do not follow a bank's easy and hard items. It blocks if that is so for
    most models, whose answers are then most likely to other questions.

    Example: the items were numbered anew, so the bank's easiest ids are now missed as often as any.
    """
    if not (modelled := [each for each in facts.scores if each.modelled]):
        return NotRun(
            "The bank's items were drawn at random, so there is no model for them to fit."
        )
    misfits = [each for each in modelled if each.misfit > 6]
    message = "The answers of {} do not follow the bank's easy and hard items."
    remedy = "Check that the ids stand for the same questions. If so, use a random subset instead."
    most = 2 * len(misfits) > len(facts.scores)
    return _about(facts, misfits, message, remedy, "blocker" if most else "warning")


@check(Question.METHOD)
def stronger_models(facts: WithBank) -> Outcome:
    """A model may be beyond those that a bank has seen. `subset` says how a model-based bank fared
    on such models, and warns if its error rose by over a quarter.

    Example: the bank's best model scores 70%, and a new model's interval reaches 80%.
    """
    strongest = wording.score(facts.bank.strongest, True)
    if isinstance(facts, FullScores):
        beyond = (s for s in facts.scores if s.modelled and s.full.high > facts.bank.strongest)
        seen = f"any model that the bank has seen ({strongest})"
        message = f"{{}} may be stronger than {seen}, so the interval is widened."
        remedy = "Estimates are least sure there: run the full benchmark, or a random subset."
        return _about(facts, beyond, message, remedy)
    if not isinstance(facts, Subset) or facts.bank.method != "model":
        return None
    if not facts.on_stronger:
        return NotRun("No model is stronger than the rest, to try the bank on.")
    own, random = facts.on_stronger["model"].mae, facts.on_stronger["random"].mae
    message = (
        f"The bank has seen no model above {strongest}. Fitted on weaker models and tried on "
        f"stronger ones, its error was {wording.points(own, True)}, and random's "
        f"{wording.figure(random, True)}."
    )
    remedy = "Intervals are widened for such models. For a new frontier model, use --method random."
    return Finding("warning" if own > 1.25 * facts.chosen.mae else "note", message, remedy)


@check(Question.METHOD)
def unanswered(facts: FullScores) -> Outcome:
    """A model lacks answers to over a tenth of a bank's items.

    Example: a run stopped after 60 of the bank's 100 items.
    """
    message = f"Many of the bank's {len(facts.bank.chosen):,} items have no answer from {{}}."
    remedy = "Run the rest. If the missing ones are the hard ones, the estimate is too high."
    return _about(facts, (s for s in facts.scores if s.full.n < 0.9 * s.wanted), message, remedy)


@check(Question.METHOD)
def partial_models(facts: Subset) -> Outcome:
    """A model with under 80% of the items was left out, since it has no full score to learn from.

    Example: one of 30 models was run with a limit of 100 items, of 1,000.
    """
    if not (models := facts.partial_models):
        return None
    message = f"Left out, with under {COMPLETE:.0%} of the items: {wording.listing(models, 3)}."
    return Finding("note", message, "Run them on the rest.", len(models), models=models)
