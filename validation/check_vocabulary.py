"""Excess vocabulary: false alarms, planted shares, and the published figures.

Usage: check_vocabulary.py [SEED] [CORPORA for each setting]
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from claims import as_documented, chance, nominal, not_above, not_below, verdict, worst_setting
from simulate import DATA, each

from scorecheck import provenance_vocabulary
from scorecheck.features.provenance.vocabulary import projection, rising_words
from scorecheck.features.provenance.vocabulary.bounds import Track, YearExcess
from scorecheck.features.provenance.vocabulary.documents import Incidence, stacked
from scorecheck.features.provenance.vocabulary.projection import targets

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from corpora import MARKERS, counted, dated

TEXTS = DATA / "texts"
LONG = range(2017, 2025)
TRIALS = int(sys.argv[2]) if len(sys.argv) > 2 else 60


def series(rng, size, first=2010, slope=0.006, level=0.0, walk=0.0, bend=0.0):
    """A set's yearly frequency: a trend with yearly noise, a random walk, or a wandering slope."""
    years = list(range(first, 2025))
    noise = rng.standard_normal((3, len(years)))
    truth = 0.3 + slope * np.arange(len(years)) + level * noise[0] + walk * noise[1].cumsum()
    truth = np.clip(truth + bend * noise[2].cumsum().cumsum(), 0.01, 0.85)
    truth[-1] += 0.1
    rates = (rng.binomial(size, truth) + 1) / (size + 1)
    measures = [
        YearExcess(target, projection.project(own, np.full(3, float(size)), target.ahead), size)
        for target in targets(dict.fromkeys(years, size), None, 2023)
        for own in [rates[[year - first for year in target.years]]]
    ]
    row = Track("", "given", measures).figures(measures[-1], 0.05)
    alone = projection.limits(measures[-1].found, 0.0, 3, 0.05)
    return row.low <= 0.1 <= row.high, row.low > 0.1, alone[0] <= 0.1 <= alone[1]


def projections():
    settings = {
        "sampling alone": {"size": 1000},
        "no trend": {"size": 1000, "slope": 0.0},
        "yearly noise": {"size": 10**6, "level": 0.005},
        "random walk": {"size": 10**6, "walk": 0.01},
        "wandering slope": {"size": 10**6, "bend": 0.003},
        "both errors alike": {"size": 10**4, "walk": 0.01},
        "three placebo years": {"size": 10**6, "walk": 0.01, "first": 2017},
        "no placebo year": {"size": 10**4, "walk": 0.01, "first": 2020},
    }
    found = {name: np.array(own) for name, own in each(settings, series, 0, 4000).items()}
    covers, over, alone = ({k: own[:, i] for k, own in found.items()} for i in range(3))
    yield nominal("Series: the interval covers a planted gap", covers, 0.93)
    yield nominal("Series: the lower limit is above it", over, 0.05, at_most=True)
    yield "Series: coverage with sampling error alone", worst_setting(alone, False)[2], "", None


def outcome(documents, **options):
    """Whether a model's help is claimed, the estimate, and the lower limit."""
    result = provenance_vocabulary(documents, **options)
    row = result.tables["bounds"].rows[0]
    return result.headline.startswith("Wording points"), row["estimate"], row["low"]


def simulated(rng, words=None, counts=False, **design):
    documents = dated(rng, **design)
    return outcome(counted(documents) if counts else documents, words=words)


def abstracts(rng, pool, share=0.0, surge=()):
    """Real abstracts from before chat models, dealt into three years at random. Those that hold a
    word of ``surge`` are four times as likely to fall in the last."""
    topical = pool["words"].list.set_intersection(pl.Series([surge], dtype=pl.List(pl.String)))
    last = rng.random(pool.height) < np.where(
        topical.list.len().to_numpy() > 0, 0.8, 0.2 if surge else 0.4
    )
    year = np.where(last, 2024, rng.integers(2021, 2023, pool.height))
    helped = rng.permutation(np.flatnonzero(last))[: round(share * last.sum())]
    texts = pool["words"].list.join(" ").to_list()
    for row in helped:
        texts[row] += " " + " ".join(word for word in MARKERS if rng.random() < 0.35)
    return outcome(pl.DataFrame({"year": year, "text": texts}))


def judged(name, nulls, planted, share, documented):
    """``documented`` is how often each planted share is found, and its mean floor."""
    claimed = {k: [own[0] for own in v] for k, v in nulls.items()}
    for setting, own in claimed.items():
        yield nominal(f"{name}: help claimed with none planted", {setting: own}, 0.05, at_most=True)
    for (setting, own), (power, floor) in zip(planted.items(), documented, strict=True):
        found, estimate, low = np.array(own).T
        yield nominal(
            f"{name}: lower limit above the planted {share:.0%}",
            {setting: low > share},
            0.05,
            at_most=True,
        )
        yield as_documented(f"{name}: it is found", found, power, documented_trials=30)
        slack = chance(estimate.std() / TRIALS**0.5, estimate.std() / 30**0.5)
        yield not_below(f"{name}: its mean floor", estimate.mean(), floor, slack)


def documents():
    nulls = {
        "nothing changes": {},
        "topics drift": {"drift": 0.5, "years": LONG},
        "a topic fond of style words surges": {"surge": 0.4, "size": 1500},
        "the same, with given words": {"surge": 0.4, "size": 1500, "words": MARKERS},
        "a new subject cuts across topics": {"share": 0.3, "markers": ["pandemic", "covid"]},
        "texts grow by half, given words": {"longer": 1.5, "words": MARKERS, "size": 1500},
        "fashions in words drift": {"fashion": 0.25, "years": LONG},
        "counts, topics drift": {"counts": True, "drift": 0.5},
    }
    planted = {
        "every assisted text is marked": {"share": 0.2, "marked": 0.9, "size": 1000},
        "topics drift": {"share": 0.2, "drift": 0.3, "size": 1000},
        "counts": {"share": 0.2, "counts": True, "size": 1000},
    }
    yield from judged(
        "Simulated",
        each(nulls, simulated, 1, TRIALS),
        each(planted, simulated, 2, TRIALS),
        0.2,
        ((1, 0.177), (0.93, 0.138), (0.9, 0.065)),
    )
    pool = pl.read_parquet(TEXTS / "iclr_abstract_words.parquet").filter(pl.col("year") < 2023)
    surge = ["language", "reinforcement", "policy"]
    nulls = {"shuffled": {"pool": pool}, "two topics surge": {"pool": pool, "surge": surge}}
    planted = {"shuffled": {"pool": pool, "share": 0.15}}
    yield from judged(
        "ICLR",
        each(nulls, abstracts, 3, TRIALS),
        each(planted, abstracts, 4, TRIALS),
        0.15,
        ((1, 0.127),),
    )


def real():
    result = provenance_vocabulary(TEXTS / "pubmed_yearly_frequencies.parquet")
    gaps = [round(row["gap"], 4) for row in result.tables["bounds"]]
    yield (
        "PubMed: mean, and the sets' gaps",
        str(gaps),
        "0.1349, 0.1338, 0.1359",
        gaps == [0.1349, 0.1338, 0.1359],
    )
    worst = max(abs(row["gap"]) for row in result.tables["years"] if row["role"] == "placebo")
    yield not_above("PubMed: largest placebo gap, 2013 to 2022", worst, 0.007, 0.001, ".4f")
    path, listed = TEXTS / "iclr_abstract_words.parquet", TEXTS / "pubmed_excess_words.parquet"

    def said(found):
        return f"{found[1]:.1%}, lower limit {found[2]:.1%}"

    before = outcome(path, year=2023)
    yield "ICLR 2023, submitted before ChatGPT", said(before), "no claim", not before[0]
    yield "ICLR 2024, the PubMed sets", said(outcome(path, words=listed)), "", None
    splits = np.array([outcome(path, seed=seed) for seed in range(6)])
    yield "ICLR 2024, words chosen on halves", said(splits[0]), "", None
    spread = (
        f"{splits[:, 1].min():.1%} to {splits[:, 1].max():.1%}; claimed in {splits[:, 0].sum():.0f}"
    )
    yield "The same, over 6 splits", spread, "", None
    yield from topic_words(pl.read_parquet(path), pl.read_parquet(listed))


def topic_words(documents, labels):
    """The test for ties to a topic, against the labels of Kobak et al., on words of 30 uses."""
    documents = documents.filter(pl.col("year").is_in([2021, 2022, 2024]))
    holds, words = stacked([Incidence.of(documents.select(text=pl.col("words").list.join(" ")))])
    uses, period = holds.sum(0), documents["year"].rank("dense").to_numpy().astype(int) - 1
    settled = (uses >= 5) & (uses < len(period) / 2) & ~np.isin(words, labels["word"].to_list())
    for kind, check, documented in (("style", not_above, 0.06), ("content", not_below, 0.64)):
        own = np.isin(words, labels.filter(type=kind)["word"].to_list()) & (uses >= 30)
        tied = rising_words.topic_ties(holds[:, settled], holds[:, own], period) > rising_words.TIED
        what = f"Of {own.sum()} words that the authors label {kind}, tied to an ICLR topic"
        yield check(what, tied.mean(), documented, 0.03, ".0%")


if __name__ == "__main__":
    verdict(row for part in (projections, documents, real) for row in part())
