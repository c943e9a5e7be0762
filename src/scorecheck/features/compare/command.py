"""The public functions that read results."""

from typing import Unpack

from scorecheck.core.errors import UsageError
from scorecheck.core.options import BestOf, Common, Input, Place, Require, noting, options_of
from scorecheck.core.result import Result
from scorecheck.features.compare import compare as comparing
from scorecheck.features.compare import power as planning
from scorecheck.features.compare import rank as ranking
from scorecheck.features.compare import scores as scoring
from scorecheck.features.compare.best_of import corrected
from scorecheck.io.inputs import read_fingerprinted, read_inputs
from scorecheck.study import comparison, prepare
from scorecheck.study.leader import leads_in
from scorecheck.study.selection import Attempts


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
    from scorecheck.data.banks.bank import load as load_bank
    from scorecheck.features.banks.banked import banked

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
    question = comparison.ComparisonOptions(
        baseline, candidate, margin, require, resamples, sequential
    )
    data, tries = read_inputs(inputs, options), Attempts.of(best_of)
    study, pairs = comparison.arrange(data, shared, question)
    comparison.check_size(study, pairs)
    study, gaps = comparison.measure(study, pairs, question)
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
    study, gaps = comparison.measure(
        study, None, comparison.ComparisonOptions(sequential=sequential)
    )
    leads = leads_in(study, gaps[0].rule)
    chosen = corrected(study, gaps, Attempts.of(best_of), None, sided=False, leads=leads.gaps)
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
