"""An item bank as JSON. Users keep these, so fields are only added."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from scorecheck.core import wording
from scorecheck.core.errors import InputError, UsageError, check_version
from scorecheck.core.output import writing
from scorecheck.stats import Ints

KIND, FORMAT = "scorecheck item bank", 1
Method = Literal["random", "stratified", "model", "irt"]
Bounded = Annotated[float, Meta(ge=-1e6, le=1e6)]
Positive = Annotated[float, Meta(ge=0, le=1e6)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Entry(Struct, frozen=True, omit_defaults=True):
    item: str
    share: Share  # of the full score
    discrimination: Positive
    difficulty: Bounded
    guessing: Annotated[float, Meta(ge=0, lt=1)] = 0.0
    loadings: tuple[Bounded, ...] = ()
    question_hash: str | None = None
    gold: str | None = None


class Normal(Struct, frozen=True):
    """The chosen items' scores and the full score, as jointly normal."""

    means: list[Share]
    covariance: list[list[Bounded]]
    with_total: list[Bounded]
    total_mean: Share
    total_variance: Positive
    usual_spread: Annotated[float, Meta(gt=0)]


class Calibration(Struct, frozen=True):
    """How estimates fared on models that were held out."""

    misses: list[Positive] = []  # each error over its predicted standard deviation
    stretch: Positive = 0.0  # how much more error comes with each point beyond the strongest model


class Bank(Struct, frozen=True, kw_only=True):
    kind: str = KIND
    format: int = FORMAT
    benchmark: str | None
    metric: str | None
    method: Method
    strongest: Share  # the best full score that it was fitted on
    chosen: list[int]  # places among the entries
    entries: Annotated[list[Entry], Meta(min_length=1)]  # every item of the benchmark
    abilities: Annotated[list[Bounded], Meta(min_length=1)]
    normal: Normal | None = None
    fixed: Calibration = Calibration()  # of estimates from the chosen items
    adaptive: Calibration = Calibration()  # of those from the item response model

    def __post_init__(self) -> None:
        size, normal = len(self.chosen), self.normal
        if not self.chosen or not set(self.chosen) <= set(range(len(self.entries))):
            raise ValueError("the chosen items are not among its entries")
        if len({len(entry.loadings) for entry in self.entries}) > 1:
            raise ValueError("its items have different numbers of loadings")
        rows: list[list[Any]] = (
            [normal.means, normal.with_total, normal.covariance, *normal.covariance]
            if normal
            else []
        )
        if (self.method == "model") != bool(normal) or any(len(row) != size for row in rows):
            raise ValueError("its covariance does not fit its chosen items")


def check_name(path: str | os.PathLike[str]) -> None:
    """Refuse to write over a file, unless it is another bank."""
    if Path(path).is_file() and Path(path).stat().st_size:
        with Path(path).open("rb") as file:
            if KIND.encode() not in file.read(200):
                raise UsageError("This file is not an item bank.", "Choose another name.", path)


def save(bank: Bank, path: str | os.PathLike[str]) -> None:
    with writing([Path(path)]) as (draft,):
        draft.write_bytes(msgspec.json.encode(bank) + b"\n")


def load(path: str | os.PathLike[str]) -> Bank:
    hint = "Make one with `scorecheck subset --save` or `scorecheck irt --save`."
    try:
        content = msgspec.json.decode(Path(path).read_bytes().removeprefix(b"\xef\xbb\xbf"))
        if not isinstance(content, dict) or content.get("kind") != KIND:
            raise InputError("This is not an item bank.", hint, path)
        check_version("bank", content.get("format"), FORMAT, path)
        return msgspec.convert(content, Bank)
    except OSError as error:
        raise InputError(f"The bank cannot be read ({error.strerror}).", hint, path) from None
    except (msgspec.MsgspecError, RecursionError, ValueError) as error:
        raise InputError(f"This is not a whole item bank ({error}).", hint, path) from None


_ANEW = "Use the bank that was made from these questions, or make a new one."


def places_in(
    bank: Bank, ids: Sequence[str], hashes: Sequence[str | None], golds: Sequence[str | None]
) -> Ints:
    """Each item's place among the bank's entries, or -1. Other questions are refused."""
    index = {entry.item: place for place, entry in enumerate(bank.entries)}
    places = np.array([index.get(item, -1) for item in ids], dtype=np.int64)
    if (places >= 0).sum() < 0.5 * min(len(ids), len(index)):
        raise InputError(
            f"The bank is of other items: it has ids such as {bank.entries[0].item!r}, and not "
            f"{ids[int(places.argmin())]!r}.",
            _ANEW,
        )
    shared = [
        (bank.entries[p], h, g) for p, h, g in zip(places, hashes, golds, strict=True) if p >= 0
    ]
    if changed := [e.item for e, own, _ in shared if own and e.question_hash not in (None, own)]:
        cause = f"{wording.count(len(changed), 'question')} changed since the bank was made"
        raise InputError(f"{cause}, such as {changed[0]!r}.", _ANEW)
    # Harnesses write a key as B or as 1, so keys are compared only where they are spelt alike.
    theirs = {entry.gold for entry, _, _ in shared} - {None}
    keyed = [(e.item, e.gold != gold) for e, _, gold in shared if e.gold and gold in theirs]
    if len(moved := [item for item, differs in keyed if differs]) > max(1, 0.2 * len(keyed)):
        cause = f"{len(moved):,} items have another key than in the bank, such as {moved[0]!r}."
        raise InputError(cause, _ANEW)
    return places
