"""The canonical tables, which readers produce and analyses consume."""

from scorecheck.data.tables import Data, distinct, stack, streamed

__all__ = ["Data", "distinct", "stack", "streamed"]
