"""Coverage of 95% intervals for scores and gaps, false alarms, and power.

Plain 0/1 scores are enumerated, so their figures are exact. The rest are simulated, and judged
within two Monte Carlo errors.
"""

from collections import defaultdict
from itertools import product

import numpy as np
from claims import monte_carlo_error, not_above, verdict
from scipy import stats
from simulate import SEED, Setting

from scorecheck.stats.intervals import fraction_interval
from scorecheck.stats.paired import paired_gaps
from scorecheck.stats.sample import Design, summarise

TRIALS = 4000
SIZES = [20, 30, 50, 100, 300, 1000]
RATES = [0.05, 0.2, 0.5, 0.8, 0.95]
SETTINGS = [
    *(Setting("repeats", n, icc, repeats=k) for n, icc, k in product(SIZES, [0.1, 0.7], [3, 10])),
    *(Setting("fractional", n, icc) for n, icc in product(SIZES, [0.05, 0.3, 0.7])),
    *(
        Setting(kind, n, icc, clusters)
        for kind, (n, clusters), icc in product(
            ["clusters", "uneven clusters"],
            [(60, 20), (200, 20), (1000, 20), (300, 30), (1000, 50)],
            [0, 0.1, 0.3, 0.5],
        )
    ),
]


def binary_scores():
    coverages, widths = [], []
    for n in SIZES:
        hits = np.arange(n + 1)
        low, high = fraction_interval(summarise(np.tri(n + 1, n, -1), Design()), 0.95)
        wilson = [stats.binomtest(k, n).proportion_ci(method="wilson") for k in hits]
        wilson = np.array([interval.high - interval.low for interval in wilson])
        for p in np.linspace(0.05, 0.95, 91):
            chance = stats.binom.pmf(hits, n, p)
            coverages.append(chance[(low <= p) & (p <= high)].sum())
            widths.append(chance @ (high - low) / (chance @ wilson))
    return [
        ("0/1 scores: lowest coverage", f"{min(coverages):.1%}", "93%", min(coverages) >= 0.93),
        not_above(
            f"0/1 scores: mean width against Wilson's (worst cell {max(widths):.3f})",
            np.mean(widths),
            1.072,
            0.005,
            ".3f",
        ),
    ]


def flip_intervals(n, ups, downs):
    """Run the product's test on real score arrays with the given numbers of flips."""
    low, high, item = [], [], np.arange(n)
    for start in range(0, len(ups), 200):
        up, down = ups[start : start + 200, None], downs[start : start + 200, None]
        scores = np.vstack([(item >= up) & (item < up + down), item < up]).astype(float)
        first = np.arange(len(up))
        _, tests = paired_gaps(scores, first, first + len(up), Design(), alpha=0.05, family=1)
        low.append(tests.low)
        high.append(tests.high)
    return np.concatenate(low), np.concatenate(high)


def binary_gaps():
    coverages, alarms, shortfalls = [], [], []
    shares = [0, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.45, 0.7, 0.9]
    for n in SIZES:
        ups, downs = np.nonzero(np.add.outer(np.arange(n + 1), np.arange(n + 1)) <= n)
        low, high = flip_intervals(n, ups, downs)
        decided = (low > 0) | (high < 0)
        mcnemar = 2 * stats.binom.cdf(np.minimum(ups, downs), ups + downs, 0.5) < 0.05
        for up, down in product(shares, shares):
            if up + down > 0.95:
                continue
            chance = stats.binom.pmf(ups, n, up) * stats.binom.pmf(downs, n - ups, down / (1 - up))
            coverages.append(chance[(low <= up - down) & (up - down <= high)].sum())
            if up == down:
                alarms.append(chance[decided].sum())
            else:
                shortfalls.append(chance[mcnemar].sum() - chance[decided].sum())
    return [
        ("0/1 gaps: lowest coverage", f"{min(coverages):.1%}", "93%", min(coverages) >= 0.93),
        ("0/1 gaps: most false winners", f"{max(alarms):.1%}", "5%", max(alarms) <= 0.05),
        not_above("0/1 gaps: largest power lost to exact McNemar", max(shortfalls), 0, 0.001),
    ]


def simulated():
    """Per kind of data and figure: one (value, cell) for each cell of the grid."""
    cells = defaultdict(list)
    first = np.arange(TRIALS)
    for index, (setting, p) in enumerate(product(SETTINGS, RATES)):
        rng = np.random.default_rng([SEED, index])
        rates = setting.rates(p, TRIALS, rng)
        base = setting.observe(rates, rng)
        low, high = fraction_interval(summarise(base, setting.design()), 0.95)
        cells[setting.kind, "scores"].append((np.mean((low <= p) & (p <= high)), (setting, p)))

        # An unrelated equal, a close equal, a model that mends a tenth of the errors, and one
        # that is unrelated and far off.
        other = setting.rates(p, TRIALS, rng)
        mended = setting.rates(0.1, TRIALS, rng)
        for rival, gap in [
            (other, 0),
            (0.7 * rates + 0.3 * other, 0),
            (rates + (1 - rates) * mended, 0.1 * (1 - p)),
            (setting.rates(0.4, TRIALS, rng), 0.4 - p),
        ]:
            scores = np.vstack([base, setting.observe(rival, rng)])
            _, tests = paired_gaps(
                scores, first, first + TRIALS, setting.design(), alpha=0.05, family=1
            )
            covered = np.mean((tests.low <= gap) & (gap <= tests.high))
            cells[setting.kind, "gaps"].append((covered, (setting, p, gap)))
            if gap == 0:
                cells[setting.kind, "equal"].append((covered, (setting, p)))
    return cells


def main():
    rows = binary_scores() + binary_gaps()
    for (kind, what), cells in simulated().items():
        level = 0.95 if what == "equal" else 0.93
        floor = level - 2 * monte_carlo_error(level, TRIALS)
        worst, typical = min(value for value, _ in cells), np.mean([value for value, _ in cells])
        for value, cell in cells:
            if value < floor:
                print(f"too low: {what} {value:.3f} in {cell}")
        if what == "equal":
            rows.append((f"{kind}: most false winners", f"{1 - worst:.1%}", "5%", worst >= floor))
        else:
            name = f"{kind}, {what}: lowest coverage (mean of {len(cells)} cells)"
            rows.append((name, f"{worst:.1%} ({typical:.1%})", "93%", worst >= floor))
    verdict(rows)


if __name__ == "__main__":
    main()
