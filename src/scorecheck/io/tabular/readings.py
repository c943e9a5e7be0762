"""A table that cannot be read as it stands: the readings that would work, the likeliest first."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from scorecheck.core.errors import InputError, NoResults, ScorecheckError
from scorecheck.data import Data
from scorecheck.data.keys import checked
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import names, profiles, score_columns, systems
from scorecheck.io.tabular.sheet import Sheet

_MOST, _TRIED, _ROWS = 3, 12, 2_000
Reading = Mapping[str, Any]  # what --column would say; or, under "wide", what --wide would


class Ambiguous(InputError):
    """The table can be read in several ways, which are sought if ``readings`` gives none."""

    def __init__(
        self, cause: str, hint: str = "", where: object = "", readings: Sequence[Reading] = ()
    ) -> None:
        super().__init__(cause, hint, where)
        self.readings = readings


class Unread(NoResults):
    """No column is plainly one of scores."""


def offered(
    sheet: Sheet,
    options: ReadOptions,
    read: Callable[[Sheet, ReadOptions], Data],
    error: Ambiguous | Unread,
) -> str:
    """Commands to paste, each of which has been tried. Empty if none works."""
    found = []
    tried = _scores(sheet, options) if isinstance(error, Unread) else error.readings or _keys(sheet)
    for reading in islice(tried, _TRIED):
        trial, columns = sheet.copy(sheet.frame.head(_ROWS)), dict(reading)
        wide = columns.pop("wide", options.wide)
        keep = options.keep | {*columns.values()}  # as the command would
        try:
            checked(read(trial, replace(options, column=columns, wide=wide, keep=keep)))
        except ScorecheckError:
            continue
        flags = [word for pair in columns.items() for word in ("--column", "=".join(pair))]
        flags += ["--wide", wide] if wide else []
        found.append(f"`{shlex.join(['scorecheck', 'audit', sheet.label, *flags])}`")
        if len(found) == _MOST:
            break
    return f"Try {', or '.join(found)}." if found else ""


def _scores(sheet: Sheet, options: ReadOptions) -> Iterator[Reading]:
    scores = score_columns.best_first(sheet, score_columns.candidates(sheet, {"item": ""}, options))
    statuses = [
        n for n in sheet.columns if names.role(n) == "status" and profiles.is_verdict(sheet, n)
    ]
    yield from ({"score": name} for name in (scores + statuses)[: _TRIED - _MOST])
    # With no column of models, a leaderboard's benchmarks are not seen to be scores.
    yield from (
        {"model": n}
        for n in sheet.columns[:2]
        if profiles.is_text(sheet, n) and profiles.is_key(sheet, [n]) and not names.role(n)
    )


def _keys(sheet: Sheet) -> Iterator[Reading]:
    roles = {name: names.role(name) for name in sheet.columns}
    labels = [
        name
        for name in profiles.free(sheet, {})
        if roles[name] in (None, "item", "model", "benchmark", "subject")
        and (profiles.is_text(sheet, name) or roles[name])
        and profiles.is_filled(sheet, name)
        and not profiles.names_a_reply(name)
    ]
    labels.sort(
        key=lambda name: (roles[name] not in ("item", "model"), profiles.is_prose(sheet, name))
    )
    for name in labels[:4]:
        few = sheet.frame[name].n_unique() <= 12 and not profiles.is_prose(sheet, name)
        compared = systems.names_a_kind(name) or (few and roles[name] != "item")
        order = ("model", "item") if compared else ("item",)
        if not profiles.is_key(sheet, [name]) and not compared:
            order = ("item", "benchmark")
        yield from ({role: name} for role in order)
