"""Can this LLM benchmark score be believed?

The names in ``__all__`` are the public API. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from scorecheck.errors import InputError, ScorecheckError, UsageError

if TYPE_CHECKING:
    from scorecheck.api.adjudication import adjudicate
    from scorecheck.api.audit import audit
    from scorecheck.api.benchmark import agreement, irt, items, sample, subset
    from scorecheck.api.boards import board, decide, predict
    from scorecheck.api.contamination import contamination_dates, contamination_reference
    from scorecheck.api.generating import generate
    from scorecheck.api.overlap import contamination_overlap
    from scorecheck.api.probes import contamination_probe
    from scorecheck.api.running import plan, replay, run, verify
    from scorecheck.api.scores import compare, convert, load, power, rank, scores, stability
    from scorecheck.api.votes import arena, judges, similarity
    from scorecheck.result import Caveat, Result, Table

__version__ = "0.1.0"

__all__ = [
    "Caveat",
    "InputError",
    "Result",
    "ScorecheckError",
    "Table",
    "UsageError",
    "adjudicate",
    "agreement",
    "arena",
    "audit",
    "board",
    "compare",
    "contamination_dates",
    "contamination_overlap",
    "contamination_probe",
    "contamination_reference",
    "convert",
    "decide",
    "generate",
    "irt",
    "items",
    "judges",
    "load",
    "plan",
    "power",
    "predict",
    "rank",
    "replay",
    "run",
    "sample",
    "scores",
    "similarity",
    "stability",
    "subset",
    "verify",
]

if not TYPE_CHECKING:
    # NumPy, SciPy and polars load on first use, so that `--help` does not wait for them.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'scorecheck' has no attribute {name!r}")
        areas = {
            "result": ("Caveat", "Result", "Table"),
            "api.running": ("plan", "replay", "run", "verify"),
            "api.benchmark": ("agreement", "irt", "items", "sample", "subset"),
            "api.boards": ("board", "decide", "predict"),
            "api.adjudication": ("adjudicate",),
            "api.contamination": ("contamination_dates", "contamination_reference"),
            "api.generating": ("generate",),
            "api.probes": ("contamination_probe",),
            "api.overlap": ("contamination_overlap",),
            "api.audit": ("audit",),
            "api.votes": ("arena", "judges", "similarity"),
        }
        home = next((area for area, names in areas.items() if name in names), "api.scores")
        return getattr(import_module(f"scorecheck.{home}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
