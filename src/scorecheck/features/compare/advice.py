# for the audit: delete
from scorecheck.features.compare.report.shared import how_to_settle
from scorecheck.study import Study
from scorecheck.study.gaps import Gaps


def cost(gaps: Gaps, row: int) -> float:
    return float(gaps.cost[row])


def settle_one(study: Study, gaps: Gaps, row: int) -> str:
    return how_to_settle(study, gaps.at(row))
