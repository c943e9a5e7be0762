"""One reply as it is generated."""

import random
from collections.abc import Collection
from typing import Any

import torch

from scorecheck.models.local.encoding import Tokens
from scorecheck.models.local.green_lists import GreenLists
from scorecheck.models.messages import Request


class Writer:
    """It has a random stream of its own, so that its batch does not decide what it samples."""

    def __init__(
        self, request: Request, prompt: Tokens, room: int, tokenizer: Any, ends: Collection[int],
        watermark: GreenLists | None = None,
    ) -> None:  # fmt: skip
        self.watermark = watermark
        self.request, self.prompt, self.tokenizer, self.ends = request, prompt, tokenizer, ends
        self.limit = min(request.max_tokens, room - len(prompt) + 1)
        self.random = random.Random(request.seed)
        self.tokens: Tokens = []
        self.done = self.stopped = False

    def choose(self, logits: torch.Tensor) -> int:
        sampled = bool(self.request.temperature)
        scores = self._tempered(logits) if sampled else logits
        if self.watermark:  # after the temperature and top-p, as in transformers
            scores = self.watermark.favour([*self.prompt, *self.tokens], scores.cpu().double())
        token = self._sample(scores) if sampled else int(scores.argmax())
        if not self.done:
            self.tokens.append(token)
            longest = max(map(len, self.request.stop), default=0)
            recent = self.tokenizer.decode(self.tokens[-4 * longest - 1 :]) if longest else ""
            self.stopped = token in self.ends or any(each in recent for each in self.request.stop)
            self.done = self.stopped or len(self.tokens) >= self.limit
        return token

    def _tempered(self, logits: torch.Tensor) -> torch.Tensor:
        scores = logits.cpu().double() / (self.request.temperature or 1)
        if (top_p := self.request.top_p or 1) < 1:
            ordered, order = scores.softmax(-1).sort(descending=True)
            scores[order[ordered.cumsum(0) - ordered >= top_p]] = -torch.inf
        return scores

    def _sample(self, scores: torch.Tensor) -> int:
        total = scores.softmax(-1).cumsum(0)
        return int(torch.searchsorted(total, (1 - self.random.random()) * total[-1]))

    def text(self) -> str:
        tokens = [token for token in self.tokens if token not in self.ends]
        text = str(self.tokenizer.decode(tokens, skip_special_tokens=False))
        for stop in self.request.stop:
            text = text.partition(stop)[0]
        return text
