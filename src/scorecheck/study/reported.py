"""A score that came as a summary, and how far its error can be trusted."""

import math
from dataclasses import dataclass
from decimal import Decimal

from scorecheck.stats import Floats
from scorecheck.stats.unpaired import counted_se, implied_n, is_count


@dataclass(frozen=True)
class Reported:
    """NaN is unknown. ``top`` is full marks (1 or 100) if the score counts right answers."""

    score: float
    se: float
    n: float
    top: float
    rounding: float  # how far the printed score may lie from the true one
    claimed_se: float
    repeats: tuple[float, ...] = ()  # the scores of whole runs, if it is their mean

    @classmethod
    def of(
        cls, score: float, se: float | None, n: float | None, *, top: float, assume: bool,
        bound: bool = False,
    ) -> "Reported":  # fmt: skip
        """``top`` is what full marks would be, judging by all the models' scores. With
        ``assume``, a score that has no error is taken as a count if it could be one. With
        ``bound`` it gets a count's error anyway: the most that a mean of such scores can have."""
        claimed = math.nan if se is None else se
        share = score / top
        places = -int(Decimal(repr(score)).normalize().as_tuple().exponent)
        # 0.5 is more likely exact than rounded to one place.
        rounding = max(0.5 * 10.0 ** -max(places, 2 if top == 1 else 0), 1e-9)
        size = n or implied_n(share, claimed / top)
        counted = size >= 1 and is_count(share, size, rounding / top)
        expected = counted_se(share, size) * top if size >= 1 and 0 <= share <= 1 else math.nan
        if not claimed > 0:  # a harness writes 0 when it computed nothing
            counted = assume and (counted or (bound and expected > 0))
            se = expected if counted else math.nan
        else:
            se = claimed
            counted = counted and abs(claimed - expected) <= 0.1 * expected
        return cls(score, se, size, top if counted else math.nan, rounding, claimed)

    @classmethod
    def mean_of(
        cls,
        shares: Floats,
        scores: Floats,
        errors: Floats,
        sizes: Floats,
        runs: Floats | None = None,
    ) -> "Reported":
        """The weighted mean of independent summaries. ``runs`` is summaries by whole runs."""
        se = math.sqrt(((shares * errors) ** 2).sum())
        repeats = () if runs is None else tuple(shares @ runs)
        return cls(float(shares @ scores), se, float(sizes.sum()), math.nan, 0.0, se, repeats)

    @property
    def false_zero(self) -> bool:
        """Whether it claims no error where there must be one."""
        return self.claimed_se == 0 and self.se != 0 and self.n != 1
