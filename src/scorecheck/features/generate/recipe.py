"""What every source of fresh items offers."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple


class Draft(NamedTuple):
    question: str
    answer: str
    choices: tuple[str, ...] = ()  # the answer among them


class Recipe(NamedTuple):
    name: str
    draw: Callable[[Random], Draft]
    original: Draft | None = None  # the published item that it was modelled on
    multiple_choice: bool = False
