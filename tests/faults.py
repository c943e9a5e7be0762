"""Simulated evaluations of `tuned` against `base`, each with one fault of adjustable size.

A scenario draws its luck once. `at(size)` then gives the audit's arguments, and the two score
vectors that someone who trusts the reported figures would test.
"""

from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy.special import bdtr, expit

PAIR = {"baseline": "base", "candidate": "tuned"}
MODELS = ["base", "tuned", *(f"peer-{letter}" for letter in "abcdef")]
LETTERS = np.array(list("ABCD"))
SHARES = np.arange(1, 201) / 200


def verdict(base, tuned):
    """McNemar's exact test at 5%: 1, 0 or -1."""
    up, down = int((tuned > base).sum()), int((tuned < base).sum())
    return int(np.sign(up - down)) * bool(
        up + down and bdtr(min(up, down), up + down, 0.5) <= 0.025
    )


class Scenario:
    sizes, none, gap, items, peers = SHARES, 0, 0.0, 600, 0.9
    codes = ()  # of the concerns that name this fault

    def __init__(self, rng, gap=None):
        self.rng, n = rng, self.items
        ability = np.r_[
            0.7, 0.7 + (self.gap if gap is None else gap), rng.normal(self.peers, 0.6, 6)
        ]
        self.chances = 0.25 + 0.75 * expit(ability[:, None] - rng.normal(0.4, 1.2, n))
        self.truth = rng.integers(4, size=n)
        self.answers = self.answered(self.chances)
        self.lot = rng.random(n)

    def answered(self, chances):
        """Mistakes are often shared: a quarter more pick the item's most tempting option."""
        shape = chances.shape
        tempting = np.random.default_rng(int(self.truth @ np.arange(self.items))).integers(
            1, 4, shape[1]
        )
        off = np.where(self.rng.random(shape) < 0.25, tempting, self.rng.integers(1, 4, shape))
        return np.where(self.rng.random(shape) < chances, self.truth, (self.truth + off) % 4)

    def table(self, answers, key=None, **more):
        key = self.truth if key is None else key
        models, n = answers.shape
        replies = np.where(answers < 0, "", LETTERS[answers]).ravel()
        columns = {
            "model": np.repeat(MODELS[:models], n),
            "item": np.tile([f"q{i}" for i in range(n)], models),
            "score": (answers == key[:n]).ravel().astype(float),
            "answer": replies,
            "output": replies,
            "gold": np.tile(LETTERS[key[:n]], models),
        }
        return pl.DataFrame(columns).with_columns(**more)

    def shown(self, answers, key=None, **arguments):
        key = self.truth if key is None else key
        scores = answers[:2] == key[: answers.shape[1]]
        return (lambda: ([self.table(answers, key)], PAIR | arguments)), scores

    def tipping(self):
        """The least size that changes the verdict; None if none does, or it starts out wrong."""
        before = verdict(*self.at(self.none)[1])
        if before != np.sign(self.gap):
            return None
        return next((size for size in self.sizes if verdict(*self.at(size)[1]) != before), None)


class EmptyReplies(Scenario):
    """Equal models, and a share of the baseline's replies is empty."""

    codes = ("empty_replies",)

    def at(self, size):
        answers = self.answers.copy()
        answers[0, self.lot < size] = -1
        return self.shown(answers)


class Noise(Scenario):
    """A real gap, and a share of the items is not run."""

    codes, gap, items = ("undecided",), 0.55, 1000

    def at(self, size):
        return self.shown(self.answers[:, : max(20, round(self.items * (1 - size)))])


class TemplateLuck(Scenario):
    """Equal models, and under one of four templates the candidate gets a share more right."""

    codes = ("verdict_flips", "unstable")

    def __init__(self, rng, gap=None):
        super().__init__(rng, gap)
        # A third of the answers are drawn afresh under each template.
        anew = rng.random((4, *self.answers.shape)) < 1 / 3
        self.grid = [np.where(own, self.answered(self.chances), self.answers)[:2] for own in anew]

    def at(self, size):
        grid = [each.copy() for each in self.grid]
        grid[0][1] = np.where(self.lot < size, self.truth, grid[0][1])

        def arguments():
            tables = [self.table(own, template=pl.lit(f"t{i}")) for i, own in enumerate(grid)]
            return [pl.concat(tables)], PAIR

        return arguments, grid[0] == self.truth


class OwnKeys(Scenario):
    """Equal models, and a share of the keys is whatever the candidate answers."""

    codes = ("wrong_keys", "key_mismatch")

    def at(self, size):
        return self.shown(self.answers, np.where(self.lot < size, self.answers[1], self.truth))


class OwnKeysAmongExperts(OwnKeys):
    """The same, where the six other models score about 93% and not 70%."""

    peers = 3.2


class WrongKeys(Scenario):
    """A real gap, which a share of keys that are wrong at random hides."""

    codes, gap = OwnKeys.codes, 0.55

    def at(self, size):
        wrong = (self.truth + 1 + np.arange(self.items) % 3) % 4
        return self.shown(self.answers, np.where(self.lot < size, wrong, self.truth))


class Leakage(Scenario):
    """Equal models, and the candidate was tuned on a share of the items. Its data is searched."""

    codes = ("leak_explains", "contamination", "upper_bound")
    corpus = None  # the caller names a file to write

    def leaked(self, size):
        answers = self.answers.copy()
        answers[1] = np.where(self.lot < size, self.truth, answers[1])
        return answers

    def at(self, size):
        answers = self.leaked(size)

        def arguments():
            rng = np.random.default_rng(int(self.lot[0] * 2**32))
            letters = rng.integers(97, 123, (2 * self.items, 14, 6), dtype=np.uint8)
            texts = [b" ".join(words).decode() for words in letters.view("S6")[..., 0]]
            own = [{"item": f"q{i}", "question": texts[i], "gold": "A"} for i in range(self.items)]
            copied = [texts[i] for i in np.flatnonzero(self.lot < size)]
            self.corpus.write_text("\n\n".join([*copied, *texts[self.items :]]))
            return [self.table(answers)], PAIR | {"items": own, "corpus": self.corpus}

        return arguments, answers[:2] == self.truth


class DatedLeakage(Leakage):
    """The same, with no data to search: only the earlier half of the items can have leaked."""

    def __init__(self, rng, gap=None):
        super().__init__(rng, gap)
        self.lot = np.where(np.arange(self.items) < self.items // 2, self.lot, 2)

    def at(self, size):
        answers, start = self.leaked(size), date(2024, 1, 1)

        def arguments():
            days = pl.Series([start + timedelta(i) for i in range(self.items)] * len(MODELS))
            cutoff = {"*": "2023-01", "tuned": start + timedelta(self.items // 2 - 1)}
            return [self.table(answers, released=days)], PAIR | {"cutoff": cutoff}

        return arguments, answers[:2] == self.truth


class BiasedJudge(Scenario):
    """Equal models, and a judge that is 90% right passes a share of the candidate's failures.

    Three items in ten have gold labels.
    """

    codes, judges, errors = ("judge_misleads", "unconfirmed"), 1, 0.1

    def __init__(self, rng, gap=None):
        super().__init__(rng, gap)
        self.right = self.answers[:2] == self.truth
        self.slips = rng.random((self.judges + 1, 2, self.items)) < self.errors
        self.labelled = rng.random(self.items) < 0.3

    def notices(self, size):
        notices = self.right ^ self.slips[:1]
        notices[0, 1] |= self.lot < size
        return notices

    def at(self, size):
        notices = self.notices(size)

        def arguments():
            truth = pl.Series(np.where(self.labelled, self.right, np.nan).ravel()).fill_nan(None)
            frame = (
                self.table(self.answers[:2]).drop("gold", "answer").with_columns(true_score=truth)
            )
            tables = [
                frame.with_columns(score=own.ravel().astype(float), judge=pl.lit(f"judge-{j}"))
                for j, own in enumerate(notices)
            ]
            return [pl.concat(tables)], PAIR

        return arguments, notices.mean(axis=0) > 0.5


class CorrelatedPanel(BiasedJudge):
    """A real gap, which a vote of five judges shows until they share their errors."""

    codes, gap, judges, errors = ("correlated_judges",), 0.65, 5, 0.25

    def notices(self, size):
        return self.right ^ np.where(self.lot < size, self.slips[-1], self.slips[:-1])


class BestOfN(Scenario):
    """The candidate is the best of N checkpoints that all equal the baseline. N is declared."""

    codes, sizes, none = ("best_of",), np.arange(2, 201), 1

    def __init__(self, rng, gap=None):
        super().__init__(rng, gap)
        self.tries = self.answered(np.tile(self.chances[1], (400, 1)))
        self.merit = (self.tries == self.truth).sum(axis=1)

    def at(self, size):
        answers, number = self.answers.copy(), max(1, round(size))
        answers[1] = self.tries[self.merit[:number].argmax()]
        return self.shown(answers, declarations={"attempts": number})


def first_concern(result):
    concerns = [row for row in result.tables["questions"] if row["status"] == "concern"]
    return min(concerns, key=lambda row: row["priority"], default={"key": None, "code": None})


def planted(kind, rng):
    """A scenario, and the size at which its fault just changes the verdict."""
    while (size := (scenario := kind(rng)).tipping()) is None:
        pass
    return scenario, size
