"""How many items and repeats are needed, and what gap can be seen now?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from scorecheck.core import reporting as common
from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError
from scorecheck.core.options import Options
from scorecheck.core.result import Column, Result, Table
from scorecheck.stats.intervals import t_quantile
from scorecheck.stats.power import Test, detectable_gap, items_needed
from scorecheck.study import Study
from scorecheck.study.checks import Conclusions, flaws_table
from scorecheck.study.noise import CORRELATION, Noise, noise_of

METHOD = (
    "Items needed = (z for the level + z for the power)^2 x variance / gap^2, for one two-sided "
    "paired comparison (Miller, arXiv:2411.00640). The variance of an item's difference is its "
    "between-item part plus the within-item part over the repeats. Unless the variance is stated, "
    "a few more items allow for the small-sample test that compare will run."
)
COLUMNS = (
    *common.KEY,
    Column("repeats", "count", brief=True),
    Column("n", "count", brief=True),
    Column("detectable_gap", "error", brief=True),
    Column("gap", "error", brief=True),
    Column("n_needed", "count", brief=True),
    Column("between_variance", "number"),
    Column("within_variance", "number"),
    common.UNIT,
)
GAPS = (0.05, 0.02, 0.01)


@dataclass(frozen=True)
class Plan:
    """What the user states. The last four describe the noise, in place of a pilot."""

    gap: float | None = None
    size: int | None = None
    repeats: int | None = None
    power: float = 0.8
    accuracy: float | None = None
    correlation: float | None = None
    variance: float | None = None
    within_variance: float | None = None

    def __post_init__(self) -> None:
        for name, low, high, example in (
            ("gap", 1e-9, 1e100, "0.03"),
            ("size", 2, 1e15, "500"),
            ("repeats", 1, 1e9, "3"),
            ("power", 0.5, 0.9999, "0.8"),
            ("accuracy", 0.001, 0.999, "0.7"),
            ("correlation", -1, 0.999, "0.5"),
            ("variance", 0, 1e100, "0.11"),
            ("within_variance", 0, 1e100, "0.1"),
        ):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                bounds = f"at least {low:g}" if high > 1 else f"between {low:g} and {high:g}"
                option = name.replace("_", "-")
                raise UsageError(f"--{option} must be {bounds}, not {value}.", f"Try {example}.")


def from_numbers(plan: Plan, options: Options) -> Result:
    if plan.gap is None and plan.size is None:
        raise UsageError(
            "There is nothing to work from.",
            "Pass pilot logs, or state --gap (0.03 is three points) or --size.",
        )
    within, assumed = 2 * (plan.within_variance or 0), []
    if plan.variance is None:
        accuracy = 0.5 if plan.accuracy is None else plan.accuracy
        correlation = CORRELATION if plan.correlation is None else plan.correlation
        between = max(0.0, 2 * accuracy * (1 - accuracy) - within) * (1 - correlation)
        assumed.append(
            f"This assumes right-or-wrong scores near {wording.score(accuracy, True)}, correlated "
            f"at {correlation:g} between the two models."
        )
    elif (between := plan.variance) + within == 0:
        raise UsageError("With no variance, any gap shows at once.", "State a --variance above 0.")
    if (plan.repeats or 1) > 1 and not within:
        assumed.append("Repeats help only if answers vary: state --within-variance to count them.")
    binary = plan.variance is None and not within
    noise = Noise(between, within, plan.size or 0, plan.repeats or 1, Test(exact=binary), 1)
    fraction = plan.variance is None or (between + within <= 1 and (plan.gap or 0) < 1)
    rows = list(_rows(noise, plan, options, fraction))
    return Result(
        analysis="power",
        headline=_headline(rows, noise, plan, ""),
        tables={"power": Table.of("Power", COLUMNS, rows)},
        findings=tuple(assumed),
        next=("For your own models' figures, run a pilot of 100 items and pass its logs.",),
        method=METHOD,
        settings=options.settings(**asdict(plan)),
    )


def from_pilot(study: Study, plan: Plan) -> Result:
    if (plan.accuracy, plan.variance, plan.within_variance) != (None, None, None):
        raise UsageError(
            "The pilot supplies the variance.", "Pass logs or stated numbers, not both."
        )
    correlation = CORRELATION if plan.correlation is None else plan.correlation
    noises = {cell: noise for cell in study.top if (noise := noise_of(cell, correlation))}
    if not noises:
        raise InputError(
            "The input does not show how much scores vary.",
            "Pass per-item results on two or more items, or state --gap and --variance.",
        )
    conclusions = Conclusions.of(study)
    caveats, checks = conclusions.caveats, flaws_table(conclusions)
    rows = {
        cell: [cell.key._asdict() | row for row in _rows(noise, plan, study.options, cell.fraction)]
        for cell, noise in noises.items()
    }
    # With several measures, the headline is about the least sensitive.
    cell = max(rows, key=lambda cell: (cell.fraction, rows[cell][0]["detectable_gap"]))
    noise, findings = noises[cell], []
    if noise.models > 2:
        findings.append(
            f"The noise is that between neighbours among the {noise.models} best models."
        )
    if noise.models == 1:
        findings.append(
            f"With one model, this assumes a rival of like ability, correlated at {correlation:g}."
        )
    if noise.within and not noise.runs:
        share = noise.within / noise.repeats / noise.variance(noise.repeats)
        findings.append(
            f"At {noise.repeats:.0f} repeats, {share:.0%} of the noise is variation between "
            "repeats; only more items reduce the rest."
        )
    step = "Give `scorecheck power` the smallest --gap that matters, and run that many items."
    headline, steps = common.conclude(
        "this pilot",
        _headline(rows[cell], noise, plan, study.on(cell)),
        [step if plan.gap is None else "Fix the size now, and judge only when all have run."],
        caveats,
    )
    return Result(
        analysis="power",
        headline=headline,
        tables={
            "power": Table.of("Power", COLUMNS, (row for own in rows.values() for row in own)),
            "checks": checks,
        },
        caveats=caveats,
        findings=tuple(findings),
        next=steps,
        method=METHOD,
        settings=study.options.settings(**asdict(plan)),
    )


def _rows(noise: Noise, plan: Plan, options: Options, fraction: bool) -> Iterator[dict[str, Any]]:
    """The first row is for the repeats planned, or else for those in the pilot."""
    if fraction and plan.gap and plan.gap >= 1:
        raise UsageError(
            f"A gap of {plan.gap:g} is impossible, as these scores run from 0 to 1.",
            f"For {plan.gap:g} points, use --gap {plan.gap / 100:g}.",
        )
    n = plan.size or noise.n
    choices = [plan.repeats or round(noise.repeats), *([1, 3, 10] * (not plan.repeats))]
    for repeats in dict.fromkeys(choices if noise.within or noise.runs else choices[:1]):
        variance = noise.variance(repeats)
        how: dict[str, Any] = {"alpha": options.alpha, "power": plan.power, "test": noise.test}
        visible = float(detectable_gap(variance, n, **how)) if n else None
        # Whole runs' luck hides this much, however many items there are.
        luck = _hidden_by_runs(noise, repeats, options.alpha, plan.power)
        visible = visible and math.hypot(visible, luck)
        if visible and fraction:
            visible = min(visible, 1.0)
        others = GAPS if fraction else [float(f"{(visible or 1) / k:.1g}") for k in (2, 5)]
        for gap in [plan.gap] if plan.gap else others:
            yield {
                "repeats": repeats,
                "n": n or None,
                "detectable_gap": visible,
                "gap": gap,
                "n_needed": float(items_needed(variance, math.sqrt(gap**2 - luck**2), **how))
                if gap > luck
                else None,
                "between_variance": noise.between,
                "within_variance": noise.within / 2,
                "unit": "fraction" if fraction else "raw",
            }


def _hidden_by_runs(noise: Noise, runs: int, alpha: float, power: float) -> float:
    tails = t_quantile(np.full(2, max(2 * runs - 1, 3.0)), np.array([alpha / 2, 1 - power]))
    return float(tails.sum()) * math.sqrt(noise.runs / runs) if noise.runs else 0.0


def _headline(rows: Sequence[Mapping[str, Any]], noise: Noise, plan: Plan, on: str) -> str:
    row = rows[0] if plan.gap or len(rows) == 1 else rows[1]
    fraction = row["unit"] == "fraction"
    repeated = f", each run {row['repeats']} times," * (row["repeats"] > 1)
    gap, needed = wording.points(row["gap"], fraction), "more runs, since whole runs differ"
    if row["n_needed"] is not None:
        needed = f"{row['n_needed']:,.0f}"
    chance = f"{wording.percent(plan.power)} of the time"
    if row["n"] is None:
        return f"You need {needed} items{repeated} to see a gap of {gap} {chance}."
    if fraction and row["detectable_gap"] >= 1:
        return (
            f"{row['n']:,.0f} items are too few to see any gap{on}. A gap of {gap} needs {needed}."
        )
    return (
        f"{row['n']:,.0f} items{repeated} can see a gap of "
        f"{wording.points(row['detectable_gap'], fraction)}{on} {chance}. A gap of {gap} needs "
        f"{needed}."
    )
