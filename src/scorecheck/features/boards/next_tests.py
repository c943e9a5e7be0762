"""The unrun tests, by how much each is expected to improve the choice."""

from collections.abc import Mapping

import numpy as np

from scorecheck.core.errors import UsageError
from scorecheck.core.reporting import UNIT
from scorecheck.core.result import Caveat, Column, Table
from scorecheck.features.boards.fit import Fit
from scorecheck.features.boards.stats import decisions
from scorecheck.features.boards.stats.completion import as_run
from scorecheck.features.boards.table import Board
from scorecheck.stats import Floats, Ints

CONTENDERS = 30
NEGLIGIBLE = 0.005  # points


def prices(board: Board, costs: Mapping[str, float]) -> Floats:
    """Benchmark by model; NaN where not given. A model's cost multiplies a benchmark's."""
    by_benchmark, by_model = np.full(len(board.labels), np.nan), np.full(len(board.models), np.nan)
    models = {
        name: m for m, model in enumerate(board.models) for name in (model, board.short[model])
    }
    for name, cost in costs.items():
        if not 0 < cost < np.inf:
            raise UsageError(f"The cost of {name} is {cost:g}.", "Give a number above 0.")
        if name in models and not board.find(name):
            by_model[models[name]] = cost
        else:
            by_benchmark[board.need(name, list(models))] = cost
    return np.outer(
        *(np.ones(len(x)) if np.isnan(x).all() else x for x in (by_benchmark, by_model))
    )


def values(fit: Fit, among: Ints) -> tuple[Ints, Ints, Floats]:
    """Each contender's holes, as benchmark and model, and their value. ``among`` is best first."""
    board = fit.board
    hopes = fit.mean[among] + 2.5 * fit.spread[among]
    hopes[0] = np.inf
    field = among[np.argsort(-hopes, kind="stable")[:CONTENDERS]]
    runnable = board.current | fit.utility.used
    benchmark, whose = np.nonzero(~board.scores.seen[:, field] & runnable[:, None])
    true = fit.posterior.true[:, benchmark, field[whose]]
    results = as_run(board.scores, true, benchmark, board.options.rng("tests"))
    return benchmark, field[whose], decisions.value_of_tests(fit.merit[:, field], results, whose)


def next_tests(fit: Fit, among: Ints, costs: Floats | None) -> tuple[Table, list[Caveat]]:
    board, caveats = fit.board, []
    benchmark, model, value = values(fit, among)
    cost = np.full(len(value), np.nan) if costs is None else costs[benchmark, model]
    worth = value > NEGLIGIBLE * fit.utility.point
    if costs is not None and (unpriced := int((np.isnan(cost) & worth).sum())):
        message = (
            f"{unpriced:,} of the {worth.sum():,} useful tests have no cost, and got the median."
        )
        caveats.append(
            Caveat("unpriced_tests", "note", message, "Give every test a --cost.", unpriced)
        )
    cost = cost if costs is None else np.nan_to_num(cost, nan=float(np.nanmedian(costs)))
    rows = [
        board.benchmarks[benchmark[i]].key
        | {"model": board.models[model[i]], "value": value[i], "cost": cost[i]}
        | {"value_per_cost": value[i] / cost[i], "unit": fit.utility.unit}
        for i in np.argsort(-value / np.nan_to_num(cost, nan=1), kind="stable")
        if worth[i]
    ]
    shown = (
        Column("model", "model"),
        Column("benchmark", "label"),
        Column("version", "label"),
        Column("value", "error", header="expected gain"),
        Column("cost", "number"),
        Column("value_per_cost", "error", header="gain per cost"),
        UNIT,
    )
    return Table.of("Unrun tests, the most useful first", shown, rows), caveats
