"""An evaluation card: the audit as plain Markdown, to paste into a model card or a paper."""

import re

from scorecheck.core import wording
from scorecheck.core.result import Result
from scorecheck.core.version import VERSION
from scorecheck.render.markdown import escape, paragraph, statuses, table, verdict
from scorecheck.render.view import lead, view
from scorecheck.render.waterfall import waterfall

ROWS, FILES = 40, 200


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return "\n".join([fence + language, *map(wording.plain, text.split("\n")), fence])


def render(result: Result) -> str:
    """``result`` is an audit that has table ``inputs`` and the setting ``command``."""
    blocks = ["## Evaluation card", *verdict(result)]
    if account := waterfall(result):
        blocks += [f"### {escape(account.title)}", *table(account.view())]
    scores = next((each for each in result.sections[1:] if each.analysis == "scores"), None)
    scores = None if result.sections[0].analysis == "rank" else scores  # which gives them too
    for section, shown in filter(None, (lead(result), lead(scores) if scores else None)):
        blocks += [
            f"### {escape(shown.title)}",
            *table(view(section, shown, brief=True, most=ROWS)),
        ]
    for name in ("questions", "checklist", "policy"):
        if own := result.tables.get(name):
            blocks += [f"### {own.title}", statuses(own)]
            if name == "checklist":
                blocks.append("A declared point rests on the author's word alone.")
    if result.caveats:
        lines = [f"- {c.severity.title()}: {escape(c.message)}" for c in result.caveats]
        blocks += ["### Caveats", "\n".join(lines)]
    blocks += ["### Method", paragraph(result.sections[0].method)]
    files = result.tables["inputs"].rows
    sums = [f"{row['sha256'] or '(not hashed)'}  {wording.plain(row['file'])}" for row in files]
    rest = f"{len(files) - FILES:,} more are in table `inputs` of the JSON result."
    blocks += [
        "### To regenerate it",
        f"With scorecheck {VERSION}:",
        fenced(wording.plain(result.settings["command"]), "sh"),
        "SHA-256 of the inputs, which `sha256sum --check` reads:",
        fenced("\n".join(sums[:FILES])),
        rest if len(files) > FILES else "",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
