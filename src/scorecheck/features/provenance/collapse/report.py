"""Model collapse, measured or simulated, as a result."""

from collections.abc import Iterator

import numpy as np

from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Chart, Column, Result, Table
from scorecheck.core.wording import count, listing, percent
from scorecheck.features.provenance.collapse.diversity import BLOCKS, MEASURES
from scorecheck.features.provenance.collapse.generations import Generations
from scorecheck.features.provenance.collapse.recursion import Simulation

_VARIETY, _RARE = MEASURES[:3], MEASURES[3]
_CHANGES = (
    *columns("label", "generation", "measure", brief=True),
    Column("baseline_value", "number", brief=True, header="baseline"),
    Column("value", "number", brief=True),
    Column("estimate", "change", brief=True, header="change in %"),
    Column("se", "error"),
    *columns("difference", "low", "high"),
    Column("verdict", "verdict", brief=True),
    Column("step", "count"),
    Column("n", "count", header="texts"),
    UNIT,
)
_PATH = (
    *columns("label", "measure", "generation", brief=True),
    Column("step", "count", header="steps from the baseline"),
    Column("left", "share", brief=True, header="of the baseline"),
)
_METHOD = (
    f"Each generation is cut into {BLOCKS} blocks with equally many words and no text in common, "
    "and the blocks' means are compared by Welch's method. The five intervals of a generation hold "
    "jointly. Other texts of the baseline say which words are rare."
)
_OUTCOMES = (
    Column("regime", "label", brief=True),
    Column("error", "number", brief=True, header="test error"),
    Column("theory", "number", brief=True, header="in theory"),
    Column("limit", "number", brief=True, header="its ceiling"),
    Column("variance", "share", brief=True, header="variance left"),
    Column("diversity", "share", brief=True, header="diversity left"),
)
_SIMULATED = (
    "Simulated. Least squares on Gaussian features with a reused design matrix (Gerstgrasser et "
    "al., arXiv:2404.01413), a Gaussian fitted by maximum likelihood, and categories with Zipf "
    "frequencies. Fit 1 sees real data. Intervals are those of the mean over trials."
)


def report(facts: Generations) -> Result:
    first, last, options = facts.order[0], facts.order[-1], facts.options
    changes = [each for step in range(1, len(facts.order)) for each in facts.changes(step)]
    path = [{"measure": m, "generation": first, "step": 0, "left": 1.0} for m in MEASURES]
    path += [each._asdict() | {"left": 1 + each.estimate} for each in changes]
    headline, step = _conclusion(facts)
    roles = {"x": "step", "y": "left", "label": "measure"}
    return Result(
        "provenance collapse",
        headline,
        {
            "latest": Table.of(f"Generation {last} against {first}", _CHANGES, facts.latest),
            "generations": Table.of(f"Each generation against {first}", _CHANGES, changes),
            "path": Table.of("What is left", _PATH, path),
        },
        (Chart("line", "path", "What is left, generation by generation", roles),),
        facts.caveats,
        tuple(_findings(facts)),
        (step,),
        method=_METHOD,
        settings={"level": options.level, "seed": options.seed, "baseline": first}
        | {"words": facts.blocks.size, "comparisons": len(MEASURES)},
    )


def _conclusion(facts: Generations) -> tuple[str, str]:
    """The headline, and the next step."""
    first, *_, last = (f"generation {n}" if n[0].isdigit() else n for n in facts.order)
    if not (lower := [each for each in facts.latest if each.verdict == "lower"]):
        worst = -np.nanmin([0, *(each.low for each in facts.latest)])
        return (
            f"No loss of variety shows in {last} against {first}. A loss of up to {worst:.0%} on "
            "some measure could have been missed.",
            "Four times as many texts in each generation would about halve that.",
        )
    # Whatever learnt from the baseline has seen the texts that say which words are rare.
    up = [e.measure for e in facts.latest if e.verdict == "higher" and e.measure != _RARE]
    # A text can hold few words, all of them uncommon.
    narrower = [each for each in lower if each.measure in _VARIETY]
    top = min(narrower if up and narrower else lower, key=lambda each: each.high)
    size = (
        f"{-top.estimate:.1%} down in {top.measure} ({percent(facts.options.level)} interval "
        f"{-100 * top.high:.1f} to {-100 * top.low:.1f})"
    )
    keep = "Keep the real data in each round of training, and add to it; do not replace it."
    read = "Read some texts: a change of subject, or garbled words, would do this."
    if up and (not narrower or any(measure in _VARIETY for measure in up)):
        headline = f"The words of {last} differ from those of {first}: {size}"
        return f"{headline}, but up in {listing(up)}.", read
    headline = f"The text of {last} is less varied than that of {first}: {size}."
    return (f"{headline} It also uses other words.", read) if up else (headline, keep)


def _findings(facts: Generations) -> Iterator[str]:
    words = count(facts.blocks.size, "word")
    yield f"Every figure is for {words}, as the mean of {BLOCKS} samples."
    if facts.order[2:] and any(each.verdict == "lower" for each in facts.latest):
        second, later = facts.order[1], facts.changes(len(facts.order) - 1, against=1)
        if fell := [each.measure for each in later if each.verdict == "lower"]:
            yield f"The loss goes on after generation {second}, in {listing(fell, 5)}."
        else:
            yield f"No further loss shows after generation {second}: this may be a single step."
    if any(each.measure == _RARE and each.verdict == "higher" for each in facts.latest):
        yield (
            "More rare words need be no gain: a model trained on the baseline has seen the texts "
            "that they were taken from."
        )


def report_simulation(found: Simulation) -> Result:
    design, options = found.design, found.options
    last = [
        fits
        for fits in zip(found.regression, found.gaussian, found.categorical, strict=True)
        if fits[0].generation == design.generations
    ]
    outcomes = [
        {"regime": error.regime, "error": error.estimate, "theory": error.theory}
        | {"limit": found.ceiling(error.regime)}
        | {"variance": variance.estimate, "diversity": diversity.estimate}
        for error, variance, diversity in last
    ]
    tables = {"outcomes": Table.of(f"After {design.generations} fits", _OUTCOMES, outcomes)}
    charts, roles = [], {"x": "generation", "y": "estimate", "label": "regime"}
    for name, title, header, fits in (
        ("regression", "Excess test error of least squares", "error", found.regression),
        ("gaussian", "Share left of a Gaussian's variance", "variance left", found.gaussian),
        ("categorical", "Share left of diversity", "diversity left", found.categorical),
    ):
        shown = (
            Column("regime", "label", brief=True),
            Column("generation", "count", brief=True),
            Column("estimate", "ability", brief=True, header=header),
            *columns("number", "se", "low", "high", "median"),
            Column("theory", "number", brief=True),
        )
        tables[name] = Table.of(f"{title} (simulated)", shown, fits)
        charts.append(Chart("line", name, f"{title} (simulated)", roles))
    replaced, kept, mixed = (error.theory / found.regression[0].theory for error, _, _ in last)
    worst = max(abs(each.estimate / each.theory - 1) for each in found.regression)
    return Result(
        "provenance collapse",
        f"Keep the real data. In this simulation, {design.generations} fits multiply the error by "
        f"{replaced:.1f} when synthetic data replaces it, by {mixed:.1f} when "
        f"{percent(design.real_share)} stays real, and by {kept:.1f} when all data accumulates.",
        tables,
        tuple(charts),
        findings=(
            f"Over {design.trials:,} trials of {design.samples:,} samples a generation, simulated "
            f"errors are within {worst:.1%} of the closed forms.",
            "These are small statistical models. They show the mechanism, not how fast a language "
            "model would degrade.",
        ),
        next=("To measure a corpus, pass texts with a column named generation.",),
        method=_SIMULATED,
        settings={"level": options.level, "seed": options.seed} | design._asdict(),
    )
