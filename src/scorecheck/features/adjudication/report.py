"""The result of an adjudication: its tables, around the verdict."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from scorecheck.core.options import Options
from scorecheck.core.reporting import UNIT, columns, conclude
from scorecheck.core.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.features.adjudication import curve, verdict
from scorecheck.features.adjudication.estimates import Hearing, Row
from scorecheck.features.adjudication.judged_units import STRATA, JudgedUnits

METHOD = (
    "Each judge has one vote. Close splits, lopsided splits and unanimous verdicts are sampled at "
    "random, splits first. A score is the majority's, plus the change that the oracle made in each "
    "stratum, scaled up to its size. The interval allows for errors that the sample missed, for "
    "any outcome of unresolved checks, and for the choice of items. The oracle is taken to be "
    "right."
)
_WHICH = (*columns("text", "item"), *columns("model", "model", "other"), *verdict.KEY)
_WHICH = tuple(Column(each.name, each.meaning) for each in _WHICH)
_TABLES = {
    "rates": (
        "How the panel fared",
        (
            *columns("text", "rate", "of"),
            Column("estimate", "score", header="share"),
            *columns("score", "low", "high"),
            Column("seen", "number"),
            Column("n", "count", header="checked"),
            Column("units", "count", header="in all"),
            UNIT,
        ),
    ),
    "strata": (
        "What was checked",
        (
            Column("stratum", "text"),
            *columns("count", "units", "checked", "unresolved", "minority_right", "all_wrong"),
            Column("majority_wrong", "number"),
        ),
    ),
    "minority": (
        "Every minority finding",
        (*_WHICH, *columns("text", "judge", "said", "majority", "oracle", "outcome", "check")),
    ),
    "checks": (
        "The checks, in the order drawn",
        (*_WHICH, *columns("text", "stratum", "majority", "oracle", "outcome", "note", "check")),
    ),
    "curve": (
        "Accuracy against oracle calls, with gold as the oracle",
        (
            Column("method", "label"),
            Column("calls", "count", header="oracle calls"),
            Column("accuracy", "share"),
            Column("n", "count", header="with gold"),
        ),
    ),
}
_NAMING = ("item", "model", "other", "benchmark", "variant", "check")


def report(hearing: Hearing, budget: int, options: Options, more: Sequence[Caveat]) -> Result:
    docket, scores = hearing.docket, hearing.scores()
    rows = {
        "rates": hearing.rates(),
        "strata": hearing.strata(),
        "minority": _minority(hearing),
        "checks": _checks(hearing),
        "curve": curve.curve(docket, budget),
    }
    tables = {"scores": Table.of("Scores after adjudication", _score_columns(docket), scores)}
    tables |= {name: Table.of(*_TABLES[name], own) for name, own in rows.items()}
    charts = [Chart("interval", "scores", tables["scores"].title, {"label": "model"})]
    if tables["curve"].rows:
        fields = {"x": "calls", "y": "accuracy", "label": "method"}
        charts.append(Chart("line", "curve", tables["curve"].title, fields))
    caveats = ordered(
        each.milder() if each.code in options.accept else each
        for each in (*verdict.caveats(hearing, scores), *more)
    )
    headline, steps = conclude(
        "these scores",
        verdict.headline(hearing, scores),
        [verdict.next_step(hearing, scores, budget)],
        caveats,
    )
    findings = (*verdict.findings(hearing, tables), *verdict.gains(tables["curve"], budget))
    settings = options.settings(budget=budget)
    return Result(
        "adjudicate", headline, tables, tuple(charts), caveats, findings, steps,
        method=METHOD, settings=settings,
    )  # fmt: skip


def _score_columns(docket: JudgedUnits) -> tuple[Column, ...]:
    return (
        Column("model", "model", brief=True),
        *verdict.KEY,
        Column("majority", "score", brief=True, header="by majority"),
        Column("estimate", "score", brief=True, header="win rate" if docket.pairs else None),
        Column("se", "error"),
        *columns("score", "low", "high", brief=True),
        Column("n", "count", brief=True, header=f"{verdict.noun_for(docket)}s"),
        Column("checked", "count", brief=True),
        *columns("score", "these_low", "these_high", "if_against", "if_for"),
        UNIT,
    )


def _told(hearing: Hearing, index: np.ndarray) -> Iterator[Row]:
    """Units, with the majority's and the oracle's verdicts in words."""
    docket = hearing.docket
    units = docket.rows(index, *_NAMING, "majority", "undecided", "stratum")
    for unit, truth in zip(units, hearing.truth[index].tolist(), strict=True):
        yield unit | {
            "majority": None if unit["undecided"] else docket.words(unit["majority"], unit),
            "oracle": docket.words(truth, unit),
            "stratum": STRATA[unit["stratum"]],
        }


def _minority(hearing: Hearing) -> list[Row]:
    """In a dead heat, every verdict is one. Those that proved right come first."""
    docket = hearing.docket
    votes = docket.votes.filter(pl.col("dissent") | docket.units["undecided"][docket.votes["unit"]])
    unit, said = votes["unit"].to_numpy(), votes["said"].to_numpy()
    right = docket.agree(said, hearing.truth[unit])
    outcomes = ("right", "unresolved", "unchecked", "wrong")
    outcome = np.select([right, hearing.resolved[unit], hearing.sent[unit]], [0, 3, 1], 2)
    rows = [
        row | {"judge": judge, "said": docket.words(own, row), "outcome": outcomes[number]}
        for row, judge, own, number in zip(
            _told(hearing, unit), votes["judge"], said.tolist(), outcome, strict=True
        )
    ]
    return [rows[index] for index in outcome.argsort(kind="stable")]


def _checks(hearing: Hearing) -> Iterator[Row]:
    index = np.array(list(hearing.checks), dtype=int)
    outcome = np.select(
        [
            ~hearing.resolved,
            hearing.docket["undecided"],
            hearing.docket.agree(hearing.docket["majority"], hearing.truth),
        ],
        ["unresolved", "decided", "upheld"],
        "overturned",
    )
    for unit, row in zip(index, _told(hearing, index), strict=True):
        yield row | {"outcome": str(outcome[unit]), "note": hearing.checks[unit].note or None}
