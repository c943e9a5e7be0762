"""Does a benchmark rank models like its peers?"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scorecheck import wording
from scorecheck.analyses.artefacts import bearing
from scorecheck.analyses.benchmark.exam import Exam
from scorecheck.analyses.study import Cell, Study
from scorecheck.errors import InputError, check_among
from scorecheck.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.stats import Floats, special
from scorecheck.stats.items import agreement as bat
from scorecheck.stats.sample import ratio
from scorecheck.stats.spread import mean_over

ENOUGH_MODELS = 20
METHOD = (
    "Each estimate is Kendall's tau between a benchmark and the mean win rate over the others, "
    f"never itself. neighbours is the same among models within {bat.WINDOW} ranks of each other. A "
    "ceiling is what each would be if all benchmarks ranked the models alike but for the sampling "
    "of their items. z sets a tau against the other benchmarks'. Intervals take the models as an "
    "independent sample, so they are too narrow if many are related."
)
_BEARING = ("errors", "empty_replies", "truncated", "unparsed", "duplicate_model", "similar_names")


@dataclass(frozen=True)
class _Board:
    names: list[str]
    models: list[str]
    scores: Floats  # benchmarks by models, as reported
    noise: Floats  # what could move a model against the others; NaN if unknown
    signs: Floats
    units: list[str]
    noun: str = "benchmark"

    @property
    def merits(self) -> Floats:
        return self.scores * self.signs[:, None]


def _noise(scores: Floats) -> Floats:
    """An item that is hard for all moves no rank, so only the rest counts."""
    rest = scores - mean_over(scores, 0)
    rest, n = rest - mean_over(rest, 1)[:, None], (~np.isnan(scores)).sum(axis=1)
    models = (n > 0).sum()
    return np.sqrt(ratio(np.nansum(rest**2, axis=1) * models, n * (n - 1) * (models - 1)))


def _board(study: Study, cells: Sequence[Cell]) -> _Board:
    if len(cells) == 1 and cells[0].itemised.any():
        cell, subjects = cells[0], np.array([each or "" for each in Exam(cells[0]).subjects])
        names = [name for name in np.unique(subjects).tolist() if name]
        parts = [cell.scores[:, subjects == name] for name in names]
        scores, noise = (
            np.array([f(p) for p in parts]) for f in (lambda p: mean_over(p, 1), _noise)
        )
        signs = np.full(len(names), float(cell.sign))
        return _Board(names, cell.models, scores, noise, signs, [cell.unit] * len(names), "subject")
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
    return _Board(names, study.models, scores, noise, signs, [cell.unit for cell in cells])


def _rows(board: _Board, study: Study) -> list[dict[str, Any]]:
    merits, rows = board.merits, []
    known = (~np.isnan(board.noise)).sum(axis=1) >= 0.5 * (~np.isnan(merits)).sum(axis=1)
    noise = np.where(np.isnan(board.noise), mean_over(board.noise, 1)[:, None], board.noise)
    tops = np.full((len(merits), 2), np.nan)
    if known.any():
        tops = bat.ceilings(merits, np.nan_to_num(noise), study.options.rng())
    for index, name in enumerate(board.names):
        found = bat.agreement(merits[index], np.delete(merits, index, axis=0))
        low, high, *near = bat.intervals(found, study.options.level)
        top, near_top = tops[index] if known[index] else (np.nan, np.nan)
        rows.append(
            {"benchmark": name, "estimate": found.overall, "low": low, "high": high}
            | {"n": found.models, "ceiling": top, "verdict": _verdict(low, high, top)}
            | {"neighbours": found.neighbours, "neighbours_ceiling": near_top}
            | dict(zip(("neighbours_low", "neighbours_high"), near, strict=True))
        )
    taus = np.array([row["estimate"] for row in rows])
    for index, row in enumerate(rows):
        peers = np.delete(taus, index)
        if len(peers := peers[~np.isnan(peers)]) >= 3 and peers.std():
            row["z"] = (taus[index] - peers.mean()) / peers.std(ddof=1)
    return sorted(rows, key=lambda row: np.nan_to_num(row["estimate"], nan=2))


def _verdict(low: float, high: float, ceiling: float) -> str:
    if high < ceiling or high < 0:
        return "partly" if low > 0 else "differs"
    return "undecided" if not low > 0 else "correlates" if np.isnan(ceiling) else "agrees"


def _profiles(board: _Board, alpha: float) -> Iterator[dict[str, Any]]:
    """The most uneven models first."""
    merits, rates = board.merits, bat.win_rates(board.merits)
    had = ~np.isnan(rates)
    elsewhere, several = np.full_like(rates, np.nan), had.sum(axis=0) > 1
    for row, own in enumerate(elsewhere):
        own[several] = np.nanmedian(np.delete(rates, row, axis=0)[:, several], axis=0)
    usual = np.array(
        [
            np.nanquantile(own, np.nan_to_num(where, nan=0.5))
            for own, where in zip(merits, elsewhere, strict=True)
        ]
    )
    limit = -special.ndtri(alpha / 2 / had.sum())
    # Its usual score is uncertain too, by no more than its own.
    # A score near the end of its scale shows less noise than the usual score would have.
    noise = np.maximum(board.noise, mean_over(board.noise, 1)[:, None])
    beyond_noise = np.abs(merits - usual) > limit * np.sqrt(2) * noise
    apart = np.nan_to_num(np.abs(rates - elsewhere))
    uneven = (apart >= 0.25) & beyond_noise
    for model in np.argsort(-(apart + uneven).max(axis=0), kind="stable"):
        for row in np.flatnonzero(had[:, model]).tolist():
            yield {
                "model": board.models[model],
                "benchmark": board.names[row],
                "score": board.scores[row, model],
                "percentile": 100 * rates[row, model],
                "elsewhere": 100 * elsewhere[row, model],
                "uneven": None if np.isnan(board.noise[row, model]) else uneven[row, model],
                "unit": board.units[row],
            }


def _headline(row: Mapping[str, Any], board: _Board, level: float, named: bool) -> str:
    figures = (
        f"tau {row['estimate']:.2f}, {wording.percent(level)} interval {row['low']:.2f} to "
        f"{row['high']:.2f}"
    )
    figures += f"; noise allows {row['ceiling']:.2f}" if row["ceiling"] is not None else ""
    name, peers = row["benchmark"], wording.count(len(board.names) - 1, f"other {board.noun}")
    said = {
        "agrees": f"{name} ranks models like the {peers}",
        "correlates": f"{name}'s ranking correlates with that of the {peers}",
        "partly": f"{name} agrees with the {peers} only in part",
        "differs": f"{name} does not rank models like the {peers}",
        "undecided": (
            f"Undecided: {row['n']} models cannot show whether {name} agrees with the {peers}"
        ),
    }[row["verdict"]]
    return f"{said} ({figures}).{' No other agrees less.' * (not named and len(board.names) > 2)}"


def agreement(study: Study, target: str | None) -> Result:
    by_benchmark = defaultdict(list)
    for cell in study.top:
        if not np.isnan(cell.summaries.estimate).all():
            by_benchmark[cell.key.benchmark].append(cell)
    board = _board(study, [cells[0] for cells in by_benchmark.values()])
    if len(board.names) < 2:
        hint = "Pass several benchmarks' results for the same models, or items with subjects."
        raise InputError("There is only one benchmark, so it has no peers.", hint)
    check_among(board.noun, target, board.names)
    columns = [
        Column("benchmark", "text", brief=True),
        Column("estimate", "correlation", brief=True),
    ]
    columns += [Column(name, "correlation") for name in ("low", "high")]
    columns += [Column("n", "count"), Column("ceiling", "correlation", brief=True)]
    columns += [Column("neighbours", "correlation", brief=True)]
    columns += [Column(f"neighbours_{end}", "correlation") for end in ("low", "high", "ceiling")]
    columns += [Column("z", "number"), Column("verdict", "text", brief=True)]
    rows = sorted(_rows(board, study), key=lambda row: row["benchmark"] != target)
    table = Table.of("Agreement with the others", columns, rows)
    if (focus := table.rows[0])["estimate"] is None:
        raise InputError(
            f"Agreement needs {bat.LEAST_MODELS} models whose scores differ on a {board.noun} and "
            f"its peers, and {focus['benchmark']} has {focus['n']}.",
            "Add models. `scorecheck compare` shows each benchmark's verdict on a pair.",
        )
    about = [Column("model", "model", brief=True), Column("benchmark", "label", brief=True)]
    about += [Column("score", "score", brief=True)]
    about += [Column(name, "number", brief=True) for name in ("percentile", "elsewhere")]
    about += [Column("uneven", "flag", brief=True), Column("unit", "unit")]
    profiles = Table.of("Profiles", about, _profiles(board, study.options.alpha))
    roles = {"label": "model", "x": "percentile", "colour": "benchmark"}
    return Result(
        analysis="agreement",
        headline=_headline(focus, board, study.options.level, target is not None),
        tables={"agreement": table, "profiles": profiles},
        charts=(
            Chart("interval", "agreement", "Agreement with the others", {"label": "benchmark"}),
            Chart("scatter", "profiles", "The most uneven models", roles),
        ),
        caveats=ordered([*_caveats(study, focus, [*by_benchmark.values()])]),
        findings=tuple(_findings(study, focus, profiles)),
        next=(
            "Add models, of a wide range of abilities."
            if focus["verdict"] == "undecided"
            else (
                f"Choose between close models on the {board.noun}s that match your use, not on "
                "an average."
            ),
        ),
        method=METHOD,
        settings=study.options.settings(target=target),
    )


def _findings(study: Study, focus: Mapping[str, Any], profiles: Table) -> Iterator[str]:
    top = focus["neighbours_ceiling"]
    yield (
        f"Among close neighbours tau is {focus['neighbours']:.2f} "
        f"({focus['neighbours_low']:.2f} to "
        f"{focus['neighbours_high']:.2f})"
        + ("." if top is None else f", where noise allows {top:.2f}.")
    )
    if uneven := [row for row in profiles if row["uneven"]]:
        row = max(uneven, key=lambda row: abs(row["percentile"] - row["elsewhere"]))
        yield (
            "An average hides the profile of "
            f"{wording.count(len({r['model'] for r in uneven}), 'model')}: "
            f"{study.short[row['model']]} beats {row['percentile']:.0f}% of models on "
            f"{row['benchmark']}, and {row['elsewhere']:.0f}% elsewhere."
        )


def _caveats(
    study: Study, focus: Mapping[str, Any], cells: Sequence[Sequence[Cell]]
) -> Iterator[Caveat]:
    if focus["n"] < ENOUGH_MODELS:
        message = (
            f"Agreement needs about {ENOUGH_MODELS} models to be sharp, and this has {focus['n']}."
        )
        yield Caveat("few_models", "warning", message, "Add models.", focus["n"])
    if focus["ceiling"] is None:
        message = "The scores have no errors or sizes, so the ceiling that noise allows is unknown."
        yield Caveat("summary_only", "note", message, "Add a column n or se.")
    if several := [study.describe(own[0]) for own in cells if own[1:]]:
        message = f"Of several ways of scoring, this uses {wording.listing(several, 3)}."
        yield Caveat("one_variant", "note", message, "Choose with --metric or --where.")
    yield from bearing(study, _BEARING)
