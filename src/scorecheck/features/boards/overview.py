"""Does a whole leaderboard show signs of gaming, or of changes that nobody announced?"""

from scorecheck.core import wording
from scorecheck.core.errors import InputError
from scorecheck.core.reporting import conclude
from scorecheck.core.result import Caveat, Result, Severity, Table, ordered
from scorecheck.features.boards import attempts
from scorecheck.features.boards.changes import changes
from scorecheck.features.boards.ecosystem import ecosystem
from scorecheck.features.boards.fit import MOSTLY, assumed_errors
from scorecheck.features.boards.saturation import saturation
from scorecheck.features.boards.sizes import sizes
from scorecheck.features.boards.standing import Part, Standing
from scorecheck.features.boards.submitters import omissions, submitters
from scorecheck.features.boards.thresholds import ROUND, thresholds
from scorecheck.features.boards.utility import utility as weighted
from scorecheck.stats import Floats

ALERT = "Take care:"


def overview(standing: Standing, marks: Floats = ROUND, *, practices: bool = False) -> Result:
    board, utility = standing.board, standing.utility
    if len(board.models) < 2:
        raise InputError(
            "A board needs two or more entries.", "For one model, run `scorecheck scores`."
        )
    apart, mixed = attempts.apart(board, utility, standing.merit, standing.order)
    each = standing  # for what is looked at one benchmark at a time
    if board.whole:
        each = Standing(
            board.whole, weighted(board.whole, {board.labels[utility.used.argmax()]: 1}), None
        )
    parts = [
        *([ecosystem(standing)] if practices else []),
        saturation(each),
        changes(each),
        sizes(standing),
        thresholds(each, marks),
        Part({"attempts": apart}, caveats=mixed),
        omissions(standing),
        submitters(standing),
    ]
    tables = {name: table for part in parts for name, table in part.tables.items()}
    if tables.get("changes") and not practices:
        tables = {"changes": tables["changes"], **tables}
    caveats = [caveat for part in parts for caveat in part.caveats]
    caveats += [
        *utility.caveats,
        *(standing.fit.caveats(standing.order[:10]) if standing.fit else board.caveats),
    ]
    caveats += _filled(standing)
    steps = [step for part in parts for step in part.steps]
    steps = steps or ["To choose a model by your own weights, run `scorecheck decide`."]
    headline = _headline(
        standing, tables["saturation"], [sign for part in parts for sign in part.signs]
    )
    findings = [finding for part in parts for finding in part.findings]
    if practices:
        headline, findings[0] = findings[0], headline
    headline, next_steps = conclude("this board", headline, steps, ordered(caveats))
    return Result(
        "board",
        headline,
        tables,
        tuple(chart for part in parts for chart in part.charts),
        ordered(caveats),
        tuple(findings),
        next_steps,
        method=" ".join(part.method for part in parts if part.method),
        settings=board.options.settings(thresholds=marks.tolist()),
    )


def _filled(standing: Standing) -> list[Caveat]:
    if standing.fit is None:
        return list(assumed_errors(standing.board, standing.utility))
    holes = int((~standing.board.scores.seen[standing.utility.used]).sum())
    message = (
        f"The averages include {wording.count(holes, 'predicted score')}, in place of missing ones."
    )
    severity: Severity = "warning" if standing.fit.predicted[standing.order[0]] >= 0.2 else "note"
    remedy = "See the predicted scores with `scorecheck predict`."
    return [Caveat("predicted_averages", severity, message, remedy, holes)]


def _headline(standing: Standing, top: Table, signs: list[str]) -> str:
    board, used = standing.board, standing.utility.used
    name = "average" if used.sum() > 1 else board.labels[used.argmax()]
    row = next(row for row in top if row["benchmark"] == name)
    headline = f"{board.short[row['leader']]} leads {len(board.models):,} entries"
    if board.contest:
        headline += f" on {board.contest}"
    share = standing.fit.predicted[board.models.index(row["leader"])] if standing.fit else 0
    if share > MOSTLY:
        headline += f", but {share:.0%} of its average is predicted, not measured"
    elif row["n_tied"] is not None:
        others = wording.count(row["n_tied"] - 1, "other")
        headline += f", tied with {others}" if row["n_tied"] > 1 else ", clear of the rest"
    return f"{ALERT} {wording.listing(signs, 3)}. {headline}." if signs else f"{headline}."
