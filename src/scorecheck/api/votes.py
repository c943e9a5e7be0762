"""The public functions about votes and judges."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from scorecheck.analyses.judging import judges as judging
from scorecheck.analyses.judging import similarity as likeness
from scorecheck.analyses.selection import BestOf, Tries
from scorecheck.analyses.study import prepare
from scorecheck.analyses.votes import arena as rating
from scorecheck.api.inputs import (
    Common,
    Input,
    noting,
    options_of,
    read_fingerprinted,
    read_inputs,
    several,
)
from scorecheck.errors import UsageError
from scorecheck.readers.families import read_kinship
from scorecheck.result import Result


def _anchor(given: str | Mapping[str, float] | None) -> tuple[str, float] | None:
    if not given:
        return None
    if isinstance(given, Mapping) and len(given) > 1:
        raise UsageError("There can be only one anchor.", "Give one model and its rating.")
    text = given if isinstance(given, str) else "{}={}".format(*next(iter(given.items())))
    name, equals, value = text.rpartition("=")
    try:
        if abs(level := float(value if equals else 1000)) < 1e9:
            return name or value, level
    except ValueError:
        pass
    raise UsageError(f"The anchor's rating is {value!r}.", "Write it as MODEL=1000.")


def arena(
    *inputs: Input,
    anchor: str | Mapping[str, float] | None = None,
    control: str | Sequence[str] = (),
    resamples: int | None = None,
    best_of: BestOf | None = None,
    kinship: Input | Result | None = None,
    **options: Unpack[Common],
) -> Result:
    """Bradley-Terry ratings from votes. Table ``ratings``.

    ``anchor`` pins one model, as ``{"gpt-4": 1200}``. ``control`` holds ``"length"`` or ``"style"``
    equal. ``resamples`` takes errors from the bootstrap. ``best_of`` corrects for private tries:
    their number, ``{model: number}``, or their names, as in ``"ckpt-*"``. ``kinship`` is as for
    :func:`judges`.

    >>> votes = [{"model_a": "x", "model_b": "y", "winner": w} for w in "aaab" * 50]
    >>> [round(row["estimate"], 1) for row in arena(votes).tables["ratings"]]
    [1095.4, 904.6]
    """
    shared, kin = options_of(options), read_kinship(kinship)
    question = rating.Question(several(control), _anchor(anchor), resamples, Tries.of(best_of), kin)
    result = rating.arena(read_inputs(inputs, options), shared, question)
    return noting(result, options, best_of=best_of, kin_pairs=None if kinship is None else len(kin))


def judges(
    *inputs: Input,
    panel_size: int = 3,
    kinship: Input | Result | None = None,
    **options: Unpack[Common],
) -> Result:
    """How often judges are right, what they favour, and what a panel of them is worth.

    Tables ``judges``, ``biases``, ``panel`` and ``corrected``. ``panel_size`` is that of the
    smaller panels to try. ``kinship`` is a result of :func:`provenance_lineage`, its saved JSON,
    or a table of families.

    >>> rows = [dict(model="m", item=i, score=i % 5 > 0, true_score=1) for i in range(50)]
    >>> next(iter(judges(rows).tables["judges"]))["accuracy"]
    0.8
    """
    shared = options_of(options)
    kin, data = read_kinship(kinship), read_inputs(inputs, options, whole=True)
    result = judging.judges(data, shared, panel_size, kin)
    return noting(result, options, kin_pairs=None if kinship is None else len(kin))


def similarity(*inputs: Input, **options: Unpack[Common]) -> Result:
    """Do models make the same mistakes? Tables ``pairs`` and ``trend``, from per-item answers."""
    study = prepare(read_fingerprinted(inputs, options), options_of(options))
    return noting(likeness.similarity(study), options)
