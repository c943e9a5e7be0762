"""The chance that each item's key is wrong, from what several models answered.

Each item has a true answer and an easiness. A model gives the true answer with a chance that rises
with its ability, and otherwise a wrong one, to which other models are drawn too (a Polya urn). So
agreement on another answer counts for less if the able models dissent, or if models here often
share their mistakes. The rate of wrong keys varies by subject. All is fitted by EM to the answers
themselves.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit, gammaln, logit, softplus

from scorecheck.core.result import brief, detail
from scorecheck.data.items import Item
from scorecheck.data.schema import optional
from scorecheck.stats import Floats, Ints
from scorecheck.stats.items.kinship import witness_weights
from scorecheck.stats.logistic import newton_step, normalised
from scorecheck.stats.sample import ratio
from scorecheck.stats.spread import mean_over
from scorecheck.study.item_matrix import ItemMatrix, codes_of

PRIOR = 0.02  # the share of keys taken to be wrong before any answer is seen
POOLING = 10  # a subject's own rate counts as much as the prior once it has this many items
# Models share misconceptions, and flawed questions mislead them too. Of the keys that this model
# is surest are wrong, MMLU-Redux's annotators confirmed fewer than this.
SUREST = 0.8
RIVALS = 4  # other answers that are weighed for each item
EASINESS = np.linspace(-4, 4, 25)
_URNS = np.geomspace(0.1, 30, 16)  # the lower, the more the wrong answers coincide


class QueueItem(NamedTuple):
    """An item in the queue for review. A figure that is unknown is NaN."""

    benchmark: Annotated[str | None, brief("label")]
    item: Annotated[str, brief("text")]
    subject: Annotated[str | None, detail("text")]
    suspicion: Annotated[float, brief("chance")]  # the chance that its key is wrong
    gold: Annotated[str | None, brief("text")]
    suggested_answer: Annotated[str | None, brief("text")] = None
    reason: Annotated[str, brief("text")] = ""
    difficulty: Annotated[float, detail("number")] = np.nan
    discrimination: Annotated[float, detail("number")] = np.nan
    n: Annotated[int | None, detail("count")] = None


class AnswerCodes(NamedTuple):
    codes: Ints  # models by items: 0 is the key, the rest go by how common they are, -1 is none
    texts: Mapping[tuple[int, int], str]  # by item and code; empty where only scores are known
    options: Floats  # how many each item could have; infinite where the answer is free

    @property
    def dissent(self) -> Floats:
        """For each item, the share of its answers that are the commonest other than the key."""
        return ratio((self.codes == 1).sum(axis=0), (self.codes >= 0).sum(axis=0), 0)

    @property
    def disputed(self) -> float:
        """The share of items on which most models give one answer that is not the key."""
        return float((self.dissent > 0.5).mean())

    @property
    def accuracy(self) -> float:
        return float((self.codes == 0).sum() / max(1, (self.codes >= 0).sum()))

    @property
    def mismatched(self) -> bool:
        """Whether the key is off everywhere, which no single item would give away."""
        far_below_chance = self.accuracy <= max(0.6 * float((1 / self.options).mean()), 0.1)
        return bool(self.texts) and len(self.codes) > 1 and self.disputed > 0.5 and far_below_chance


def replies_of(matrix: ItemMatrix) -> pl.DataFrame:
    """Each scored reply, with the places of its model and item."""
    cell = matrix.cell
    answer = optional(cell.rows, "answer").str.strip_chars().replace("", None)
    return cell.rows.select(
        answer,
        optional(cell.rows, "gold"),
        model=pl.Series((np.cumsum(cell.itemised) - 1)[cell.model_of]),
        item=pl.Series(cell.items.of_row),
        score=pl.Series(cell.row_scores),
    ).filter(pl.col("score").is_not_nan())


def answers_of(matrix: ItemMatrix, questions: Mapping[str, Item]) -> AnswerCodes:
    replies = replies_of(matrix).with_columns(right=pl.col("score") >= 0.5)
    wrong = replies.filter(~pl.col("right"))["answer"]
    if not matrix.cell.higher_is_better or wrong.count() < max(1, 0.2 * len(wrong)):
        codes = np.where(np.isnan(matrix.scores), -1, matrix.scores < 0.5)
        return AnswerCodes(codes, {}, np.full(len(matrix.ids), 2.0))
    # Under another key, such as after a shuffle of the options, a letter means something else.
    usual = pl.Series(matrix.column("gold"), dtype=pl.String).gather(replies["item"])
    folded = pl.when(~pl.col("right")).then(pl.col("answer").str.to_lowercase())
    replies = (
        replies.filter(
            pl.col("gold").eq_missing(usual), pl.col("right") | pl.col("answer").is_not_null()
        )
        .with_columns(folded=folded)
        .with_columns(times=pl.len().over("model", "item", "folded"))
        .sort("times", descending=True, maintain_order=True)
        .unique(["model", "item"], keep="first")
    )
    others = (
        replies.drop_nulls("folded")
        .group_by("item", "folded")
        .agg(pl.len(), pl.col("answer").min())
        .sort("item", "len", "folded", descending=[False, True, False])
        .with_columns(code=pl.int_range(1, pl.len() + 1).over("item"))
    )
    replies = replies.join(
        others.select("item", "folded", "code"), on=["item", "folded"], how="left"
    )
    codes = np.full(matrix.scores.shape, -1)
    codes[replies["model"], replies["item"]] = replies["code"].fill_null(0)
    texts = {(item, code): text for item, code, text in others["item", "code", "answer"].rows()}
    return AnswerCodes(codes, texts, _option_counts(matrix, questions))


def _option_counts(matrix: ItemMatrix, questions: Mapping[str, Item]) -> Floats:
    keys = set(matrix.column("gold")) - {None}
    usual = len(keys) if 2 <= len(keys) <= min(26, len(matrix.ids) / 4) else np.inf
    return np.array(
        [
            float((item in questions and len(questions[item].choices)) or logged or usual)
            for item, logged in zip(matrix.ids, matrix.column("n_choices"), strict=True)
        ]
    )


def queue_of(matrix: ItemMatrix, answers: AnswerCodes) -> Iterator[QueueItem]:
    """Each item with the doubt on its key, in the matrix's order. One model casts no doubt."""
    codes, scores, golds = answers.codes, matrix.scores, matrix.column("gold")
    suspicion, rival = np.full(len(golds), np.nan), np.where((codes == 1).any(axis=0), 1, -1)
    if answers.mismatched:
        suspicion = answers.dissent
    elif len(matrix.models) > 1:
        weights = witness_weights(codes)
        suspicion, rival = _fit(codes, answers.options, codes_of(matrix.subjects), weights)
        if not answers.texts:  # an item that is far harder than the rest looks just the same
            suspicion = suspicion / 2
    easiness, backers = mean_over(scores, 0), (codes == rival) & (rival > 0)
    best = np.argsort(-mean_over(scores - easiness, 1), kind="stable")[: min(3, len(scores) // 2)]
    figures = np.column_stack([suspicion, 1 - easiness, _discriminations(scores)]).tolist()
    counts = np.column_stack([c.sum(0) for c in (~np.isnan(scores), codes == 0, backers)]).tolist()
    for place, (chance, difficulty, discrimination) in enumerate(figures):
        n, for_key, for_rival = counts[place]
        contested = for_rival > for_key or chance >= 0.05
        if suggested := answers.texts.get((place, int(rival[place]))) if contested else None:
            reason = f"{for_rival} of {n} answer {suggested[:30]}"
            if len(best) > 1:
                reason += f"; {backers[best, place].sum()} of the best {len(best)}"
        elif difficulty == 1:
            reason = "no model gets it right"
        elif discrimination < -2 / np.sqrt(max(n, 1)):
            reason = "abler models do worse on it"
        elif difficulty == 0:
            reason = "every model gets it right"
        else:
            reason = f"{for_key} of {n} get it right"
        yield QueueItem(
            matrix.benchmark, matrix.ids[place], matrix.subjects[place], chance,
            golds[place], suggested, reason, difficulty, discrimination, n,
        )  # fmt: skip


def _discriminations(scores: Floats) -> Floats:
    """Each item's correlation with the models' scores on the other items."""
    seen, centred = ~np.isnan(scores), np.nan_to_num(scores - mean_over(scores, 0))
    rest = ratio(
        centred.sum(axis=1, keepdims=True) - centred, seen.sum(axis=1, keepdims=True) - 1, 0
    )
    rest = seen * (rest - ratio((seen * rest).sum(axis=0), seen.sum(axis=0), 0))
    scale = np.sqrt((centred**2).sum(axis=0) * (rest**2).sum(axis=0))
    return ratio(
        (centred * rest).sum(axis=0), np.where((scale > 1e-12) & (seen.sum(0) > 2), scale, 0)
    )


def _fit(answers: Ints, options: Floats, subjects: Ints, weights: Floats) -> tuple[Floats, Ints]:
    """Each key's chance of being wrong, and the likeliest other answer, or -1 if none was given.

    ``answers`` and ``options`` are as in :class:`AnswerCodes`, and ``weights`` are the models'.
    """
    given = np.stack([(each == answers.T) * weights for each in range(RIVALS + 1)])
    asked, others = (answers.T >= 0) * weights, np.clip(options - 1, 1, 1e4)
    exists = (given.sum(axis=2) > 0) | (np.arange(RIVALS + 1)[:, None] < options)
    urns = np.stack([_urn(answers, weights, others, strength) for strength in _URNS])
    ability = 1.6 * logit((given[0].sum(0) + 0.5 * weights) / (asked.sum(0) + weights))
    size, steepness, urn = np.bincount(subjects), 2.5, urns[len(urns) // 3]
    rate = np.full(len(subjects), PRIOR)
    for _ in range(20):
        logits = ability[:, None] + steepness * EASINESS
        logs = given @ logits - asked @ softplus(logits) - EASINESS**2 / 2
        easiness, evidence = normalised(logs)
        odds = np.vstack([np.log1p(-rate), *[np.log(rate / others)] * RIVALS])
        truth, _ = normalised(np.where(exists, evidence + urn + odds, -np.inf), axis=0)
        joint = truth[:, :, None] * easiness
        level, chance = joint.sum(axis=0), 1 - truth[0]
        right = given.reshape(-1, len(weights)).T @ joint.reshape(-1, len(EASINESS))
        ability, steepness = _refit(ability, steepness, right, asked.T @ level)
        urn = urns[(urns * truth).sum(axis=(1, 2)).argmax()]
        neighbours = np.bincount(subjects, chance)[subjects] - chance
        rate = (neighbours + POOLING * PRIOR) / (size[subjects] - 1 + POOLING)
        rate = np.minimum(rate, 0.5)  # or weak models' favourite answers could become the truth
    offered = given[1:].sum(axis=2) > 0
    rival = np.where(offered.any(axis=0), np.where(offered, truth[1:], -1).argmax(axis=0) + 1, -1)
    return SUREST * truth[1:].sum(axis=0), rival


def _urn(answers: Ints, weights: Floats, others: Floats, strength: float) -> Floats:
    """For each candidate truth, the log chance that the wrong answers fell as they did."""
    counts = np.zeros((max(answers.max(), RIVALS) + 1, answers.shape[1]))
    for row, weight in zip(answers, weights, strict=True):
        counts[row[row >= 0], row >= 0] += weight
    own = gammaln(strength / others + counts) - gammaln(strength / others)
    total = counts.sum(axis=0) - counts[: RIVALS + 1]
    return np.asarray(
        own.sum(0) - own[: RIVALS + 1] + gammaln(strength) - gammaln(strength + total)
    )


def _refit(ability: Floats, steepness: float, right: Floats, asked: Floats) -> tuple[Floats, float]:
    """Newton steps on expected counts, models by easiness, with weak priors."""
    for _ in range(3):
        chances = expit(ability[:, None] + steepness * EASINESS)
        errors, weights = right - asked * chances, asked * chances * (1 - chances)
        information = np.diag([*(weights.sum(axis=1) + 0.05), (weights @ EASINESS**2).sum() + 1])
        information[-1, :-1] = information[:-1, -1] = weights @ EASINESS
        pulls = [
            *(errors.sum(axis=1) - 0.05 * ability),
            (errors @ EASINESS).sum() + 2.5 - steepness,
        ]
        step = newton_step(information, np.array(pulls))
        ability, steepness = ability + step[:-1], steepness + float(step[-1])
    return ability, steepness
