"""Probes that were collected earlier, by scorecheck or by anything else."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from scorecheck.core.errors import InputError, UsageError, check_version
from scorecheck.core.options import options_of
from scorecheck.data.probes import FORMAT, MARK, Probe
from scorecheck.io.inputs import read_inputs
from scorecheck.io.kinds import is_folder, kind_of
from scorecheck.io.question_rows import Rows, as_json, rows_of
from scorecheck.io.tabular.records import as_cell
from scorecheck.study import Study, prepare

_FIELDS = Probe.__struct_fields__
_LISTS = ("logprobs", "means", "deviations", "order")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_HINT = "docs/probes.md lists the columns."


def read_collected(
    sources: Sequence[Any], shared: Mapping[str, Any], asking: Sequence[str] = ()
) -> tuple[list[Probe], Study | None]:
    """The probes among some inputs, and the results among them.

    ``asking`` names the options that were given and are only for asking a model.
    """
    options = options_of(shared)
    found = [probes_in(source, shared.get("column") or {}) for source in sources]
    rest = [source for source, own in zip(sources, found, strict=True) if own is None]
    if any(kind_of(source) == "questions" for source in rest if not is_folder(source)):
        raise UsageError("These are items, and there is no model to ask.", "Add --model NAME.")
    for name in asking:
        flag = f"--{name.replace('_', '-')}"
        raise UsageError(f"{flag} is for asking a model.", "Add --model NAME, or leave it out.")
    if len(rest) < len(sources) and (shared.get("where") or options.cluster):
        hint = "Select the rows in the table, and give it a column named cluster."
        raise UsageError("--where and --cluster do not apply to collected probes.", hint)
    study = prepare(read_inputs(rest, shared, whole=True), options) if rest else None
    return [row for own in found for row in own or ()], study


def probes_in(source: Any, column: Mapping[str, str]) -> list[Probe] | None:
    """The probes in a saved table; None if this is something else."""
    if isinstance(source, str | os.PathLike) and not Path(source).is_file():
        return None
    try:
        table = rows_of(source)
    except (InputError, UsageError):
        if str(source).endswith(".jsonl") and MARK.encode() in _head(Path(source)):
            raise
        return None
    if not {*table.columns, *column} & {MARK, "logprobs", "hidden", "shard"}:
        return None
    if "score" in table.columns and MARK not in table.columns:
        return None
    table.check_columns(column, _FIELDS)
    return [_probe(table, index, column) for index in range(len(table.rows))]


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(100)


def _probe(table: Rows, index: int, column: Mapping[str, str]) -> Probe:
    row, at = table.rows[index], table.at(index)
    check_version("probe", row.get(MARK), FORMAT, at)
    if as_cell(row.get(MARK)) not in (None, str(FORMAT)):
        raise InputError(f"{row[MARK]!r} is not a format of probes.", _HINT, at)
    own: dict[str, Any] = {}
    for name in _FIELDS:
        value = row.get(column.get(name, name))
        if value is None or value == "":
            continue
        if name in ("control", "published"):
            own[name] = _TRUTH.get(str(value).strip().lower(), value)
        else:
            own[name] = (as_json(value, at) or ()) if name in _LISTS else as_cell(value)
    if isinstance(own.get("logprobs"), list) and own["logprobs"][0] is None:
        # As servers give them: nothing comes before the first token.
        own |= {name: own[name][1:] for name in _LISTS[:3] if isinstance(own.get(name), list)}
    try:
        probe = msgspec.convert(own, Probe, strict=False)
    except msgspec.ValidationError as error:
        hint = f"Log-probabilities are numbers, none above 0. {_HINT}"
        raise InputError(f"This is not a probe ({error}).", hint, at) from None
    if fault := _fault(probe):
        raise InputError(fault, _HINT, at)
    return probe


def _fault(probe: Probe) -> str | None:
    if probe.error:
        return None
    if probe.shard is not None:
        whole = probe.logprob is not None and len(probe.order) > 1
        return None if whole else "A shard's row needs its texts as `order`, and their `logprob`."
    if not probe.text:
        return "The row has no `text`, which the text-only baseline needs."
    if {len(probe.means), len(probe.deviations)} not in ({0}, {len(probe.logprobs)}):
        return "`logprobs`, `means` and `deviations` differ in length."
    if probe.hidden and not probe.text.rstrip().endswith(probe.hidden.rstrip()):
        return "`hidden` is not the end of `text`."
    return None
