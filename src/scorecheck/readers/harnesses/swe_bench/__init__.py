"""SWE-bench: the harness's run reports, and submissions to the leaderboard."""

from collections.abc import Hashable, Sequence

from scorecheck.readers.files.source import Source
from scorecheck.readers.harnesses.swe_bench import leaderboard, report
from scorecheck.readers.options import ReadOptions
from scorecheck.readers.reader import Reader
from scorecheck.tables import Data


def _matches(source: Source) -> bool:
    return report.matches(source) or leaderboard.kind(source) is not None


def _run_of(source: Source) -> Hashable:
    return source.path if report.matches(source) else leaderboard.board_of(source)


def _read(sources: Sequence[Source], options: ReadOptions) -> Data:
    if report.matches(sources[0]):
        return report.read(sources[0], options)
    return leaderboard.read(sources, options)


READER = Reader("SWE-bench", _matches, _read, _run_of)
