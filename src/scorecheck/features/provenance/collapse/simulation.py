"""Recursive training where synthetic data replaces real data, piles up beside it, or is mixed."""

from typing import Any

import numpy as np
from scipy import special

from scorecheck.core.errors import UsageError
from scorecheck.core.options import Options
from scorecheck.core.result import Chart, Column, Result, Table
from scorecheck.core.wording import percent
from scorecheck.features.provenance.collapse import recursion
from scorecheck.features.provenance.collapse.recursion import REGIMES, Design
from scorecheck.stats import Floats

TRIALS = 2000
_MODELS = {
    "regression": ("Excess test error of least squares", "error", recursion.regression),
    "gaussian": ("Share left of a Gaussian's variance", "variance left", recursion.gaussian),
    "categorical": ("Share left of diversity", "diversity left", recursion.categorical),
}
_OUTCOMES = (
    Column("regime", "label", brief=True),
    Column("error", "number", brief=True, header="test error"),
    Column("theory", "number", brief=True, header="in theory"),
    Column("limit", "number", brief=True, header="its ceiling"),
    Column("variance", "share", brief=True, header="variance left"),
    Column("diversity", "share", brief=True, header="diversity left"),
)
_METHOD = (
    "Simulated. Least squares on Gaussian features with a reused design matrix (Gerstgrasser et "
    "al., arXiv:2404.01413), a Gaussian fitted by maximum likelihood, and categories with Zipf "
    "frequencies. Fit 1 sees real data. Intervals are those of the mean over trials."
)


def simulate(design: Design, trials: int, options: Options) -> Result:
    _check(design, trials)
    rng, z = np.random.default_rng(options.seed), float(special.ndtri(1 - options.alpha / 2))
    at_once = max(1, 10**6 // (design.samples * design.features))
    parts = [min(at_once, trials - done) for done in range(0, trials, at_once)]
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in _MODELS}
    for name, (*_, model) in _MODELS.items():
        form = recursion.expected_error if name == "regression" else recursion.expected_spread
        for regime in REGIMES:
            draws = np.hstack([model(design, regime, size, rng) for size in parts])
            rows[name] += _rows(regime, draws, form(design, regime), z)
    last = {
        name: {row["regime"]: row for row in own if row["generation"] == design.generations}
        for name, own in rows.items()
    }
    first, share = rows["regression"][0]["theory"], design.real_share
    limits = {"accumulate": first * np.pi**2 / 6, "mix": share and first / (share * (2 - share))}
    outcomes = [
        {
            "regime": regime,
            "error": last["regression"][regime]["estimate"],
            "theory": last["regression"][regime]["theory"],
            "limit": limits.get(regime) or None,
            "variance": last["gaussian"][regime]["estimate"],
            "diversity": last["categorical"][regime]["estimate"],
        }
        for regime in REGIMES
    ]
    replaced, kept, mixed = (f"{row['theory'] / first:.1f}" for row in outcomes)
    worst = max(abs(r["estimate"] / r["theory"] - 1) for r in rows["regression"])
    tables = {"outcomes": Table.of(f"After {design.generations} fits", _OUTCOMES, outcomes)}
    for name, (title, header, _) in _MODELS.items():
        tables[name] = Table.of(f"{title} (simulated)", _columns(header), rows[name])
    lines = {"x": "generation", "y": "estimate", "label": "regime"}
    return Result(
        "provenance collapse",
        f"Keep the real data. In this simulation, {design.generations} fits multiply the error by "
        f"{replaced} when synthetic data replaces it, by {mixed} when {percent(share)} stays real, "
        f"and by {kept} when all data accumulates.",
        tables,
        tuple(Chart("line", name, tables[name].title, lines) for name in _MODELS),
        findings=(
            f"Over {trials:,} trials of {design.samples:,} samples a generation, simulated errors "
            f"are within {worst:.1%} of the closed forms.",
            "These are small statistical models. They show the mechanism, not how fast a language "
            "model would degrade.",
        ),
        next=("To measure a corpus, pass texts with a column named generation.",),
        method=_METHOD,
        settings={"level": options.level, "seed": options.seed, "trials": trials}
        | design._asdict(),
    )


def _columns(header: str) -> tuple[Column, ...]:
    return (
        Column("regime", "label", brief=True),
        Column("generation", "count", brief=True),
        Column("estimate", "ability", brief=True, header=header),
        *(Column(name, "number") for name in ("se", "low", "high", "median")),
        Column("theory", "number", brief=True),
    )


def _rows(regime: str, draws: Floats, theory: Floats, z: float) -> list[dict[str, Any]]:
    errors = draws.std(1, ddof=1) / np.sqrt(draws.shape[1])
    figures = zip(draws.mean(1), errors, np.median(draws, 1), theory, strict=True)
    return [
        {"regime": regime, "generation": fit, "estimate": mean, "se": se, "median": median}
        | {"low": mean - z * se, "high": mean + z * se, "theory": expected}
        for fit, (mean, se, median, expected) in enumerate(figures, 1)
    ]


def _check(design: Design, trials: int) -> None:
    ranges = {
        "generations": (design.generations, 2, 1000),
        "features": (design.features, 1, 1000),
        "samples": (design.samples, 3, 100_000),
        "noise": (design.noise, 1e-6, 1e6),
        "real-share": (design.real_share, 0, 1),
        "trials": (trials, 30, 100_000),
    }
    for name, (value, low, high) in ranges.items():
        if not low <= value <= high:
            raise UsageError(f"--{name} cannot be {value}.", f"Choose from {low:g} to {high:,.0f}.")
    if design.samples < design.features + 4:
        raise UsageError(
            f"With {design.samples} samples of {design.features} features, the error has no finite "
            "variance, so its simulated mean would not settle.",
            f"Use --samples {design.features + 4} or more.",
        )
    size = design.samples * design.features
    if trials * size * (design.generations + design.features) > 2e11 or size > 2e7:
        raise UsageError("This simulation is too large.", "Use fewer --trials or --samples.")
