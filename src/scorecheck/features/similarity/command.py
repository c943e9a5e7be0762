"""The command `similarity`."""

from typing import Unpack

from scorecheck.core.options import Common, Input, noting, options_of
from scorecheck.core.result import Result
from scorecheck.features.similarity import similarity as likeness
from scorecheck.io.inputs import read_fingerprinted
from scorecheck.study import prepare


def similarity(*inputs: Input, **options: Unpack[Common]) -> Result:
    """Do models make the same mistakes? Tables ``pairs`` and ``trend``, from per-item answers."""
    study = prepare(read_fingerprinted(inputs, options), options_of(options))
    return noting(likeness.similarity(study), options)
