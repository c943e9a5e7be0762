"""One answer from many variants and repeats."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from scorecheck.core import reporting as common
from scorecheck.core.errors import InputError
from scorecheck.core.result import Caveat, Chart, Result, Table, ordered
from scorecheck.features.stability import claims, paraphrases, variance, verdict
from scorecheck.features.stability import contests as pairing
from scorecheck.features.stability import profiles as profiling
from scorecheck.features.stability.contests import Contest
from scorecheck.features.stability.panel import Panel, panels_of, varies
from scorecheck.features.stability.profiles import Profile
from scorecheck.features.stability.reruns import reruns_table
from scorecheck.study import Cell, Study, comparison, gate
from scorecheck.study.checks import Conclusions, flaws_table
from scorecheck.study.gaps import WORSE, Gaps, all_gaps

METHOD = (
    "A model's estimate is the mean over items of each item's mean over variants, repeats averaged "
    "first. Its interval, and a pair's, add the variation between variants to that between items, "
    "as if the variants were a sample of those that could have been tried. sd divides "
    "by the number "
    "of variants, and sharpe is mean / (sd + 1). share is of the variants that alone "
    "give the verdict "
    "of their mean. Instability is tested within items, allowing for every model and pair."
)
# Under a gate, leaving out a variant is no way to pass.
_NEVER_LIFTED = ("not_compared", "incomplete_run")
# A variant at chance, or one that is hard to parse, is what this analysis is there to find.
_FINDINGS = ("at_chance", "one_choice", "floor", "unparsed")


@dataclass(frozen=True)
class Survey:
    panels: list[Panel]
    groups: list[list[Profile]]  # by panel
    contests: list[Contest]

    @property
    def profiles(self) -> list[Profile]:
        return [profile for group in self.groups for profile in group]

    def agrees_with(self, other: "Survey") -> bool:
        if self.contests:
            one, two = (
                {
                    (c.panel.whole.key, frozenset((c.baseline.model, c.candidate.model))): (
                        c.general.verdicts[0],
                        c.flips,
                    )
                    for c in survey.contests
                }
                for survey in (self, other)
            )
            return one == two
        others = {(p.panel.whole.key, p.model): p for p in other.profiles}
        return all(
            (twin := others.get((p.panel.whole.key, p.model)))
            and twin.unstable == p.unstable
            and p.items_only[0] <= twin.estimate <= p.items_only[1]
            for p in self.profiles
        )


def survey_of(
    study: Study,
    pairs: comparison.Pairs,
    question: comparison.ComparisonOptions,
    without: Sequence[Cell] = (),
) -> Survey:
    panels = panels_of(study, without)
    if varies(study) and not without:
        panels = [panel for panel in panels if len(panel.cells) > 1 or panel.repeated]
    groups = [profiling.profiles_of(panel, study.options) for panel in panels]
    matched = [pair for group in groups for pair in pairing.pairs_among(group, pairs)]
    rule = replace(comparison.rule_for(study, question), family=len(matched))
    survey = Survey(panels, groups, [c for p in matched if (c := pairing.contest_of(p, rule))])
    # Half of the error rate goes to the models, and half to the pairs.
    families: tuple[Sequence[Profile | Contest], ...] = (survey.profiles, survey.contests)
    for family in families:
        tested = [(each, each.spread.p) for each in family if each.spread]
        for each, p in tested:
            each.unstable = p * len(tested) < study.options.alpha / 2
    return survey


def _artefacts(
    study: Study, pairs: comparison.Pairs, question: comparison.ComparisonOptions, survey: Survey
) -> tuple[list[Caveat], Table]:
    """A flaw in some variants blocks if it is in most, or if the answer changes without them."""
    gaps = (
        all_gaps(study.top, pairs, comparison.rule_for(study, question))
        if survey.contests
        else None
    )
    conclusions = Conclusions.of(study, gaps, baselines=[first for first, _ in pairs or ()])
    caveats, checks = conclusions.caveats, flaws_table(conclusions)
    flawed = defaultdict(set)
    for row in checks:
        if row["severity"] == "blocker":
            flawed[row["code"]].add((row["benchmark"], row["metric"], row["variant"]))

    def blocks(code: str) -> bool:
        if code in _NEVER_LIFTED:
            return True
        by_panel = [[c for c in panel.cells if c.key in flawed[code]] for panel in survey.panels]
        if any(2 * len(own) > len(p.cells) for own, p in zip(by_panel, survey.panels, strict=True)):
            return True
        cells = [cell for own in by_panel for cell in own]
        if code in _FINDINGS or not cells:
            return False
        others = [c for c in study.top if not any(c in panel.cells for panel in survey.panels)]
        return not survey.agrees_with(survey_of(study, pairs, question, [*cells, *others]))

    return [
        c.milder() if c.severity == "blocker" and not blocks(c.code) else c for c in caveats
    ], checks


def _gated(study: Study, survey: Survey) -> list[Gaps]:
    if not (gaps := [each.general for each in survey.contests]):
        return []
    pairs = [
        *dict.fromkeys((each.baseline.model, each.candidate.model) for each in survey.contests)
    ]
    return [
        *gaps,
        *gate.averages(study, [each.whole for each in survey.panels], pairs, gaps[0].rule),
    ]


def stability(
    study: Study,
    pairs: comparison.Pairs,
    question: comparison.ComparisonOptions,
    claimed: Mapping[str, float | str] | None = None,
    survey: Survey | None = None,
) -> Result:
    if not (varies(study) or claimed):
        raise InputError(
            "Each item was asked in one way, once, so there is no variation to look at.",
            "Pass a table with a template, variant or repeat column, or make one with "
            "`scorecheck run`.",
        )
    survey = survey or survey_of(study, pairs, question)
    profiles, contests, level = survey.profiles, survey.contests, study.options.level
    if question.require and not contests:
        raise InputError("The rule needs two models' per-item results.", "Leave out --require.")
    found, checks = _artefacts(study, pairs, question, survey)
    if any(profile.predicted for profile in profiles):  # it would count one variant's items
        found = [caveat for caveat in found if caveat.code != "few_items"]
    own = verdict.caveats(study, profiles, contests)
    caveats = ordered([*own, *found])

    # Each benchmark's first pair is its top one. Of those, a loss or a flip matters most.
    tops = list({each.panel: each for each in reversed(contests)}.values())[::-1]
    focus: Contest | Profile = (
        max(tops, key=lambda each: (each.general.verdicts[0] == WORSE, each.reverses, each.flips))
        if tops
        else max((group[0] for group in survey.groups), key=lambda each: each.unstable)
    )
    headline = (
        verdict.about_contest(study, focus)
        if isinstance(focus, Contest)
        else verdict.about_profile(study, focus)
    )
    spending = variance.spending(focus)
    drops, about_drops = paraphrases.paraphrase_drops(study, survey.panels)
    tables = {
        "models": profiling.models_table(profiles, study.options),
        "pairs": pairing.pairs_table(contests),
        "variants": profiling.variants_table(profiles),
        "gaps": pairing.gaps_table(contests),
        "choices": profiling.choices_table(profiles),
        "variance": variance.variance_table(survey.panels),
        "reruns": reruns_table(profiles, level),
        "paraphrases": drops,
        "spending": variance.spending_table(spending),
        "sharpe": profiling.sharpe_table(survey.groups),
        "checks": checks,
    }
    findings = [
        *verdict.findings(study, tables["models"].rows, tables["reruns"].rows),
        *about_drops,
    ]
    if len(survey.panels) > 1:
        findings.insert(0, f"That is one of {len(survey.panels)} measures; the table has them all.")
    if claimed:
        tables["claims"], said = claims.claims_table(study, profiles, claimed)
        headline, findings = said[0], [*said[1:3], *findings]
    what = "this gap" if contests and not claimed else "this score"
    headline, steps = common.conclude(what, headline, [verdict.next_step(focus, spending)], caveats)
    pair = {"label": "candidate", "against": "baseline"}
    return Result(
        analysis="stability",
        headline=headline,
        tables=tables,
        charts=(
            Chart("curve", "gaps", "The gap under each variant", pair),
            Chart("curve", "variants", "The score under each variant", {"label": "model"}),
        ),
        caveats=caveats,
        findings=tuple(findings),
        next=steps,
        gate=gate.judge(study, _gated(study, survey), question.require, caveats),
        method=METHOD,
        settings=study.options.settings(
            **vars(question), claimed=dict(claimed) if claimed else None
        ),
    )
