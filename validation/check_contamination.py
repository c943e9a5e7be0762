"""Contamination by dates and against a reference: false alarms, coverage and power."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from claims import as_documented, chance_of_mean, nominal, not_above, verdict
from simulate import DATA, each, part

import scorecheck
from scorecheck.core.options import Options
from scorecheck.features.contamination import findings
from scorecheck.features.contamination.dates import exposure
from scorecheck.features.contamination.dates.timeline import Timeline
from scorecheck.features.contamination.reference.reference import excess
from scorecheck.study import prepare
from scorecheck.study.item_matrix import item_matrices

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from leaks import dated, two_benchmarks

SOUND = {
    "items get harder": {"drift": 3},
    "the same, with one control": {"drift": 3, "controls": 1},
    "weaker controls, and items that differ in slope": {"drift": 2, "gap": 0.7, "slopes": 0.5},
    "weaker controls that guess": {"drift": 3, "gap": 1.2, "floor": 0.25},
    "models suit some contests": {"contests": 0.7},
    "10 contests of 6 items": {"n": 60, "weeks": 10},
}
# As documented for those settings: how often a leak of 30% is found, and the bias in points.
FOUND = (0.52, 0.37, 0.67, 0.65, 0.55, 0.08)
BIASES = (0.1, -0.1, 1.2, 3.7, -0.6, -1.2)


def timeline(source):
    data = scorecheck.load(source)
    study = prepare([data], Options())
    (matrix,) = item_matrices(study)[0]
    cutoffs = exposure.cutoffs_of(study, [data], exposure.Declared())
    days = {model: day.toordinal() for model, day in cutoffs.items()}
    return Timeline.of([(matrix, exposure.release_days(matrix.cell))], days, (), Options())


def any_flagged(line):
    models = [m for m in range(len(line.models)) if not line.obstacle(m)]
    tested = [line.tested(m, len(models)) for m in models]
    return any(row.flagged for row in findings.with_findings(tested, 0.05))


def shuffled(rng, line, whole):
    """Each item gets another's date; or each date's items move together."""
    days, which = np.unique(line.days, return_inverse=True)
    return any_flagged(
        replace(line, days=rng.permutation(days)[which] if whole else rng.permutation(line.days))
    )


def simulated(rng, leak, **options):
    frame, truth = dated(rng, leak, **options)
    line = timeline(frame)
    row = line.tested(line.models.index("suspect"), 1)
    if row.p is None:
        return False, None, None
    return (
        row.p <= 0.05 and row.estimate > 0,
        row.low <= truth <= row.high,
        row.estimate - truth,
    )


def searched(rng, leak):
    return any_flagged(timeline(dated(rng, leak, drift=2)[0].drop("cutoff")))


def referred(rng, leaks, **options):
    frame = two_benchmarks(rng, leaks, **options)
    (x, y), n = frame["score"].to_numpy().reshape(2, -1), frame["n"][0]
    fit = excess(x, y, np.sqrt(y * (1 - y) / n), 0.05, len(x))
    flagged = (fit.p <= 0.05 / len(x)) & (y > fit.expected)
    if not leaks:
        return flagged.any(), None
    return flagged[0], None if np.isnan(fit.low[0]) else fit.low[0] <= leaks[0] <= fit.high[0]


def listed(what, found, documented):
    for (name, outcomes), figure in zip(found.items(), documented, strict=True):
        yield as_documented(f"{what}, {name}", outcomes, figure)


def of_dates():
    real = timeline(pl.read_parquet(DATA / "items/livecodebench/generation.parquet"))
    ways = {"by item": {"line": real, "whole": False}, "by contest": {"line": real, "whole": True}}
    yield nominal(
        "LiveCodeBench with dates shuffled: any model flagged",
        each(ways, shuffled, 1, 60),
        0.05,
        at_most=True,
    )
    sound = each({name: own | {"leak": 0} for name, own in SOUND.items()}, simulated, 2, 200)
    yield nominal("A sound model is flagged", part(sound, 0), 0.05, at_most=True)
    leaky = each({name: own | {"leak": 0.3} for name, own in SOUND.items()}, simulated, 3, 200)
    yield nominal("The interval covers a planted excess", part(leaky, 1), 0.93)
    yield from listed("30% of the earlier items memorised: found", part(leaky, 0), FOUND)
    for (name, errors), bias in zip(part(leaky, 2).items(), BIASES, strict=True):
        points = 100 * np.array(errors)
        what = f"Size of its bias ({points.mean():+.1f} points), {name}"
        yield not_above(what, abs(points.mean()), abs(bias), chance_of_mean(points), ".1f")
    found = each(
        {"none": {"leak": 0}, "30%": {"leak": 0.3}, "60%": {"leak": 0.6}}, searched, 4, 100
    )
    yield nominal(
        "With no cutoff known, any sound model flagged",
        {"7 models": found.pop("none")},
        0.05,
        at_most=True,
    )
    yield from listed("With no cutoff known, a leak found", found, (0.16, 0.93))


def of_references():
    sizes = {
        f"{m} models, quirks {q}": {"models": m, "quirks": q} for m in (6, 12, 50) for q in (0, 0.3)
    }
    sound = each({name: own | {"leaks": ()} for name, own in sizes.items()}, referred, 5, 2000)
    yield nominal(
        "Against a reference, any sound model flagged", part(sound, 0), 0.05, at_most=True
    )
    leaky = each({name: own | {"leaks": (0.15,)} for name, own in sizes.items()}, referred, 6, 2000)
    yield nominal("The interval covers a planted 15 points", part(leaky, 1), 0.93)
    yield from listed("They are found", part(leaky, 0), (0.48, 0.07, 0.71, 0.07, 0.94, 0.09))


if __name__ == "__main__":
    verdict([*of_dates(), *of_references()])
