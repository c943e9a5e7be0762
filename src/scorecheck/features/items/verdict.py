"""Thresholds that the audit imports."""  # for the audit: delete

from scorecheck.features.items.items import WIDESPREAD, WORTH_A_LOOK

__all__ = ["WIDESPREAD", "WORTH_A_LOOK"]
