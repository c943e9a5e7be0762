"""Finding columns by their usual names, in tables that hold no results."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from scorecheck.core.errors import InputError


def plain(name: str) -> str:
    """A column's name without case or spacing."""
    return re.sub(r"[\W_]", "", name).casefold()


def as_given(columns: Sequence[str], given: Mapping[str, str]) -> dict[str, str]:
    """The columns that the caller names, in whatever case."""
    spelt = {name.casefold(): name for name in reversed(columns)}
    found = {
        ours: theirs if theirs in columns else spelt.get(theirs.strip().casefold())
        for ours, theirs in given.items()
    }
    return {ours: theirs for ours, theirs in found.items() if theirs is not None}


def matching(
    columns: Sequence[str],
    usual: Mapping[str, Sequence[str]],
    given: Mapping[str, str],
    label: str,
    vital: Collection[str],
    spelling: Callable[[str], str] = plain,
) -> dict[str, str]:
    """Map our names to theirs: as ``given``, or else by the ``usual`` groups of names.

    An earlier group wins. Two columns of one group are rivals, which is an error if ``vital``.
    """
    found = as_given(columns, given)
    spelt = {name: spelling(name) for name in columns}
    for ours, groups in usual.items():
        for group in groups if given.get(ours) != "" else ():
            names = group.replace("_", "").split()
            fit = [c for c in columns if spelt[c] in names and c not in found.values()]
            if ours in found or not fit:
                continue
            if len(fit) > 1 and ours in vital:
                cause = f"Both {fit[0]!r} and {fit[1]!r} could be the {ours} column."
                raise InputError(cause, f"Say which, as in --column {ours}={fit[0]}.", label)
            found[ours] = fit[0]
    return found
