"""Judges: false alarms, planted biases, and the coverage of corrected scores. All simulated."""

import sys
from pathlib import Path

import numpy as np
from claims import as_documented, chance_of_mean, nominal, not_above, verdict
from scipy.special import ndtr, ndtri
from simulate import each

import scorecheck
from scorecheck.core.options import Options
from scorecheck.features.judges.panel import correlation_limits
from scorecheck.stats.correction import corrected_gap
from scorecheck.study.judgements import labelling, verdicts

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from juries import labelled_where, pairwise, partly_labelled, pass_fail, two_judged

# As documented: how often each choice of labels is refused, and each planted bias is `biased`.
REFUSED = (1, 0.98, 0.02)
CALLED_BIASED = (1, 0.8, 1, 1, 1, 1)
KINDS = {"pairs": pairwise, "pass or fail": pass_fail}
IMPARTIAL = {
    "errs at random": {"flips": 0.25, "wordy": 1},
    "errs on close calls": {},
    "errs on close calls, and good answers are long": {"wordy": 1},
    "nearly perfect": {"noise": 0.2, "wordy": 1},
    "as noisy as its labels": {"gold_noise": 1, "wordy": 1},
    "better than its labels": {"noise": 0.5, "gold_noise": 1.5, "wordy": 1},
}


def called_biased(rng, kind, where=None, **options):
    rows = scorecheck.judges(KINDS[kind](rng, **options), where=where).tables["biases"]
    return any(row["verdict"] == "biased" for row in rows)


def planted(rng, kind, trait, **options):
    name = {"position": "first", "length": "longer", "self": "own"}[trait]
    result = scorecheck.judges(KINDS[kind](rng, 800, flips=0.25, **{name: 0.2}, **options))
    (row,) = (row for row in result.tables["biases"] if row["bias"] == trait)
    return row["low"] <= 0.2 <= row["high"], row["verdict"], row["estimate"]


def covered(rng, truth, **options):
    rows = scorecheck.judges(partly_labelled(rng, truth, 1000, **options)).tables["corrected"]
    return {row["method"]: row["low"] <= truth <= row["high"] for row in rows}


def refused(rng, share, failures=None, **options):
    """Whole clusters are labelled at random; or the judge's ``failures`` are at another rate."""
    frame = two_judged(rng, **options)
    chance = np.where(frame["score"] == 0, failures or share, share)
    frame = labelled_where(frame, rng.random(len(frame))[frame["cluster"]] < chance)
    return labelling.chosen(verdicts.singles(frame, Options())) is not None


def gap_covered(rng, labels, *, paired=True, marks=False):
    frame = two_judged(rng, marks=marks)
    said, truth = (frame[name].to_numpy().reshape(2, -1) for name in ("score", "true_score"))
    place = np.arange(said.shape[1]) - np.array([[0], [0 if paired else labels]])
    known = np.where((place >= 0) & (place < labels), truth, np.nan)
    low, high = corrected_gap(said, known, place[0], graded=marks).interval(0.05)
    cuts = np.array([-1.5, -0.5, 0.5, 1.5] if marks else [0])
    old, new = ndtr(ndtri([[0.7], [0.75]]) - cuts).sum(axis=1)
    return low <= new - old <= high


def of_labels():
    random = {
        "10% of items": {"share": 0.1},
        "half of them": {"share": 0.5},
        "rare failures": {"share": 0.1, "truth": (0.97, 0.98), "slips": 0.01},
        "marks": {"share": 0.1, "marks": True},
        "clusters of 20": {"share": 0.25, "per_item": 20},
    }
    yield nominal("Random labels are refused", each(random, refused, 5, 400), 0.05, at_most=True)
    chosen = {
        "a fifth of the failures, and no others": {"share": 0, "failures": 0.2},
        "30% of failures and 10% of passes": {"share": 0.1, "failures": 0.3},
        "15% and 10%": {"share": 0.1, "failures": 0.15},
    }
    found = each(chosen, refused, 6, 200)
    for (name, own), documented in zip(found.items(), REFUSED, strict=True):
        yield as_documented(f"Refused: {name}", own, documented)
    gaps = {
        f"{name}, {labels} labels on {'the same' if paired else 'different'} items": own
        | {"labels": labels, "paired": paired}
        for name, own in {"pass or fail": {}, "marks": {"marks": True}}.items()
        for labels, paired in ((15, True), (100, True), (40, False))
    }
    yield nominal("The corrected gap's interval covers", each(gaps, gap_covered, 7, 2000), 0.93)


def correlated(rng, shared, cases, errors):
    """Three judges copy a common error, each with the chance ``shared``."""
    common, own = rng.random(cases) < errors, rng.random((3, cases)) < errors
    wrong = np.where(rng.random((3, cases)) < shared, common, own)
    low, high = correlation_limits(1.0 - wrong, np.arange(cases), 0.05)
    return low <= shared**2 <= high


def of_biases():
    settings = {
        f"{k}, {name}": {"kind": k, **own} for k in KINDS for name, own in IMPARTIAL.items()
    }
    alone = {"kind": "pass or fail", "n": 800, "where": {"model": "b"}}
    settings["one model, better than its labels"] = alone | IMPARTIAL["better than its labels"]
    settings["pairs in one order"] = {"kind": "pairs", "orders": 1, "wordy": 1}
    yield nominal(
        "An impartial judge is called biased",
        each(settings, called_biased, 1, 200),
        0.05,
        at_most=True,
    )


def of_planted_biases():
    settings = {f"{k}, {t}": {"kind": k, "trait": t} for k in KINDS for t in ("length", "self")}
    for orders in (1, 2):
        settings[f"position, {orders} orders"] = {
            "kind": "pairs",
            "trait": "position",
            "orders": orders,
        }
    found = each(settings, planted, 2, 1000)
    covers = {name: [one[0] for one in own] for name, own in found.items()}
    yield nominal("The interval covers a planted bias of 20 points", covers, 0.93)
    for (name, own), documented in zip(found.items(), CALLED_BIASED, strict=True):
        _, called, sizes = map(np.array, zip(*own, strict=True))
        what = f"Planted, {name}: `biased` (`possible` {np.mean(called == 'possible'):.0%})"
        yield as_documented(what, called == "biased", documented)
        points = 100 * sizes
        what = f"Its estimate, {points.mean():.1f}, is off by"
        yield not_above(what, abs(points.mean() - 20), 0.1, chance_of_mean(points), ".1f")


def of_corrections():
    settings = {
        f"truth {truth}, {labels} labels, judge {skill}, {per_item} to a cluster": {
            "truth": truth, "labels": labels, "per_item": per_item,
            "sensitivity": skill[0], "specificity": skill[1],
        }
        for truth in (0.5, 0.9)
        for labels, per_item in ((20, 1), (50, 1), (200, 1), (100, 5))
        for skill in ((0.9, 0.7), (0.95, 0.99))
    }  # fmt: skip
    found = each(settings, covered, 3, 200)
    for method in ("prediction-powered", "rogan-gladen"):
        given = {name: [one[method] for one in own if method in one] for name, own in found.items()}
        given = {name: own for name, own in given.items() if len(own) >= 100}
        yield nominal(f"Corrected scores cover: {method}", given, 0.93)


def of_panels():
    settings = {
        f"{shared**2:.2f}, {cases} cases, {errors:.0%} wrong": {
            "shared": shared,
            "cases": cases,
            "errors": errors,
        }
        for shared in (0, 0.6, 0.9)
        for cases, errors in ((300, 0.2), (60, 0.2), (300, 0.05))
    }
    yield nominal(
        "The error correlation's interval covers", each(settings, correlated, 4, 3000), 0.93
    )


if __name__ == "__main__":
    verdict([*of_biases(), *of_planted_biases(), *of_corrections(), *of_labels(), *of_panels()])
