"""Each token's log-probability, beside what the model expected at that place."""

from collections.abc import Sequence
from typing import Any

import torch

from scorecheck.models.local.engines import Pair
from scorecheck.models.messages import Reply

ROWS = 64  # places whose whole vocabulary is worked on at once


def token_by_token(model: Any, pairs: Sequence[Pair]) -> list[Reply]:
    replies = []
    for context, rest in pairs:
        ids = torch.tensor([[*context, *rest]], device=model.device)
        logits = model(input_ids=ids[:, :-1]).logits[0, -len(rest) :]
        parts = map(_moments, torch.split(logits, ROWS), torch.split(ids[0, -len(rest) :], ROWS))
        logprobs, means, deviations = map(tuple, torch.cat([*parts], dim=1).tolist())
        replies.append(Reply(logprobs=logprobs, means=means, deviations=deviations))
    return replies


def _moments(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    logs = logits.float().log_softmax(-1)
    own = logs.gather(-1, targets[:, None])[:, 0]
    logs = logs.clamp_(min=-60)  # a token that is ruled out adds nothing, rather than NaN
    chances = logs.exp()
    means = (chances * logs).sum(-1)
    return torch.stack([own, means, (chances * (logs - means[:, None]) ** 2).sum(-1).sqrt()])
