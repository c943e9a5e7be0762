"""``stability`` and early stopping on simulated grids: false alarms, coverage and recovery."""

import numpy as np
import polars as pl
from claims import as_documented, chance_of_mean, nominal, not_above, verdict
from scipy import special
from simulate import SEED, each

import scorecheck
from scorecheck.data.items import Item
from scorecheck.features.run.stopping import looks
from scorecheck.features.stability.variance import components
from scorecheck.stats.sequential import sequential_test
from scorecheck.stats.sparse_grid import balanced_sample

AXES = ("model", "template", "item", "repeat")


def frame_of(scores, **columns):
    """From a models-by-templates-by-items-by-repeats array; NaN was not run."""
    index = dict(zip(AXES, np.nonzero(~np.isnan(scores)), strict=True))
    extra = {name: values[index["item"]] for name, values in columns.items()}
    return pl.DataFrame(index | extra | {"score": scores[~np.isnan(scores)]})


def drawn(rng, models=2, templates=5, items=200, repeats=1, mean=0.5, effect=0.0, **shape):
    """Probit scores. A template's effect is drawn anew for each model, with sd ``effect``."""
    size = (models, templates, items, repeats)
    latent = mean + rng.normal(0, 1, (items, 1)) + rng.normal(0, 0.5, (models, 1, items, 1))
    latent = latent + rng.normal(0, effect, (models, templates, 1, 1))
    columns, noise = {}, rng.normal(0, 0.5, size)
    if shape.get("twins"):  # strict and lenient readings of one reply mostly agree
        noise[:, 1::2] = 0.98 * noise[:, ::2] + np.sqrt(1 - 0.98**2) * noise[:, 1::2]
    if clusters := shape.get("clusters"):  # a template suits some passages, and none overall
        columns["cluster"] = np.arange(items) % clusters
        latent = (
            latent + rng.normal(0, 0.3, (models, templates, clusters, 1))[:, :, columns["cluster"]]
        )
    scores = (latent + noise > 0).astype(float)
    if budget := shape.get("budget"):
        seen = balanced_sample(templates, items, budget, np.random.RandomState(rng.integers(2**31)))
        scores[:, ~seen] = np.nan
    return frame_of(scores, **columns)


def alarms(rng, **options):
    result = scorecheck.stability(drawn(rng, **options))
    return any(caveat.code in ("unstable", "verdict_flips") for caveat in result.caveats)


NO_EFFECT = {
    "one model": {"models": 1},
    "30 items": {"items": 30, "templates": 3},
    "near the ceiling": {"mean": 2.2, "items": 100},
    "four models, repeats": {"models": 4, "items": 100, "repeats": 3},
    "near copies": {"templates": 8, "twins": True},
    "20 clusters": {"clusters": 20},
    "sampled grid": {"templates": 12, "budget": 600},
}


def covers(rng, **options):
    """The truth is the mean over all items and all templates that could have been drawn."""
    result = scorecheck.stability(drawn(rng, **options))
    truth = special.ndtr(0.5 / np.sqrt(1.5 + options["effect"] ** 2))
    model = next(row for row in result.tables["models"] if row["model"] == "0")
    (pair,) = result.tables["pairs"]
    return model["low"] <= truth <= model["high"], pair["low"] <= 0 <= pair["high"]


EFFECTS = {
    "3 templates, strong effect": {"templates": 3, "effect": 0.4, "items": 500},
    "3 templates, mild effect": {"templates": 3, "effect": 0.1, "items": 500},
    "8 templates": {"templates": 8, "effect": 0.2},
    "sampled grid": {"templates": 12, "budget": 600, "effect": 0.2},
}


def rerun_lands(rng, items, repeats, wavering, pilot=None, shift=0.0):
    """``wavering`` is the share of items whose answers vary; ``shift`` hits a whole run."""
    chances = np.where(rng.random(items) < wavering, rng.random(items), rng.random(items) < 0.7)

    def runs(count):
        moved = np.clip(chances + rng.normal(0, shift, (count, 1)), 0, 1)
        return (rng.random((count, items)) < moved).astype(float)

    scores = runs(repeats).T
    scores[pilot or items :, 1:] = np.nan
    (row,) = scorecheck.stability(frame_of(scores[None, None])).tables["reruns"]
    return row["low"] - 1e-12 <= runs(row["repeats"]).mean() <= row["high"] + 1e-12


RERUNS = {
    "2 full repeats": {"items": 200, "repeats": 2, "wavering": 0.5},
    "3 full repeats, nearly fixed": {"items": 100, "repeats": 3, "wavering": 0.05},
    "5 full repeats, shifting runs": {"items": 500, "repeats": 5, "wavering": 0.5, "shift": 0.03},
    "pilot of 25": {"items": 500, "repeats": 5, "wavering": 0.5, "pilot": 25},
    "pilot of 20, nearly fixed": {"items": 1000, "repeats": 3, "wavering": 0.05, "pilot": 20},
}


def stops_at(rng, items, flips, gap=0.0, fractional=False):
    """The item at which ``--until-decided`` would name a winner, on its own schedule of looks."""
    gaps = rng.choice([1.0, -1.0, 0.0], items, p=[(flips + gap) / 2, (flips - gap) / 2, 1 - flips])
    gaps *= rng.integers(1, 7, items) / 6 if fractional else 1
    for block in looks([Item(id=str(i)) for i in range(items)]):
        if sequential_test(gaps[: block.stop], 0.05)[2] < 0.05:
            return block.stop
    return 0


EQUAL = {
    "10% of items flip": {"items": 2000, "flips": 0.1},
    "half flip": {"items": 2000, "flips": 0.5},
    "means over variants": {"items": 2000, "flips": 0.6, "fractional": True},
}


def recovery():
    """Each mean estimate against its planted value, with a fifth of the cells missing."""
    rng, shape, found = np.random.default_rng([SEED, 0]), (4, 7, 100), []
    planted = dict(zip(components(rng.random(shape)), (1, 0.5, 4, 0.3, 2, 0.2, 1.5), strict=True))
    for _ in range(4000):
        values = sum(
            rng.normal(0, variance**0.5, [n if a in axes else 1 for a, n in enumerate(shape)])
            for axes, variance in planted.items()
        )
        values[rng.random(shape) < 0.2] = np.nan
        found.append([each.variance for each in components(values).values()])
    errors = np.array(found) / [*planted.values()] - 1
    slack = max(map(chance_of_mean, errors.T))
    bias = np.abs(errors.mean(axis=0)).max()
    return not_above("Planted variance components: largest bias", bias, 0.005, slack)


if __name__ == "__main__":
    rows = [recovery()]
    rows.append(
        nominal(
            "Instability reported with no effect", each(NO_EFFECT, alarms, 1), 0.05, at_most=True
        )
    )
    found = each({"5 templates, 200 items": {"effect": 0.2}}, alarms, 2, 200)
    rows.append(as_documented("Templates that move scores by 6 points are found", found, 0.985))
    covered = each(EFFECTS, covers, 3)
    for index, what in enumerate(("Score", "Gap")):
        own = {name: [pair[index] for pair in pairs] for name, pairs in covered.items()}
        rows.append(nominal(f"{what} intervals cover the mean over all templates", own, 0.93))
    rows.append(nominal("Rerun intervals cover", each(RERUNS, rerun_lands, 4), 0.93))
    stopped = {name: np.array(at) > 0 for name, at in each(EQUAL, stops_at, 5).items()}
    rows.append(
        nominal("Stopping early names a winner between equals", stopped, 0.05, at_most=True)
    )
    (at,) = each({"": {"items": 2000, "flips": 0.25, "gap": 0.1}}, stops_at, 6, 200).values()
    rows.append(
        ("It finds a 10-point gap within 2,000 items", np.count_nonzero(at), "all", all(at))
    )
    rows.append(not_above("The median number of items for that", np.median(at), 226, 60, ".0f"))
    verdict(rows)
