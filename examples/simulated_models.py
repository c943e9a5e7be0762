"""Simulated models for the guides' questions, as in `--model python:models.py:large`.

Each works out the true answer, and gives it with a chance that rises with its ability and falls
with the question's difficulty. None sees the key.
"""

import math
import random
import re
from collections.abc import Callable
from typing import Any


def simulated(ability: float) -> Callable[[str, dict[str, Any]], str]:
    def model(prompt: str, item: dict[str, Any]) -> str:
        question = item["question"].strip().lower()
        a, b = map(int, re.findall(r"\d+", question))
        truth = a + b if "plus" in question else a - b if "minus" in question else a * b
        difficulty = random.Random(question).gauss(0, 1.2)
        luck = random.Random(f"{ability} {question}")
        if random.Random(f"{ability} {prompt}").random() < 0.1:
            luck.seed(f"{ability} {prompt} again")  # the wording sways one answer in ten
        knows = luck.random() < 1 / (1 + math.exp(difficulty - ability))
        options = [int(option) for option in item["choices"]]
        return f"Answer: {'ABCD'[options.index(truth) if knows else luck.randrange(4)]}"

    return model


tiny, small, medium, large, huge = map(simulated, (-0.6, 0.2, 0.9, 1.6, 2.0))
