"""Simulated results on dated items, and on pairs of benchmarks, with known leaks."""

from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy.special import expit

START = date(2024, 1, 1)
CUTOFF = START + timedelta(7 * 19)  # the last of the first 20 weekly contests


def dated(
    rng,
    leak=0.0,
    *,
    n=400,
    controls=6,
    drift=0.0,
    ability=0.0,
    slopes=0.0,
    contests=0.0,
    weeks=40,
    floor=0.0,
    gap=0.0,
):
    """The results, and the excess that `suspect` has on the first half of the weeks.

    It has memorised the share ``leak`` of those. Later items are harder by ``drift``, the
    controls are weaker by ``gap``, and guessing scores ``floor``.
    """
    week = np.arange(n) * weeks // n
    hard = rng.normal(0, 1.3, n) + drift * (week / weeks - 0.5)
    skill = np.r_[ability, rng.normal(ability - gap, 0.5, controls)]
    taste = contests * rng.normal(size=(controls + 1, weeks))[:, week]
    chance = expit(rng.lognormal(0, slopes, n) * (skill[:, None] - hard) + taste)
    chance = floor + (1 - floor) * chance
    early = week < weeks / 2
    excess = leak * (1 - chance[0, early]).mean()
    chance[0, early] += leak * (1 - chance[0, early])
    days = [START + timedelta(int(7 * w * 40 / weeks)) for w in week]
    frame = pl.concat(
        pl.DataFrame(
            {"model": f"old{m}" if m else "suspect", "item": range(n), "released": days}
            | {"score": 1.0 * (rng.random(n) < own), "cutoff": date(2023, 1, 1) if m else CUTOFF}
            | {"hardness": hard}
        )
        for m, own in enumerate(chance)
    )
    return frame, excess


def two_benchmarks(rng, leaks=(), *, models=12, n=500, quirks=0.0):
    """Summary scores. The first models gain ``leaks`` on `suspect`; all differ by ``quirks``."""
    skill = rng.normal(0, 0.8, models)
    skill[: len(leaks)] /= 2
    suspect = expit(0.8 * skill - 0.3 + rng.normal(0, quirks, models))
    suspect[: len(leaks)] += leaks
    names = [f"m{m}" for m in range(models)]
    return pl.concat(
        pl.DataFrame(
            {
                "model": names,
                "benchmark": name,
                "score": rng.binomial(n, own.clip(0, 1)) / n,
                "n": n,
            }
        )
        for name, own in (("related", expit(skill + 0.4)), ("suspect", suspect))
    )
