"""Several leaderboards in one table, which have no average since few entries are on two."""

from collections.abc import Iterable
from dataclasses import replace
from shlex import quote

import numpy as np

from scorecheck.core import wording
from scorecheck.core.result import Caveat
from scorecheck.data.model_details import is_fact
from scorecheck.features.boards.model_details import ModelDetails
from scorecheck.features.boards.table import Board
from scorecheck.stats import Bools

FEWEST = 10  # entries; a smaller table may just be a thin one


def one_contest(board: Board, named: Iterable[str] = ()) -> Board:
    """The board; or, if most entries are on one benchmark only, the benchmark that has the most.

    ``named`` are the names in the user's weights, limits and costs. If they name one benchmark,
    that is the contest. If they name more, the board is left whole.
    """
    seen, bases = board.scores.seen, np.array([each.base for each in board.benchmarks])
    scored = np.array([not is_fact(each.name) for each in board.benchmarks])
    entered = {str(base): seen[bases == base].any(axis=0) for base in np.unique(bases[scored])}
    alone = int((np.sum([*entered.values()], axis=0) == 1).sum())
    if len(entered) < 2 or len(board.models) < FEWEST or alone <= len(board.models) / 2:
        return board
    asked = {str(bases[b]) for name in named for b in board.find(name) if scored[b]}
    if len(asked) > 1:
        return board
    chosen = asked.pop() if asked else max(entered, key=lambda base: entered[base].sum())
    message = (
        f"{alone:,} of the {len(board.models):,} entries are on one benchmark only, so no average "
        f"is taken. This is {chosen} alone."
    )
    remedy = "To average benchmarks all the same, by predictions, give each a --weight."
    caveat = Caveat("separate_boards", "note", message, remedy, len(entered) - 1)
    narrow = _part(board, (bases == chosen) | ~scored, entered[chosen])
    return replace(narrow, caveats=(caveat, *board.caveats), whole=board, contest=chosen)


def others(board: Board) -> list[str]:
    """A finding that names the leaderboards that were set aside, the largest first."""
    if board.whole is None:
        return []
    by_size = np.argsort(-board.whole.scores.seen.sum(axis=1), kind="stable")
    rest = [board.whole.benchmarks[b] for b in by_size if board.whole.current[b]]
    names = [each.name for each in rest if each.base != board.contest and not is_fact(each.name)]
    return [
        f"Not counted, as separate contests: {wording.listing([*dict.fromkeys(names)])}. To see "
        f"one, add --where {quote(f'benchmark={names[0]}')}."
    ]


def _part(board: Board, benchmarks: Bools, models: Bools) -> Board:
    benchmarks = benchmarks & board.scores.seen[:, models].any(axis=1)
    history = board.history and replace(board.history, values=board.history.values[:, benchmarks])
    return replace(
        board,
        models=[name for name, kept in zip(board.models, models, strict=True) if kept],
        benchmarks=[each for each, kept in zip(board.benchmarks, benchmarks, strict=True) if kept],
        scores=board.scores.of_models(np.flatnonzero(models)).of_benchmarks(benchmarks),
        attempts=board.attempts[benchmarks][:, models],
        facts=ModelDetails(board.facts.frame.filter(models)),
        history=history,
    )
