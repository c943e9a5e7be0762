"""``sealed:MANIFEST``: a local model whose files are checked before every use."""

from pathlib import Path
from typing import Any

from scorecheck.core.errors import InputError
from scorecheck.core.result import Caveat
from scorecheck.features.run.planning.plan import ModelSpec
from scorecheck.models.backend import Execution
from scorecheck.models.local.transformer import Transformer
from scorecheck.models.seals.manifest import read
from scorecheck.models.seals.verification import verified


class Sealed(Transformer):
    """A plan holds the seal as the model's ``revision``."""

    def __init__(self, spec: ModelSpec, execution: Execution) -> None:
        self.path, self.manifest = Path(spec.target), read(spec.target)
        if spec.revision not in (None, self.manifest.seal):
            cause = f"The plan was made with another seal ({spec.revision})."
            raise InputError(cause, "Restore that manifest, or make a new plan.", self.path)
        super().__init__(spec, execution)
        self.identity["seal"] = self.manifest.seal

    def _located(self) -> tuple[str, str]:
        return str(verified(self.manifest, self.path)), self.manifest.revision

    def _weights(self) -> Any:
        verified(self.manifest, self.path)  # again: a judge may have waited hours for its turn
        return super()._weights()

    def facts(self) -> tuple[dict[str, Any], list[Caveat]]:
        facts, notices = super().facts()
        return facts | {"seal": self.manifest.seal, "vintage": self.manifest.date}, notices
