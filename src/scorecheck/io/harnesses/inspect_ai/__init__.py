"""Inspect logs: ``.eval`` archives and ``.json`` documents."""

import re
from collections.abc import Iterator
from typing import Any, TypedDict

import msgspec

from scorecheck.core.errors import InputError
from scorecheck.data import Data
from scorecheck.io.files import jsonl, limits
from scorecheck.io.files.document import Document
from scorecheck.io.files.source import Source
from scorecheck.io.harnesses.configuration import Json
from scorecheck.io.harnesses.inspect_ai.run import WATCHED, Run, Sample
from scorecheck.io.log import Log
from scorecheck.io.options import ReadOptions
from scorecheck.io.reader import Reader

_SAMPLE = re.compile(r"samples/.*_epoch_\d+(\.json|/sample\.json)", re.DOTALL)


class _Event(TypedDict, total=False):
    event: Any
    type: Any
    name: Any
    id: Any
    parent_id: Any
    span_id: Any
    model: Any


class _Watched(Sample, total=False):
    events: list[_Event] | None


class _Header(TypedDict, total=False):
    status: Any
    eval: Any
    plan: Any
    results: Any


def _matches(source: Source) -> bool:
    if source.head.startswith(b"PK\x03\x04"):
        return source.suffix == ".eval" or b"_journal/" in source.head or b"_epoch_" in source.head
    return source.has("eval", "task") and bool(re.search(r'"eval"\s*:\s*\{', source.start))


def _read(source: Source, options: ReadOptions) -> Data:
    header: dict[str, Any] = {}
    zipped = source.head.startswith(b"PK")
    run = Run(Log(source, options, harness="Inspect", model="", run=source.name), header)
    for sample in (_from_archive if zipped else _from_document)(source, header):
        run.add(sample)
    return run.finish()


def _from_archive(source: Source, header: dict[str, Any]) -> Iterator[Json]:
    from scorecheck.io.files.archive import Archive

    def member(name: str, decoder: msgspec.json.Decoder[Any]) -> Any:
        try:
            return jsonl.decode(archive.read(name), decoder)
        except RecursionError:
            raise limits.too_deep(source) from None
        except (ValueError, msgspec.DecodeError) as error:
            where = f"{source}, member {name}"
            raise InputError(
                f"This is not valid JSON ({error}).", "Fetch it again.", where
            ) from None

    with source.seekable() as file:
        archive = Archive(source, file)
        samples = [name for name in archive.members if _SAMPLE.fullmatch(name)]
        if archive.cut:
            source.cut_off(len(samples))
        start = next(
            (n for n in ("header.json", "_journal/start.json") if n in archive.members), ""
        )
        if not start:
            raise InputError("The archive holds no Inspect header.", "Check the file.", source)
        header.update({"status": "started"}, **member(start, msgspec.json.Decoder(_Header)))
        watched, plain = msgspec.json.Decoder(_Watched), msgspec.json.Decoder(Sample)
        for index, name in enumerate(samples):
            sample = member(name, watched if index < WATCHED else plain)
            if (metadata := name.replace("/sample.json", "/metadata.json")) != name and (
                metadata in archive.members
            ):
                sample["metadata"] = member(metadata, jsonl.ANY)
            yield sample


def _from_document(source: Source, header: dict[str, Any]) -> Iterator[Json]:
    early = []  # only where the keys were reordered
    with Document(source) as document:
        for key in document.keys():  # noqa: SIM118
            if key == "samples" and "eval" in header:
                yield from document.elements()
            elif key == "samples":
                early = list(document.elements())
            else:
                header[key] = document.value()
    yield from early


READER = Reader("Inspect", _matches, _read)
