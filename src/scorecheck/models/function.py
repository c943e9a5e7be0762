"""Any Python callable as a model."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from scorecheck.features.run.planning.plan import ModelSpec
from scorecheck.features.run.scorers.structured import calls_in
from scorecheck.models.backend import Backend, Execution, Outcome
from scorecheck.models.functions import Function, called, described, parameters_of, revision_of
from scorecheck.models.messages import Failure, Reply, Request

_FIELDS = ("text", "finish_reason", "input_tokens", "output_tokens", "cost")


class FunctionBackend(Backend):
    """The first argument is the prompt, or the chat if it is named ``messages``."""

    def __init__(self, spec: ModelSpec, execution: Execution, function: Function) -> None:
        super().__init__(spec, execution)
        self.function, self.parameters = function, parameters_of(function)
        self.concurrency = execution.concurrency or 1  # it may not be safe in threads
        self.identity |= {
            "label": spec.label,  # two closures may share their name and source
            "revision": spec.revision or revision_of(function),
            "chat": self.parameters[:1] == ["messages"] if spec.chat is None else spec.chat,
            "item": "item" in self.parameters[1:],
        }

    def answer(self, requests: Sequence[Request]) -> list[Outcome]:
        return [self._answer(request) for request in requests]

    def _answer(self, request: Request) -> Outcome:
        offered = msgspec.to_builtins(msgspec.structs.asdict(request))  # copies, safe to change
        offered |= {name: list(offered[name]) for name in ("messages", "tools", "stop")}
        offered["temperature"] = request.temperature or 0.0
        names = ("item", "tools", "temperature", "top_p", "max_tokens", "stop", "seed", "repeat")
        keywords = {name: offered[name] for name in names if name in self.parameters[1:]}
        start = time.perf_counter()
        try:
            said = called(self.function, offered["messages"] or request.prompt, **keywords)
        except Exception as error:  # the user's code may raise anything
            passing = isinstance(error, TimeoutError | ConnectionError)
            return Failure("exception", described(error), retry=passing)
        try:
            reply = _reply(said)
        except (ValueError, TypeError, msgspec.ValidationError) as error:
            return Failure("bad_reply", f"The function's result cannot be used ({error}).")
        reply.latency = time.perf_counter() - start
        return reply


def _reply(said: Any) -> Reply:
    if isinstance(said, Mapping) and said.keys() & {"text", "tool_calls"}:
        calls = calls_in(said.get("tool_calls"))
        fields = {name: said[name] for name in _FIELDS if name in said}
        fields["tool_calls"] = [{"name": name, "arguments": given} for name, given in calls]
    elif isinstance(said, dict | list):
        fields = {"text": json.dumps(said)}
    elif said is None or isinstance(said, str | int | float):
        fields = {"text": None if said is None else str(said)}
    else:
        raise TypeError(f"it is a {type(said).__name__}, not text or a dictionary")
    whole = json.dumps(fields, ensure_ascii=False, allow_nan=False).encode(errors="replace")
    return msgspec.json.decode(whole, type=Reply)
