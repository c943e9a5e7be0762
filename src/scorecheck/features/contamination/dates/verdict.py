"""The sentences and caveats of a check by dates."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from scorecheck.core import wording
from scorecheck.core.reporting import interval_words
from scorecheck.core.result import Caveat
from scorecheck.features.contamination import findings
from scorecheck.features.contamination.dates import exposure, timeline
from scorecheck.features.contamination.dates.timeline import Row
from scorecheck.study import Study

SHARED = "it is no better than models that may have seen the same items"


def _names(study: Study, rows: Sequence[Row]) -> str:
    return wording.listing([*dict.fromkeys(study.short[row["model"]] for row in rows)], 3)


def conclusion(
    study: Study, rows: Sequence[Row], fresh: str | None
) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    flagged = [row for row in rows if row["flagged"]]
    tested = [row for row in rows if row["finding"] != findings.UNCHECKED]
    reasons = Counter(row["reason"] for row in rows if row["finding"] == findings.UNCHECKED)
    said = [f"Cannot be checked for {n:,}: {reason}." for reason, n in reasons.most_common(2)]
    earlier = "the old edition" if fresh else "items from before the cutoff"
    if flagged:
        row = flagged[0]
        ends = interval_words(row["low"], row["high"], True, study.options.level, signed=True)
        where = f"items up to {row['break']}" if "break" in row else earlier
        first = (
            f"{study.short[row['model']]} scores {wording.points(row['estimate'], True)} ({ends}) "
        )
        first += f"more than expected on {where}"
        first += "." if fresh else f", or {wording.points(row['inflation'], True)} overall."
        names = _names(study, flagged)
        count = f"{len(flagged):,} of {wording.count(sum('p' in r for r in rows), 'model')} tested"
        return (
            f"There is evidence of contamination for {count}: {names}.",
            (first, "Training on similar items would look the same.", *said),
            (f"Judge {names} on the {'fresh edition' if fresh else 'later items'} alone.",),
        )
    if tested:
        shared = all(row["against"] == timeline.MIXED for row in tested)
        least = wording.points(float(np.median([row["detectable"] for row in tested])), True)
        return (
            f"No evidence of contamination in {wording.count(len(tested), 'model')}, at this "
            f"power: an excess of about {least} on {earlier} would probably have shown"
            f"{', unless the others share it' * shared}.",
            tuple(said),
            ("For a smaller leak, add later items, or use `contamination overlap`.",),
        )
    if reasons[SHARED]:
        return (
            "No model stands out on earlier items, but a leak that they share cannot be checked.",
            tuple(said),
            ("Add models with an earlier cutoff, or give the items' difficulty with --control.",),
        )
    bounded = [row for row in rows if row["upper_bound"]]
    if not bounded:
        how = wording.listing([*dict.fromkeys(row["exposure"] for row in rows)]).replace(
            " and ", " or "
        )
        step = "That holds only if the dates and declarations do, and for later fine-tuning too."
        return f"The test is {how}, so it should not have been in training.", (), (step,)
    public = [row for row in bounded if row["exposure"] != exposure.UNKNOWN]
    step = "Give the items a column of release dates, --cutoff MODEL=DATE, and like models."
    if public:
        on = wording.listing(
            [*dict.fromkeys(str(row["benchmark"] or "The test") for row in public)], 3
        )
        headline = f"Contamination cannot be checked: {on} came out before the cutoff of"
        return (
            f"{headline} {_names(study, public)}, so treat those scores as upper bounds.",
            tuple(said),
            (step,),
        )
    return (
        "Whether the test was available in training is unknown: treat the scores as upper bounds.",
        tuple(said),
        (step,),
    )


def caveats(study: Study, rows: Sequence[Row]) -> Iterator[Caveat]:
    def caveat(
        code: str, own: Sequence[Row], message: str, remedy: str, *, mild: bool = False
    ) -> Iterator[Caveat]:
        if own:
            models = tuple(dict.fromkeys(row["model"] for row in own))
            message = message.format(_names(study, own))
            yield Caveat(
                code, "note" if mild else "warning", message, remedy, len(models), models=models
            )

    yield from caveat(
        "better_before_cutoff",
        [row for row in rows if row["flagged"]],
        "Earlier items went better than their difficulty explains, for {}.",
        "Treat the full score as an upper bound, and use the later items.",
    )
    yield from caveat(
        "poor_controls",
        [row for row in rows if row.get("against") in (timeline.ALIKE, timeline.MIXED)],
        "The controls of {} may have seen the same items, so a leak that they share goes unseen.",
        "Add models with an earlier cutoff, or give the items' difficulty with --control.",
    )
    yield from caveat(
        "no_controls",
        [row for row in rows if row.get("against") == timeline.NONE],
        "For {}, only the covariates hold difficulty equal. Any other change counts as excess.",
        "Add models that saw none of the items.",
    )
    yield from caveat(
        "found_break",
        [row for row in rows if "break" in row],
        "No cutoff is known for {}, so the largest excess at any date is shown, which overstates.",
        "Give --cutoff MODEL=DATE.",
        mild=True,
    )
    yield from caveat(
        "upper_bound",
        [row for row in rows if row["upper_bound"] and row["finding"] == findings.UNCHECKED],
        "The test may have been available in training for {}: treat the score as an upper bound.",
        "If it never was public, add --private.",
        mild=True,
    )
