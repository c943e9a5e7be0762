"""The public functions that read results."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from scorecheck import exporting
from scorecheck.analyses.options import Options
from scorecheck.analyses.scores import compare as comparing
from scorecheck.analyses.scores import power as planning
from scorecheck.analyses.scores import rank as ranking
from scorecheck.analyses.scores import scores as scoring
from scorecheck.analyses.scores.best_of import corrected
from scorecheck.analyses.scores.contents import contents
from scorecheck.analyses.scores.leader import leads_in
from scorecheck.analyses.selection import BestOf, Tries
from scorecheck.analyses.stability import stability as varying
from scorecheck.analyses.study import Study, prepare
from scorecheck.api.inputs import (
    Common,
    Input,
    Place,
    Reading,
    Require,
    flat,
    known,
    noting,
    only_texts,
    options_of,
    read_fingerprinted,
    read_inputs,
    with_outcomes,
)
from scorecheck.errors import UsageError
from scorecheck.readers import protect_inputs
from scorecheck.result import Result
from scorecheck.tables import Data
from scorecheck.tables.data import Notice


def load(*inputs: Input, **options: Unpack[Reading]) -> Data:
    """Read logs, tables or frames into canonical tables, with full texts and extra columns.

    The result has polars frames ``responses``, ``scores``, ``votes``, ``groups`` and ``runs``,
    and every other function takes it as an input.
    """
    known(options, Reading)
    parts = read_inputs(inputs, options, whole=True, replays=True)
    return Data.merge(parts, parts[0].name if len(parts) == 1 else "")


def convert(*inputs: Input, output: Place | None = None, **options: Unpack[Reading]) -> Result:
    """Say what the inputs hold (table ``contents``), and write them to ``output`` if it is given.

    The suffix chooses the format: ``.parquet``, ``.csv``, ``.tsv``, ``.jsonl``, ``.json`` or
    ``.xlsx``. Reading the output gives the same results as reading the inputs.
    """
    known(options, Reading)
    if output is not None:
        exporting.check_name(Path(output))
    data = Data.merge(read_inputs(inputs, options, whole=output is not None, replays=True))
    if texts := only_texts(data):
        data = replace(data, responses=data.responses.drop("score"), notices=())
    scored = (data.responses.height or data.scores.height) and not texts
    study, files = Study([], [], data.notices, Options()), []
    if scored:
        study = prepare(with_outcomes([data], options), Options(), comparable=False)
    if output is not None:
        tables = {"texts": data.responses} if texts else exporting.tables_of(data)
        files = exporting.files_of(tables, Path(output))
        protect_inputs(files, flat(inputs))
        if shortened := exporting.write(tables, Path(output)):
            message = f"{shortened:,} texts were cut to the 32,767 characters that a cell holds."
            notice = Notice("shortened", message, "Write Parquet to keep them whole.", serious=True)
            study = replace(study, notices=(*study.notices, notice))
    return noting(contents(study, data, [*map(str, files)]), options)


def scores(
    *inputs: Input,
    bank: Place | None = None,
    adaptive: bool = False,
    precision: float | None = None,
    limit: int | None = None,
    **options: Unpack[Common],
) -> Result:
    """How good is each model, give or take? Table ``scores``.

    With a ``bank``, each is an estimate of the full-benchmark score from the bank's items.
    ``adaptive`` replays an adaptive test on the answers, to a ``precision`` or a ``limit``.

    >>> rows = [{"model": "m", "item": i, "score": i < 75} for i in range(100)]
    >>> scores(rows).headline
    'm scores 75.0% (95% interval 65.3% to 83.1%).'
    """
    shared = options_of(options)
    if (adaptive and bank is None) or ((precision, limit) != (None, None) and not adaptive):
        raise UsageError("An adaptive test needs a bank.", "Give --bank BANK --adaptive.")
    if bank is None:
        return noting(scoring.scores(prepare(read_inputs(inputs, options), shared)), options)
    from scorecheck.analyses.benchmark.banked import banked
    from scorecheck.banks.bank import load as load_bank

    if (precision is not None and not 0 < precision < 0.5) or (limit is not None and limit < 1):
        raise UsageError("The test could never stop there.", "Try --precision 0.05 or --limit 30.")
    opened, study = load_bank(bank), prepare(read_fingerprinted(inputs, options), shared)
    return noting(
        banked(study, opened, adaptive=adaptive, precision=precision, limit=limit), options
    )


def compare(
    *inputs: Input,
    baseline: str | None = None,
    candidate: str | None = None,
    margin: float | None = None,
    require: Require | None = None,
    resamples: int | None = None,
    sequential: bool = False,
    best_of: BestOf | None = None,
    **options: Unpack[Common],
) -> Result:
    """Is the candidate better? Table ``comparisons``; the estimate is candidate minus baseline.

    Of two inputs the first is the baseline. Within one, name ``baseline`` and ``candidate``, or
    get every pair. A gap within ``margin`` (0.02 is two points) is ``equivalent``. With
    ``require``, the result's ``gate`` says whether the rule held. ``resamples`` corrects for many
    pairs by the bootstrap, which is a little sharper than the default. ``sequential`` gives
    intervals that stay valid if you keep adding items and looking again. ``best_of`` is as for
    :func:`rank`; a bare number is about the candidate.
    """
    shared = options_of(options)
    question = comparing.Question(baseline, candidate, margin, require, resamples, sequential)
    data, tries = read_inputs(inputs, options), Tries.of(best_of)
    study, pairs = comparing.arrange(data, shared, question)
    comparing.check_size(study, pairs)
    study, gaps = comparing.measure(study, pairs, question)
    whole = prepare(data, shared) if tries and tries.patterns and baseline and candidate else None
    chosen = corrected(study, gaps, tries, whole, sided=pairs is not None)
    result = comparing.compare(study, gaps, question, chosen)
    return noting(result, options, best_of=best_of)


def rank(
    *inputs: Input,
    best_of: BestOf | None = None,
    sequential: bool = False,
    **options: Unpack[Common],
) -> Result:
    """Which ranks could each model hold? Table ``ranks``, whose ranges all hold at once.

    Table ``leader`` says whether the best score is clearly the best. ``sequential`` is as for
    :func:`compare`.

    ``best_of`` corrects for picking the best of several tries (table ``selection``): their number,
    ``{model: number}``, their names, as in ``"ckpt-*"``, or ``"variant"`` for prompts.
    """
    study = prepare(read_inputs(inputs, options), options_of(options))
    study, gaps = comparing.measure(study, None, comparing.Question(sequential=sequential))
    leads = leads_in(study, gaps[0].rule)
    chosen = corrected(study, gaps, Tries.of(best_of), None, sided=False, leads=leads.gaps)
    return noting(ranking.rank(study, gaps, leads, chosen), options, best_of=best_of)


def power(
    *inputs: Input,
    gap: float | None = None,
    size: int | None = None,
    repeats: int | None = None,
    power: float = 0.8,
    accuracy: float | None = None,
    correlation: float | None = None,
    variance: float | None = None,
    within_variance: float | None = None,
    baseline: str | None = None,
    candidate: str | None = None,
    **options: Unpack[Common],
) -> Result:
    """How many items does a ``gap`` need, and what gap can ``size`` items show? Table ``power``.

    The noise comes from pilot inputs. Without them, state either ``accuracy`` and the models'
    ``correlation``, or the ``variance`` over items of their expected difference.
    ``within_variance`` is one model's variance over repeats of an item.

    >>> power(gap=0.03, variance=1 / 9).headline
    'You need 969 items to see a gap of 3.0 points 80% of the time.'
    """
    shared = options_of(options)
    plan = planning.Plan(
        gap, size, repeats, power, accuracy, correlation, variance, within_variance
    )
    if not inputs:
        return planning.from_numbers(plan, shared)
    named = [name for name in (baseline, candidate) if name is not None]
    study = prepare(read_inputs(inputs, options), shared, only=named)
    return noting(planning.from_pilot(study, plan), options)


def stability(
    *inputs: Input,
    baseline: str | None = None,
    candidate: str | None = None,
    margin: float | None = None,
    require: Require | None = None,
    sequential: bool = False,
    claimed: Mapping[str, float | str] | None = None,
    **options: Unpack[Common],
) -> Result:
    """Does the verdict survive other templates, rules and repeats? Tables ``models`` and ``pairs``.

    ``claimed`` maps a benchmark to a published figure, which is checked in table ``claims``.
    """
    shared = options_of(options)
    question = comparing.Question(baseline, candidate, margin, require, sequential=sequential)
    study, pairs = comparing.arrange(read_inputs(inputs, options), shared, question)
    return noting(varying.stability(study, pairs, question, claimed), options)
