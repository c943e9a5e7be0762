"""What another package needs to add a reader. See docs/plugins.md."""

from scorecheck.core.checks import Finding, Question, notice
from scorecheck.io.files.source import Source
from scorecheck.io.log import Log
from scorecheck.io.options import ReadOptions
from scorecheck.io.reader import Reader

__all__ = ["Finding", "Log", "Question", "ReadOptions", "Reader", "Source", "notice"]
