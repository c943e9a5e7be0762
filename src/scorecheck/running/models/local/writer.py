"""One reply as it is generated."""

import random
from collections.abc import Collection
from typing import Any

import torch

from scorecheck.running.messages import Request
from scorecheck.running.models.local.engines import Tokens


class Writer:
    """It has a random stream of its own, so that its batch does not decide what it samples."""

    def __init__(
        self, request: Request, prompt: Tokens, room: int, tokenizer: Any, ends: Collection[int]
    ) -> None:
        self.request, self.prompt, self.tokenizer, self.ends = request, prompt, tokenizer, ends
        self.limit = min(request.max_tokens, room - len(prompt) + 1)
        self.random = random.Random(request.seed)
        self.tokens: Tokens = []
        self.done = self.stopped = False

    def choose(self, logits: torch.Tensor) -> int:
        token = self._sample(logits) if self.request.temperature else int(logits.argmax())
        if not self.done:
            self.tokens.append(token)
            longest = max(map(len, self.request.stop), default=0)
            recent = self.tokenizer.decode(self.tokens[-4 * longest - 1 :]) if longest else ""
            self.stopped = token in self.ends or any(each in recent for each in self.request.stop)
            self.done = self.stopped or len(self.tokens) >= self.limit
        return token

    def _sample(self, logits: torch.Tensor) -> int:
        chances = (logits.cpu().double() / (self.request.temperature or 1)).softmax(-1)
        if (top_p := self.request.top_p or 1) < 1:
            ordered, order = chances.sort(descending=True)
            chances[order[ordered.cumsum(0) - ordered >= top_p]] = 0
        total = chances.cumsum(0)
        return int(torch.searchsorted(total, (1 - self.random.random()) * total[-1]))

    def text(self) -> str:
        tokens = [token for token in self.tokens if token not in self.ends]
        text = str(self.tokenizer.decode(tokens, skip_special_tokens=False))
        for stop in self.request.stop:
            text = text.partition(stop)[0]
        return text
