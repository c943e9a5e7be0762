"""Each benchmark's agreement with the others, and each model's profile across them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from scipy import special

from scorecheck.core.checks import Facts
from scorecheck.core.errors import InputError, check_among
from scorecheck.core.options import Options
from scorecheck.core.reporting import UNIT, with_limits
from scorecheck.core.result import brief, detail
from scorecheck.features.agreement import rank_correlation
from scorecheck.stats import Floats
from scorecheck.stats.intervals import Interval
from scorecheck.stats.sample import ratio
from scorecheck.stats.spread import mean_over
from scorecheck.study import Cell, Study
from scorecheck.study.checks import bearing
from scorecheck.study.item_matrix import ItemMatrix

Verdict = Literal["agrees", "correlates", "partly", "differs", "undecided"]


class Correlation(NamedTuple):
    """One benchmark's ranking against that of the others. A figure that is unknown is NaN."""

    benchmark: Annotated[str, brief("text")]
    estimate: Annotated[float, brief("correlation")]
    low: Annotated[float, detail("correlation")]
    high: Annotated[float, detail("correlation")]
    n: Annotated[int, detail("count")]
    ceiling: Annotated[float, brief("correlation")]
    neighbours: Annotated[Interval, with_limits(brief("correlation"))]
    neighbours_ceiling: Annotated[float, detail("correlation")]
    z: Annotated[float, detail("number")]
    verdict: Annotated[Verdict, brief("text")]


class ModelProfile(NamedTuple):
    """A model's place on one benchmark, and its usual place on the others."""

    model: Annotated[str, brief("model")]
    benchmark: Annotated[str, brief("label")]
    score: Annotated[float, brief("score")]
    percentile: Annotated[float, brief("number")]
    elsewhere: Annotated[float, brief("number")]
    uneven: Annotated[bool | None, brief("flag")]
    unit: Annotated[str, UNIT]


@dataclass(frozen=True, eq=False)
class Agreement(Facts):
    needs: ClassVar[str] = "five or more models' scores on several benchmarks"

    study: Study
    noun: str  # what is set against its peers: a benchmark, or a subject
    target: str | None
    correlations: list[Correlation]  # the target's first, and then the lowest
    profiles: list[ModelProfile]  # the most uneven models first
    picked: list[Cell]  # those used, of benchmarks that were scored in several ways

    @property
    def focus(self) -> Correlation:
        return self.correlations[0]


def agreement(study: Study, target: str | None = None) -> Agreement:
    by_benchmark = defaultdict(list)
    for cell in study.top:
        if not np.isnan(cell.summaries.estimate).all():
            by_benchmark[cell.key.benchmark].append(cell)
    grid, options = _grid(study, [cells[0] for cells in by_benchmark.values()]), study.options
    if len(grid.names) < 2:
        hint = "Pass several benchmarks' results for the same models, or items with subjects."
        raise InputError("There is only one benchmark, so it has no peers.", hint)
    check_among(grid.noun, target, grid.names)
    found = sorted(
        _correlations(grid, options),
        key=lambda each: (each.benchmark != target, np.nan_to_num(each.estimate, nan=2)),
    )
    if np.isnan(found[0].estimate):
        raise InputError(
            f"Agreement needs {rank_correlation.LEAST_MODELS} models whose scores differ on a "
            f"{grid.noun} and its peers, and {found[0].benchmark} has {found[0].n}.",
            "Add models. `scorecheck compare` shows each benchmark's verdict on a pair.",
        )
    profiles = list(_profiles(grid, options.alpha))
    picked = [cells[0] for cells in by_benchmark.values() if cells[1:]]
    return Agreement(
        study, grid.noun, target, found, profiles, picked, options=options, notices=bearing(study)
    )


@dataclass(frozen=True)
class ScoreGrid:
    names: list[str]
    models: list[str]
    scores: Floats  # benchmarks by models, as reported
    noise: Floats  # what could move a model against the others; NaN if unknown
    signs: Floats
    units: list[str]
    noun: str = "benchmark"

    @property
    def oriented(self) -> Floats:
        """The scores, signed so that higher is better."""
        return self.scores * self.signs[:, None]


def _noise(scores: Floats) -> Floats:
    """An item that is hard for all moves no rank, so only the rest counts."""
    rest = scores - mean_over(scores, 0)
    rest, n = rest - mean_over(rest, 1)[:, None], (~np.isnan(scores)).sum(axis=1)
    models = (n > 0).sum()
    return np.sqrt(ratio(np.nansum(rest**2, axis=1) * models, n * (n - 1) * (models - 1)))


def _grid(study: Study, cells: Sequence[Cell]) -> ScoreGrid:
    if len(cells) == 1 and cells[0].itemised.any():
        cell, subjects = cells[0], np.array([each or "" for each in ItemMatrix(cells[0]).subjects])
        names = [name for name in np.unique(subjects).tolist() if name]
        parts = [cell.scores[:, subjects == name] for name in names]
        scores, noise = np.array([mean_over(p, 1) for p in parts]), np.array([*map(_noise, parts)])
        signs, units = np.full(len(names), float(cell.sign)), [cell.unit] * len(names)
        return ScoreGrid(names, cell.models, scores, noise, signs, units, "subject")
    scores, noise = np.full((2, len(cells), len(study.models)), np.nan)
    place = {model: index for index, model in enumerate(study.models)}
    for row, cell in enumerate(cells):
        columns = [place[model] for model in cell.models]
        scores[row, columns] = cell.summaries.estimate
        itemwise = _noise(cell.scores)
        own = cell.summaries  # a fraction of n items can vary no more than a count would
        bound = (
            np.sqrt(ratio(own.estimate * (1 - own.estimate), own.n)) if cell.fraction else np.nan
        )
        stated = np.where(np.isnan(own.se), bound, own.se)
        noise[row, columns] = np.where(np.isnan(itemwise), stated, itemwise)
    signs = np.array([float(cell.sign) for cell in cells])
    names = [str(cell.key.benchmark) for cell in cells]
    return ScoreGrid(names, study.models, scores, noise, signs, [cell.unit for cell in cells])


def _correlations(grid: ScoreGrid, options: Options) -> Iterator[Correlation]:
    oriented = grid.oriented
    known = (~np.isnan(grid.noise)).sum(axis=1) >= 0.5 * (~np.isnan(oriented)).sum(axis=1)
    noise = np.where(np.isnan(grid.noise), mean_over(grid.noise, 1)[:, None], grid.noise)
    tops = np.full((len(oriented), 2), np.nan)
    if known.any():
        tops[known] = rank_correlation.ceilings(oriented, np.nan_to_num(noise), options.rng())[
            known
        ]
    taus = [rank_correlation.taus(own, np.delete(oriented, i, 0)) for i, own in enumerate(oriented)]
    overall = np.array([own.overall for own in taus])
    for index, (name, own, (top, near_top)) in enumerate(zip(grid.names, taus, tops, strict=True)):
        low, high, near_low, near_high = rank_correlation.intervals(own, options.level)
        peers, z = np.delete(overall, index), np.nan
        if len(peers := peers[~np.isnan(peers)]) >= 3 and peers.std():
            z = (own.overall - peers.mean()) / peers.std(ddof=1)
        near, verdict = Interval(own.neighbours, near_low, near_high), _verdict(low, high, top)
        yield Correlation(name, own.overall, low, high, own.models, top, near, near_top, z, verdict)


def _verdict(low: float, high: float, ceiling: float) -> Verdict:
    if high < ceiling or high < 0:
        return "partly" if low > 0 else "differs"
    return "undecided" if not low > 0 else "correlates" if np.isnan(ceiling) else "agrees"


def _profiles(grid: ScoreGrid, alpha: float) -> Iterator[ModelProfile]:
    oriented, rates = grid.oriented, rank_correlation.win_rates(grid.oriented)
    had = ~np.isnan(rates)
    elsewhere, several = np.full_like(rates, np.nan), had.sum(axis=0) > 1
    for row, own in enumerate(elsewhere):
        own[several] = np.nanmedian(np.delete(rates, row, axis=0)[:, several], axis=0)
    usual = np.array([*map(np.nanquantile, oriented, np.nan_to_num(elsewhere, nan=0.5))])
    limit = -special.ndtri(alpha / 2 / had.sum())
    # Its usual score is uncertain too, by no more than its own.
    # A score near the end of its scale shows less noise than the usual score would have.
    noise = np.maximum(grid.noise, mean_over(grid.noise, 1)[:, None])
    beyond_noise = np.abs(oriented - usual) > limit * np.sqrt(2) * noise
    apart = np.nan_to_num(np.abs(rates - elsewhere))
    uneven = (apart >= 0.25) & beyond_noise
    for model in np.argsort(-(apart + uneven).max(axis=0), kind="stable"):
        for row in np.flatnonzero(had[:, model]).tolist():
            yield ModelProfile(
                grid.models[model],
                grid.names[row],
                grid.scores[row, model],
                100 * rates[row, model],
                100 * elsewhere[row, model],
                None if np.isnan(grid.noise[row, model]) else uneven[row, model],
                grid.units[row],
            )
