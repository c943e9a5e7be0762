"""How far judges can be trusted, alone and together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from scorecheck.core.checks import merged
from scorecheck.core.errors import UsageError
from scorecheck.core.options import Options
from scorecheck.data import Data
from scorecheck.data.model_names import Kinship
from scorecheck.data.tables import notices_in
from scorecheck.features.judges.biases import Bias, biases_of, with_verdicts
from scorecheck.features.judges.corrected import JudgedScores, scores_of, with_self_gaps
from scorecheck.features.judges.measures import Judge, Performance, performance, rivals_level_with
from scorecheck.features.judges.panel import JudgePair, JudgePanel, PanelValue
from scorecheck.study.checks.judgements import Judgements, Kin
from scorecheck.study.judgements import labelling
from scorecheck.study.judgements.verdicts import verdicts_in


@dataclass(frozen=True, eq=False)
class Judges(Judgements):
    needs: ClassVar[str] = "a judge's verdicts"

    performances: list[Performance]  # the best first
    level_with_best: int  # how many others the most accurate is not shown to beat
    biases: list[Bias]
    scores: list[JudgedScores]
    panels: list[PanelValue]  # whole ones, the largest first; then by month and by task
    panel_size: int
    smaller_panels: list[PanelValue]
    pairs: list[JudgePair]
    labels_set_aside: bool

    @property
    def panel(self) -> PanelValue | None:
        return self.panels[0] if self.panels else None

    @property
    def names(self) -> set[str]:
        return {each.judge.name for each in self.performances}


def assess_judges(
    inputs: Sequence[Data], options: Options, panel_size: int = 3, kinship: Kinship = frozenset()
) -> Judges:
    if panel_size < 2:
        raise UsageError(f"A panel cannot have {panel_size} members.", "Try --panel-size 3.")
    kin, kinds = Kin(inputs, kinship), verdicts_in(inputs, options)
    choices = [labelling.chosen(each) for each in kinds]
    usable = {each.kind: each for each in map(labelling.usable, kinds, choices)}
    performances, biases, scores, panels = [], [], [], []
    for verdicts, chosen in zip(usable.values(), choices, strict=True):
        own = []
        for key, part in verdicts.by("judge", "variant").items():
            performances.append(performance(judge := Judge(*key), part, options.level))
            biases += biases_of(judge, part, verdicts, kin)
            own.append(scores_of(judge, part, options.alpha, chosen))
        scores += [with_self_gaps(each, own, kin) for each in own]
        panels += [
            p for part in verdicts.by("variant").values() if (p := JudgePanel.of(part, options))
        ]
    performances.sort(key=lambda each: each.merit, reverse=True)
    best = performances[0]
    summaries = [each for panel in panels for each in panel.summaries(panel_size)]
    summaries.sort(key=lambda p: (p.task is not None, p.month is not None, -len(p.members)))
    return Judges(
        performances,
        rivals_level_with(best.judge, usable[best.kind], options.alpha) if best.accuracy else 0,
        with_verdicts(biases, options.alpha),
        scores,
        summaries,
        panel_size,
        [panel.worth(members) for panel in panels for members in panel.subsets(panel_size)],
        [pair for panel in panels for pair in panel.pairs()],
        labels_set_aside=any(each and each.by == "verdict" for each in choices),
        kin=kin,
        judged=[(each.judge.name, model) for each in scores for model in each.judged],
        has_gold=any(each.frame["gold"].count() for each in kinds),
        chosen=next(filter(None, choices), None),
        options=options,
        notices=merged(notices_in(inputs)),
    )
