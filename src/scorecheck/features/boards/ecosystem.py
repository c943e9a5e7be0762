"""How much selective practice would reproduce this board, and can the board say?"""

from typing import Any

import numpy as np

from scorecheck.core.errors import InputError
from scorecheck.core.reporting import UNIT, columns
from scorecheck.core.result import Caveat, Column, Table
from scorecheck.core.wording import listing
from scorecheck.features.boards.standing import Part, Standing
from scorecheck.features.boards.stats import practices
from scorecheck.features.boards.stats.practices import GENES, Ecosystem, Fits
from scorecheck.stats.sample import ratio

FEWEST = 50
PLANTED = ((0.0, 0.0), (0.4, 0.5), (0.8, 1.0))  # cherry-picking; the share of omissions that select
# A quantity is identified if its fits, and its errors on planted boards, stay within this.
_WITHIN = {"cherry_picking": 0.2, "selective_reporting": 0.2, "inflation": 0.5}
_WORDS = {
    "cherry_picking": "prompt cherry-picking",
    "selective_reporting": "selective reporting",
    "inflation": "inflation",
}
_METHOD = (
    "Practices are a simulation, fitted by genetic algorithm to seven summary statistics. Honest "
    f"averages follow size. Cherry-pickers report the best of {practices.PROMPTS} prompts that "
    f"differ by {practices.PROMPT_SD:g} points, which is an assumption. Selective reporters drop "
    "their worst benchmark. Near-optimal fits are those that the statistics' errors cannot reject."
)


def _observed(standing: Standing) -> Ecosystem:
    board = standing.board
    points = board.scores.points[standing.utility.used & ~np.isnan(board.scores.top)]
    kept = ~np.isnan(points).all(axis=0)
    if kept.sum() < FEWEST:
        cause = f"--practices needs {FEWEST} or more entries, on benchmarks that have full marks."
        raise InputError(cause, "Leave it out for this board.")
    points, size = points[:, kept], np.log(board.facts.sizes[kept])
    # An entry that lacks a hard benchmark must not look better for that alone.
    levels = np.nanmean(points, axis=1, keepdims=True)
    points = points - levels + levels.mean()
    average, known = np.nanmean(points, axis=0), size[~np.isnan(size)]
    size = (
        ratio(np.nan_to_num(size - known.mean()), known.std(), 0.0) if len(known) else 0 * average
    )
    free = np.isfinite(points).sum() - len(average)
    within = np.sqrt(np.nansum((points - average) ** 2) / max(free, 1))
    omits = 1.0 * np.isnan(points).any(axis=0)
    return Ecosystem(average, size, omits, standing.clusters[kept], len(points), float(within))


def _ranges(fits: Fits) -> dict[str, dict[str, Any]]:
    each = dict(zip(_WITHIN, (*fits.genes.T[:2], fits.inflation), strict=True))
    return {
        name: {"estimate": float(own[0]), "low": float(own.min()), "high": float(own.max())}
        | {"unit": "raw" if name == "inflation" else "fraction"}
        for name, own in each.items()
    }


def _recovery(
    observed: Ecosystem, best: np.ndarray, rng: np.random.Generator
) -> list[dict[str, Any]]:
    rows, omitting = [], min(float(observed.omits.mean()), 0.999)
    for number, (picking, selecting) in enumerate(PLANTED, 1):
        drops = selecting * omitting
        genes = np.r_[picking, drops, (omitting - drops) / (1 - drops), best[3:]]
        fake, inflation = practices.planted(observed, genes, rng)
        found = _ranges(practices.fit(fake, rng))
        rows += [
            {"board": number, "quantity": name, "planted": truth} | found[name]
            for name, truth in zip(_WITHIN, (picking, drops, inflation), strict=True)
        ]
    return rows


def ecosystem(standing: Standing) -> Part:
    observed, rng = _observed(standing), standing.board.options.rng("practices")
    fits = practices.fit(observed, rng)
    found, recovery = _ranges(fits), _recovery(observed, fits.genes[0], rng)
    misfit = fits.loss[0] > 15
    rows = []
    for name, within in _WITHIN.items():
        errors = [
            abs(row["estimate"] - row["planted"]) for row in recovery if row["quantity"] == name
        ]
        known = max(found[name]["high"] - found[name]["low"], *errors) <= within and not misfit
        known &= name != "selective_reporting" or bool(observed.omits.any())
        rows.append({"quantity": name, "identified": known} | found[name])
    figures = (
        Column("estimate", "score", header="best fit"),
        *columns("score", "low", "high"),
        UNIT,
    )
    what = Column("quantity", "text")
    every = np.c_[fits.genes, fits.inflation, fits.loss]
    every = every[np.sort(np.unique(every[:, :2].round(2), axis=0, return_index=True)[1])]
    fields = (*GENES, "inflation", "loss")
    tables = {
        "practices": Table.of(
            "Simulated prevalences, and inflation in points",
            (what, *figures, Column("identified", "flag")),
            rows,
        ),
        "fits": Table.of(
            "The near-optimal fits",
            columns("number", *fields),
            (dict(zip(fields, row, strict=True)) for row in every),
        ),
        "recovery": Table.of(
            "The same fit on simulated boards with planted practices",
            (Column("board", "count"), what, Column("planted", "score"), *figures),
            recovery,
        ),
    }
    return Part(tables, [_verdict(rows)], _caveats(standing, observed, misfit), method=_METHOD)


def _verdict(rows: list[dict[str, Any]]) -> str:
    def span(row: dict[str, Any]) -> str:
        if row["quantity"] == "inflation":
            return "{low:.1f} to {high:.1f} points".format(**row)
        return "{low:.0%} to {high:.0%}".format(**row)

    unknown = [_WORDS[row["quantity"]] for row in rows if not row["identified"]]
    known = [f"{_WORDS[row['quantity']]} of {span(row)}" for row in rows if row["identified"]]
    said = f"This board cannot identify {listing(unknown).replace(' and ', ' or ')}. " * bool(
        unknown
    )
    said += f"The simulation fits it with {listing(known)}. " * bool(known)
    return said + "The figures describe a simulated ecosystem, and say nothing of any submitter."


def _caveats(standing: Standing, observed: Ecosystem, misfit: bool) -> list[Caveat]:
    message = "Cherry-picking and real ability look alike in a table of scores."
    if standing.board.source == "Open LLM Leaderboard":
        message += " This board ran every benchmark itself, with fixed prompts."
    if not observed.omits.any():
        message += " No entry omits a benchmark, so selective reporting cannot show."
    message += " The simulation also fits this board badly." * bool(misfit)
    remedy = "Do not quote the best fit. Rerun a sample of entries on other prompts."
    return [Caveat("simulated_practices", "warning", message, remedy)]
