"""The built-in templates, the MMLU presets, and templates that users write."""

from pathlib import Path
from typing import Any

from scorecheck.core.decoding import read_text
from scorecheck.core.errors import UsageError, suggest

# The same question in formats that no reader would think different.
EQUIVALENT: dict[str, dict[str, Any]] = {
    "question": {"text": "Question: {question}\n{options}\nAnswer:"},
    "plain": {"text": "{question}\n{options}\nAnswer:", "option": "{label}) {text}"},
    "capitals": {
        "text": "QUESTION: {question}\nOPTIONS:\n{options}\nANSWER:",
        "option": "({label}) {text}",
    },
    "inline": {"text": "Question: {question}\nChoices: {options}\nAnswer:", "between_options": " "},
    "lowercase": {"text": "question: {question}\n{options}\nanswer:", "labels": "a"},
    "dashes": {"text": "Question - {question}\n{options}\nAnswer -", "option": "{label} - {text}"},
    "headings": {"text": "### Question\n{question}\n{options}\n### Answer\n"},
    "short": {"text": "Q: {question}\n{options}\nAnswer:", "option": "[{label}] {text}"},
}
_OTHERS: dict[str, dict[str, Any]] = {
    "cloze": {"text": "Question: {question}\nAnswer:", "examples_end": "text"},
    "verbatim": {"text": "{question}\n{options}"},
    "steps": {
        "header": "Work step by step, with one step on each line. End with a line that holds "
        '"Answer:" and the answer.',
        "text": "Question: {question}\n{options}\nSolution:",
    },
}
_ABOUT = "The following are multiple choice questions (with answers) about "
PRESETS: dict[str, dict[str, Any]] = {
    "mmlu-original": {
        "header": _ABOUT + " {subject}.",  # two spaces, as there
        "text": "{question}\n{options}\nAnswer:",
        "rule": "letter", "shots": 5, "pick": "first", "overflow": "drop", "top": 100,
    },
    "mmlu-helm": {
        "header": _ABOUT + "{subject}.",
        "text": "Question: {question}\n{options}\nAnswer:",
        "rule": "strict", "shots": 5, "pick": "helm", "overflow": "drop", "one_token": True,
    },
    "mmlu-harness-2023": {
        "text": "Question: {question}\nChoices:\n{options}\nAnswer:",
        "examples_end": "text",
        "rule": "text", "shots": 5, "pick": "harness", "overflow": "cut",
    },
}  # fmt: skip
BUILT_IN = EQUIVALENT | _OTHERS | PRESETS


def template_from(given: Any, position: int) -> Any:
    """A template's fields, from its name or its text."""
    if not isinstance(given, str):
        return given
    if given in BUILT_IN:
        return {"name": given, **BUILT_IN[given]}
    if "{" in given:
        return {"name": f"own-{position}", "text": given}
    hint = f"{suggest(given, BUILT_IN)} Your own is a file, or text that holds {{question}}."
    raise UsageError(f"Plan field grid.templates: none is named {given!r}.", hint)


def templates_named(given: Any) -> list[Any]:
    """What ``--template`` means: also ``all``, names with commas between, or a file."""
    if isinstance(given, str) and "{" in given:
        return [given if "\n" in given else given.replace("\\n", "\n")]
    if given == "all":
        return list(EQUIVALENT)
    if not isinstance(given, str | Path) or given in BUILT_IN:
        return [given]
    if not (path := Path(given)).is_file():
        return [name.strip() for name in str(given).split(",")]
    try:
        text = read_text(path)
    except OSError as error:
        raise UsageError(f"This cannot be read ({error}).", "Check the file.", path) from None
    return [{"name": path.stem, "text": text.removesuffix("\n")}]
