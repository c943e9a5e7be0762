"""Can this LLM benchmark score be believed?

The names in ``__all__`` are the public API. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from scorecheck.core.errors import InputError as InputError
from scorecheck.core.errors import ScorecheckError as ScorecheckError
from scorecheck.core.errors import UsageError as UsageError
from scorecheck.core.version import VERSION

__version__ = VERSION

# A public name takes two lines: here, beside its module, and below, for type checkers and editors.
_PUBLIC = {
    "auditing.command": "audit",
    "features.adjudication.command": "adjudicate",
    "features.agreement.command": "agreement",
    "features.arena.command": "arena",
    "features.banks.command": "irt subset",
    "features.boards.command": "board decide predict",
    "features.compare.command": "compare power rank scores",
    "features.contamination.dates.command": "contamination_dates",
    "features.contamination.overlap.command": "contamination_overlap",
    "features.contamination.probe.command": "contamination_probe",
    "features.contamination.reference.command": "contamination_reference",
    "features.convert.command": "convert load",
    "features.generate.command": "generate",
    "features.items.command": "items",
    "features.judges.command": "judges",
    "features.provenance.attribution.command": "provenance_attribute",
    "features.provenance.collapse.command": "provenance_collapse",
    "features.provenance.lineage.command": "provenance_lineage",
    "features.provenance.vocabulary.command": "provenance_vocabulary",
    "features.provenance.watermark.command": "provenance_watermark",
    "features.provenance.witness.command": "provenance_seal provenance_witness",
    "features.run.command": "plan replay run verify",
    "features.sample.command": "sample",
    "features.similarity.command": "similarity",
    "features.stability.command": "stability",
    "core.result": "Caveat Result Table",
    "core.errors": "InputError ScorecheckError UsageError",
}

if TYPE_CHECKING:
    from scorecheck.auditing.command import audit as audit
    from scorecheck.core.result import Caveat as Caveat
    from scorecheck.core.result import Result as Result
    from scorecheck.core.result import Table as Table
    from scorecheck.features.adjudication.command import adjudicate as adjudicate
    from scorecheck.features.agreement.command import agreement as agreement
    from scorecheck.features.arena.command import arena as arena
    from scorecheck.features.banks.command import irt as irt
    from scorecheck.features.banks.command import subset as subset
    from scorecheck.features.boards.command import board as board
    from scorecheck.features.boards.command import decide as decide
    from scorecheck.features.boards.command import predict as predict
    from scorecheck.features.compare.command import compare as compare
    from scorecheck.features.compare.command import power as power
    from scorecheck.features.compare.command import rank as rank
    from scorecheck.features.compare.command import scores as scores
    from scorecheck.features.contamination.dates.command import (
        contamination_dates as contamination_dates,
    )
    from scorecheck.features.contamination.overlap.command import (
        contamination_overlap as contamination_overlap,
    )
    from scorecheck.features.contamination.probe.command import (
        contamination_probe as contamination_probe,
    )
    from scorecheck.features.contamination.reference.command import (
        contamination_reference as contamination_reference,
    )
    from scorecheck.features.convert.command import convert as convert
    from scorecheck.features.convert.command import load as load
    from scorecheck.features.generate.command import generate as generate
    from scorecheck.features.items.command import items as items
    from scorecheck.features.judges.command import judges as judges
    from scorecheck.features.provenance.attribution.command import (
        provenance_attribute as provenance_attribute,
    )
    from scorecheck.features.provenance.collapse.command import (
        provenance_collapse as provenance_collapse,
    )
    from scorecheck.features.provenance.lineage.command import (
        provenance_lineage as provenance_lineage,
    )
    from scorecheck.features.provenance.vocabulary.command import (
        provenance_vocabulary as provenance_vocabulary,
    )
    from scorecheck.features.provenance.watermark.command import (
        provenance_watermark as provenance_watermark,
    )
    from scorecheck.features.provenance.witness.command import provenance_seal as provenance_seal
    from scorecheck.features.provenance.witness.command import (
        provenance_witness as provenance_witness,
    )
    from scorecheck.features.run.command import plan as plan
    from scorecheck.features.run.command import replay as replay
    from scorecheck.features.run.command import run as run
    from scorecheck.features.run.command import verify as verify
    from scorecheck.features.sample.command import sample as sample
    from scorecheck.features.similarity.command import similarity as similarity
    from scorecheck.features.stability.command import stability as stability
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
