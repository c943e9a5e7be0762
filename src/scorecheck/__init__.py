"""Can this LLM benchmark score be believed?

The names in ``__all__`` are the public API. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from scorecheck.errors import InputError as InputError
from scorecheck.errors import ScorecheckError as ScorecheckError
from scorecheck.errors import UsageError as UsageError

__version__ = "0.1.0"

# A public name takes two lines: here, beside its module, and below, for type checkers and editors.
_PUBLIC = {
    "api.adjudication": "adjudicate",
    "api.audit": "audit",
    "api.benchmark": "agreement irt items sample subset",
    "api.boards": "board decide predict",
    "api.contamination": "contamination_dates contamination_reference",
    "api.generating": "generate",
    "api.lineage": "provenance_attribute provenance_lineage",
    "api.overlap": "contamination_overlap",
    "api.probes": "contamination_probe",
    "api.running": "plan replay run verify",
    "api.scores": "compare convert load power rank scores stability",
    "api.vocabulary": "provenance_collapse provenance_vocabulary",
    "api.votes": "arena judges similarity",
    "api.witness": "provenance_seal provenance_witness",
    "api.watermarks": "provenance_watermark",
    "result": "Caveat Result Table",
    "errors": "InputError ScorecheckError UsageError",
}

if TYPE_CHECKING:
    from scorecheck.api.adjudication import adjudicate as adjudicate
    from scorecheck.api.audit import audit as audit
    from scorecheck.api.benchmark import agreement as agreement
    from scorecheck.api.benchmark import irt as irt
    from scorecheck.api.benchmark import items as items
    from scorecheck.api.benchmark import sample as sample
    from scorecheck.api.benchmark import subset as subset
    from scorecheck.api.boards import board as board
    from scorecheck.api.boards import decide as decide
    from scorecheck.api.boards import predict as predict
    from scorecheck.api.contamination import contamination_dates as contamination_dates
    from scorecheck.api.contamination import contamination_reference as contamination_reference
    from scorecheck.api.generating import generate as generate
    from scorecheck.api.lineage import provenance_attribute as provenance_attribute
    from scorecheck.api.lineage import provenance_lineage as provenance_lineage
    from scorecheck.api.overlap import contamination_overlap as contamination_overlap
    from scorecheck.api.probes import contamination_probe as contamination_probe
    from scorecheck.api.running import plan as plan
    from scorecheck.api.running import replay as replay
    from scorecheck.api.running import run as run
    from scorecheck.api.running import verify as verify
    from scorecheck.api.scores import compare as compare
    from scorecheck.api.scores import convert as convert
    from scorecheck.api.scores import load as load
    from scorecheck.api.scores import power as power
    from scorecheck.api.scores import rank as rank
    from scorecheck.api.scores import scores as scores
    from scorecheck.api.scores import stability as stability
    from scorecheck.api.vocabulary import provenance_collapse as provenance_collapse
    from scorecheck.api.vocabulary import provenance_vocabulary as provenance_vocabulary
    from scorecheck.api.votes import arena as arena
    from scorecheck.api.votes import judges as judges
    from scorecheck.api.votes import similarity as similarity
    from scorecheck.api.watermarks import provenance_watermark as provenance_watermark
    from scorecheck.api.witness import provenance_seal as provenance_seal
    from scorecheck.api.witness import provenance_witness as provenance_witness
    from scorecheck.result import Caveat as Caveat
    from scorecheck.result import Result as Result
    from scorecheck.result import Table as Table
else:
    _HOMES = {name: home for home, names in _PUBLIC.items() for name in names.split()}
    __all__ = sorted(_HOMES)

    # NumPy, SciPy and polars load on first use, so that `--help` does not wait for them.
    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'scorecheck' has no attribute {name!r}")
        return getattr(import_module(f"scorecheck.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
