"""SWE-bench: the harness's run reports, submissions to the leaderboard, and its boards."""

from collections.abc import Hashable, Sequence

from scorecheck.data import Data
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.swe_bench import boards, leaderboard, report
from scorecheck.io.options import ReadOptions
from scorecheck.io.reader import Reader


def _matches(source: Source) -> bool:
    return report.matches(source) or boards.matches(source) or leaderboard.kind(source) is not None


def _run_of(source: Source) -> Hashable:
    alone = report.matches(source) or boards.matches(source)
    return source.path if alone else leaderboard.board_of(source)


def _read(sources: Sequence[Source], options: ReadOptions) -> Data:
    if report.matches(sources[0]):
        return report.read(sources[0], options)
    if boards.matches(sources[0]):
        return boards.read(sources[0], options)
    return leaderboard.read(sources, options)


READER = Reader("SWE-bench", _matches, _read, _run_of)
