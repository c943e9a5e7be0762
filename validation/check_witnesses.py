"""Coverage and false alarms of `provenance witness`, on simulated surprisals. About ten minutes."""

import math
import sys
from pathlib import Path

import msgspec
import numpy as np
from claims import as_documented, nominal, verdict
from scipy.special import stdtrit
from simulate import each

from scorecheck.data.surprisals import Surprisal
from scorecheck.features.provenance.witness import dating
from scorecheck.features.provenance.witness.alignment import align
from scorecheck.features.provenance.witness.analysis import UNDECIDED, drift
from scorecheck.features.provenance.witness.phrases import phrases

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from witnesses import body, families


def aligned(rows):
    return align(msgspec.convert(rows, list[Surprisal]))


def gap_covers(rng, n):
    own = aligned(body(rng, "a", 0.2, n=n))
    gap, se = own.bodies[0].gap(own.weights)
    return abs(gap - 0.2) <= float(stdtrit(own.bodies[0].df, 0.975)) * se


def drift_alarm(rng, sizes, paired=False):
    prompts = {"prompts": ("q", rng.gamma(2, 0.5, max(sizes)))} if paired else {}
    rows = [row for i, n in enumerate(sizes) for row in body(rng, f"b{i}", n=n, **prompts)]
    return any(row.verdict != UNDECIDED for row in drift(aligned(rows), None, 0.95))


def phrase_found(rng, gap=0.0, extra=None):
    own = aligned(body(rng, "a", gap, n=40, words=25, extra=extra))
    found = [row.phrase for row in phrases(own, own.weights, 0.95)]
    return any(word in found for word in extra) if extra else bool(found)


def usable(years, gaps, family):
    if not dating.fitted(years, gaps, family).rises(0.95):
        return False
    trial = dating.held_out(years, gaps, family, 0.95)
    return trial.error < trial.guess


def dated_by_chance(rng, **how):
    return usable(*families(rng, slope=0, **how))


def date_covers(rng, year, slope, **how):
    """Among the calibrations that are not refused, and for years within the references'."""
    while True:
        years, *_ = drawn = families(rng, slope=slope, **how)
        if years.min() < year < years.max() and usable(*drawn):
            _, low, high = dating.fitted(*drawn).date(slope * (year - 2020) + rng.normal(), 0.95)
            return low <= year <= high, math.isfinite(low) or math.isfinite(high)


def rows():
    sizes = {f"{n} texts": {"n": n} for n in (5, 20)}
    yield nominal("A gap's interval covers", each(sizes, gap_covers, 0, 4000), 0.93)
    bodies = {
        "20 and 20": {"sizes": (20, 20)},
        "5 and 40": {"sizes": (5, 40)},
        "four of 10, paired": {"sizes": (10,) * 4, "paired": True},
    }
    yield nominal(
        "Drift is seen where there is none", each(bodies, drift_alarm, 1), 0.05, at_most=True
    )
    alike = {"alike": {}, "one worse at everything": {"gap": math.log(1.4)}}
    yield nominal(
        "Any phrase is listed by chance", each(alike, phrase_found, 2, 300), 0.05, at_most=True
    )
    planted = {"6 bits, in about 9 of 40 texts": {"extra": {"bark": 6}}}
    yield as_documented("A planted word is listed", each(planted, phrase_found, 3, 100), 0.84)
    panels = {
        "6 periods": {"count": 6, "uneven": False},
        "6 families": {"count": 6},
        "17 families": {"count": 17},
    }
    yield nominal(
        "A date is given by chance", each(panels, dated_by_chance, 4, 1000), 0.05, at_most=True
    )
    dates = {
        f"{name}, slope {slope}, year {year}": {**how, "slope": slope, "year": year}
        for name, how in panels.items()
        for slope in (0.4, 1.5, 0.2)
        for year in (2017, 2020)
    }
    found = {name: np.array(own) for name, own in each(dates, date_covers, 5, 1500).items()}
    covers = {name: own[:, 0] for name, own in found.items()}
    yield nominal("A date's interval covers", covers, 0.93)
    for slope, documented in {0.2: 0.827, 0.4: 0.926, 1.5: 0.96}.items():
        alike = {name: own for name, own in found.items() if f"slope {slope}" in name}
        bounded = {name: own[own[:, 1], 0] for name, own in alike.items()}
        share = np.mean([own[:, 1] for own in alike.values()])
        what = f"Slope {slope}: of the {share:.0%} that have an end, those that cover"
        yield as_documented(what, bounded, documented)


if __name__ == "__main__":
    np.seterr(all="raise", under="ignore")
    verdict(rows())
