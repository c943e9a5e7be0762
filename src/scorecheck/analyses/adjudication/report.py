"""The result of an adjudication: its tables, sentences and caveats."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from scorecheck import wording
from scorecheck.analyses.adjudication import curve
from scorecheck.analyses.adjudication.docket import STRATA, Docket
from scorecheck.analyses.adjudication.estimates import MINORITY, TOGETHER, Hearing, Row
from scorecheck.analyses.options import Options
from scorecheck.analyses.scores.common import UNIT, columns, conclude, interval_words
from scorecheck.result import Caveat, Chart, Column, Result, Table, ordered
from scorecheck.stats.checking import UNANIMOUS

METHOD = (
    "Each judge has one vote. Close splits, lopsided splits and unanimous verdicts are sampled at "
    "random, splits first. A score is the majority's, plus the change that the oracle made in each "
    "stratum, scaled up to its size. The interval allows for errors that the sample missed, for "
    "any outcome of unresolved checks, and for the choice of items. The oracle is taken to be "
    "right."
)
_MOVES = 0.05  # of the scale: unresolved checks that could move a score further than this block
_KEY = columns("label", "benchmark", "variant", brief=True)
_WHICH = (*columns("text", "item"), *columns("model", "model", "other"), *_KEY)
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
        for each in (*_caveats(hearing, scores), *more)
    )
    headline, steps = conclude(
        "these scores", _headline(hearing, scores), [_step(hearing, scores, budget)], caveats
    )
    findings = (*_findings(hearing, tables), *_gains(tables["curve"], budget))
    settings = options.settings(budget=budget)
    return Result(
        "adjudicate", headline, tables, tuple(charts), caveats, findings, steps,
        method=METHOD, settings=settings,
    )  # fmt: skip


def _score_columns(docket: Docket) -> tuple[Column, ...]:
    return (
        Column("model", "model", brief=True),
        *_KEY,
        Column("majority", "score", brief=True, header="by majority"),
        Column("estimate", "score", brief=True, header="win rate" if docket.pairs else None),
        Column("se", "error"),
        *columns("score", "low", "high", brief=True),
        Column("n", "count", brief=True, header=f"{_noun(docket)}s"),
        Column("checked", "count", brief=True),
        *columns("score", "these_low", "these_high", "if_against", "if_for"),
        UNIT,
    )


def _noun(docket: Docket) -> str:
    return "pair" if docket.pairs else "answer"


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


def _headline(hearing: Hearing, scores: Sequence[Row]) -> str:
    docket, checked = hearing.docket, int(hearing.resolved.sum())
    judged = wording.count(len(docket), _noun(docket))
    if not checked:
        split = (docket["stratum"] != UNANIMOUS).sum()
        return f"The judges split on {split:,} of {judged}, and nothing is checked yet."
    # Picking a row by its checks would favour the luckiest, whose interval then covers less often.
    row = max(scores, key=lambda row: (row["majority"], row["n"], row["model"] or ""))
    name = wording.short_names(docket.models).get(row["model"], "the model")
    where = [row[key.name] for key in _KEY if len({each[key.name] for each in scores}) > 1]
    ours, theirs = (
        wording.score(row[each], docket.fraction, row["high"] - row["low"])
        for each in ("estimate", "majority")
    )
    interval = interval_words(row["low"], row["high"], docket.fraction, hearing.level, signed=False)
    name = f"the judges' favourite, {name}," if len(docket.models) > 1 else name
    verb = "wins" if docket.pairs else "scores"
    said = (
        f"With {checked:,} of {judged} checked, {name} {verb} {ours}"
        f"{f' on {wording.variant_name(where)}' * any(where)} ({interval})"
    )
    by_vote = "as" if ours == theirs else f"against {theirs}"
    return f"{said}, {by_vote} by majority vote.{_lead(docket, row, scores)}"


def _lead(docket: Docket, favourite: Row, scores: Sequence[Row]) -> str:
    """By whether the intervals meet. Between two models' win rates, that is by one half."""
    short = wording.short_names(docket.models)
    rivals = [
        row
        for row in scores
        if row is not favourite and all(row[key.name] == favourite[key.name] for key in _KEY)
    ]
    if above := [short[row["model"]] for row in rivals if row["low"] > favourite["high"]]:
        return f" The checks put {wording.listing(above, 3)} clearly above it."
    if near := [short[row["model"]] for row in rivals if row["high"] >= favourite["low"]]:
        return f" Whether it is ahead of {wording.listing(near, 3)} is undecided."
    return ""


def _findings(hearing: Hearing, tables: Mapping[str, Table]) -> Iterator[str]:
    rates = {row["rate"]: row for row in tables["rates"]}
    for name, said in (
        (MINORITY, "The minority was right in {seen:,.0f} of {n:,} checked splits with a majority"),
        (TOGETHER, "All were wrong together in {seen:,.0f} of {n:,} checked unanimous verdicts"),
    ):
        if (row := rates[name])["n"]:
            scaled = ""
            if row["estimate"] is not None and row["n"] < row["units"]:
                ends = interval_words(row["low"], row["high"], True, hearing.level, signed=False)
                scaled = f": about {row['estimate']:.0%} of all {row['units']:,} ({ends})"
                if not row["seen"]:
                    scaled = f", which still allows up to {row['high']:.0%} of all {row['units']:,}"
            yield f"{said.format(**row)}{scaled}."
    if reused := sum(check.reused for check in hearing.checks.values()):
        yield f"Reused {wording.count(reused, 'check')} from the checks file."


def _gains(table: Table, budget: int) -> Iterator[str]:
    if not table.rows:
        return
    size = table.rows[0]["n"]
    at = {row["method"]: row["accuracy"] for row in table if row["calls"] == min(budget, size)}
    ours, random, majority = (at.pop(each) for each in (curve.OURS, curve.RANDOM, curve.MAJORITY))
    best = "".join(f" In hindsight, {k} gets {v:.1%}." for k, v in at.items() if v > majority)
    yield (
        f"On the {size:,} with gold labels, majority vote gets {majority:.1%} right; with "
        f"{wording.count(min(budget, size), 'check')}, expect {ours:.1%} (at random, "
        f"{random:.1%}).{best}"
    )


def _step(hearing: Hearing, scores: Sequence[Row], budget: int) -> str:
    size = len(hearing.docket)
    if not hearing.checks:
        return "Give a command or function as --oracle, or write a sheet with --export checks.csv."
    if not hearing.resolved[hearing.sent].all():
        return "Settle the unresolved checks: run again, or --export them for a person."
    checking, whole = (
        sum(row[f"{which}high"] - row[f"{which}low"] for row in scores) for which in ("these_", "")
    )
    if budget < size and checking > whole / 2:
        return f"--budget {min(2 * budget, size)} extends this sample, and narrows the intervals."
    return "Read the minority findings in --details. More items would now help more than checks."


def _caveats(hearing: Hearing, scores: Sequence[Row]) -> Iterator[Caveat]:
    docket, noun = hearing.docket, _noun(hearing.docket)
    if hearing.sent.sum() > hearing.resolved.sum():
        yield _unresolved(hearing, scores)
    missed = [row["stratum"] for row in hearing.strata() if row["units"] and not row["checked"]]
    if missed and hearing.resolved.any():
        yield Caveat(
            "unchecked_stratum",
            "blocker",
            f"no {' or '.join(missed)} verdict was checked, so the judges' errors there remain.",
            "Raise --budget, or settle the unresolved checks.",
        )
    if lone := int((docket["verdicts"] == 1).sum()):
        yield Caveat(
            "lone_verdicts",
            "warning" if 2 * lone > len(docket) else "note",
            f"There is just one verdict on {wording.count(lone, noun)}; it counts as unanimous.",
            "Add a judge, so that dissent can show where to look.",
            lone,
        )
    if docket.unusable:
        replies = wording.count(docket.unusable, "unusable reply", "unusable replies")
        yield Caveat(
            "unusable_verdicts",
            "note",
            f"The judges gave {replies}. Any {noun} left with no vote counts as a close split.",
            "Ask the judges again for those.",
            docket.unusable,
        )


def _unresolved(hearing: Hearing, scores: Sequence[Row]) -> Caveat:
    docket = hearing.docket
    why = Counter(check.note for check in hearing.checks.values() if check.value is None)
    message = (
        f"{why.total():,} of {wording.count(len(hearing.checks), 'check')} ended unresolved "
        f"({'mostly ' * (len(why) > 1)}{why.most_common(1)[0][0][:120]})."
    )
    grave = not hearing.resolved.any()
    if not grave:
        row = max(scores, key=lambda row: row["if_for"] - row["if_against"])
        reach = row["if_for"] - row["if_against"]
        low, high = (
            wording.score(row[n], docket.fraction, reach) for n in ("if_against", "if_for")
        )
        message += f" They could put {row['model']} anywhere from {low} to {high}."
        grave = reach > _MOVES * (docket.ends[1] - docket.ends[0])
    return Caveat(
        "unresolved_checks",
        "blocker" if grave else "warning",
        message,
        "Mend what stopped the oracle and run again, or have a person label them (--export, then "
        "--labels).",
        why.total(),
        tuple(f"{times:,} times: {note[:300]}" for note, times in why.most_common(10)),
    )
