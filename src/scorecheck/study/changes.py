"""Which settings differ between two runs, by their logs and by their tables' columns."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from scorecheck.core import wording
from scorecheck.data.settings import SETTINGS, Setting, plain, setting_of
from scorecheck.study.cell import Cell

Values = frozenset[str]  # several where a setting is a list, or differs between repeats
_LOG = ""  # in place of a column's name
_READABLE = 40  # characters
_NO_MARKS = ("version", "id", "threshold", "mark")  # a column that ends so holds no grades
_FEW = 5  # a column with no more values than this is not free text


@dataclass(frozen=True)
class Record:
    """One run's setting as one source gives it: for the whole run, or part by part."""

    parts: frozenset[tuple[Hashable, Values]]  # by item, or by a log's task and key
    by_item: bool = False
    harness: str | None = None

    @cached_property
    def values(self) -> Values:
        return frozenset(value for _, values in self.parts for value in values)


Records = tuple[tuple[str, Record], ...]  # by source: the columns, and then the log


@dataclass(frozen=True)
class SettingChange:
    setting: Setting
    # For people to read; None where they are digests, long texts or too many.
    before: str | None
    after: str | None
    items: tuple[int, int] | None = None  # so many, of so many
    sizes: tuple[float, float] | None = None  # the two values, if each is one number


class RunSettings:
    """The settings of a cell's runs. ``metrics`` are those of the whole study."""

    def __init__(self, cell: Cell, metrics: Collection[str | None] = ()) -> None:
        found: dict[Setting, dict[int, list[tuple[str, Record]]]] = defaultdict(dict)
        for setting, model, source, record in (*_in_columns(cell), *_in_logs(cell, metrics)):
            found[setting].setdefault(model, []).append((source, record))
        self.records: dict[Setting, dict[int, Records]] = {
            setting: {model: tuple(own) for model, own in found[setting].items()}
            for setting in SETTINGS.values()
            if setting in found
        }

    def changes(
        self, first: int, second: int, other: "RunSettings | None" = None
    ) -> list[SettingChange]:
        """What differs between two models' settings. The second may be of an ``other`` cell."""
        theirs = (other or self).records
        found = (
            change_in(setting, own.get(first, ()), theirs.get(setting, {}).get(second, ()))
            for setting, own in self.records.items()
        )
        return [change for change in found if change]


def change_in(setting: Setting, before: Records, after: Records) -> SettingChange | None:
    """How a setting differs between two runs, if it does.

    Records of one source are compared. Failing that, a plain value may stand under any name.
    """
    ones, others = dict(before), dict(after)
    sources = [(source, source) for source in ones if source in others]
    if columns := [pair for pair in sources if pair != (_LOG, _LOG)]:
        sources = columns  # they tell of these very rows
    elif before and after and not sources and not setting.opaque:
        sources = [(before[0][0], after[0][0])]
    for source, counterpart in sources:
        one, other = ones[source], others[counterpart]
        logged = source == counterpart == _LOG
        own_terms = setting.opaque or setting.part == "instrument"
        if logged and own_terms and one.harness != other.harness:
            continue
        digests = source.endswith("hash") or (logged and setting.opaque)
        if found := _difference(setting, one, other):
            old, new, items = found
            shown = [None if digests else _shown(setting, values) for values in (old, new)]
            if None in shown or shown[0] == shown[1]:
                shown = [None, None]
            return SettingChange(setting, shown[0], shown[1], items, _sizes(old, new))
    return None


def _difference(
    setting: Setting, one: Record, other: Record
) -> tuple[Values, Values, tuple[int, int] | None] | None:
    """The values on each side where they differ, and on how many items if not on all."""
    ones, others = dict(one.parts), dict(other.parts)
    if one.by_item != other.by_item:
        ones = ones if one.by_item else dict.fromkeys(others, one.values)
        others = others if other.by_item else dict.fromkeys(ones, other.values)
    shared = [(ones[part], others[part]) for part in ones.keys() & others.keys()]
    differing = [(old, new) for old, new in shared if _folded(old) != _folded(new)]
    if not differing:
        return None
    if one.by_item and other.by_item and not setting.opaque and _one_pool(one, other, differing):
        return None
    before, after = (frozenset[str]().union(*side) for side in zip(*differing, strict=True))
    partly = (one.by_item or other.by_item) and len(differing) < len(shared)
    return before, after, (len(differing), len(shared)) if partly else None


def _one_pool(one: Record, other: Record, differing: list[tuple[Values, Values]]) -> bool:
    """Whether both runs drew on the same graders, say, and neither on one of them far more."""
    lost = Counter(value for old, new in differing for value in old - new)
    gained = Counter(value for old, new in differing for value in new - old)
    return one.values == other.values and all(
        (gained[value] - lost[value]) ** 2 <= 12 * (gained[value] + lost[value])  # 3.5 errors
        for value in one.values
    )


def _folded(values: Values) -> Values:
    return frozenset(value.casefold() for value in values)


def _sizes(before: Values, after: Values) -> tuple[float, float] | None:
    with suppress(ValueError):
        (old,), (new,) = before, after
        return float(old), float(new)
    return None


def _shown(setting: Setting, values: Values) -> str | None:
    words = [
        f"{int(value):,}" if setting.numeric and value.isdecimal() else wording.plain(value)
        for value in sorted(values)
    ]
    shown = " or ".join(f'"{word}"' if " " in word else word for word in words) or "none"
    return shown if len(shown) <= _READABLE and len(words) <= 3 else None


def _text(setting: Setting, value: Any) -> str:
    """One spelling for each value, so that 0, 0.0 and "0" are one temperature."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if setting.numeric or isinstance(value, float):
        with suppress(ValueError, TypeError):
            return f"{float(value):.7g}" if float(value) % 1 else f"{float(value):.0f}"
    return str(value)


def _leaves(setting: Setting, value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """The plain values within a list or an object, each with its outermost key."""
    if isinstance(value, Mapping):
        for name, each in value.items():
            yield from _leaves(setting, each, key or name)
    elif isinstance(value, list):
        for each in value:
            yield from _leaves(setting, each, key)
    elif value is not None:
        yield key, _text(setting, value)


def _whole(values: Values) -> Record:
    return Record(frozenset([(("", ""), values)]))


def _in_logs(
    cell: Cell, metrics: Collection[str | None]
) -> Iterator[tuple[Setting, int, str, Record]]:
    """Each model's logged settings. A group's are by task, as its runs may hold other tasks."""
    for model, name in enumerate(cell.models):
        run = cell.runs[name]
        for column, value in (run.recorded.columns or {}).items() if not cell.tasks else ():
            if setting := setting_of(column):
                yield setting, model, plain(column), _whole(frozenset([_text(setting, value)]))
        if run.harness:
            yield SETTINGS["harness"], model, _LOG, _whole(frozenset([run.harness]))
        tasks = {task.key.benchmark: task.runs[name] for task in cell.tasks if name in task.runs}
        metric = run.settings.get("metric", cell.key.metric)
        parts: dict[str, dict[Hashable, set[str]]] = defaultdict(lambda: defaultdict(set))
        for task, own in (tasks or {"": run}).items():
            for known in SETTINGS.keys() & own.settings.keys():
                for key, value in _leaves(SETTINGS[known], own.settings[known]):
                    if key == metric or key not in metrics:
                        parts[known][task, "" if key == metric else key].add(value)
        for known, held in parts.items():
            frozen = frozenset((part, frozenset(values)) for part, values in held.items())
            yield SETTINGS[known], model, _LOG, Record(frozen, harness=run.harness)


def _in_columns(cell: Cell) -> Iterator[tuple[Setting, int, str, Record]]:
    for column in cell.rows:
        if not (setting := setting_of(column.name)) or column.dtype.is_nested():
            continue
        rows = pl.DataFrame({"model": cell.model_of, "item": cell.items.of_row, "value": column})
        rows = rows.drop_nulls()
        for model, distinct in rows.group_by("model").agg(pl.col("value").unique()).rows():
            texts = {value: _text(setting, value) for value in distinct}
            if len(values := frozenset(texts.values())) == 1:
                yield setting, model, plain(column.name), _whole(values)
                continue
            own = rows.filter(pl.col("model") == model)
            by_item = own.group_by("item").agg(pl.col("value").unique()).rows()
            if not _of_replies(setting, column.name, values, len(by_item), own.height):
                parts = frozenset((i, frozenset(map(texts.__getitem__, v))) for i, v in by_item)
                yield setting, model, plain(column.name), Record(parts, by_item=True)


def _of_replies(setting: Setting, column: str, values: Values, items: int, rows: int) -> bool:
    """Whether a column that varies within a run holds what was said of each reply.

    Such are a grader's marks or reasons, and a judge's prompt with the reply filled in. A rubric
    or a system prompt, though, may well be written for each item.
    """
    if setting.numeric:
        return False
    if setting.name in ("grader", "rubric") and not plain(column).endswith(_NO_MARKS):
        with suppress(ValueError):
            return bool([float(value) for value in values])
    if setting.opaque and not (setting.instrument and plain(column).endswith("prompt")):
        return len(values) > max(_FEW, items)
    return len(values) > max(_FEW, rows / 2)
