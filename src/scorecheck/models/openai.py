"""OpenAI's API, and the servers that copy it."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from scorecheck.models.backend import Outcome
from scorecheck.models.http import Served, number
from scorecheck.models.messages import Failure, Reply, Request

TOP = 20  # the most that OpenAI lists
_ECHOED = ("score", "tokens")


def _unable(what: str, rules: str, working: str) -> Failure:
    message = f"The server gives no {what}, which {rules}."
    return Failure("unsupported", message, fatal=f"The rules that would work are {working}.")


class OpenAI(Served):
    home, key_env = "https://api.openai.com/v1", "OPENAI_API_KEY"

    def body(self, request: Request) -> tuple[str, dict[str, Any]]:
        chat = bool(request.messages)
        # OpenAI's newer models refuse the old name, and other servers ignore the new one.
        limit = "max_completion_tokens" if chat and self.url == self.home else "max_tokens"
        body: dict[str, Any] = {"model": self.spec.target}
        body |= {"messages": request.messages} if chat else {"prompt": request.prompt}
        body |= {limit: request.max_tokens or 1, "temperature": request.temperature or 0}
        if request.kind == "generate":
            optional = {"top_p": request.top_p, "stop": request.stop, "tools": request.tools}
            body |= {"seed": request.seed} | {k: v for k, v in optional.items() if v}
        elif request.kind == "next":
            body |= {"logprobs": True, "top_logprobs": TOP} if chat else {"logprobs": TOP}
        else:
            prompts = [request.prompt + ending for ending in _endings(request)]
            body |= {"prompt": prompts, "echo": True, "logprobs": 1}
        return "/chat/completions" if chat else "/completions", body

    def refused(self, request: Request, status: int, message: str) -> Failure | None:
        if request.kind in _ECHOED and status in (400, 404, 405, 422, 501):
            working = "strict and lenient, and perhaps letter"
            return _unable(
                f"echoed log-probabilities ({message})", "text, length and pmi need", working
            )
        if request.kind == "next" and status < 500 and re.search("logprobs", message, re.I):
            return _unable(f"log-probabilities ({message})", "letter needs", "strict and lenient")
        return super().refused(request, status, message)

    def parse(self, request: Request, content: Any) -> Outcome:
        choices = sorted(content["choices"], key=lambda choice: choice.get("index") or 0)
        first, usage = choices[0], content.get("usage") or {}
        if first.get("finish_reason") == "error" or first.get("error"):
            raise ValueError("an error inside a reply")
        names = (content.get("model"), content.get("system_fingerprint"))
        reply = Reply(
            input_tokens=number(usage.get("prompt_tokens")),
            output_tokens=number(usage.get("completion_tokens")),
            cost=number(usage.get("cost")),
            served_by=" ".join(str(name) for name in names if name) or None,
        )
        if request.kind in _ECHOED:
            return _echoed(request, choices, reply)
        if request.kind == "next":
            if not (top := _top(first.get("logprobs"))):
                return _unable("log-probabilities", "letter needs", "strict and lenient")
            reply.logprobs = tuple(_among(top, request, each) for each in request.continuations)
            return reply
        message = first["message"] if request.messages else {"content": first["text"]}
        text = message.get("content")
        if isinstance(text, list):
            text = "".join(part.get("text") or "" for part in text)
        reply.text = text or message.get("refusal") or text
        reply.finish_reason = "refusal" if message.get("refusal") else first.get("finish_reason")
        if not isinstance(reply.text, str | None) or not isinstance(
            reply.finish_reason, str | None
        ):
            raise TypeError("not text")
        reply.tool_calls = tuple(
            _call(each["function"]) for each in message.get("tool_calls") or ()
        )
        return reply


def _endings(request: Request) -> Sequence[str]:
    """What to echo after the prompt. Any prompt by itself shows where the continuations start."""
    return ("", *request.continuations) if request.prompt else request.continuations


def _call(function: Mapping[str, Any]) -> dict[str, Any]:
    arguments: Any = function.get("arguments") or {}
    with suppress(ValueError, TypeError):
        arguments = json.loads(arguments)
    return {"name": str(function["name"]), "arguments": arguments}


def _top(logprobs: Any) -> list[tuple[str, float]]:
    """The likeliest first tokens, from the chat shape or the completions shape."""
    if not logprobs:
        return []
    if logprobs.get("content"):
        listed = logprobs["content"][0].get("top_logprobs") or ()
        pairs = [(each["token"], each["logprob"]) for each in listed]
    else:
        pairs = list(((logprobs.get("top_logprobs") or [{}])[0] or {}).items())
    return [(token, float(value)) for token, value in pairs if value is not None]


def _among(top: list[tuple[str, float]], request: Request, continuation: str) -> float | None:
    """After a prompt, the exact token. A chat reply may start with a space or without."""
    exact = [value for token, value in top if token == continuation]
    spaced = [value for token, value in top if token.strip(" \u2581\u0120") == continuation.strip()]
    marked = not any(token.startswith(" ") for token, _ in top)  # spaces are marked or stripped
    values = spaced if request.messages or (marked and not exact) else exact
    return (
        max(values) + math.log(sum(math.exp(v - max(values)) for v in values)) if values else None
    )


def _echoed(request: Request, choices: list[Any], reply: Reply) -> Outcome:
    """Each continuation's log-likelihood, from tokens that must be the prompt's own."""
    endings = _endings(request)
    scored = [choice.get("logprobs") or {} for choice in choices]
    echoed = len(choices) == len(endings) and all(
        len(own.get("token_logprobs") or ()) > 1
        and choice["text"].strip().startswith((request.prompt + ending).strip())
        for choice, own, ending in zip(choices, scored, endings, strict=True)
    )
    if not echoed:
        working = "letter, strict and lenient" if _top(scored[0]) else "strict and lenient"
        return _unable("log-probabilities for a prompt", "text, length and pmi need", working)
    context = scored.pop(0)["tokens"][:-1] if request.prompt else []
    sums: list[float] = []
    for own, ending in zip(scored, request.continuations, strict=True):
        tokens, values = own["tokens"][:-1], own["token_logprobs"][:-1]  # the last is generated
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(context, tokens, strict=False))
        start = min(len(list(shared)), len(tokens) - 1)
        if not request.prompt:  # the first token has no probability, so it must be a start token
            start = int(not ending.strip().startswith(tokens[0].strip()) or not tokens[0])
        if None in values[start:] or not values[start:]:
            working = "letter, text, length, strict and lenient"
            return _unable("probability for a text's first token", "pmi needs", working)
        sums += map(float, values[start:] if request.kind == "tokens" else [sum(values[start:])])
    reply.logprobs = tuple(sums)
    return reply
