"""Simulated surprisals, in which what each witness knows is planted."""

import math

import numpy as np

WORDS = [a + b + c for a in "bdklmst" for b in "aeiou" for c in ("n", "rk", "sto")]


def body(rng, name, gap=0.0, *, n=12, words=12, cost=1.0, extra=None, sizes=(1e8, 1e8), **about):
    """Rows for two witnesses. The older is ``exp(gap)`` times as surprised, on average.

    ``cost`` scales both. ``extra`` adds bits to the older's surprise at some words.
    """
    rows, prompts = [], about.pop("prompts", None)
    for index in range(n):
        own = rng.choice(WORDS, words).tolist()
        item = {} if prompts is None else {"item": f"{prompts[0]}{index}"}
        hard = cost * (rng.gamma(8, 1 / 8) if prompts is None else prompts[1][index])
        usual = hard * rng.gamma(3, 2, words)
        older = usual * rng.gamma(16, 1 / 16, words) * math.exp(gap)
        older += [(extra or {}).get(word, 0) for word in own]
        newer = usual * rng.gamma(16, 1 / 16, words)
        for witness, vintage, size, bits in zip(
            ("old", "new"), ("2015", "2025"), sizes, (older, newer), strict=True
        ):
            row = {"witness": witness, "vintage": vintage, "parameters": size, "body": name}
            row["pieces"] = [own[0], *(f" {word}" for word in own[1:])]
            rows.append(row | {"logprobs": (-bits * math.log(2)).tolist(), **item, **about})
    return rows


def references(rng, slope, years=range(2014, 2026), **how):
    """A body for each year, whose gap grows by ``slope`` a year from nothing in 2020."""
    return [
        row
        for year in years
        for row in body(
            rng, str(year), slope * (year - 2020), date=str(year), reference=True, **how
        )
    ]


def families(rng, count, slope, *, uneven=True, spread=1.0):
    """Years, gaps and families. Kin are close in both date and gap, which misleads a plain fit."""
    sizes = rng.integers(1, 7, count) if uneven else np.ones(count, dtype=int)
    family = np.repeat(np.arange(count), sizes)
    years = rng.uniform(2015, 2025, count)[family] + rng.normal(0, 0.5, len(family))
    noise = spread * (0.8 * rng.normal(size=count)[family] + 0.6 * rng.normal(size=len(family)))
    return years, slope * (years - 2020) + noise, family
