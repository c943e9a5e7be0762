"""Would the verdict survive the wrong keys and leaks that other sections found?"""

from collections.abc import Collection, Iterator

import numpy as np

from scorecheck.auditing.case import Case, Claim
from scorecheck.core import wording
from scorecheck.core.result import EXAMPLES, Caveat, Severity
from scorecheck.features.items.verdict import WIDESPREAD, WORTH_A_LOOK
from scorecheck.study.checks.conclusions import TRIFLE

SUSPECT = 0.5  # the suspicion from which a key is more likely wrong than right
_MANY_KEYS = 0.01


def with_threats(case: Case) -> Case:
    return case.adding(caveats=[*_keys(case), *_leaks(case)]) if case.study else case


def _without(claim: Claim, items: Collection[str]) -> float:
    """How far the gap moves when these items are left out."""
    cell = claim.gaps.cell
    first, second = claim.places
    change = cell.scores[second] - cell.scores[first]
    shared = ~np.isnan(change)
    kept = shared & ~cell.items.ids.is_in(list(items)).to_numpy()
    if kept.sum() in (0, shared.sum()):
        gone = shared.any() and not kept.any()  # with no item left, no gap is shown
        return -float(claim.gaps.estimate[claim.row]) if gone else 0.0
    whole, rest = cell.design.shares(np.array([shared, kept])) @ np.nan_to_num(change)
    return float(rest - whole)


def _lost(claim: Claim, shift: float) -> bool:
    """Whether a verdict, a pass or the gap's size is gone, with the interval moved as it is."""
    gaps, row = claim.gaps, claim.row
    if not abs(shift) > TRIFLE * gaps.se[row]:
        return False
    moved = gaps.moved(shift)
    return bool(
        (claim.decided and moved.verdicts[row] != gaps.verdicts[row])
        or (gaps.passes[row] and not moved.passes[row])
        or gaps.distorted(shift)[row]
    )


def _moved(case: Case, claim: Claim, shift: float) -> str:
    assert case.study
    baseline, candidate = (case.study.short[model] for model in claim.models)
    gap, fraction = claim.gaps.estimate[claim.row], claim.gaps.cell.fraction
    if case.pairs is None and gap < 0:
        baseline, candidate, gap, shift = candidate, baseline, -gap, -shift
    now, then = (wording.figure(each, fraction, signed=True) for each in (gap, gap + shift))
    return f"{candidate}'s gap to {baseline} goes from {now} to {then}{' points' * fraction}"


def _severity(case: Case, code: str) -> Severity:
    return "warning" if code in case.request.options.accept else "blocker"


def _keys(case: Case) -> Iterator[Caveat]:
    rows = case.rows("items", "items")
    suspects = [row for row in rows if (row["suspicion"] or 0) > SUSPECT]
    items = case.section("items")
    if (
        not suspects
        and items
        and not {"few_models", "no_answers"} & {c.code for c in items.caveats}
    ):
        suspects = [row for row in rows if (row["suspicion"] or 0) >= WORTH_A_LOOK]
        suspects = suspects if len(suspects) >= WIDESPREAD * len(rows) else []
    if not suspects:
        return
    keys = wording.count(len(suspects), "key")
    examples = tuple(f"{row['item']}: {row['reason']}" for row in suspects[:EXAMPLES])
    remedy = "Have the suspect keys checked: `scorecheck items INPUT --export review.xlsx`."
    severity: Severity = "warning" if len(suspects) >= max(3, _MANY_KEYS * len(rows)) else "note"
    message = f"The models' answers suggest that {keys} of {len(rows):,} may be wrong."
    for claim in case.claims:
        own = {r["item"] for r in suspects if r["benchmark"] == claim.gaps.cell.key.benchmark}
        if any(claim.gaps is each for each in case.overall):
            own = {f"{r['benchmark']}/{r['item']}" for r in suspects}
        if _lost(claim, shift := _without(claim, own)):
            severity = _severity(case, "wrong_keys")
            message = f"The gap may come from {wording.count(len(own), 'suspect key')}: without "
            message += f"those items, {_moved(case, claim, shift)}."
            break
    yield Caveat("wrong_keys", severity, message, remedy, len(suspects), examples)


def _leaks(case: Case) -> Iterator[Caveat]:
    copied = [row["item"] for row in case.rows("contamination overlap", "items") if row["flagged"]]
    excess = {
        (row["benchmark"], row["model"]): row[column]
        for analysis, column in (("reference", "estimate"), ("dates", "inflation"))
        for row in case.rows(f"contamination {analysis}", "models")
        if row["flagged"]
    }
    for claim in case.claims:
        first, second = (excess.get((claim.gaps.cell.key.benchmark, m), 0) for m in claim.models)
        shifts = {
            f"the {wording.count(len(copied), 'item')} found in the corpus": _without(
                claim, copied
            ),
            "the excess that the checks for contamination found": first - second,
        }
        for what, shift in shifts.items():
            if _lost(claim, shift):
                yield Caveat(
                    "leak_explains",
                    _severity(case, "leak_explains"),
                    f"The gap may come from a leak: without {what}, {_moved(case, claim, shift)}.",
                    "Compare them on items that neither could have seen in training.",
                    len(copied) or None,
                    tuple(copied[:EXAMPLES]),
                    claim.models,
                )
                return
