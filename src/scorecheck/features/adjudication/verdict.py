"""The sentences and caveats of an adjudication."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from scorecheck.core import wording
from scorecheck.core.reporting import columns, interval_words
from scorecheck.core.result import Caveat, Table
from scorecheck.features.adjudication import curve
from scorecheck.features.adjudication.estimates import MINORITY, TOGETHER, Hearing, Row
from scorecheck.features.adjudication.judged_units import JudgedUnits
from scorecheck.features.adjudication.sampling import UNANIMOUS

_MOVES = 0.05  # of the scale: unresolved checks that could move a score further than this block
KEY = columns("label", "benchmark", "variant", brief=True)


def noun_for(docket: JudgedUnits) -> str:
    return "pair" if docket.pairs else "answer"


def headline(hearing: Hearing, scores: Sequence[Row]) -> str:
    docket, checked = hearing.docket, int(hearing.resolved.sum())
    judged = wording.count(len(docket), noun_for(docket))
    if not checked:
        split = (docket["stratum"] != UNANIMOUS).sum()
        return f"The judges split on {split:,} of {judged}, and nothing is checked yet."
    # Picking a row by its checks would favour the luckiest, whose interval then covers less often.
    row = max(scores, key=lambda row: (row["majority"], row["n"], row["model"] or ""))
    name = wording.short_names(docket.models).get(row["model"], "the model")
    where = [row[key.name] for key in KEY if len({each[key.name] for each in scores}) > 1]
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


def _lead(docket: JudgedUnits, favourite: Row, scores: Sequence[Row]) -> str:
    """By whether the intervals meet. Between two models' win rates, that is by one half."""
    short = wording.short_names(docket.models)
    rivals = [
        row
        for row in scores
        if row is not favourite and all(row[key.name] == favourite[key.name] for key in KEY)
    ]
    if above := [short[row["model"]] for row in rivals if row["low"] > favourite["high"]]:
        return f" The checks put {wording.listing(above, 3)} clearly above it."
    if near := [short[row["model"]] for row in rivals if row["high"] >= favourite["low"]]:
        return f" Whether it is ahead of {wording.listing(near, 3)} is undecided."
    return ""


def findings(hearing: Hearing, tables: Mapping[str, Table]) -> Iterator[str]:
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


def gains(table: Table, budget: int) -> Iterator[str]:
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


def next_step(hearing: Hearing, scores: Sequence[Row], budget: int) -> str:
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


def caveats(hearing: Hearing, scores: Sequence[Row]) -> Iterator[Caveat]:
    docket, noun = hearing.docket, noun_for(hearing.docket)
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
