"""What an audit may ask of any analysis of provenance."""

from dataclasses import dataclass
from typing import ClassVar

from scorecheck.core.checks import Facts
from scorecheck.data.model_names import Kinship


@dataclass(frozen=True, eq=False)
class Provenance(Facts):
    needs: ClassVar[str] = "texts"

    @property
    def kinship(self) -> Kinship:
        """The pairs of models that were found to be kin."""
        return frozenset()
