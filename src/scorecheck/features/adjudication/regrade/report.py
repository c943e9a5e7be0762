"""A second marking, as a result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scorecheck.core import wording
from scorecheck.core.checks import NEARLY_ALL
from scorecheck.core.reporting import interval_words
from scorecheck.core.result import Caveat, Result
from scorecheck.features.adjudication.regrade import checks
from scorecheck.features.adjudication.regrade.corrections import OF_MARKING
from scorecheck.features.adjudication.regrade.regrade import Marking, Regrade, Remarked
from scorecheck.features.adjudication.regrade.tables import tables_of
from scorecheck.study.account_report import with_accounts
from scorecheck.study.checks import judged
from scorecheck.study.checks import marking as flaws
from scorecheck.study.gaps import EQUIVALENT, RELATIONS, UNDECIDED, Gap

METHOD = (
    "Rules read each reply again beside its key. A mark is regraded only where they are sure, or "
    "where credit was given for an answer that is not in the reply. Gaps are tested afresh under "
    "each marking."
)
SAMPLE_METHOD = (
    " Corrected figures add what a stratified random sample of checks changed, scaled up to each "
    "stratum. Their intervals allow for errors that the sample missed, for any outcome of "
    "unresolved checks, and for the choice of items. The checks are taken to be right."
)
_MEND = "Mend the marker: table `regrades`, in --details, lists each mark that would change."
_REMEDIES = {
    flaws.mismarked.code: _MEND,
    flaws.invented_answer.code: "Score those as unanswered: see table `regrades`.",
    flaws.marked_sample.code: "The inputs exceed 1 GB. To mark all, give fewer at a time.",
}
_ANSWERED = {*OF_MARKING, judged.judge_misleads.code}  # blockers to which this is the answer
_HOW = {"regraded": "Regraded", "corrected": "Corrected by the sample"}


def report(facts: Regrade) -> Result:
    caveats = tuple(replace(c, remedy=_REMEDIES.get(c.code, c.remedy)) for c in facts.caveats)
    if facts.unmarked:  # there is no marker of the user's to blame
        caveats = tuple(each for each in caveats if each.code != flaws.mismarked.code)
    blocker = next(
        (c for c in caveats if c.severity == "blocker" and c.code not in _ANSWERED), None
    )
    headline = _headline(facts)
    if blocker:
        headline = f"Don't rely on any marking yet: {blocker.message} {' '.join(_story(facts))}"
    result = Result(
        analysis="regrade",
        headline=headline,
        tables=tables_of(facts),
        caveats=caveats,
        findings=tuple(_findings(facts)),
        next=tuple(_steps(facts, blocker))[:3],
        method=METHOD + (SAMPLE_METHOD if facts.corrected else ""),
        settings=facts.options.settings(**facts.checkers.settings),
    )
    return with_accounts(result, facts.accounts)


def _headline(facts: Regrade) -> str:
    return " ".join([_opening(facts), *_story(facts)])


def _opening(facts: Regrade) -> str:
    """What to make of it all. Nothing is said to hold that open replies could overturn."""
    main, study = facts.main, facts.study
    what = "score" if main.markings[0].deciding is None else "verdict"
    if main.overturned and facts.corrected and _too_small(main):
        return f"The sample is too small to confirm the {what}."
    if main.overturned:
        return f"The {what} depends on the marking."
    if others := [study.describe(each.cell) for each in facts.measures if each.overturned]:
        return f"The {what} on {wording.listing(others, 3)} depends on the marking."
    displaced = any(each.displaced for each in facts.every)
    if facts.corrected and what == "score":
        return "The checks do not clearly move the score."
    if facts.corrected:
        return (
            f"Checking leaves the verdict as it was{', but not the scores' if displaced else ''}."
        )
    if facts.in_doubt:
        return f"The {what} is not yet confirmed."
    if facts.count("changed"):
        but = "the scores do not" if displaced else "some marks are wrong"
        return f"The {what} stands, but {but}."
    blocked = any(caveat.severity == "blocker" for caveat in facts.caveats)
    if blocked or facts.count("open") > (1 - NEARLY_ALL) * facts.count("graded"):
        return f"The {what} stands, though many marks are unconfirmed."
    return "The marks that could be read again hold." if facts.skipped else "The marks hold."


def _too_small(main: Remarked) -> bool:
    """Whether the checks leave room for the recorded figures, and only their doubt differs."""
    first, last = main.markings[0], main.markings[-1]
    if first.lead or first.gaps is None or last.gaps is None or last.these is None:
        recorded, ends = first.scores[:, 0], last.scores[:, 3:5]
    else:
        recorded, ends = first.gaps.estimate, last.these
    decided = last.deciding is not None and (last.deciding.verdicts != UNDECIDED).all()
    return not (decided or (recorded < ends[:, 0]).any() or (recorded > ends[:, 1]).any())


def _story(facts: Regrade) -> Iterator[str]:
    main, changed, left = facts.main, facts.count("changed"), facts.count("open")
    marks = wording.count(facts.count("graded"), "mark")
    if any(each.replies.regrading.passed_over.any() for each in facts.measures):
        marks = f"a sample of {marks}"
    rest = "settles them all"
    if facts.sample and facts.corrected:
        rest = f"{wording.count(facts.sample.resolved, 'reply was', 'replies were')} checked"
    elif left:
        rest = f"cannot settle {left:,}, {'enough' if facts.in_doubt else 'too few'} to matter"
    number = f"{changed:,}" if changed else "none"
    yield f"A second marking changes {number} of {marks}, and {rest}."
    first, last = main.markings[0], main.markings[-1]
    on = f" on {main.cell.key.benchmark}" if facts.average else facts.study.on(main.cell)
    if not (facts.corrected or main.replies.changed.any()):
        yield f"Under both markings{on}, {_conclusion(facts, first, interval=True)}."
    else:
        how = "By exact match" if facts.unmarked else "As recorded"
        yield f"{how}{on}, {_conclusion(facts, first, interval=False)}."
        yield f"{_HOW[last.name]}, {_conclusion(facts, last, interval=True)}."


def _conclusion(facts: Regrade, marking: Marking, *, interval: bool) -> str:
    main, short, level = facts.main, facts.study.short, facts.options.level
    if lead := marking.lead:
        if not lead.unbeaten:
            return f"{short[lead.model]} is clearly first"
        rivals = wording.listing([short[each] for each in lead.unbeaten], 2)
        return f"{short[lead.model]} is first, but not clearly ahead of {rivals}"
    if (gaps := marking.gaps) is not None:
        before, after = main.markings[0].gaps, main.markings[-1].gaps
        assert before is not None
        assert after is not None
        moves = np.nan_to_num(np.abs(after.estimate - before.estimate))
        return _gap(
            facts,
            gaps.at(int((moves + 2 * (after.verdicts != before.verdicts)).argmax())),
            interval,
        )
    place = int(np.abs(main.moves).argmax())
    estimate, low, high = marking.scores[place, :3]
    ends = f" ({interval_words(low, high, True, level, signed=False)})" if interval else ""
    return f"{short[main.cell.models[place]]} scores {wording.score(estimate, True)}{ends}"


def _gap(facts: Regrade, gap: Gap, interval: bool) -> str:
    baseline, candidate = (facts.study.short[model] for model in gap.models)
    if np.isnan(gap.estimate):
        return f"{candidate} and {baseline} share no marked item"
    ends = interval_words(gap.low, gap.high, True, facts.options.level, signed=True)
    ends, size = f" ({ends})" if interval else "", wording.points(gap.estimate, True)
    if gap.verdict == EQUIVALENT:
        return f"{candidate} is equivalent to {baseline}{ends}"
    if gap.verdict != UNDECIDED:
        return f"{candidate} is {RELATIONS[gap.verdict]} {baseline} by {size}{ends}"
    if abs(gap.estimate) < 1e-9:
        return f"{candidate} ties with {baseline}{ends}"
    side = "above" if gap.estimate > 0 else "below"
    return f"{candidate} is {size} {side} {baseline}, which could be noise{ends}"


def _findings(facts: Regrade) -> Iterator[str]:
    main = facts.main
    if main.markings[0].deciding is not None:
        for place in np.argsort(-np.abs(main.moves), kind="stable")[:2]:
            if abs(main.moves[place]) > 1e-9:
                figures = [
                    f"{wording.score(m.scores[place, 0], True)} {m.name}" for m in main.markings
                ]
                name = facts.study.short[main.cell.models[place]]
                yield f"{name} scores {wording.listing(figures)}."
    if facts.sample and not facts.sample.drawn:
        yield "No reply was left for a sample to check."
    if facts.sample and (reused := sum(each.reused for each in facts.sample.checks.values())):
        yield f"Reused {wording.count(reused, 'check')} from the checks file."


def _steps(facts: Regrade, blocker: Caveat | None) -> Iterator[str]:
    sample, checkers = facts.sample, facts.checkers
    if sample and (sheet := sample.sheet):
        step = f"Label the {wording.count(sheet.rows, 'row')} of {sheet.path} (pass or fail), and "
        step += "run this again with --labels in place of --export."
        if sheet.cut_texts:
            step += f" Texts too long for a cell were cut ({sheet.cut_texts:,}); CSV keeps them."
        yield step if sheet.rows else f"Nothing is left to check, so {sheet.path} was not written."
    if blocker:
        yield blocker.remedy
    if not sample and facts.in_doubt and facts.count("unsettled"):
        yield checks.TO_CHECK
    if sample and facts.corrected and len(sample.drawn) < len(sample.population):
        low, high, these_low, these_high = np.nansum(facts.main.markings[-1].scores[:, 1:5], axis=0)
        if these_high - these_low > (high - low) / 2:
            more = min(2 * checkers.budget, len(sample.population))
            yield f"--budget {more} extends this sample, and narrows the intervals."
    if facts.count("changed"):
        yield "Use the regraded scores, and not exact match." if facts.unmarked else _MEND
    elif facts.count("unread"):
        yield "Log every reply beside its key."
    elif not (sample or blocker or facts.in_doubt):
        yield "See whether anything else is amiss with `scorecheck audit`."
