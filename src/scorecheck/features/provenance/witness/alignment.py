"""Witnesses' surprisals, brought onto the boundaries that all their tokenisers share."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from scorecheck.core.errors import InputError
from scorecheck.data.surprisals import FEWEST_TEXTS, FEWEST_WORDS, WORD, Surprisal, year_of
from scorecheck.features.provenance.witness.vintage import (
    freedom,
    log_contrast,
    older_against_newer,
)
from scorecheck.stats import Floats


class Witness(NamedTuple):
    witness: str
    vintage: str
    parameters: float | None
    seal: str | None


class Text(NamedTuple):
    unit: str  # texts that share it are not independent
    item: str | None
    spans: list[str]  # a word with the space before it, or what stands between words
    bits: Floats  # spans by witnesses
    year: float | None

    @property
    def worded(self) -> list[bool]:
        """Which spans hold a word."""
        return [bool(WORD.search(span)) for span in self.spans]


@dataclass(frozen=True, eq=False)
class Body:
    name: str
    reference: bool
    family: str | None
    texts: list[Text]

    @cached_property
    def year(self) -> float | None:
        years = [text.year for text in self.texts if text.year is not None]
        return float(np.mean(years)) if len(years) == len(self.texts) else None

    @cached_property
    def units(self) -> dict[str, Floats]:
        """Each witness's bits, and then the bytes."""
        sums: dict[str, Floats] = {}
        for text in self.texts:
            size = len("".join(text.spans).encode())
            sums[text.unit] = sums.get(text.unit, 0) + np.append(text.bits.sum(axis=0), size)
        return sums

    @cached_property
    def totals(self) -> Floats:
        return np.asarray(np.sum([*self.units.values()], axis=0))

    @property
    def bits_per_byte(self) -> Floats:
        """Each witness's mean surprisal, in bits per byte."""
        return np.asarray(self.totals[:-1] / self.totals[-1])

    @cached_property
    def items(self) -> set[str]:
        return {text.item for text in self.texts if text.item is not None}

    @cached_property
    def df(self) -> float:
        return freedom(np.array([*self.units.values()])[:, :-1].sum(axis=1))

    def gap(self, weights: Floats) -> tuple[float, float]:
        """The log of how many times more surprised the older witness is, and its error."""
        return log_contrast(np.array([*self.units.values()])[:, :-1], weights)

    def gap_in_words(self, weights: Floats) -> float:
        """The gap on words alone: tokenisers differ most on punctuation and layout."""
        totals = [text.bits[text.worded].sum(axis=0) for text in self.texts]
        return log_contrast(np.array(totals), weights)[0]


class Aligned(NamedTuple):
    """The bodies of text that every witness read."""

    witnesses: list[Witness]  # the oldest first
    bodies: list[Body]
    weights: Floats | None  # of the witnesses, older against newer; absent for one vintage
    size_ratio: float | None  # of the newer to the older, beyond what the weights allow for
    small: list[str]  # bodies that were left out
    unread: int  # texts that some witness did not read

    @property
    def subjects(self) -> list[Body]:
        return [body for body in self.bodies if not body.reference] or self.bodies


def align(rows: Sequence[Surprisal]) -> Aligned:
    witnesses = _witnesses(rows)
    readings = defaultdict[tuple[object, ...], dict[str, Surprisal]](dict)
    for row in rows:
        readings[row.reference, row.body, row.item, row.date, "".join(row.pieces)][row.witness] = (
            row
        )
    texts = defaultdict[tuple[bool, str], list[Text]](list)
    families = defaultdict[tuple[bool, str], set[str | None]](set)
    whole = [
        readings[key] for key in sorted(readings, key=repr) if len(readings[key]) == len(witnesses)
    ]
    if not whole:
        hint = "Give each the same texts; a row's `pieces` must join to its text exactly."
        raise InputError("No text was read by every witness.", hint)
    for own in whole:
        first, *_ = ordered = [own[each.witness] for each in witnesses]
        texts[key := (first.reference, first.body)] += filter(None, [_text(ordered)])
        families[key].add(first.family)
    bodies = [
        Body(name, reference, kin.pop() if len(kin) == 1 else None, own)
        for (reference, name), own in sorted(texts.items())
        for kin in [families[reference, name]]
    ]
    small = too_small({(b.reference, b.name): len(b.units) for b in bodies})
    bodies = [body for body in bodies if len(body.units) >= FEWEST_TEXTS]
    bodies.sort(key=lambda body: (body.reference, math.inf if body.year is None else body.year))
    years = np.array([year_of(each.vintage) for each in witnesses])
    known = all(each.parameters for each in witnesses)
    sizes = np.array([each.parameters for each in witnesses]) if known else None
    weights = older_against_newer(years, sizes) if np.ptp(years) else None
    ratio = None if weights is None or sizes is None else math.exp(-weights @ np.log(sizes))
    return Aligned(witnesses, bodies, weights, ratio, small, len(readings) - len(whole))


def too_small(units: dict[tuple[bool, str], int]) -> list[str]:
    """The bodies to leave out, by whether each is a reference and its name. Some must remain."""
    subjects = {name: n for (reference, name), n in units.items() if not reference}
    most = max((subjects or units).values(), default=0)
    if most < FEWEST_TEXTS:
        raise InputError(
            f"Too little text: a body needs {FEWEST_TEXTS} independent texts of {FEWEST_WORDS} "
            f"words or more, and the largest has {most}. One document is never dated.",
            "Add texts (30 a body is better), or make larger bodies with --by or --period.",
        )
    return [name for (_, name), n in units.items() if n < FEWEST_TEXTS]


def _witnesses(rows: Sequence[Surprisal]) -> list[Witness]:
    found = {Witness(row.witness, row.vintage, row.parameters, row.seal) for row in rows}
    for name, times in Counter(each.witness for each in found).most_common(1):
        if times > 1:
            cause = f"The rows of {name} differ in vintage, size or seal."
            raise InputError(cause, "Give each witness its own name.")
    return sorted(found, key=lambda each: (year_of(each.vintage), each.witness))


def _text(rows: Sequence[Surprisal]) -> Text | None:
    """The first word is left out: it has no context, and models differ in how they start."""
    text, row = "".join(rows[0].pieces), rows[0]
    words = list(WORD.finditer(text))
    ends = [np.cumsum([len(piece) for piece in each.pieces]) for each in rows]
    starts = (word.start() - (text[word.start() - 1 : word.start()] == " ") for word in words[1:])
    edges = {*starts, *(word.end() for word in words), len(text)}
    cuts = sorted(edges.intersection(*(own.tolist() for own in ends)))
    if len(words) < FEWEST_WORDS or len(cuts) < 2:
        return None
    so_far = [
        np.cumsum(each.logprobs)[np.searchsorted(own, cuts, side="right") - 1]
        for each, own in zip(rows, ends, strict=True)
    ]
    return Text(
        unit=next(filter(None, (row.cluster, row.item, text))),
        item=row.item,
        spans=[text[start:end] for start, end in pairwise(cuts)],
        bits=-np.diff(so_far).T / math.log(2),
        year=year_of(row.date) if row.date else None,
    )
