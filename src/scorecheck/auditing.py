"""Everything that the input supports, led by one verdict, with what was skipped and why."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from scorecheck.analyses.options import Options
from scorecheck.analyses.scores import compare, power, rank, scores
from scorecheck.analyses.scores.failures import failures
from scorecheck.analyses.stability.stability import stability
from scorecheck.analyses.study import Study, prepare
from scorecheck.analyses.traces.section import with_traces
from scorecheck.errors import InputError
from scorecheck.result import Column, Result, Table, ordered
from scorecheck.tables import Data, stack
from scorecheck.tables.items import Item
from scorecheck.tables.schema import BOARDS

FEW_MODELS = 5
MOST_MODELS = 60  # beyond this, a table of every pair is of no use to a reader


def audit(
    inputs: Sequence[Data],
    options: Options,
    question: compare.Question,
    primary: str | None = None,
    questions: Sequence[Item] = (),
    steps: bool = False,
) -> Result:
    """``primary`` is the variant that a plan decides by, or ``all`` for their mean."""
    if not inputs:
        return _of_questions(questions, options, question)
    if not any(data.responses.height or data.scores.height for data in inputs):
        return _of_votes(inputs, options, question)
    voted = any(data.votes.height for data in inputs)
    if question == compare.Question() and not (questions or voted) and _is_board(inputs):
        return _of_board(inputs, options)
    found = _of_results(inputs, options, question, primary, questions)
    return with_traces(found, inputs, options, asked=steps)


def _of_results(
    inputs: Sequence[Data],
    options: Options,
    question: compare.Question,
    primary: str | None = None,
    questions: Sequence[Item] = (),
) -> Result:
    study, pairs = compare.arrange(inputs, options, question)
    sections, skipped = {"scores": scores.scores(study)}, dict[str, str]()
    by_mean = _is_grid(study) and (primary == "all" or (primary is None and not question.require))
    decisive = study
    if primary not in (None, "all"):
        decisive = replace(
            study, cells=[c for c in study.cells if c.key.variant == primary] or study.cells
        )
        sections["scores"] = (
            sections["scores"] if len(study.models) > 1 else scores.scores(decisive)
        )
    ungated = replace(question, require=None)
    _contest(decisive, pairs, ungated if by_mean else question, sections, skipped)
    try:
        sections["power"] = power.from_pilot(study, power.Plan(gap=question.margin))
    except InputError as error:
        skipped["power"] = error.cause
    try:
        sections["stability"] = stability(study, pairs, question if by_mean else ungated)
    except InputError as error:
        if by_mean and question.require:
            raise
        skipped["stability"] = error.cause
    _instrument(study, questions, sections, skipped)
    _judging(inputs, options, sections, skipped)

    order = ("rank", "compare") if pairs is None and len(study.models) > 2 else ("compare", "rank")
    names = (*["stability"] * by_mean, *order, "scores")
    lead = next(sections[name] for name in names if name in sections)
    # Most logs have no variants and few models, which is not worth lines of every screen.
    told = {
        name: reason for name, reason in skipped.items() if name in ("compare", "rank", "power")
    }
    reasons = {reason: [n for n in told if told[n] == reason] for reason in told.values()}
    findings = (
        *lead.findings,
        *failures(study)[1],
        *_about_keys(sections.get("items")),
        *(sections[name].headline for name in ("arena", "judges") if name in sections),
        *(f"Skipped {' and '.join(names)}. {reason}" for reason, names in reasons.items()),
    )
    return _joined(lead, sections, skipped, findings, options.settings(**vars(question)))


def _joined(
    lead: Result,
    sections: Mapping[str, Result],
    skipped: Mapping[str, str],
    findings: Sequence[str],
    settings: Mapping[str, Any],
) -> Result:
    # The lead's caveats are graded against its verdict. Others add only what it did not look at.
    caveats = {caveat.code: caveat for caveat in lead.caveats}
    for caveat in (caveat for section in sections.values() for caveat in section.caveats):
        caveats.setdefault(caveat.code, caveat.milder())
    columns = [Column("analysis", "label", brief=True), Column("reason", "text", brief=True)]
    rows = [{"analysis": name, "reason": reason} for name, reason in skipped.items()]
    return Result(
        analysis="audit",
        headline=lead.headline,
        tables={"skipped": Table.of("Skipped", columns, rows)},
        caveats=ordered(caveats.values()),
        findings=tuple(dict.fromkeys(findings)),
        next=lead.next,
        gate=next((section.gate for section in sections.values() if section.gate), None),
        method="Each section gives its own method.",
        settings=settings,
        sections=(lead, *(section for section in sections.values() if section is not lead)),
    )


def _is_board(inputs: Sequence[Data]) -> bool:
    """A table of scores alone, and not a few logs that lack their samples."""
    if any(data.responses.height or data.groups.height for data in inputs):
        return False
    harnesses = {name for data in inputs if "harness" in data.runs for name in data.runs["harness"]}
    scores = stack([data.scores for data in inputs])
    if harnesses & set(BOARDS):
        return bool(scores["model"].n_unique() > 1)
    several = any(name in scores and scores[name].n_unique() > 1 for name in ("benchmark", "date"))
    return not harnesses - {None} and several and scores["model"].n_unique() >= FEW_MODELS


def _of_board(inputs: Sequence[Data], options: Options) -> Result:
    from scorecheck.analyses.benchmark.agreement import agreement
    from scorecheck.analyses.boards import decide, fit, gather, overview, predict, utility
    from scorecheck.analyses.boards.standing import Standing

    board = gather.gather(inputs, options)
    fitted = fit.fit(board, utility.utility(board))
    standing = Standing(board, fitted.utility, fitted if fitted.predicted.any() else None)
    sections = {"decide": decide.decide(fitted, decide.Question())}
    skipped: dict[str, str] = {}
    analyses: dict[str, Callable[[], Result]] = {
        "board": lambda: overview.overview(standing),
        "predict": lambda: predict.predict(fitted),
    }
    if len(board.models) > MOST_MODELS or board.history:
        skipped["compare"] = skipped["rank"] = "For one benchmark at a time, run `scorecheck rank`."
        if len(board.benchmarks) <= MOST_MODELS and not board.history:
            analyses["agreement"] = lambda: agreement(prepare(inputs, options), None)
    else:
        usual = _of_results(inputs, options, compare.Question())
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
    return _joined(sections["decide"], sections, skipped, findings, options.settings())


def _of_votes(inputs: Sequence[Data], options: Options, question: compare.Question) -> Result:
    if question != compare.Question():
        raise InputError(
            "These are votes, which have no baseline or gate.", "Use `scorecheck arena`."
        )
    sections, skipped = dict[str, Result](), dict[str, str]()
    _judging(inputs, options, sections, skipped)
    if not sections:
        raise InputError(skipped["arena"], "Check the votes with `scorecheck convert`.")
    lead, *rest = sections.values()
    findings = [*lead.findings, *(each.headline for each in rest)]
    return _joined(lead, sections, skipped, findings, options.settings())


def _judging(
    inputs: Sequence[Data], options: Options, sections: dict[str, Result], skipped: dict[str, str]
) -> None:
    if not any(
        data.votes.height or {"judge", "true_score"} & {*data.responses.columns} for data in inputs
    ):
        return
    from scorecheck.analyses.judging.judges import judges
    from scorecheck.analyses.judging.verdicts import has_verdicts
    from scorecheck.analyses.votes.arena import Question, arena
    from scorecheck.analyses.votes.ballots import names_models

    analyses: dict[str, Callable[[], Result]] = {}
    judged = any(map(has_verdicts, inputs))
    if any(d.votes.height and (names_models(d.votes) or not judged) for d in inputs):
        analyses["arena"] = lambda: arena(inputs, options, Question())
    if judged:
        analyses["judges"] = lambda: judges(inputs, options)
    for name, analysis in analyses.items():
        try:
            sections[name] = analysis()
        except InputError as error:
            skipped[name] = error.cause


def _of_questions(
    questions: Sequence[Item], options: Options, question: compare.Question
) -> Result:
    from scorecheck.analyses.benchmark.items import items

    if question.require:
        raise InputError("These are questions, not results.", "Run the models first.")
    own = items([], questions, options, [], logged=False)
    return replace(own, analysis="audit", tables={}, charts=(), sections=(own,))


def _instrument(
    study: Study, questions: Sequence[Item], sections: dict[str, Result], skipped: dict[str, str]
) -> None:
    """The benchmark itself, where there are models enough to judge it by."""
    if len(study.models) < FEW_MODELS:
        reason = f"This needs {FEW_MODELS} or more models."
        skipped |= dict.fromkeys(("agreement", "similarity"), reason) | (
            {} if questions else {"items": reason}
        )
        if not questions:
            return
    from scorecheck.analyses.benchmark.agreement import agreement
    from scorecheck.analyses.benchmark.exam import exams_of
    from scorecheck.analyses.benchmark.items import items
    from scorecheck.analyses.judging.similarity import similarity

    analyses: dict[str, Callable[[], Result]] = {
        "items": lambda: items(exams_of(study)[0], questions, study.options, [], logged=False),
        "agreement": lambda: agreement(study, None),
    }
    if any("answer" in cell.rows and cell.rows["answer"].count() for cell in study.top):
        analyses["similarity"] = lambda: similarity(study)
    if len({cell.key.benchmark for cell in study.top}) < 2:
        skipped.setdefault("agreement", "There is only one benchmark.")
    for name in (name for name in analyses if name not in skipped):
        try:
            sections[name] = analyses[name]()
        except InputError as error:
            skipped[name] = error.cause


def _about_keys(items: Result | None) -> list[str]:
    suspect = items and any(row["suspect"] for row in items.tables["summary"])
    return [f"{items.headline} See `scorecheck items`."] if items and suspect else []


def _is_grid(study: Study) -> bool:
    """Whether one benchmark was put in many ways. A harness's two filters stand side by side."""
    own = any(run.harness == "scorecheck" for cell in study.top for run in cell.runs.values())
    alike = len({cell.key[:2] for cell in study.top}) == 1
    judges = {j for cell in study.top if "judge" in cell.rows for j in cell.rows["judge"].unique()}
    return (
        alike
        and len(judges) < 2  # a panel is no sample of prompts
        and len(study.top) > (1 if own else 2)
        and all(cell.itemised.all() for cell in study.top)
    )


def _contest(
    study: Study, pairs: compare.Pairs, question: compare.Question, sections: dict[str, Result],
    skipped: dict[str, str],
) -> None:  # fmt: skip
    try:
        compared, gaps = compare.measure(study, pairs, question)
    except InputError as error:
        if question.require:
            raise
        skipped["compare"] = skipped["rank"] = error.cause
        return
    if pairs is None and len(study.models) > MOST_MODELS:
        skipped["compare"] = (
            f"{len(study.models)} models make too many pairs to read. Name one with "
            "--baseline, or run `scorecheck compare`."
        )
    else:
        sections["compare"] = compare.compare(compared, gaps, question)
    if question.margin or (pairs is not None and len(study.models) > 2):
        compared, gaps = compare.measure(study, None, replace(question, margin=None))
    sections["rank"] = rank.rank(compared, gaps)
