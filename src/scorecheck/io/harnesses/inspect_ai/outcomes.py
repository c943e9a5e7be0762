"""Whose failure an Inspect sample was, and which samples a run never reached."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from scorecheck.data.schema import Fault
from scorecheck.io.log import figure

Json = Mapping[str, Any]

_RAISED = re.compile(r"^(?:\w+\.)*(\w*(?:Error|Exception|Timeout))(?=[:(]|$)", re.MULTILINE)
# The providers' own exceptions for a service that is down, busy or closed to the caller.
_SERVICE_ERRORS = {
    "APIConnectionError", "APITimeoutError", "AuthenticationError", "ConnectError",
    "ConnectTimeout", "InternalServerError", "OverloadedError", "PermissionDeniedError",
    "RateLimitError", "ReadTimeout", "RemoteProtocolError", "ServerError",
    "ServiceUnavailableError", "ThrottlingException",
}  # fmt: skip
_MAY_BE_OUTSIDE = re.compile(
    r"sandbox|container|docker|kubernetes|k8s|connect|network|time.?out|timed out|rate.?limit|quota"
    r"|overloaded|unavailable|api.?key|RetryError|no space|\b(40[1-3]|429|5\d\d)\b",
    re.IGNORECASE,
)
_MOST_PLANNED = 5_000_000  # beyond this, the run's status alone says that it is unfinished


class Outcome(NamedTuple):
    error: str | None = None
    fault: Fault | None = None
    not_run: bool = False


def outcome(sample: Json, score: Json, stop_reason: str | None) -> Outcome:
    """What became of a sample under one scorer. ``score`` is empty if it was not scored."""
    if invalidation := sample.get("invalidation"):
        reason = invalidation.get("reason") or "no reason was given"
        return Outcome(f"Invalidated: {reason}", "infrastructure")
    if score.get("reason") == "excluded":
        return Outcome("Excluded from scoring after the run.", "infrastructure")
    if error := sample.get("error"):
        return _of_error(error, scored=bool(score) and not _is_ungraded(score))
    limit = sample.get("limit") or {}
    if limit.get("type") == "operator":  # a person's interrupt, or an approver that ended it
        return Outcome(f"Stopped by an operator. {limit.get('reason') or ''}".strip())
    refused = (sample.get("output") or {}).get("error")
    if limit or stop_reason == "model_length":
        return Outcome(str(refused) if refused else None, "system")
    if _is_ungraded(score):
        return Outcome(f"The grader gave no grade. {score.get('explanation') or ''}", "grader")
    return _of_error(refused, scored=bool(score)) if refused else Outcome()


def not_reached(header: Json, seen: Collection[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    """The id and epoch of each sample that was planned, and neither run nor skipped by design."""
    spec, results = header["eval"], header.get("results") or {}
    config = spec.get("config") or {}
    completed = figure(results.get("completed_samples"))
    finished = header.get("status") == "success"
    if finished and (completed is None or completed > len(seen)):
        return  # they were run, and this copy of the log lacks them
    planned = (spec.get("dataset") or {}).get("sample_ids") or ()  # after --limit and --sample-id
    epochs = int(figure(config.get("epochs")) or 1)
    if config.get("log_samples") is False or len(planned) * epochs > _MOST_PLANNED:
        return
    stops = (results.get("early_stopping") or {}).get("early_stops") or ()
    skipped = {(str(stop["id"]), int(stop["epoch"])) for stop in stops}
    for item in dict.fromkeys(map(str, planned)):
        for epoch in range(1, epochs + 1):
            if (item, epoch) not in seen and (item, epoch) not in skipped:
                yield item, epoch


def _is_ungraded(score: Json) -> bool:
    """Before scores had a ``reason``, a missing grade was logged as ``I`` with this note."""
    unread = str(score.get("explanation")).startswith("Grade not found in model output")
    return unread or score.get("reason") in ("grader_failed", "scoring_failed")


def _of_error(error: object, *, scored: bool) -> Outcome:
    logged = error if isinstance(error, dict) else {"message": error}
    message, traceback = str(logged.get("message")), str(logged.get("traceback") or "")
    raised = _RAISED.findall(traceback) or _RAISED.findall(message)
    kind = raised[-1] if raised else ""
    text = message if kind in message else f"{kind}: {message}"
    if kind == "CancelledError" and not scored:
        return Outcome(not_run=True)
    if re.search(r"inspect_ai[/\\]scorer[/\\]", traceback) and not scored:
        return Outcome(text, "grader")
    if kind in _SERVICE_ERRORS:
        return Outcome(text, "infrastructure")
    # To score a sample that failed is the task's way to say that its failure counts.
    return Outcome(text, "system" if scored and not _MAY_BE_OUTSIDE.search(text) else None)
