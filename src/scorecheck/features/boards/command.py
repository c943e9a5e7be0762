"""The public functions about leaderboards."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from scorecheck.core.errors import UsageError
from scorecheck.core.options import Common, Input, noting, options_of
from scorecheck.core.result import Result
from scorecheck.features.boards import decide as deciding
from scorecheck.features.boards import predict as predicting
from scorecheck.features.boards import thresholds
from scorecheck.features.boards.fit import fit
from scorecheck.features.boards.gather import gather
from scorecheck.features.boards.horizon import parse
from scorecheck.features.boards.limits import Bounds, limits
from scorecheck.features.boards.model_details import amount
from scorecheck.features.boards.next_tests import prices
from scorecheck.features.boards.overview import overview
from scorecheck.features.boards.separate import one_contest
from scorecheck.features.boards.standing import Standing
from scorecheck.features.boards.table import Board
from scorecheck.features.boards.utility import utility
from scorecheck.io.inputs import read_inputs

Numbers = Mapping[str, float]


def _numbers(what: str, given: Mapping[str, Any] | None) -> dict[str, float]:
    found = {}
    for name, value in (given or {}).items():
        text = str(value).strip()
        found[name] = amount(text[:-1]) / 100 if text.endswith("%") else amount(text)
        if not abs(found[name]) < float("inf"):
            raise UsageError(f"The {what} of {name} is {value!r}.", "Give a number.")
    return found


def _gathered(inputs: Sequence[Input], options: Common, full_marks: Numbers | None) -> Board:
    shared = options_of(options)
    return gather(read_inputs(inputs, options), shared, _numbers("full marks", full_marks))


def predict(
    *inputs: Input,
    validate: bool = False,
    weight: Numbers | None = None,
    full_marks: Numbers | None = None,
    **options: Unpack[Common],
) -> Result:
    """What would each model score where nothing is reported? Table ``predictions``.

    Table ``improbable`` has the reported scores that a model's others make unlikely. ``validate``
    adds table ``validation``. ``weight`` says what leading means in table ``sensitivity``.
    """
    table = _gathered(inputs, options, full_marks)
    fitted = fit(table, utility(table, _numbers("weight", weight)))
    return noting(predicting.predict(fitted, validate=validate), options)


def decide(
    *inputs: Input,
    weight: Numbers | None = None,
    min: Bounds | None = None,
    max: Bounds | None = None,
    cost: Numbers | None = None,
    horizon: str | None = None,
    margin: float | None = None,
    full_marks: Numbers | None = None,
    **options: Unpack[Common],
) -> Result:
    """Which model should I choose? Tables ``choices``, ``pairs``, ``weights`` and ``next_tests``.

    ``weight`` names benchmarks or categories; by default all count equally. ``min`` and ``max``
    limit a score or a column such as size. ``cost`` prices a test by its benchmark or model. With
    snapshots, ``horizon`` (``"6m"``) gives the chance of leading then, or being within ``margin``.
    """
    if margin is not None and horizon is None:
        raise UsageError("--margin is for --horizon.", "Add --horizon 6m.")
    ahead = None if horizon is None else parse(horizon, margin)
    named = [name for given in (weight, min, max, cost) for name in given or ()]
    table = one_contest(_gathered(inputs, options, full_marks), named)
    wanted = utility(table, _numbers("weight", weight))
    costs = prices(table, _numbers("cost", cost)) if cost else None
    question = deciding.DecisionOptions(limits(table, min or {}, max or {}), costs, ahead)
    return noting(deciding.decide(fit(table, wanted), question), options)


def board(
    *inputs: Input,
    practices: bool = False,
    threshold: float | Sequence[float] = (),
    weight: Numbers | None = None,
    full_marks: Numbers | None = None,
    **options: Unpack[Common],
) -> Result:
    """What does a whole leaderboard show? Tables ``scaling``, ``thresholds`` and more.

    ``threshold`` is out of 100, and by default every tenth point. ``practices`` fits a simulation
    of cherry-picking and selective reporting.
    """
    marks = thresholds.checked(threshold if isinstance(threshold, Sequence) else [threshold])
    table = one_contest(_gathered(inputs, options, full_marks), weight or ())
    wanted = utility(table, _numbers("weight", weight))
    whole = table.scores.seen[wanted.used].all()
    standing = Standing(table, wanted, None if whole else fit(table, wanted))
    return noting(overview(standing, marks, practices=practices), options)
