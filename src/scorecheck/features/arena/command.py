"""The public functions about votes and judges."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from scorecheck.core.errors import UsageError
from scorecheck.core.options import BestOf, Common, Input, noting, options_of, several
from scorecheck.core.result import Result
from scorecheck.features.arena import arena as rating
from scorecheck.io.families import read_kinship
from scorecheck.io.inputs import read_inputs
from scorecheck.study.selection import Attempts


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
    question = rating.ArenaOptions(
        several(control), _anchor(anchor), resamples, Attempts.of(best_of), kin
    )
    result = rating.arena(read_inputs(inputs, options), shared, question)
    return noting(result, options, best_of=best_of, kin_pairs=None if kinship is None else len(kin))
