"""How many items and repeats does a pilot call for, and what gap can it show now?"""

from dataclasses import dataclass
from typing import ClassVar, Self

from scorecheck.core.checks import Facts
from scorecheck.core.errors import InputError, UsageError
from scorecheck.study import Cell, Study
from scorecheck.study.checks import Conclusions
from scorecheck.study.planning import PowerForecast, PowerRequest, forecast, noise_of


@dataclass(frozen=True, eq=False)
class Power(Facts):
    needs: ClassVar[str] = "per-item results, or scores with their errors"

    study: Study
    plan: PowerRequest
    forecasts: dict[Cell, PowerForecast]
    conclusions: Conclusions

    @classmethod
    def of(cls, study: Study, plan: PowerRequest) -> Self:
        if (plan.accuracy, plan.variance, plan.within_variance) != (None, None, None):
            hint = "Pass logs or stated numbers, not both."
            raise UsageError("The pilot supplies the variance.", hint)
        forecasts = {
            cell: forecast(noise, plan, study.options.alpha, fraction=cell.fraction)
            for cell in study.top
            if (noise := noise_of(cell, plan.assumed_correlation))
        }
        if not forecasts:
            raise InputError(
                "The input does not show how much scores vary.",
                "Pass per-item results on two or more items, or state --gap and --variance.",
            )
        return cls(study, plan, forecasts, Conclusions.of(study), options=study.options)

    @property
    def least_sensitive(self) -> Cell:
        gaps = {cell: own.sizings[0].detectable_gap for cell, own in self.forecasts.items()}
        return max(gaps, key=lambda cell: (cell.fraction, gaps[cell]))
