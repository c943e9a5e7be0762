"""The likeness of models' errors, as a result."""

import math
from collections.abc import Iterable, Iterator
from statistics import fmean

from scorecheck.core import wording
from scorecheck.core.reporting import restyled
from scorecheck.core.result import Chart, Result, Table
from scorecheck.features.similarity.similarity import ModelPair, Similarity, Trend

METHOD = (
    "same_wrong is the share of identical answers where both models gave a wrong one. chance is "
    "that of blind guesses, and distractors that of two other wrong models on the same items; "
    "excess is same_wrong less distractors. CAPA and error consistency are kappas, on answers and "
    "on right or wrong. Trends have jackknife errors over models."
)


def report(facts: Similarity) -> Result:
    pairs = [pair for each in facts.benchmarks for pair in each.pairs]
    trends = [trend for each in facts.benchmarks for trend in each.trends]
    measure = "same_wrong" if facts.answered else "error_consistency"
    table = Table.of("Pairs of models, the most alike first", ModelPair, pairs)
    roles = {"x": "accuracy", "y": measure}
    step = "These models err on different items. Test a vote of them on fresh items."
    if math.isnan(consistency := _typical(pair.error_consistency.estimate for pair in pairs)):
        step = "Run the models on the same items, and on harder ones."
    elif consistency > 0.1:
        step = "Do not count agreement between these models as independent confirmation."
    return Result(
        analysis="similarity",
        headline=_headline(facts),
        tables={
            "pairs": restyled(table, measure, brief=True),
            "trend": Table.of("The change with 10 points of accuracy", Trend, trends),
        },
        charts=(Chart("scatter", "pairs", "Likeness against accuracy", roles),),
        caveats=facts.caveats,
        findings=tuple(_findings(facts)),
        next=(step,),
        method=METHOD,
        settings=facts.options.settings(),
    )


def _typical(values: Iterable[float]) -> float:
    return fmean([each for each in values if math.isfinite(each)] or [math.nan])


def _headline(facts: Similarity) -> str:
    pairs, name = facts.benchmarks[0].pairs, facts.benchmarks[0].matrix.benchmark
    on = f" on {name}" if name and facts.benchmarks[1:] else ""
    if math.isnan(same := _typical(pair.same_wrong.estimate for pair in pairs)):
        if math.isnan(kappa := _typical(pair.error_consistency.estimate for pair in pairs)):
            return f"These models' errors{on} cannot be compared: they have none on shared items."
        scale = "0 is independent errors and 1 is the same errors"
        return f"Error consistency{on} averages {kappa:.2f}, where {scale}."
    chance = _typical(pair.chance for pair in pairs)
    blind = "" if math.isnan(chance) else f"; blind guesses would {chance:.0%} of the time"
    which = "two of these models are both" if pairs[1:] else "both models are"
    return f"When {which} wrong{on}, they give the same answer {same:.0%} of the time{blind}."


def _findings(facts: Similarity) -> Iterator[str]:
    pairs, short = facts.benchmarks[0].pairs, facts.study.short
    alpha = facts.options.alpha / len(pairs)
    if _typical(pair.chance for pair in pairs) == 1:
        yield "With two options, wrong answers always agree. Read error consistency instead."
    elif clear := [p for p in pairs if p.excess.estimate > 0 and p.p <= alpha]:
        pair = max(clear, key=lambda pair: pair.excess.low)
        yield (
            f"{short[pair.model]} and {short[pair.other]} agree most beyond what tempting wrong "
            f"options explain: {pair.same_wrong.estimate:.0%} against {pair.distractors:.0%}."
        )
    for trend in (each.slope for each in facts.benchmarks[0].trends[:1]):
        if trend.low > 0 or trend.high < 0:
            yield (
                f"More accurate models are {'more' if trend.low > 0 else 'less'} alike, by "
                f"{wording.points(trend.estimate, True)} for 10 points of accuracy."
            )
    yield "Shared errors do not show that models are related: hard items and wrong keys cause them."
