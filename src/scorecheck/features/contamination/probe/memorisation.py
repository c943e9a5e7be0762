"""Does the model remember the items? Every probe that the data allows, as one family of tests."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
from scipy import special

from scorecheck.core.errors import InputError
from scorecheck.core.options import Options
from scorecheck.data.items import REGENERATED_FROM
from scorecheck.data.probes import Probe
from scorecheck.features.contamination.findings import Contamination, Verdict
from scorecheck.features.contamination.probe import outcomes
from scorecheck.features.contamination.probe.items import ProbedTexts, TextScores
from scorecheck.features.contamination.probe.outcomes import Obstacle, Pending, ProbeResult
from scorecheck.features.contamination.probe.separation import in_order
from scorecheck.stats import Floats
from scorecheck.stats.power import Test, detectable_gap
from scorecheck.stats.sample import ratio
from scorecheck.study import Cell, Study
from scorecheck.study.checks import Conclusions
from scorecheck.study.clusters import ID
from scorecheck.study.gaps import Rule, gaps_in


@dataclass(frozen=True, eq=False)
class Memorisation(Contamination):
    needs: ClassVar[str] = "a model's probes, or its results on items and their regenerated copies"

    results: list[ProbeResult]
    texts: list[TextScores]
    failures: dict[str, Counter[str]]  # by model: the errors of requests that had no reply
    left_out: dict[str, list[str]]  # by model: the texts that were not independent of another
    guesses: Sequence[str]  # of the items' reader
    study: Study | None
    k: float

    def findings(self) -> Iterator[tuple[str, Verdict]]:
        return ((each.model, each.finding) for each in self.results)

    def having(self, finding: str) -> list[ProbeResult]:
        return [each for each in self.results if each.finding == finding]

    def barred_by(self, obstacle: Obstacle) -> list[ProbeResult]:
        return [each for each in self.results if each.obstacle is obstacle]

    @property
    def drops(self) -> list[ProbeResult]:
        return [each for each in self.results if each.cell]


def memorisation(
    probes: Sequence[Probe], study: Study | None, options: Options, k: float = 0.2,
    guesses: Sequence[str] = (),
) -> Memorisation:  # fmt: skip
    """``study`` holds results on originals and their regenerated copies."""
    pending, scores, failures, left_out = list[Pending](), list[TextScores](), {}, {}
    for model in dict.fromkeys(row.model for row in probes):
        own = [row for row in probes if row.model == model]
        texts = ProbedTexts(model, own, k, options.seed)
        orders = [row for row in own if row.shard and not row.error]
        pending += texts.by_probability()
        pending += [_order(model, orders, options.seed)] if orders else texts.not_collected("order")
        pending += texts.by_completion()
        scores += texts.scores
        failures[model] = Counter(row.error for row in own if row.error and row.key)
        left_out[model] = [str(row.item or row.text) for row in texts.left_out]
    notices = []
    if study:
        if not (drops := [each for cell in study.top for each in _drops(cell)]):
            raise InputError(
                f"No item names its original in a column {REGENERATED_FROM}, so there is no drop.",
                "Run the items of `scorecheck generate --originals FILE`, or probe items with "
                "--model.",
            )
        pending += drops
        notices = [c.milder() for c in Conclusions.of(study).caveats if c.severity != "note"]
    tail = options.alpha / 2 / max(sum(map(callable, pending)), 1)
    results = [each(tail) if callable(each) else each for each in pending]
    return Memorisation(
        results, scores, failures, left_out, guesses, study, k, options=options, notices=notices
    )


def _order(model: str, probes: Sequence[Probe], seed: int) -> Pending:
    """Does it prefer the items in their published order? (Oren et al., arXiv:2310.17623)"""
    shards: dict[str, list[Probe]] = defaultdict(list)
    for probe in probes:
        shards[str(probe.shard)].append(probe)
    gaps, orders = [], []
    for name, own in sorted(shards.items()):
        published = {probe.order: probe for probe in own if probe.published}
        if len(published) > 1 or len({tuple(sorted(probe.order)) for probe in own}) > 1:
            cause = f"Shard {name} of {model} has several published orders, or differing texts."
            raise InputError(cause, "Each shard is one set of texts, in several orders.")
        shuffled = np.array([probe.logprob for probe in own if not probe.published], dtype=float)
        for order, probe in published.items() if len(shuffled) else ():
            gaps.append((probe.logprob or 0) - shuffled.mean())
            orders.append(order)
    blank = ProbeResult(model, "order", n=sum(map(len, orders)), shards=len(gaps))
    if len(gaps) < outcomes.FEWEST:
        return replace(blank, obstacle=Obstacle.FEW_SHARDS)
    p, sorted_by = in_order(orders, np.random.default_rng(seed))
    return partial(_preferred, replace(blank, blind_p=p, sorted_by=sorted_by), np.array(gaps))


def _preferred(blank: ProbeResult, gaps: Floats, tail: float) -> ProbeResult:
    estimate, df = float(gaps.mean()), len(gaps) - 1
    found = replace(blank, measure="nats", estimate=estimate)
    if (se := float(gaps.std(ddof=1) / np.sqrt(len(gaps)))) < 1e-9:
        return replace(found, obstacle=Obstacle.NO_VARIATION)
    half, p = -float(special.stdtrit(df, tail)) * se, float(special.stdtr(df, -estimate / se))
    found = replace(found, low=estimate - half, high=estimate + half, p=p)
    if found.blind_p <= outcomes.SUSPECT:
        return replace(found, obstacle=Obstacle.SORTED_ITEMS)
    detectable = half + float(special.stdtrit(df, outcomes.POWER)) * se
    return replace(found, evidence=estimate > half, detectable=detectable)


def _drops(cell: Cell) -> Iterator[Pending]:
    """Does each model's score drop from the original items to their regenerated copies?"""
    if not (found := cell.labels(REGENERATED_FROM)):
        return
    labels, names = found
    if cell.clustered_by == ID:  # such clusters are an original's copies, which are averaged here
        cell = replace(cell, design=replace(cell.design, clusters=None))
    places = {item: place for place, item in enumerate(cell.items.ids)}
    original = np.array([*(places.get(name, -1) for name in names), -1])[labels]  # of each item
    for model, scores in zip(cell.models, cell.scores, strict=True):
        copies = (original >= 0) & ~np.isnan(scores)
        total, number = (
            np.bincount(original[copies], w, len(scores)) for w in (scores[copies], None)
        )
        sides = np.array([ratio(total, number), scores])
        sides[:, np.isnan(sides).any(axis=0)] = np.nan
        n = int((~np.isnan(sides[0])).sum())
        blank = ProbeResult(model, "regenerated", n=n, cell=cell)
        pairs = replace(cell, scores=sides, models=["regenerated", "original"], reported={})
        yield (
            partial(_dropped, blank, pairs) if n > 1 else replace(blank, obstacle=Obstacle.UNPAIRED)
        )


def _dropped(blank: ProbeResult, pairs: Cell, tail: float) -> ProbeResult:
    worse, better = np.array([[0], [1]] if pairs.higher_is_better else [[1], [0]])
    gaps = gaps_in(pairs, worse, better, Rule(2 * tail, 1))
    estimate, low, high, p = (float(v[0]) for v in (gaps.estimate, gaps.low, gaps.high, gaps.p))
    test = Test(exact=True)
    if not np.isnan(gaps.unseen_distance[0]):
        test = Test(unseen_distance=gaps.unseen_distance, unit=gaps.n / gaps.units)
    spread = np.nan_to_num(gaps.variance * gaps.n)
    detectable = float(
        detectable_gap(spread, gaps.n, test, alpha=2 * tail, power=outcomes.POWER)[0]
    )
    regenerated, original = pairs.sample.estimate.tolist()
    powerless = np.isnan(low) or (low <= 0 and pairs.fraction and detectable >= 1)
    return replace(
        blank, obstacle=Obstacle.NO_POWER if powerless else None, evidence=low > 0, measure="drop",
        estimate=estimate, se=gaps.se[0], low=low, high=high, detectable=detectable,
        p=p / 2 if estimate > 0 else 1 - p / 2, original=original, regenerated=regenerated,
    )  # fmt: skip
