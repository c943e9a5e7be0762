"""The green lists of a key, which are those of transformers' ``WatermarkLogitsProcessor``."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
import torch

from scorecheck.core.errors import UsageError
from scorecheck.models.spec import Watermark
from scorecheck.models.watermark_key import Key
from scorecheck.stats import Bools, Ints
from scorecheck.stats.greenlist import Shuffle

TABLE = 1_000_003  # entries in the table through which selfhash passes tokens
CANDIDATES = 40  # under selfhash, only this many of the likeliest tokens can be favoured
CACHE_BYTES = 2**27


class GreenLists:
    """torch shuffles differently on each kind of device, so a key's lists depend on it."""

    def __init__(self, mark: Watermark, key: Key, size: int, device: str = "cpu") -> None:
        self.mark, self.key, self.size = mark, key, size
        self.green = int(size * mark.greenlist_ratio)
        if not self.green:
            cause = f"A greenlist ratio of {mark.greenlist_ratio:g} makes no token green."
            raise UsageError(cause, "Try --greenlist-ratio 0.25.")
        try:
            self.generator = torch.Generator(device)
        except (RuntimeError, AssertionError):
            hint = "Lists made on a GPU can be made again only on a GPU of that kind."
            raise UsageError(f"There is no device {device!r} here.", hint) from None
        self.on_cpu, self.shuffle = self.generator.device.type == "cpu", Shuffle(size, self.green)
        self.whole = lru_cache(CACHE_BYTES // size)(self._whole)

    def _permutation(self, seed: int, size: int) -> Ints:
        self.generator.manual_seed(seed)
        order = torch.randperm(size, generator=self.generator, device=self.generator.device)
        return order.cpu().numpy()

    @cached_property
    def table(self) -> Ints:
        return self._permutation(self.key.number, TABLE) + 1

    def _whole(self, seed: int) -> Bools:
        green = np.zeros(self.size, dtype=bool)
        green[self._permutation(seed, self.size)[: self.green]] = True
        return green

    def seeds(self, windows: Ints) -> Ints:
        """The seed of each window, which ends in the token to be judged. It fixes the list."""
        key, modulus = self.key.number, 2**64 - 1
        if self.mark.seeding_scheme == "selfhash":
            hashed = self.table[windows % TABLE]
            bases, index = np.unique((key * hashed * hashed[:, -1:]).min(1), return_inverse=True)
            key = 1  # it is in the products, which overflow just as they do in torch
        else:  # whatever the width, only the token before counts
            bases, index = np.unique(windows[:, -2], return_inverse=True)
        seeds = np.array([key * base % modulus for base in bases.tolist()], dtype=np.uint64)
        # The CPU's generator takes only the low half of a seed.
        return (seeds & np.uint64(2**32 - 1) if self.on_cpu else seeds).view(np.int64)[index]

    def holds(
        self, seeds: Ints, tokens: Ints, advance: Callable[[float], None] = lambda done: None
    ) -> Bools:
        """Whether each token is green under its seed. ``advance`` is told the share done."""
        order, found = np.argsort(seeds), np.zeros(len(seeds), dtype=bool)
        starts = np.unique(seeds[order], return_index=True)[1].tolist()
        for number, (start, end) in enumerate(pairwise([*starts, len(seeds)]), 1):
            rows, seed = order[start:end], int(seeds[order[start]]) % 2**64
            if self.on_cpu and len(rows) < 100:
                found[rows] = self.shuffle.holds(seed, tokens[rows].tolist())
            else:
                found[rows] = np.isin(
                    tokens[rows], self._permutation(seed, self.size)[: self.green]
                )
            advance(number / len(starts))
        return found

    def favour(self, before: Sequence[int], scores: torch.Tensor) -> torch.Tensor:
        """The scores for the next token, with the bias on the green ones."""
        width = self.mark.context_width
        if len(before) < width:
            return scores
        if self.mark.seeding_scheme == "selfhash":
            tokens = scores.topk(min(CANDIDATES, len(scores))).indices.numpy()
            context = list(before[len(before) - width + 1 :])
            seeds = self.seeds(np.array([[*context, token] for token in tokens]))
            green = np.zeros(self.size, dtype=bool)
            green[tokens] = self.holds(seeds, tokens)
        else:
            green = self.whole(int(self.seeds(np.array([[before[-1], 0]]))[0]))
        return scores + self.mark.bias * torch.from_numpy(green[: len(scores)]).to(scores.dtype)
