"""What another package needs to add a check or a reader. See docs/plugins.md."""

from scorecheck.core.checks import Clear, Finding, NotRun, Question, check, notice
from scorecheck.io.files.source import Source
from scorecheck.io.log import Log
from scorecheck.io.options import ReadOptions
from scorecheck.io.reader import Reader
from scorecheck.study.checks.results import Responses

__all__ = [
    "Clear", "Finding", "Log", "NotRun", "Question", "ReadOptions", "Reader", "Responses", "Source",
    "check", "notice",
]  # fmt: skip
