"""What an audit was asked, and what it has found so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from scorecheck.auditing.command_lines import Commands
from scorecheck.core.options import Options
from scorecheck.core.result import Caveat, Result, ordered
from scorecheck.data import Data
from scorecheck.data.items import Item
from scorecheck.data.kinship import Kinship
from scorecheck.features.contamination.dates.exposure import Declared
from scorecheck.study import Study
from scorecheck.study.comparison import ComparisonOptions, Pairs
from scorecheck.study.gaps import UNDECIDED, Gaps
from scorecheck.study.selection import Attempts

if TYPE_CHECKING:
    from scorecheck.auditing.policy.rules import Policy
    from scorecheck.features.stability.contests import Contest


@dataclass(frozen=True)
class Request:
    options: Options
    question: ComparisonOptions = field(default_factory=ComparisonOptions)
    commands: Commands = field(default_factory=Commands)
    primary: str | None = None  # the variant that a plan decides by, or ``all`` for their mean
    questions: Sequence[Item] = ()
    steps: bool = False
    exposure: Declared = field(default_factory=Declared)
    tries: Attempts | None = None
    statements: Mapping[str, str] = field(default_factory=dict)  # the author's, by checklist key
    evidence: Sequence[Result] = ()  # the results of checks that need more than these inputs
    skipped: Mapping[str, str] = field(default_factory=dict)  # those that could not be made
    records: Sequence[Result] | None = ()  # `verify` of each store; None if that was not tried
    kinship: Kinship = frozenset()
    policy: "Policy | None" = None


@dataclass(frozen=True)
class Claim:
    """One gap that the verdict rests on."""

    gaps: Gaps
    row: int

    @property
    def places(self) -> tuple[int, int]:
        return int(self.gaps.first[self.row]), int(self.gaps.second[self.row])

    @property
    def models(self) -> tuple[str, str]:
        """The baseline, and the candidate."""
        first, second = self.places
        return self.gaps.cell.models[first], self.gaps.cell.models[second]

    @property
    def decided(self) -> bool:
        return bool(self.gaps.verdicts[self.row] != UNDECIDED)

    @property
    def known(self) -> bool:
        return not np.isnan(self.gaps.low[self.row])


@dataclass(frozen=True)
class Leakage:
    state: Literal["evidence", "public", "unknown", "safe"]
    said: str
    checked: bool  # by data, and not by dates or the author's word alone
    step: str | None = None
    models: frozenset[str] = frozenset()  # those that the evidence is about, if it names any


@dataclass(frozen=True)
class Case:
    """``result`` holds the sections, of which the first leads."""

    result: Result
    request: Request
    inputs: Sequence[Data] = ()
    study: Study | None = None
    pairs: Pairs = None
    gaps: Sequence[Gaps] = ()  # behind the leading section
    contests: Sequence["Contest"] = ()  # each pair, over the variants
    leakage: Leakage | None = None
    overall: Sequence[Gaps] = ()  # over suites of benchmarks, where those head the verdict
    joint: Study | None = None  # in which runs that were named unlike are set side by side

    @property
    def lead(self) -> Result:
        return self.result.sections[0]

    @property
    def contenders(self) -> int:
        return len(self.study.models) if self.study else 2

    @cached_property
    def claims(self) -> list[Claim]:
        """The gaps that the verdict rests on.

        Beside an average over benchmarks, one that is undecided claims nothing, unless it is gated.
        """
        pooled = {each.cell.key[1:] for each in self.overall}
        singles = [
            claim
            for claim in self._claims(self.gaps)
            if claim.decided or claim.gaps.rule.require or claim.gaps.cell.key[1:] not in pooled
        ]
        return [*self._claims(self.overall), *singles]

    def _claims(self, gaps: Sequence[Gaps]) -> list[Claim]:
        """The named gaps. Of every pair: the leader's over the runner-up, and any that is open."""
        every = [Claim(each, row) for each in gaps for row in self._rows(each)]
        if self.pairs is not None:
            return every
        by_measure: dict[object, list[Claim]] = {}
        for claim in every:
            by_measure.setdefault(claim.gaps.cell.key, []).append(claim)
        found = []
        for first, *rest in by_measure.values():
            cell = first.gaps.cell
            leader = cell.models[cell.best_first[0]]
            open_ = [c for c in rest if leader in c.models and not c.decided]
            found += [first, *(open_[:1] if first.decided else ())]
        return found

    def _rows(self, gaps: Gaps) -> list[int]:
        """Of every pair, only the leader's, with the best rival first."""
        if self.pairs is not None:
            return [*range(len(gaps))]
        place = np.argsort(gaps.cell.best_first)
        first, second = place[gaps.first], place[gaps.second]
        rows = np.flatnonzero(np.minimum(first, second) == 0)
        return [int(row) for row in rows[np.argsort((first + second)[rows])]]

    def section(self, analysis: str) -> Result | None:
        return next((each for each in self.result.sections if each.analysis == analysis), None)

    def rows(self, analysis: str, table: str) -> Sequence[Mapping[str, Any]]:
        section = self.section(analysis)
        return section.tables[table].rows if section and table in section.tables else ()

    @property
    def leads(self) -> list[Mapping[str, Any]]:
        """`arena`'s leader under the first judge, and under each other that rated that model."""
        leads = self.rows("arena", "leader")
        rated = [*self.rows("arena", "ratings"), *self.rows("arena", "gold_ratings")]
        sets = {(r["judge"], r["variant"]) for r in rated if r["model"] == leads[0]["model"]}
        return [row for row in leads if (row["judge"], row["variant"]) in sets]

    def caveats(self, *codes: str) -> list[Caveat]:
        """Those that are more than notes: blockers first, and then in the order asked."""
        own = [c for c in self.result.caveats if c.code in codes and c.severity != "note"]
        return list(ordered(sorted(own, key=lambda caveat: codes.index(caveat.code))))

    def adding(
        self,
        *,
        sections: Sequence[Result] = (),
        caveats: Sequence[Caveat] = (),
        urgent: Sequence[str] = (),
        findings: Sequence[str] = (),
    ) -> "Case":
        """A code that is there already keeps its caveat. ``urgent`` findings go first."""
        held = self.result
        new = {c.code: c for c in reversed(ordered(caveats))}
        every = {c.code: c for c in held.caveats}
        every |= {code: c for code, c in reversed(new.items()) if code not in every}
        result = replace(
            held,
            sections=(*held.sections, *sections),
            caveats=ordered(every.values()),
            findings=(*urgent, *held.findings, *findings),
        )
        return replace(self, result=result)
