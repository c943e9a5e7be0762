"""The sentences of a stability result."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scorecheck.core import wording
from scorecheck.core.reporting import every, interval_words
from scorecheck.core.result import EXAMPLES, Caveat
from scorecheck.features.compare.verdict import RELATIONS
from scorecheck.features.stability.contests import Contest
from scorecheck.features.stability.panel import CHOICES, Panel
from scorecheck.features.stability.profiles import Profile
from scorecheck.study import Study
from scorecheck.study.checks.settings import change_under_test
from scorecheck.study.gaps import BETTER, EQUIVALENT, UNDECIDED, WORSE, pairs_in


def _on(panel: Panel) -> str:
    return f" on {panel.whole.key.benchmark}" if panel.whole.key.benchmark else ""


def about_contest(study: Study, contest: Contest) -> str:
    pair = [(contest.baseline.model, contest.candidate.model)]
    compared = [(cell, pairs_in(cell, pair)) for cell in contest.panel.cells]
    return f"{_verdict(study, contest)} {change_under_test(study, compared)}".rstrip()


def _verdict(study: Study, contest: Contest) -> str:
    panel, general, size = contest.panel, contest.general, len(contest.variants)
    baseline, candidate = (study.short[p.model] for p in (contest.baseline, contest.candidate))
    fraction, on, noun = panel.whole.fraction, _on(panel), panel.noun
    if len({cell.key.metric for cell in study.top}) > 1:
        on = f"{on} ({panel.whole.key.metric})" if on else f" on {panel.whole.key.metric}"
    if contest.reverses:
        merit = panel.sign * contest.each.estimate
        best, worst = (
            int(np.where(contest.each.verdicts == verdict, np.abs(merit), 0).argmax())
            for verdict in (BETTER, WORSE)
        )
        said = [
            f"{name} leads by {wording.points(merit[row], fraction)} under "
            f"{panel.names[contest.variants[row]]!r}"
            for name, row in ((candidate, best), (baseline, worst))
        ]
        return f"The winner{on} depends on the {contest.culprit[0]}: {', but '.join(said)}."
    gap = wording.points(general.estimate[0], fraction)
    ends = interval_words(
        general.low[0], general.high[0], fraction, study.options.level, signed=True
    )
    verdict, as_run, held = (
        int(general.verdicts[0]),
        int(contest.as_run.verdicts[0]),
        len(contest.holds),
    )
    holds = f"in {every(size, noun)}" if held == size else f"in {held} of {size} {noun}s"
    but = f", but not with {' '.join(contest.culprit)}" if contest.flips else ""
    if as_run == UNDECIDED:
        side = "above" if general.estimate[0] > 0 else "below"
        over = f" over {size} {noun}s" * (size > 1)
        alone = (
            f" With {' '.join(contest.culprit)} alone, there is a verdict." if contest.flips else ""
        )
        lead = f"scores {gap} {side}" if general.estimate[0] else "ties with"
        return (
            f"Undecided: {candidate} {lead} {baseline}{on}{over}, which could be noise "
            f"({ends}).{alone}"
        )
    claim = f"{candidate} is {RELATIONS[as_run]} {baseline}{on}"
    by = f", by {gap}" * (as_run != EQUIVALENT)
    if size == 1:
        return f"{claim}{by} ({ends})."
    if verdict == as_run and not held and not contest.flips:
        return f"{claim}{by} ({ends}), over {size} {noun}s, none of which has items enough alone."
    if verdict == as_run:
        rest = "" if held == size or contest.flips else "; the rest differ by no more than noise"
        return f"{claim}{by} ({ends}). That shows {holds}{but}{rest}."
    return (
        f"Over these {size} {noun}s {claim}{by}, which shows {holds}{but}. "
        f"It may not hold for others ({ends})."
    )


def _range(profile: Profile) -> str:
    fraction, order = profile.panel.whole.fraction, profile.worst_first
    ends = [
        f"{wording.score(profile.values[place], fraction)} ({profile.name(place)})"
        for place in (order[0], order[-1])
    ]
    return f"from {ends[0]} to {ends[1]}"


def _depends(study: Study, profile: Profile) -> str:
    choice, *_ = profile.panel.main_choice(profile.values, profile.variants)
    name = study.short[profile.model]
    return (
        f"{name}'s score{_on(profile.panel)} depends on the {CHOICES[choice]}: {_range(profile)}."
    )


def about_profile(study: Study, profile: Profile) -> str:
    panel, size = profile.panel, len(profile.variants)
    if profile.unstable:
        return _depends(study, profile)
    fraction = panel.whole.fraction
    ends = interval_words(profile.low, profile.high, fraction, study.options.level, signed=False)
    said = (
        f"{study.short[profile.model]} scores "
        f"{wording.score(profile.estimate, fraction)}{_on(panel)} ({ends})"
    )
    if size == 1:
        return f"{said}."
    if profile.spread is None:
        return f"{said}, {_range(profile)}."
    return f"{said}. Its {size} {panel.noun}s differ by no more than noise could explain."


def findings(
    study: Study, models: Sequence[Mapping[str, Any]], reruns: Sequence[Mapping[str, Any]]
) -> list[str]:
    said = []
    varied = [row for row in models if row["noise_premium"] is not None and row["premium"]]
    for row in sorted(varied, key=lambda row: -abs(row["premium"]))[:1]:
        fraction = row["unit"] == "fraction"
        gain, luck = (wording.points(row[name], fraction) for name in ("premium", "noise_premium"))
        said.append(
            f"Showing only its best variant would flatter {study.short[row['model']]} by {gain}; "
            f"noise alone gives {luck}."
        )
    for row in sorted(reruns, key=lambda row: row["single_low"] - row["single_high"])[
        len(reruns) // 2 :
    ][:1]:
        size = wording.points(
            (row["single_high"] - row["single_low"]) / 2, row["unit"] == "fraction"
        )
        said.append(
            f"One more run of the same items would {'typically ' * (len(reruns) > 1)}land "
            f"within {size}."
        )
    return said


def next_step(focus: Contest | Profile, spending: Sequence[Mapping[str, Any]]) -> str:
    noun = focus.panel.noun
    if isinstance(focus, Contest) and focus.reverses:
        return f"Settle which {focus.culprit[0]} matches your use, and report the others beside it."
    if not spending and focus.panel.counts.any():
        return "Every item got the same result, so check the scoring, or add other items."
    if not spending:
        return "Supply per-item results, to tell a real spread from noise."
    best = spending[0]
    now, then = (
        wording.points(best[name], best["unit"] == "fraction") for name in ("se_now", "se")
    )
    advice = (
        f"Spend the next requests on {best['double']}: twice as many would cut the standard "
        f"error from {now} to {then}."
    )
    if len(focus.variants) == 1 < len(focus.panel.cells):
        return f"Run the models under the same {noun}s. {advice}"
    if len(focus.variants) == 1:
        return f"Try two or more other templates, as none has been. {advice}"
    if isinstance(focus, Contest) and focus.general.verdicts[0] != UNDECIDED:
        return f"Report the mean over the {noun}s with this interval, not the best of them."
    if isinstance(focus, Contest) and focus.as_run.verdicts[0] != UNDECIDED:
        return (
            "To see whether it holds beyond these, add templates: `scorecheck run --template all`."
        )
    if isinstance(focus, Contest):
        return f"{advice} Judge that second look with --sequential."
    return advice


def caveats(study: Study, profiles: Sequence[Profile], contests: Sequence[Contest]) -> list[Caveat]:
    found = []
    if flipping := sorted((c for c in contests if c.flips), key=lambda each: not each.reverses):
        said = [
            f"{study.short[c.candidate.model]} against {study.short[c.baseline.model]}"
            f"{_on(c.panel)} changes with {' '.join(c.culprit)}"
            for c in flipping
        ]
        more = f", and so do {len(said) - 1} of the other {len(contests) - 1} verdicts" * (
            len(said) > 1
        )
        models = dict.fromkeys(p.model for c in flipping for p in (c.baseline, c.candidate))
        remedy = "Report the verdict under every variant, or fix one in a plan before running."
        message = f"The verdict on {said[0]}{more}."
        found.append(
            Caveat(
                "verdict_flips",
                "warning",
                message,
                remedy,
                len(said),
                tuple(said[:EXAMPLES]),
                tuple(models),
            )
        )
    if moving := sorted((p for p in profiles if p.unstable), key=lambda p: -np.ptp(p.values)):
        said = [_depends(study, profile) for profile in moving]
        more = (
            f" So {'does' if len(said) == 2 else 'do'} "
            f"{wording.count(len(said) - 1, 'other score')}." * (len(said) > 1)
        )
        remedy = "Quote the mean over the variants, and compare only scores that were made alike."
        found.append(
            Caveat(
                "unstable",
                "warning",
                said[0] + more,
                remedy,
                len(said),
                tuple(said[:EXAMPLES]),
                _names(moving),
            )
        )
    if fewer := [p for p in profiles if len(p.variants) < len(p.panel.cells)]:
        names = wording.listing([study.short[model] for model in _names(fewer)], 3)
        message = (
            f"Not every variant was run for {names}, so the models' means are over "
            "different variants."
        )
        remedy = "Go by the pairs, which use only what both models ran, or select with --where."
        found.append(
            Caveat("different_variants", "warning", message, remedy, len(fewer), (), _names(fewer))
        )
    if sparse := [profile for profile in profiles if profile.predicted]:
        message = (
            "Each variant was run on a sample of the items, so much of the range from worst to "
            "best is noise."
        )
        remedy = (
            "Go by the means and gaps, which use only real replies. Raise --budget to see more."
        )
        found.append(
            Caveat("sampled_grid", "warning", message, remedy, len(sparse), (), _names(sparse))
        )
    return found


def _names(profiles: Sequence[Profile]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(profile.model for profile in profiles))
