"""A table that cannot be read as it stands: the readings that would work, the likeliest first."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

from scorecheck.core.errors import ScorecheckError
from scorecheck.data import Data
from scorecheck.data.keys import checked
from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular import names, profiles, score_columns, systems
from scorecheck.io.tabular.sheet import Sheet

_MOST, _TRIED, _ROWS = 3, 12, 2_000


def offered(
    sheet: Sheet, options: ReadOptions, read: Callable[[Sheet, ReadOptions], Data], unscored: bool
) -> str:
    """Commands to paste, each of which has been tried. Empty if none works."""
    found = []
    for columns in islice(_scores(sheet, options) if unscored else _keys(sheet), _TRIED):
        trial = sheet.copy(sheet.frame.head(_ROWS))
        try:
            checked(read(trial, replace(options, column={**options.column, **columns})))
        except ScorecheckError:
            continue
        flags = [word for pair in columns.items() for word in ("--column", "=".join(pair))]
        found.append(f"`{shlex.join(['scorecheck', 'audit', sheet.label, *flags])}`")
        if len(found) == _MOST:
            break
    return f"Try {', or '.join(found)}." if found else ""


def _scores(sheet: Sheet, options: ReadOptions) -> Iterator[Mapping[str, str]]:
    scores = score_columns.best_first(sheet, score_columns.candidates(sheet, {"item": ""}, options))
    statuses = [
        n for n in sheet.columns if names.role(n) == "status" and profiles.is_verdict(sheet, n)
    ]
    return ({"score": name} for name in scores + statuses)


def _keys(sheet: Sheet) -> Iterator[Mapping[str, str]]:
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
