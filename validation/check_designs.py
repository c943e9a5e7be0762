"""Tables with structure, simulated: do the public functions find the right test unasked?

Every figure comes from ``compare`` or ``rank`` with no option but the models' names, unless their
own advice gives one. A further argument chooses the parts to run, as in ``runs rare``.
"""

import os
import sys
from functools import partial
from unittest.mock import patch

import numpy as np
import polars as pl
from claims import as_documented, nominal, verdict
from scipy import stats
from scipy.special import ndtr, ndtri
from simulate import each

import scorecheck
from scorecheck.features.compare import compare
from scorecheck.stats.paired import paired_gaps
from scorecheck.stats.sample import Design

# Listing the items that changed would take most of the time. This fails if the constant moves.
patch.object(compare, "MOST_FLIPS", 0).start()

DRAWS = int(os.environ.get("DRAWS", 400))
PAIR = {"baseline": "base", "candidate": "tuned"}


def table(scores, models=("base", "tuned"), **columns):
    """A long table from models-by-rows scores. Each column has a value for each row."""
    columns.setdefault("item", np.arange(scores.shape[1]))
    tiled = {name: np.tile(values, len(scores)) for name, values in columns.items()}
    model = np.repeat(models, scores.shape[1])
    return pl.DataFrame({"model": model, **tiled, "score": scores.ravel().astype(float)})


def scored(latent, kind):
    """Latent abilities of about unit spread, as scores of some kind."""
    return {
        "right or wrong": lambda: latent > -0.4,
        "ratings": lambda: np.clip(np.round(3.4 + latent), 1, 5),
        "fractions": lambda: ndtr(0.8 * latent),
        "unbounded": lambda: np.exp(0.5 * latent) * 200,
    }[kind]()


def gap_of(frame, name="comparisons", **options):
    return scorecheck.compare(frame, **PAIR, **options).tables[name].rows[0]


def decided(row):
    return row["verdict"] != "undecided"


def runs(rng, *, items=2000, seeds=3, luck=0.012, column="seed", kind="right or wrong", gap=0):
    """``luck`` is the standard deviation of a whole run, in points of accuracy."""
    latent = 0.8 * rng.normal(size=items) + 0.6 * rng.normal(size=(2, seeds, items))
    latent += (luck * rng.normal(size=(2, seeds, 1)) + np.array([0, gap])[:, None, None]) / 0.368
    index = {"item": np.tile(np.arange(items), seeds), column: np.repeat(np.arange(seeds), items)}
    return table(scored(latent, kind).reshape(2, -1), **index)


def summaries(rng, *, sized=True, **design):
    frame = runs(rng, **design).group_by("model", "seed", maintain_order=True)
    return frame.agg(pl.col("score").mean(), *[pl.len().alias("n")] * sized)


def grouped(rng, *, sets, size, by, share=0.1, kind="right or wrong", gap=0):
    """Each model has its own luck with each set, which makes up ``share`` of the variance."""
    own = np.repeat(np.arange(sets), size)
    latent = 0.4 * rng.normal(size=sets)[own] + 0.5 * rng.normal(size=len(own))
    latent = latent + share**0.5 * rng.normal(size=(2, sets))[:, own]
    latent += (0.59 - share) ** 0.5 * rng.normal(size=latent.shape) + np.array([[0], [gap / 0.368]])
    columns = {by: np.array([f"what of {number}?" for number in own])}
    if by == "item":
        columns = {by: np.array([f"p{number}_{place % size}" for place, number in enumerate(own)])}
    return table(scored(latent, kind), **columns)


def rare(rng, *, items, share=0.05, usual=0.84, top=1, bottom=0):
    """One model now and then scores the bottom mark, and its rival has the same mean."""
    noise = 0.03 * top * rng.normal(size=(2, items))
    mean = (1 - share) * usual + share * bottom
    flaky = np.where(rng.random(items) < share, bottom, usual + noise[1])
    return table(np.clip([mean + noise[0], flaky], bottom, top))


def rare_questions(rng, *, questions, copies):
    """The same, where it is whole questions that fail, each asked several times under new ids."""
    own = np.repeat(np.arange(questions), copies)
    noise = 0.03 * rng.normal(size=(2, len(own)))
    flaky = np.where(rng.random(questions)[own] < 0.05, 0, 0.84 + noise[1])
    return table(np.array([0.798 + noise[0], flaky]), question=[f"what of {n}?" for n in own])


def rare_summaries(rng, *, items):
    score, frame = pl.col("score"), rare(rng, items=items).group_by("model", maintain_order=True)
    return frame.agg(score.mean(), se=score.std() / items**0.5, n=pl.len())


def rare_marks(rng, *, items, share=0.05):
    flaky = np.where(rng.random(items) < share, 1, 5)
    return table(np.array([5 - (rng.random(items) < 4 * share), flaky]))


def false_winners(designs, part):
    settings = {name: {"make": make} for name, make in designs.items()}
    found = each(settings, lambda rng, make: decided(gap_of(make(rng))), part, DRAWS)
    for name, outcomes in found.items():
        print(f"{name}: {np.mean(outcomes):.1%}", flush=True)
    return found


def of_runs():
    designs = {
        "3 seeds, 1.2 points": runs,
        "3 seeds, 2.5 points": partial(runs, luck=0.025),
        "2 seeds, 500 items": partial(runs, items=500, seeds=2, luck=0.025, column="training_seed"),
        "5 trials, ratings": partial(
            runs, items=300, seeds=5, luck=0.03, column="trial", kind="ratings"
        ),
        "4 repeats, unbounded": partial(
            runs, items=200, seeds=4, luck=0.04, column="repeat", kind="unbounded"
        ),
        "summaries": partial(summaries, luck=0.025),
        "summaries without n": partial(summaries, luck=0.025, sized=False),
    }
    found = false_winners(designs, 0)
    yield as_documented("False winners: whole runs", found, 0.065, at_most=True, mean=0.043)

    def lost(rng):
        frame = runs(rng, items=300, seeds=4, luck=0, column="epoch", gap=0.035)
        means = frame.group_by("model", "item").agg(pl.col("score").mean())
        return decided(gap_of(means)) - decided(gap_of(frame))

    found = each({"4 epochs": {}}, lost, 1, DRAWS)
    yield as_documented("Power lost on epochs", found, 0.002, at_most=True)


def of_clusters():
    designs = {
        "100 questions x 5": partial(grouped, sets=100, size=5, by="question", share=0.5),
        "30 questions x 16": partial(grouped, sets=30, size=16, by="question", share=0.2),
        "40 passages x 25": partial(grouped, sets=40, size=25, by="passage_id"),
        "the same, weakly": partial(grouped, sets=40, size=25, by="passage_id", share=0.025),
        "60 id stems x 8": partial(grouped, sets=60, size=8, by="item", share=0.2),
        "15 sources x 30, ratings": partial(
            grouped, sets=15, size=30, by="source", share=0.03, kind="ratings"
        ),
        "8 dialogues x 40, fractions": partial(
            grouped, sets=8, size=40, by="dialogue", share=0.03, kind="fractions"
        ),
        "80 sites x 4, unbounded": partial(
            grouped, sets=80, size=4, by="site", share=0.2, kind="unbounded"
        ),
    }
    found = false_winners(designs, 2)
    yield as_documented("False winners: clusters", found, 0.06, at_most=True, mean=0.039)


def of_rare():
    designs = {f"{n} items": partial(rare, items=n) for n in (20, 50, 80, 150)} | {
        "2% zeros, 100 items": partial(rare, items=100, share=0.02),
        "out of 100, 30 items": partial(rare, items=30, usual=84, top=100),
        "from 1 to 5, 30 items": partial(rare, items=30, usual=4.3, top=5, bottom=1),
        "whole marks, 40 items": partial(rare_marks, items=40),
        "25 questions x 8": partial(rare_questions, questions=25, copies=8),
        "summaries of 30 items": partial(rare_summaries, items=30),
    }
    found = false_winners(designs, 3)
    yield as_documented("False winners: rare values", found, 0.04, at_most=True, mean=0.01)


def followed(rng, *, items, kind):
    """Gather what the advice asks for, up to four times, and judge as it says."""
    latent, options = np.empty((2, 0)), {}
    for _ in range(5):
        more = min(items, 20_000) - latent.shape[1]
        latent = np.c_[latent, 0.7 * rng.normal(size=more) + 0.7 * rng.normal(size=(2, more))]
        result = scorecheck.compare(table(scored(latent, kind)), **PAIR, **options)
        row = result.tables["comparisons"].rows[0]
        if decided(row) or not row["n_needed"] or not more:
            break
        items = row["n_needed"]
        options = options or {"sequential": "--sequential" in result.next[0]}
    return decided(row)


def of_advice():
    settings = {
        f"{kind}, from {items}": {"items": items, "kind": kind}
        for kind, items in (("right or wrong", 100), ("ratings", 40), ("unbounded", 60))
    }
    found = each(settings, followed, 4, DRAWS)
    yield as_documented(
        "False winners: following the advice", found, 0.035, at_most=True, mean=0.028
    )


def field(rng, *, models=45, items=500, lead=0.07, tied=1, spread=0.3):
    """The rivals' accuracies fall evenly from 60%. Gives the verdict, and whether it is right."""
    rates = np.r_[np.full(tied, 0.6 + lead), np.linspace(0.6, 0.6 - spread, models - tied)]
    latent = 0.75 * rng.normal(size=items) + 0.66 * rng.normal(size=(models, items))
    frame = table(latent < ndtri(rates)[:, None], [f"m{i}" for i in range(models)])
    (row,) = scorecheck.rank(frame).tables["leader"]
    return row["verdict"] == "better", tied == 1 and row["model"] == "m0"


def of_leaders():
    ahead = {"rivals over 30 points": {}, "rivals over 60 points": {"spread": 0.59}}
    found = each(ahead, lambda rng, **how: all(field(rng, **how)), 5, DRAWS)
    yield as_documented("A leader 7 points ahead of 44 is found", found, 0.68, mean=0.705)
    tied = {
        "2 of 45 tied": {"tied": 2},
        "2 of 5 tied, far ahead": {"tied": 2, "models": 5, "lead": 0.2, "items": 2000},
        "all 12 tied": {"tied": 11, "models": 12, "lead": 0, "items": 200},
    }
    found = each(tied, lambda rng, **how: field(rng, **how)[0], 6, DRAWS)
    yield nominal("A leader is named among equals", found, 0.05, at_most=True)


def suite(rng, *, gap, sizes=(300,) * 20, kind="right or wrong", translated=False):
    """``translated`` benchmarks ask the same questions, so a model's luck with one recurs."""
    own = np.repeat(np.arange(len(sizes)), sizes)
    item = np.concatenate([np.arange(size) for size in sizes])
    luck = (
        rng.normal(size=(2, max(sizes)))[:, item] if translated else rng.normal(size=(2, len(own)))
    )
    latent = 0.7 * rng.normal(size=len(own)) + 0.3 * luck + 0.65 * rng.normal(size=luck.shape)
    latent += np.linspace(-0.4, 0.4, len(sizes))[own] + np.array([[0], [gap / 0.36]])
    frame = table(scored(latent, kind), item=item, benchmark=np.array([f"b{i}" for i in own]))
    return gap_of(frame, "overall")["verdict"]


def of_suites():
    uneven = tuple(int(size) for size in np.geomspace(40, 1500, 12))
    worse = {"20 x 300": {}, "12 uneven, ratings": {"sizes": uneven, "kind": "ratings"}}
    found = each(worse, lambda rng, **how: suite(rng, gap=-0.03, **how) == "worse", 7, DRAWS)
    yield as_documented("3 points worse on each benchmark is decided", found, 0.992)
    equal = {
        "12 uneven": {"sizes": uneven},
        "translations": {"sizes": (200,) * 8, "translated": True},
    }
    found = each(equal, lambda rng, **how: suite(rng, gap=0, **how) != "undecided", 8, DRAWS)
    yield as_documented("False winners: suites", found, 0.065, at_most=True, mean=0.055)


def few_clusters(rng, *, shared, own, gap=0.2):
    """Five clusters of 100. Gives what `compare` and a t-test on their means find."""
    rates = 0.45 + shared * rng.normal(size=5) + own * rng.normal(size=(2, 5)) + [[0], [gap]]
    right = rng.random((2, 500)) < np.repeat(rates, 100, axis=1)
    row = gap_of(table(right, cluster=np.repeat(np.arange(5), 100)))
    means = right.reshape(2, 5, 100).mean(axis=2)
    return (
        row["verdict"] == "better",
        stats.ttest_rel(*means).pvalue < 0.05,
        row["low"] <= gap <= row["high"],
    )


def of_few_clusters():
    spreads = ((0, 0), (0.1, 0.03), (0.1, 0.06), (0.15, 0.03))
    settings = {f"sd {a} shared, {b} own": {"shared": a, "own": b} for a, b in spreads}
    found = {name: np.array(own) for name, own in each(settings, few_clusters, 9, DRAWS).items()}
    print({name: own.mean(axis=0).round(3).tolist() for name, own in found.items()})
    lost = {name: own[:, 1] * 1.0 - own[:, 0] for name, own in found.items()}
    yield as_documented("5 clusters of 100: power lost to the t-test", lost, 0.095, at_most=True)
    covered = {name: own[:, 2] for name, own in found.items()}
    yield nominal("5 clusters of 100: the interval covers", covered, 0.93)


def plain(rng, *, items, kind, columns):
    """Power lost against the test that assumes independence, where that has about 65%."""
    latent = 0.7 * rng.normal(size=items) + 0.7 * rng.normal(size=(2, items))
    latent[1] += (3.7 if kind == "right or wrong" else 2.6) / items**0.5
    scores = scored(latent, kind).astype(float)
    extra = {name: rng.integers(items // 10, size=items) for name in columns}
    (reference,) = paired_gaps(scores, *np.array([[0], [1]]), Design(), alpha=0.05, family=1)[1].p
    return int(reference < 0.05) - decided(gap_of(table(scores, **extra)))


def of_plain():
    settings = {
        f"{kind}, {items} items{', and an idle column' if columns else ''}": {
            "kind": kind,
            "items": items,
            "columns": columns,
        }
        for kind in ("right or wrong", "ratings", "fractions", "unbounded")
        for items, columns in ((30, ()), (400, ()), (400, ("passage_id",)))
    }
    found = each(settings, plain, 10, DRAWS)
    print({name: round(float(np.mean(own)), 3) for name, own in found.items()})
    what = "Independent items: power lost by looking for structure"
    yield as_documented(what, found, 0.03, at_most=True, mean=0.009)


PARTS = {
    "runs": of_runs, "clusters": of_clusters, "rare": of_rare, "advice": of_advice,
    "leaders": of_leaders, "suites": of_suites, "few": of_few_clusters, "plain": of_plain,
}  # fmt: skip

if __name__ == "__main__":
    parts = [word for word in sys.argv[1:] if not word.isdigit()] or PARTS
    verdict([row for name in parts for row in PARTS[name]()])
