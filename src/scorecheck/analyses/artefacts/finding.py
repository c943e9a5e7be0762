"""What a check found in one cell, and how findings become one caveat for each code."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from scorecheck.analyses.study import Cell, Study
from scorecheck.result import EXAMPLES, SEVERITIES, Caveat, Column, Severity, Table
from scorecheck.tables.data import Notice
from scorecheck.wording import listing

# Among equally severe caveats, a cause comes before its symptoms.
CODES = (
    "instrument_changed", "chosen_items", "different_items", "summary_mismatch",
    "settings_differ",
    "errors", "empty_replies", "truncated", "unparsed",
    "judge_misleads", "one_choice", "at_chance", "floor", "duplicate_model", "cut_off",
    "incomplete_run", "assumed_direction", "own_failures", "score_codes", "unreadable_scores",
    "similar_names", "not_compared", "skipped_files",
    "ceiling", "summary_only", "cluster_sensitive", "few_clusters", "few_items", "single_run",
    "clustered", "run_effect", "guessed",
)  # fmt: skip
_LOST = ("errors", "empty_replies", "truncated", "unparsed")


@dataclass(frozen=True)
class Finding:
    """``message`` is a sentence without its full stop; ``counts`` has one for each model."""

    code: str
    severity: Severity
    cell: Cell
    message: str
    remedy: str
    counts: Mapping[str, float]
    examples: Sequence[str] = ()
    count: float | None = None  # the sum of ``counts``, unless given
    weight: float = 0.0  # of several findings with one code, the weightiest is told


def to_caveats(study: Study, findings: Sequence[Finding]) -> tuple[Caveat, ...]:
    by_code = defaultdict(list)
    for finding in sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), -f.weight)):
        by_code[finding.code].append(finding)
    caveats = [_caveat(study, found) for found in by_code.values()]
    caveats += of_notices(study.notices)

    def order(caveat: Caveat) -> tuple[int, int, int]:
        # What a reader noticed about its own format comes before our general advice.
        place = CODES.index(caveat.code if caveat.code in CODES else "incomplete_run")
        if caveat.code in _LOST:  # of the ways to lose replies, the commonest first
            return SEVERITIES.index(caveat.severity), CODES.index(_LOST[0]), -(caveat.count or 0)
        return SEVERITIES.index(caveat.severity), place, 0

    return tuple(sorted(caveats, key=order))


def _caveat(study: Study, found: Sequence[Finding]) -> Caveat:
    worst = found[0]
    message = worst.message
    # Empty replies, say, are the same under every filter; then there is no place to name.
    peers = [cell for cell in study.top if cell.key.benchmark == worst.cell.key.benchmark]
    alike = worst.code == "few_items"  # its figure varies a little, and the point does not
    same = [f for f in found if (alike or f.message == worst.message) and f.cell in peers]
    others = [f for f in found[1:] if f not in same]
    where = study.describe(worst.cell)
    if len(same) == len(peers) and worst.cell.group is None:
        where = str(worst.cell.key.benchmark) if len(peers) < len(study.top) else ""
    message += f" (on {where})." if where else "."
    if places := [
        p for p in dict.fromkeys(study.describe(f.cell) for f in others) if p and p != where
    ]:
        apart = all(f.counts and f.counts.keys().isdisjoint(worst.counts) for f in others)
        whose = ", for other models," if apart and worst.counts else ""
        message += f" Also{whose} on {listing(places, 3)}."
    return Caveat(
        code=worst.code,
        severity=worst.severity,
        message=message,
        remedy=worst.remedy,
        count=round(sum(worst.counts.values()) if worst.count is None else worst.count),
        examples=tuple(worst.examples[:EXAMPLES]),
        models=tuple(dict.fromkeys(model for finding in found for model in finding.counts)),
    )


def of_notices(read: Iterable[Notice]) -> list[Caveat]:
    by_code = defaultdict(list)
    for notice in sorted(read, key=lambda notice: not notice.serious):
        by_code[notice.code].append(notice)
    return [
        Caveat(
            code=code,
            severity="warning" if notices[0].serious else "note",
            message=" ".join(notice.message for notice in notices[:4])
            + (f" And {len(notices) - 4} more; see --details." if len(notices) > 4 else ""),
            remedy=notices[0].remedy,
            count=len(notices),
            examples=tuple(notice.message for notice in notices[4:]),
        )
        for code, notices in by_code.items()
    ]


def to_table(findings: Sequence[Finding]) -> Table:
    columns = [
        Column("code", "label"),
        Column("severity", "label"),
        Column("model", "model"),
        *(Column(name, "label") for name in ("benchmark", "metric", "variant")),
        Column("count", "count"),
    ]
    rows = [
        {"code": f.code, "severity": f.severity, "model": model, "count": round(count)}
        | f.cell.key._asdict()
        for f in sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), CODES.index(f.code)))
        for model, count in f.counts.items()
    ]
    return Table.of("What the checks found", columns, rows)
