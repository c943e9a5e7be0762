"""The sentences of a stability result."""

from collections.abc import Iterator

import numpy as np

from scorecheck.core import wording
from scorecheck.core.reporting import every, interval_words
from scorecheck.features.stability.contests import Contest
from scorecheck.features.stability.profiles import Claim, Profile
from scorecheck.features.stability.stability import Stability
from scorecheck.study import Study
from scorecheck.study.checks.settings import change_under_test
from scorecheck.study.gaps import BETTER, EQUIVALENT, RELATIONS, UNDECIDED, WORSE, pairs_in
from scorecheck.study.panel import CHOICES, Panel


def summarise(facts: Stability) -> tuple[str, list[str]]:
    """The headline, and the findings."""
    study, focus, claims, findings = facts.study, facts.focus, facts.claims, [*_findings(facts)]
    if len(claims) > len(facts.claimed):  # a claim is about one model, and we were not told which
        fitting = sum(claim.status == "replicates" for claim in claims)
        return (
            f"The claim fits {fitting} of {len(claims)} scores here. Say which it is about with "
            "--where model=NAME or --metric."
        ), findings
    if claims:
        headline, *others = (_about_claim(study, claim) for claim in claims[:3])
        return headline, [*others, *findings]
    if isinstance(focus, Profile):
        return _about_profile(study, focus), findings
    change = change_under_test(study, [(c, pairs_in(c, [focus.pair])) for c in focus.panel.cells])
    return f"{_about_contest(study, focus)} {change}".rstrip(), findings


def on_benchmark(panel: Panel) -> str:
    return f" on {panel.whole.key.benchmark}" if panel.whole.key.benchmark else ""


def _about_contest(study: Study, contest: Contest) -> str:
    panel, general, size = contest.panel, contest.general.at(0), len(contest.variants)
    baseline, candidate = (study.short[model] for model in contest.pair)
    fraction, on, noun = panel.whole.fraction, on_benchmark(panel), panel.noun
    if len({cell.key.metric for cell in study.top}) > 1:
        on = f"{on} ({panel.whole.key.metric})" if on else f" on {panel.whole.key.metric}"
    if contest.reverses:
        leads, sizes = [], np.abs(contest.each.estimate)
        for name, verdict in ((candidate, BETTER), (baseline, WORSE)):
            row = np.where(contest.each.verdicts == verdict, sizes, 0).argmax()
            by, variant = wording.points(sizes[row], fraction), panel.names[contest.variants[row]]
            leads.append(f"{name} leads by {by} under {variant!r}")
        return f"The winner{on} depends on the {contest.culprit[0]}: {', but '.join(leads)}."
    gap, as_run = wording.points(general.estimate, fraction), int(contest.as_run.verdicts[0])
    ends = interval_words(general.low, general.high, fraction, study.options.level, signed=True)
    culprit, held = " ".join(contest.culprit) if contest.flips else "", len(contest.holds)
    if as_run == UNDECIDED:
        side = "above" if general.estimate > 0 else "below"
        lead = f"scores {gap} {side}" if general.estimate else "ties with"
        over = f" over {size} {noun}s" if size > 1 else ""
        alone = f" With {culprit} alone, there is a verdict." if culprit else ""
        doubt = f"which could be noise ({ends}).{alone}"
        return f"Undecided: {candidate} {lead} {baseline}{on}{over}, {doubt}"
    by = "" if as_run == EQUIVALENT else f", by {gap}"
    claim = f"{candidate} is {RELATIONS[as_run]} {baseline}{on}{by}"
    holds = f"in {every(size, noun)}" if held == size else f"in {held} of {size} {noun}s"
    if culprit:
        holds += f", but not with {culprit}"
    if size == 1:
        return f"{claim} ({ends})."
    if general.verdict != as_run:
        doubt = f"It may not hold for others ({ends})."
        return f"Over these {size} {noun}s {claim}, which shows {holds}. {doubt}"
    if not (held or culprit):
        return f"{claim} ({ends}), over {size} {noun}s, none of which has items enough alone."
    rest = "" if held == size or culprit else "; the rest differ by no more than noise"
    return f"{claim} ({ends}). That shows {holds}{rest}."


def _range(profile: Profile) -> str:
    fraction, order = profile.panel.whole.fraction, profile.worst_first
    ends = [
        f"{wording.score(profile.values[place], fraction)} ({profile.name(place)})"
        for place in (order[0], order[-1])
    ]
    return f"from {ends[0]} to {ends[1]}"


def depends(study: Study, profile: Profile) -> str:
    """A sentence on the choice that moves an unstable score most."""
    choice, *_ = profile.panel.main_choice(profile.values, profile.variants)
    whose = f"{study.short[profile.model]}'s score{on_benchmark(profile.panel)}"
    return f"{whose} depends on the {CHOICES[choice]}: {_range(profile)}."


def _about_profile(study: Study, profile: Profile) -> str:
    panel, size, fraction = profile.panel, len(profile.variants), profile.panel.whole.fraction
    if profile.unstable:
        return depends(study, profile)
    ends = interval_words(profile.low, profile.high, fraction, study.options.level, signed=False)
    score = wording.score(profile.estimate, fraction)
    words = f"{study.short[profile.model]} scores {score}{on_benchmark(panel)} ({ends})"
    if size == 1:
        return f"{words}."
    if profile.spread is None:
        return f"{words}, {_range(profile)}."
    return f"{words}. Its {size} {panel.noun}s differ by no more than noise could explain."


def _about_claim(study: Study, claim: Claim) -> str:
    profile, size = claim.profile, len(claim.profile.variants)
    fraction = profile.panel.whole.fraction
    figures = claim.claimed, profile.estimate, profile.values[claim.nearest]
    claimed, own, nearest = (wording.score(each, fraction) for each in figures)
    ends = interval_words(*profile.items_only, fraction, study.options.level, signed=False)
    over = f" over {size} variants" if size > 1 else ""
    scores = f"{study.short[profile.model]} scores {own}{over} ({ends})"
    none_nearer = f", and no variant comes nearer than {nearest}" if over else ""
    return {
        "replicates": f"The claimed {claimed} replicates: {scores}.",
        "undecided": f"Undecided: {scores}, too uncertain to check the claimed {claimed}.",
        "variant_only": f"The claimed {claimed} fits only {claim.fitting} of {size} variants, best "
        f"of all {profile.name(claim.nearest)} ({nearest}): {scores}.",
        "not_replicated": f"The claimed {claimed} does not replicate: {scores}{none_nearer}.",
    }[claim.status]


def _findings(facts: Stability) -> Iterator[str]:
    short, reruns = facts.study.short, facts.reruns
    if facts.panels[1:]:
        yield f"That is one of {len(facts.panels)} measures; the table has them all."
    if varied := [p for p in facts.profiles if p.premium and not np.isnan(p.noise_premium)]:
        most = max(varied, key=lambda each: abs(each.premium))
        gain, luck = (
            wording.points(each, most.panel.whole.fraction)
            for each in (most.premium, most.noise_premium)
        )
        flatters = f"would flatter {short[most.model]} by {gain}"
        yield f"Showing only its best variant {flatters}; noise alone gives {luck}."
    if reruns:
        median = sorted(reruns, key=lambda r: r.single_low - r.single_high)[len(reruns) // 2]
        half = (median.single_high - median.single_low) / 2
        size = wording.points(half, median.profile.panel.whole.fraction)
        lands = "typically land" if reruns[1:] else "land"
        yield f"One more run of the same items would {lands} within {size}."
    if facts.drops:
        drop = max(facts.drops, key=lambda each: (each.gap.low > 0, each.gap.estimate))
        gap, fraction = drop.gap, drop.panel.whole.fraction
        size = wording.figure(gap.estimate, fraction) + (" points" if fraction else "")
        ends = interval_words(gap.low, gap.high, fraction, facts.options.level, signed=True)
        reading = "it may just be harder" if gap.low > 0 else "that could be noise"
        reading = "it may just be easier" if gap.high < 0 else reading
        yield f"Rewording costs {short[drop.model]} {size} ({ends}); {reading}."


def next_step(facts: Stability) -> str:
    focus, noun = facts.focus, facts.focus.panel.noun
    if isinstance(focus, Contest) and focus.reverses:
        return f"Settle which {focus.culprit[0]} matches your use, and report the others beside it."
    if not facts.doublings and focus.panel.counts.any():
        return "Every item got the same result, so check the scoring, or add other items."
    if not facts.doublings:
        return "Supply per-item results, to tell a real spread from noise."
    best = facts.doublings[0]
    now, then = (wording.points(se, focus.panel.whole.fraction) for se in (best.se_now, best.se))
    advice = (
        f"Spend the next requests on {best.double}: twice as many would cut the standard "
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
