"""The audit of a leaderboard."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from scorecheck.auditing.case import Request
from scorecheck.auditing.joining import joined
from scorecheck.auditing.results import FEW_MODELS, MOST_MODELS, of_results
from scorecheck.core.errors import InputError
from scorecheck.core.options import Options
from scorecheck.core.result import Result
from scorecheck.data import Data, stack
from scorecheck.data.schema import BOARDS
from scorecheck.study import prepare


def is_board(inputs: Sequence[Data]) -> bool:
    """A table of scores alone, and not a few logs that lack their samples."""
    if any(data.responses.height or data.groups.height for data in inputs):
        return False
    harnesses = {name for data in inputs if "harness" in data.runs for name in data.runs["harness"]}
    scores = stack([data.scores for data in inputs])
    if harnesses & set(BOARDS):
        return bool(scores["model"].n_unique() > 1)
    several = any(name in scores and scores[name].n_unique() > 1 for name in ("benchmark", "date"))
    return not harnesses - {None} and several and scores["model"].n_unique() >= FEW_MODELS


def of_board(inputs: Sequence[Data], options: Options) -> Result:
    from scorecheck.features.agreement.agreement import agreement
    from scorecheck.features.agreement.report import report
    from scorecheck.features.boards import decide, fit, gather, overview, predict, utility
    from scorecheck.features.boards.separate import one_contest
    from scorecheck.features.boards.standing import Standing

    board = one_contest(gather.gather(inputs, options))
    fitted = fit.fit(board, utility.utility(board))
    standing = Standing(board, fitted.utility, fitted if fitted.predicted.any() else None)
    sections = {"decide": decide.decide(fitted, decide.DecisionOptions())}
    skipped: dict[str, str] = {}
    analyses: dict[str, Callable[[], Result]] = {
        "board": lambda: overview.overview(standing),
        "predict": lambda: predict.predict(fitted),
    }
    if board.whole:
        del analyses["predict"]
        skipped["predict"] = "Most entries are on one benchmark only."
    if len(board.models) > MOST_MODELS or board.history or board.whole:
        skipped["compare"] = skipped["rank"] = "For one benchmark at a time, run `scorecheck rank`."
        if len(board.benchmarks) <= MOST_MODELS and not (board.history or board.whole):
            analyses["agreement"] = lambda: report(agreement(prepare(inputs, options)))
    else:
        usual = of_results(inputs, Request(options)).result
        analyses |= {each.analysis: partial(replace, each) for each in usual.sections}
        skipped |= {row["analysis"]: row["reason"] for row in usual.tables["skipped"]}
    for name, analysis in analyses.items():
        try:
            sections[name] = analysis()
        except InputError as error:
            skipped[name] = error.cause
    for name in sections.keys() - {"decide", "board", "predict"}:  # a board says this its own way
        kept = tuple(caveat for caveat in sections[name].caveats if caveat.code != "similar_names")
        sections[name] = replace(sections[name], caveats=kept)
    findings = [*sections["decide"].findings]
    if "board" in sections and sections["board"].headline.startswith(overview.ALERT):
        findings.insert(0, sections["board"].headline)
    if "predict" in sections and sections["predict"].tables["improbable"]:
        findings.append(sections["predict"].findings[0])
    return joined(sections["decide"], sections, skipped, findings, options.settings())
