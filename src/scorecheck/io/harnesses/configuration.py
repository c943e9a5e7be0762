"""Turning a harness's configuration into settings that can be compared between runs.

Only named fields are taken, and the rest is digested, since a configuration also holds keys.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from scorecheck.core.redaction import scrub
from scorecheck.io.files.source import Source
from scorecheck.io.log import digest, figure

Json = Mapping[str, Any]

DEFAULT = "default"  # left unset, which differs from any value that another run sets
FILE_TIME = re.compile(r"_(\d{4}-\d\d-\d\dT\d\d[-:]\d\d[-:]\d\d(?:\.\d+)?)")

# Each setting's spellings among providers, in order of precedence. A dot leads into a table.
_SPELLINGS = {
    "temperature": ("temperature",),
    "top_p": ("top_p", "topP"),
    "top_k": ("top_k", "topK"),
    "stop": ("stop", "until", "stop_seqs", "stop_sequences", "stopSequences", "stop_tokens"),
    "max_tokens": (
        "max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens",
        "max_output_tokens", "maxOutputTokens", "max_tokens_to_sample", "num_predict",
    ),
    "reasoning_effort": (
        "reasoning_effort", "reasoning.effort", "effort", "output_config.effort",
        "thinkingConfig.thinkingLevel", "enable_thinking", "chat_template_kwargs.enable_thinking",
    ),
    "reasoning_tokens": (
        "reasoning_tokens", "thinking.budget_tokens", "reasoning.max_tokens", "thinking_budget",
        "thinkingConfig.thinkingBudget",
    ),
}  # fmt: skip
_NESTED = ("generationConfig", "extra_body", "passthrough", "chat_template_args")
_CONNECTION = re.compile(
    r"api_?key|(^|_)token$|secret|password|authorization|headers|base_?url|api_?host", re.IGNORECASE
)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_FOLDERS = re.compile(r"^\S*[/\\](?=[^\s/\\]+\.(txt|md|j2|jsonl?|ya?ml|csv|py|[cm]?[jt]s)(:\S+)?$)")


def decoding(*configs: Json) -> dict[str, Any]:
    """The settings for generating replies. The first of ``configs`` to give one wins."""
    tables = [t for c in configs for t in (c, *map(c.get, _NESTED)) if isinstance(t, Mapping)]
    settings = {}
    for name, spellings in _SPELLINGS.items():
        values = (_at(table, spelling) for table in tables for spelling in spellings)
        value = next((value for value in values if value not in (None, [])), None)
        settings[name] = value if name == "stop" and value else plain(value)
    return settings


def changed_decoding(config: object) -> dict[str, Any]:
    """The settings for generating replies that ``config`` does not leave at their defaults."""
    settings = decoding(config) if isinstance(config, Mapping) and config else {}
    return {name: value for name, value in settings.items() if value != DEFAULT}


def plain(value: object) -> Any:
    """One spelling of a number or a word, so that 1, 1.0 and "1" are the same setting."""
    if value is None or isinstance(value, bool):
        return DEFAULT if value is None else value
    if (amount := figure(value)) is None:
        return scrub(str(value))
    return int(amount) if amount.is_integer() else amount


def model_names(names: Iterable[object]) -> str | None:
    """Models as one readable value, without keys or folders, and in no telling order."""
    return ", ".join(sorted({scrub(_FOLDERS.sub("", str(name))) for name in names if name})) or None


def fingerprint(content: object) -> str:
    """A digest that unset options, keys, hosts, folders and memory addresses do not change."""
    return digest([_essence(content)])


def _essence(value: object) -> object:
    if isinstance(value, dict):
        kept = ((str(k), _essence(v)) for k, v in value.items() if not _CONNECTION.search(str(k)))
        return {key: each for key, each in kept if each not in (None, [], {})}
    if isinstance(value, list | tuple):
        return [_essence(each) for each in value]
    if isinstance(value, str):
        return _FOLDERS.sub("", _ADDRESS.sub("", value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _at(table: Json, spelling: str) -> Any:
    value: Any = table
    for key in spelling.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def file_time(source: Source) -> str | None:
    """The time that lm-eval and lighteval put in the name of each file of a run."""
    found = FILE_TIME.findall(source.name)
    return str(found[-1]) if found else None


def iso_time(time: str) -> str:
    return f"{time[:11]}{time[11:19].replace('-', ':')}"
