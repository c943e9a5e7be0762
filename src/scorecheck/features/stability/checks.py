"""Stability over prompts, rules and repeats."""

from collections.abc import Iterable, Sequence

import numpy as np

from scorecheck.core import wording
from scorecheck.core.checks import Clear, Finding, NotRun, Outcome, Question, check
from scorecheck.features.stability.profiles import Profile
from scorecheck.features.stability.stability import Stability
from scorecheck.features.stability.verdict import depends, on_benchmark
from scorecheck.study import Cell

_ONE_WAY = NotRun("Each item was put in one way only.")


def _models(profiles: Iterable[Profile]) -> list[str]:
    return [*dict.fromkeys(profile.model for profile in profiles)]


def _unseen(facts: Stability, seen: Sequence[Cell], what: str) -> str:
    """A sentence on the benchmarks that are not among those ``seen``. Empty if there are none."""
    rest = {cell.key.benchmark for cell in facts.study.top} - {cell.key.benchmark for cell in seen}
    on = f" on {wording.listing(sorted(map(str, rest)))}" if seen else ""
    return f"There are no {what}{on}." if rest else ""


@check(Question.CHOICES)
def verdict_flips(facts: Stability) -> Outcome:
    """A gap differs between variants by more than noise, and its verdict changes.

    Whoever ran only one of them would have reported another result.

    Example: a model leads by 6 points when options are lettered, and trails when they are numbered.
    """
    short, tested = facts.study.short, [each for each in facts.contests if each.spread]
    what = "per-item results of two models under the same variants"
    unseen = _unseen(facts, [each.panel.whole for each in tested], what)
    if not (flipping := sorted((c for c in tested if c.flips), key=lambda c: not c.reverses)):
        clear = Clear("No verdict changes between the variants by more than noise explains.")
        return NotRun(unseen) if unseen else clear
    changes = [
        f"{short[each.candidate.model]} against {short[each.baseline.model]}"
        f"{on_benchmark(each.panel)} changes with {' '.join(each.culprit)}"
        for each in flipping
    ]
    more = f", and so do {len(changes) - 1} of the other {len(facts.contests) - 1} verdicts"
    message = f"The verdict on {changes[0]}{more if changes[1:] else ''}."
    remedy = "Report the verdict under every variant, or fix one in a plan before running."
    models = [*dict.fromkeys(model for each in flipping for model in each.pair)]
    return Finding("warning", message, remedy, len(changes), changes, models, unseen=unseen)


@check(Question.CHOICES, required=True)
def unstable(facts: Stability) -> Outcome:
    """A score differs between variants by more than noise.

    Example: one model scores from 48% to 71% on the same items, by the template alone.
    """
    tested = [each for each in facts.profiles if each.spread]
    what = "per-item results under several variants"
    unseen = _unseen(facts, [each.panel.whole for each in tested], what)
    if not (moving := sorted((p for p in tested if p.unstable), key=lambda p: -np.ptp(p.values))):
        names = wording.listing([facts.study.short[model] for model in _models(tested)], 3)
        clear = Clear(f"The scores of {names} differ between variants by no more than noise.")
        return NotRun(unseen) if unseen else clear
    message, *others = examples = [depends(facts.study, profile) for profile in moving]
    if others:
        verb = "do" if others[1:] else "does"
        message += f" So {verb} {wording.count(len(others), 'other score')}."
    remedy = "Quote each variant's score, or their mean if only the wording differs."
    models = _models(moving)
    return Finding("warning", message, remedy, len(moving), examples, models, unseen=unseen)


@check(Question.CHOICES, clear="Every model ran under every variant.")
def different_variants(facts: Stability) -> Outcome:
    """The models were not all run under the same variants.

    Example: one model's mean is over five templates, and another's over the two easiest.
    """
    if not (fewer := [p for p in facts.profiles if len(p.variants) < len(p.panel.cells)]):
        return None if any(panel.cells[1:] for panel in facts.panels) else _ONE_WAY
    names = wording.listing([facts.study.short[model] for model in _models(fewer)], 3)
    message = f"Not every variant was run for {names}, so the models' means are over "
    message += "different variants."
    remedy = "Go by the pairs, which use only what both models ran, or select with --where."
    return Finding("warning", message, remedy, len(fewer), models=_models(fewer))


@check(Question.CHOICES, clear="Every variant ran on all the items.")
def sampled_grid(facts: Stability) -> Outcome:
    """Some variants were run on a sample of the items.

    Example: under `--budget`, each of 50 templates is run on 20 of the 500 items.
    """
    if not any(profile.spread for profile in facts.profiles):
        return NotRun("There are no per-item results under several variants.")
    if not (sparse := [profile for profile in facts.profiles if profile.predicted]):
        return None
    message = (
        "Each variant was run on a sample of the items, so much of the range from worst to best is "
        "noise."
    )
    remedy = "Go by the means and gaps, which use only real replies. Raise --budget to see more."
    return Finding("warning", message, remedy, len(sparse), models=_models(sparse))
