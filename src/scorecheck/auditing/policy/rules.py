"""The fields of a policy file."""

from typing import Annotated

from msgspec import Meta, Struct

from scorecheck.core.options import Require

FORMAT = 1
Positive = Annotated[float, Meta(gt=0, lt=1e300)]
Finite = Annotated[float, Meta(gt=-1e300, lt=1e300)]
Count = Annotated[int, Meta(ge=1)]


class Slice(Struct, forbid_unknown_fields=True, frozen=True):
    """With no ``value``, the rule holds for each value of the column."""

    column: str
    value: str | int | bool | None = None
    require: Require | None = None
    margin: Positive | None = None
    min_score: Finite | None = None
    min_items: Count | None = None

    def __post_init__(self) -> None:
        if (self.require, self.margin, self.min_score, self.min_items) == (None,) * 4:
            raise ValueError("A slice needs a margin, require, min_score or min_items")
        if self.require == "not-worse" and self.margin is None:
            raise ValueError("not-worse needs a margin")

    @property
    def comparison(self) -> Require | None:
        return self.require or ("not-worse" if self.margin else None)


class MeasureRule(Struct, forbid_unknown_fields=True, frozen=True):
    """Rules for one metric or benchmark, in place of the policy's own."""

    name: str
    require: Require | None = None
    margin: Positive | None = None
    min_score: Finite | None = None
    ignore: bool = False

    def __post_init__(self) -> None:
        if self.ignore == any(rule is not None for rule in (self.comparison, self.min_score)):
            raise ValueError("A measure needs a margin, require or min_score, or else ignore")
        if self.require == "not-worse" and self.margin is None:
            raise ValueError("not-worse needs a margin")

    @property
    def comparison(self) -> Require | None:
        return self.require or ("not-worse" if self.margin else None)


class Policy(Struct, forbid_unknown_fields=True, frozen=True):
    format: int = FORMAT
    baseline: str | None = None
    candidate: str | None = None
    require: Require | None = None
    margin: Positive | None = None
    min_score: Finite | None = None
    measures: tuple[MeasureRule, ...] = ()
    slices: tuple[Slice, ...] = ()
    must_pass: tuple[str | int, ...] = ()
    min_items: Count | None = None
    min_repeats: Count | None = None
    max_cost: Positive | None = None
    max_cost_ratio: Positive | None = None
    max_latency: Positive | None = None
    max_latency_p95: Positive | None = None
    max_latency_ratio: Positive | None = None
    forbid: tuple[str, ...] = ()
    accept: tuple[str, ...] = ()
    level: float = 0.95
    lower_is_better: tuple[str, ...] = ()
    higher_is_better: tuple[str, ...] = ()
    must_be_ok: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len({each.name for each in self.measures}) < len(self.measures):
            raise ValueError("A measure is named twice")

    @property
    def comparison(self) -> Require | None:
        """Once any measure is compared, none may be clearly worse for want of a rule."""
        if self.require or self.margin:
            return self.require or "not-worse"
        return "not-clearly-worse" if any(each.comparison for each in self.measures) else None

    @property
    def relative(self) -> bool:
        """Whether a rule needs a baseline."""
        own = (self.comparison, self.max_cost_ratio, self.max_latency_ratio)
        return any((*own, *(each.comparison for each in self.slices)))
