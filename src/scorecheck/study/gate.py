"""``--require``: a comparison as a pass or a fail."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scorecheck.core import wording
from scorecheck.core.errors import UsageError, check_among
from scorecheck.core.result import Caveat, Gate
from scorecheck.data.groupings import NO_CLUSTERS
from scorecheck.data.measures import require_directions
from scorecheck.study import Cell, Study
from scorecheck.study.gaps import REQUIREMENTS, VERDICTS, Gaps, Rule, all_gaps
from scorecheck.study.suites import suites_of

_SHOWN = {
    "better": "better",
    "not-worse": "no worse than the margin allows",
    "not-clearly-worse": "not clearly worse",
}


def check_rule(rule: str | None, margin: float | None) -> None:
    check_among("rule", rule, REQUIREMENTS, "to require")
    if rule == "not-worse" and margin is None:
        raise UsageError(
            "--require not-worse needs a margin: no test can rule out every tiny loss.",
            "Add the largest loss that you would accept, such as --margin 0.02 for two points; "
            "or, for a small suite, use --require not-clearly-worse.",
        )


def judge(
    study: Study, gaps: Sequence[Gaps], rule: str | None, caveats: Sequence[Caveat]
) -> Gate | None:
    """Each gap is held to its measure's rule, which is ``rule`` unless a policy gives another."""
    if rule is None:
        return None
    require_directions(each.cell.measure for each in gaps)
    if blockers := [caveat.code for caveat in caveats if caveat.severity == "blocker"]:
        return Gate(rule, False, f"An artefact could change the verdict: {', '.join(blockers)}.")
    rows = [(each, row) for each in gaps for row in range(len(each))]
    failures = [(each, row) for each, row in rows if not each.passes[row]]
    if not failures:
        return Gate(rule, True, _passed(study, rows))
    # A loss that is shown matters more than a gain that is not.
    each, row = min(failures, key=lambda own: not own[0].toward_better()[1][own[1]] < 0)
    more = f"; {len(failures)} of {len(rows)} rows fail" if rows[1:] else ""
    return Gate(rule, False, f"{_failed(study, each, row)}{more}.{_way_out(each, row, rows)}")


def averages(
    study: Study, cells: Sequence[Cell], pairs: Sequence[tuple[str, str]], rule: Rule
) -> list[Gaps]:
    """The gaps in every average over the benchmarks that ``not-clearly-worse`` gates alike.

    Small losses on many add up to a clear one, which that rule must see. The other rules hold for
    an average whenever they hold for each of its parts.
    """
    by_margin = defaultdict(list)
    for cell in cells:
        if (own := rule.on(cell)).require == "not-clearly-worse":
            by_margin[own.margin].append(cell)
    found = []
    for margin, alike in by_margin.items():
        own = replace(rule, require="not-clearly-worse", margin=margin, measures={}, resamples=None)
        suites = suites_of(alike, find=study.options.cluster != NO_CLUSTERS)
        found += all_gaps([suite.main for suite in suites], pairs, own)
        found += all_gaps([cell for suite in suites for cell in suite.by_benchmark], pairs, own)
    return found


def _passed(study: Study, rows: Sequence[tuple[Gaps, int]]) -> str:
    rules = {str(each.rule.require) for each, _ in rows}
    shown = f"is {_SHOWN[rules.pop()]}" if len(rules) == 1 else "meets each measure's rule"
    reason = f"The candidate {shown}{f' in all {len(rows)} rows' if rows[1:] else ''}."
    lenient = [(each, row) for each, row in rows if each.rule.require == "not-clearly-worse"]
    return f"{reason} {missed_loss(study, lenient)}".strip()


def missed_loss(study: Study, rows: Sequence[tuple[Gaps, int]], where: str = "") -> str:
    """The largest loss that these gaps' intervals leave open, as a sentence. Empty with none."""

    def loss(own: tuple[Gaps, int]) -> float:
        worst, best = own[0].cell.extremes if own[0].cell.rows.height else (0, 0)
        span = 1.0 if own[0].cell.fraction else abs(best - worst) or 1.0
        return float(np.nan_to_num(-own[0].toward_better()[0][own[1]] / span, nan=np.inf))

    if not rows or loss(largest := max(rows, key=loss)) <= 0:
        return ""
    each, row = largest
    if np.isnan(worst := each.toward_better()[0][row]):
        return f"How large a loss{where}{study.on(each.cell)} could have been missed is unknown."
    size = wording.points(worst, each.cell.fraction)
    return f"A loss of up to {size}{where}{study.on(each.cell)} could have been missed."


def _failed(study: Study, gaps: Gaps, row: int) -> str:
    name, on = study.short[gaps.cell.models[gaps.second[row]]], study.on(gaps.cell)
    worst, best = (end[row] for end in gaps.toward_better())
    if gaps.rule.require == "better":
        return f"The verdict on {name}{on} is {VERDICTS[gaps.verdicts[row]]}"
    if np.isnan(worst):
        return f"How much worse {name} could be{on} is unknown"
    margin = ""
    if gaps.rule.margin:
        margin = f", and the margin is {wording.points(gaps.rule.margin, gaps.cell.fraction)}"
    if gaps.rule.require == "not-clearly-worse":
        least = wording.points(best, gaps.cell.fraction)
        return f"{name} is worse{on} by at least {least}{margin}"
    return f"{name} could be worse{on} by {wording.points(worst, gaps.cell.fraction)}{margin}"


def _way_out(gaps: Gaps, row: int, rows: Sequence[tuple[Gaps, int]]) -> str:
    """Advice where it is the rule that does not fit, and nothing shows a loss."""
    if not gaps.estimate[row] * gaps.cell.sign >= 0:
        return ""
    if gaps.rule.require == "not-worse":
        return " If the suite cannot grow, require not-clearly-worse."
    if any(each.passes[own] for each, own in rows):
        return " A policy can give each measure its own rule."
    return ""
