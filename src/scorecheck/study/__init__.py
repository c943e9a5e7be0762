"""Arranging inputs so that models can be compared: who ran what, on which items."""

from scorecheck.study.cell import Cell, Key
from scorecheck.study.study import Study, prepare

__all__ = ["Cell", "Key", "Study", "prepare"]
