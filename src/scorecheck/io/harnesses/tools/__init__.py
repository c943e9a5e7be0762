"""Tools whose files need only a few declared lines each. See docs/tools.md."""

import os
from collections.abc import Hashable, Sequence
from pathlib import Path

from scorecheck.data import Data
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.tools import benchmarks, products
from scorecheck.io.harnesses.tools.layout import Place, Summary, Tool
from scorecheck.io.options import ReadOptions
from scorecheck.io.reader import Reader

_ALL: tuple[Tool | Summary, ...] = (*products.TOOLS, *benchmarks.TOOLS, *benchmarks.SUMMARIES)


def _tool(source: Source) -> Tool | Summary | None:
    return next((tool for tool in _ALL if tool.matches(source)), None)


def _located(source: Source) -> tuple[Source, Tool | Summary, Place]:
    tool, path = _tool(source), Path(os.path.normpath(Path(source.label).absolute()))
    assert tool is not None
    return source, tool, tool.place(path) or Place(path)


def _run_of(source: Source) -> Hashable:
    return _located(source)[2].folder


def _read(sources: Sequence[Source], options: ReadOptions) -> Data:
    from scorecheck.io.harnesses.tools.runs import read

    return read([_located(source) for source in sources], options)


READER = Reader("an evaluation tool's", _tool, _read, _run_of)
