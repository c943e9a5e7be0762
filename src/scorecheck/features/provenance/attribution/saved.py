"""A classifier as a file: a zip of NumPy arrays, with no pickles, led by a JSON header."""

import json
import os
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from scorecheck.core.errors import InputError, check_version
from scorecheck.core.output import writing
from scorecheck.features.provenance.attribution.classifier import FOLDS, Classifier
from scorecheck.features.provenance.attribution.stylometry import StyleVocabulary

FORMAT = 1
_HEADER = "scorecheck-classifier.json"


def is_saved(source: object) -> bool:
    if not (isinstance(source, str | os.PathLike) and os.path.isfile(source)):  # noqa: PTH113
        return False
    if not os.access(source, os.R_OK):
        return False
    with Path(source).open("rb") as file:
        return file.read(30 + len(_HEADER))[30:] == _HEADER.encode()


def save(classifier: Classifier, path: str | os.PathLike[str]) -> None:
    parts = {
        field.name: getattr(owner, field.name)
        for owner in (classifier, classifier.vocabulary)
        for field in fields(owner)
        if field.name != "vocabulary"
    }
    arrays = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
    header = {"format": FORMAT} | {name: parts[name] for name in parts if name not in arrays}
    with writing([Path(path)]) as (draft,), zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Classifier:
    try:
        with np.load(path, allow_pickle=False) as archive:
            header = json.loads(archive[_HEADER])
            check_version("classifier", header["format"], FORMAT, path)

            def parts(kind: Any) -> dict[str, Any]:
                names = (field.name for field in fields(kind) if field.name != "vocabulary")
                return {n: header[n] if n in header else archive[n] for n in names}

            found = Classifier(
                vocabulary=StyleVocabulary(**parts(StyleVocabulary)), **parts(Classifier)
            )
        if found.weights.shape != (FOLDS, len(found.vocabulary.marks), len(found.models)):
            raise ValueError("its parts differ in size")
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, OSError) as error:
        cause = f"This is not a whole classifier ({error})."
        raise InputError(cause, "Make it again with --save.", path) from None
    return found
