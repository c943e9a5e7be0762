"""What the API clients share: one try at a request, and what its failure means."""

import json
import os
import re
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from http.client import HTTPException
from typing import Any

from scorecheck.core.errors import UsageError
from scorecheck.core.redaction import scrub
from scorecheck.core.version import VERSION
from scorecheck.models.backend import Backend, Execution, Outcome
from scorecheck.models.connection import Connections, Response, Unreachable
from scorecheck.models.messages import Failure, Reply, Request
from scorecheck.models.spec import ModelSpec

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|prompt is too long|too many tokens|request_too_large", re.I
)
_UNSUPPORTED = re.compile(r"unsupported|not support|unknown|not permitted|deprecated", re.I)
_NO_MONEY = re.compile(r"insufficient_quota|credit balance|billing_error")


class Served(Backend):
    served = True
    home: str  # the provider's own address
    key_env: str

    def __init__(self, spec: ModelSpec, execution: Execution) -> None:
        super().__init__(spec, execution)
        self.url = spec.base_url or self.home
        self.key_name = spec.key_env or self.key_env
        self.concurrency = execution.concurrency or 64
        self.identity |= {"endpoint": self.url, "chat": spec.chat is not False}
        self.identity |= {"fields": spec.fields, "omit": spec.omit}

    @cached_property
    def key(self) -> str:
        key = os.environ.get(self.key_name, "").strip()
        if not key and (self.url == self.home or self.spec.key_env):
            hint = (
                f"Put it in the environment as {self.key_name}, or name a server with --base-url."
            )
            raise UsageError(f"{self.spec.name} needs a key.", hint)
        if not re.fullmatch(r"[!-~]*", key):
            cause = f"{self.key_name} holds a space or a character that no key has."
            raise UsageError(cause, "Copy the key again.")
        return key

    @cached_property
    def connections(self) -> Connections:
        headers = {"user-agent": f"scorecheck/{VERSION}", "content-type": "application/json"}
        return Connections(self.url, headers | self.headers(), self.execution.timeout)

    def headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.key}"} if self.key else {}

    @abstractmethod
    def body(self, request: Request) -> tuple[str, dict[str, Any]]:
        """The path to post to, and what to post."""

    @abstractmethod
    def parse(self, request: Request, content: Any) -> Outcome: ...

    def refused(self, request: Request, status: int, message: str) -> Failure | None:
        """A failure that says more than the status does."""
        field = re.search(r"\b(temperature|seed|top_p|stop|max_tokens)\b", message)
        if status in (400, 422) and field and _UNSUPPORTED.search(message):
            hint = f"Leave it out with --request-field {field[1]}=null."
            return Failure("unsupported", message, fatal=hint)
        return None

    def answer(self, requests: Sequence[Request]) -> list[Outcome]:
        return [self._answer(request) for request in requests]

    def _answer(self, request: Request) -> Outcome:
        path, body = self.body(request)
        body = {k: v for k, v in (body | self.spec.fields).items() if k not in self.spec.omit}
        connections, start = self.connections, time.perf_counter()
        try:
            response = connections.post(path, json.dumps(body).encode())
        except Unreachable as error:
            message = f"{self.url} cannot be reached ({self._clean(str(error))})."
            return Failure("unreachable", message, retry=True)
        except TimeoutError:
            message = f"No reply within {self.execution.timeout:g} seconds."
            return Failure("timeout", message, retry=True, crowded=True)
        except (OSError, HTTPException) as error:
            return Failure(
                "connection", self._clean(f"The connection broke ({error})."), retry=True
            )
        latency, text = time.perf_counter() - start, response.text
        if len(self.key) >= 8:  # a server may repeat it
            text = text.replace(self.key, "[redacted]")
        if response.status != 200:
            return self._failure(request, response, self._clean(text))
        try:
            content = json.loads(text, parse_constant=lambda _: None)
            if "\\ud" in text.lower():  # half of a surrogate pair cannot be stored
                content = json.loads(
                    json.dumps(content, ensure_ascii=False).encode(errors="replace")
                )
            outcome = self.parse(request, content)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return Failure(
                "bad_reply", f"The reply cannot be read: {self._clean(text)}", retry=True
            )
        if isinstance(outcome, Reply):
            outcome.latency, outcome.sent, outcome.raw = latency, body, content
        return outcome

    def _clean(self, text: str) -> str:
        text = text.replace(self.key, "[redacted]") if len(self.key) >= 4 else text
        return scrub(" ".join(text[:2000].split()))[:400]

    def _failure(self, request: Request, response: Response, text: str) -> Failure:
        status = response.status
        message = f"HTTP {status}: {text}"
        if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(text)):
            return Failure("too_long", message)
        if special := self.refused(request, status, message):
            return special
        if status == 402 or _NO_MONEY.search(text):
            return Failure("billing", message, fatal="Add credit, and run again to go on.")
        if status in (401, 403):
            return Failure("unauthorised", message, fatal=f"Check the key in {self.key_name}.")
        if status in (404, 405) or 300 <= status < 400:  # a key never follows a redirect
            return Failure("not_found", message, fatal="Check the model's name and --base-url.")
        retry = status in (408, 409, 429) or status >= 500
        retry = {"true": True, "false": False}.get(
            response.headers.get("x-should-retry", ""), retry
        )
        kind = "rate_limit" if status == 429 else "server_error" if status >= 500 else "rejected"
        crowded = status in (429, 503, 529)
        return Failure(kind, message, retry, crowded, _asked_to_wait(response.headers))

    def close(self) -> None:
        if connections := self.__dict__.pop("connections", None):
            connections.close()


def _asked_to_wait(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", headers.get(name, "").strip()):
            return float(headers[name]) / unit
    with suppress(ValueError, TypeError):
        return max(
            0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time()
        )
    return None


def number(value: object) -> float | None:
    return value if isinstance(value, int | float) and 0 <= value < 1e15 else None
