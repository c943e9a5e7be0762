"""Keeping keys out of messages."""

import os
import re

_SECRET = re.compile(
    r"\b(?:sk|pk|rk|hf|gsk|xai|r8|pplx)[-_][\w*.-]{8,}|\bAIza[\w-]{20,}|\bAKIA[A-Z0-9]{16}"
    r"|(?<=bearer )\S+|(?<=://)[^/\s@]+(?=@)"
    r"|(?:api[-_ ]?key|\bkey|token|secret|password|authorization)[\"']?\s*[=:]\s*"
    r"[\"']?(?:bearer |basic )?[^\s\"'&,]{6,}",
    re.IGNORECASE,
)


def scrub(message: str) -> str:
    """An error message without anything that looks like a key."""
    return _SECRET.sub("[redacted]", message)


def without_secrets(message: str) -> str:
    """A message without keys, or the value of any environment variable named like one."""
    for name, value in os.environ.items():
        if len(value) >= 8 and re.search(r"KEY|TOKEN|SECRET|PASSWORD", name):
            message = message.replace(value, "[redacted]")
    return scrub(message)
