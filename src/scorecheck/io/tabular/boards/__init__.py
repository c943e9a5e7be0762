"""The layouts of well-known leaderboards, which are told by their columns and need no options."""

from scorecheck.io.options import ReadOptions
from scorecheck.io.tabular.boards import arena, open_llm, tidy
from scorecheck.io.tabular.sheet import Sheet

_LAYOUTS = {
    "Open LLM Leaderboard": open_llm.rewrite,
    "arena": arena.rewrite,
    "LiveBench": tidy.livebench,
    "SWE-bench boards": tidy.swe_bench,
}


def recognise(sheet: Sheet, options: ReadOptions) -> str | None:
    """If the sheet is one of these, give it our columns and return the leaderboard's name."""
    if options.exact or options.wide or options.column.keys() & {"item", "score", "benchmark"}:
        return None
    for name, rewrite in _LAYOUTS.items():
        if (frame := rewrite(sheet, options)) is not None:
            sheet.frame, sheet.settled = frame, True
            return name
    return None
