"""Running readers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import msgspec
import polars as pl

from scorecheck.core.errors import InputError, NoResults
from scorecheck.data import Data
from scorecheck.io import parallel, progress
from scorecheck.io.files import limits
from scorecheck.io.files.source import Source
from scorecheck.io.options import ReadOptions
from scorecheck.io.reader import Reader

# Readers walk parsed JSON, where any field can be absent or of the wrong type.
_ILL_FORMED = (
    LookupError, TypeError, AttributeError, ValueError, ArithmeticError, msgspec.MsgspecError,
    pl.exceptions.PolarsError,
)  # fmt: skip


@dataclass
class Job:
    """One run's files and their reader."""

    reader: Reader
    sources: list[Source]

    def run(self, options: ReadOptions) -> Data | NoResults:
        main = self.sources[0]
        try:
            data = self.reader.read(self.sources, options)
        except NoResults as error:
            return error
        except RecursionError:
            raise limits.too_deep(main) from None
        except _ILL_FORMED as error:
            what = f"no field {error}" if isinstance(error, KeyError) else str(error)[:120]
            raise InputError(
                f"This looks like {self.reader.name} output, but is not laid out like it ({what}).",
                "Check that the file is unedited. If it is, please report its version.",
                main,
            ) from error
        finally:
            for source in self.sources:
                source.forget()
        if data.empty and data.models.is_empty():
            return NoResults("It holds no scores.", "Check that the run finished.", main)
        return data


def run_all(jobs: Sequence[Job], options: ReadOptions) -> list[Data | NoResults]:
    sizes = [sum(source.size for source in job.sources) for job in jobs]
    with progress.showing(sum(sizes)):
        return parallel.each([partial(job.run, options) for job in jobs], sizes)
