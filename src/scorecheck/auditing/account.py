"""An audit's account: the study's own causes, and those that its other sections found."""

from collections.abc import Iterator

from scorecheck.auditing import checks
from scorecheck.auditing.case import Case
from scorecheck.features.compare.accounts import picked
from scorecheck.features.compare.best_of import Selection
from scorecheck.features.contamination.findings import Contamination
from scorecheck.features.contamination.overlap.checks import leaked_items
from scorecheck.features.items.items import ItemAnalysis
from scorecheck.features.stability.stability import Stability
from scorecheck.study import Cell
from scorecheck.study.account import Account, Cause, Inflation
from scorecheck.study.causes import Subject, accounts_of, at_stake, flattering, rows_of, unknown


def accounts(case: Case) -> list[Account]:
    def further(cell: Cell) -> Iterator[Cause]:
        # A suite names each item with its benchmark.
        copied = {item for each in case.every(Contamination) for item in each.leaked}
        tops = case.study.top if case.study else ()
        copied |= {f"{own.key.benchmark}/{item}" for own in tops for item in copied}
        yield flattering(cell, leaked_items.code, "leaked items", rows_of(cell, copied))
        suspects = [each for items in case.every(ItemAnalysis) for each in items.suspects]
        doubted = {f"{each.benchmark}/{each.item}" for each in suspects}
        doubted |= {each.item for each in suspects if each.benchmark == cell.key.benchmark}
        yield unknown(cell, checks.wrong_keys.code, "suspect keys", rows_of(cell, doubted))

    def inflations(cell: Cell) -> Iterator[Inflation]:
        for selection in case.every(Selection):
            yield from picked(selection, cell)
        leaks = case.every(Contamination)
        excess = {key: size for each in leaks for key, size in each.inflations.items()}
        for (benchmark, model), size in excess.items():
            if benchmark == cell.key.benchmark and not any(each.leaked for each in leaks):
                # It is clearly above zero, so its interval lies within twice itself.
                code = checks.contamination.code
                yield Inflation(code, "a leak", model, size, 0, 2 * size, -2 * size, 0)

    return accounts_of(_subjects(case), case.options.alpha, further, inflations)


def _subjects(case: Case) -> list[Subject]:
    lead, tops = case.lead, case.study.top if case.study else []
    if case.contenders == 1:
        cells = [each.whole for each in lead.panels] if isinstance(lead, Stability) else tops
        return [(cell, 0) for cell in cells]
    if isinstance(lead, Stability):
        return at_stake((contest.gap for contest in lead.contests), case.caveats)
    every = (gaps.at(row) for gaps in case.overall or case.gaps for row in case.rows_of(gaps))
    return at_stake(every, case.caveats)
