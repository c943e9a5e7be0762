"""Terminal text: one screen, 80 columns, and no meaning carried by colour."""

import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace

from scorecheck.core import wording
from scorecheck.core.result import Caveat, Result, Table
from scorecheck.render.view import View, lead, view

WIDTH, HEIGHT, ROWS = 80, 24, 10
AUDIT_HEIGHT = 26  # only beyond this does an audit fold its findings away
# What was guessed or left out while reading is never folded away.
_ALWAYS = (
    "guessed", "skipped_files", "cut_off", "assumed_direction", "lower_is_better", "clustered",
    "run_effect",
)  # fmt: skip
# Nor are failures and missing replies, once there are enough of them for a warning.
_FAILURES = ("errors", "own_failures", "incomplete_run")


def render(result: Result, *, details: bool) -> str:
    """Where the rest of the screen is full, the table gives way."""
    if "questions" in result.tables and result.sections:
        return _audit(result, details)
    screens = (_screen(result, details, rows) for rows in (ROWS, 8, 6, 4))
    first = next(screens)
    if details or first.count("\n") < HEIGHT:
        return first
    return next((screen for screen in screens if screen.count("\n") < HEIGHT), first)


def _audit(result: Result, details: bool) -> str:
    """The verdict and the next steps lead. The table, and then the findings, give way."""
    opening = [_wrap(result.headline, "", ""), _gate(result), _steps(result)]
    if details:
        findings = [line for finding in result.findings for line in _wrap(finding)]
        own = replace(result, sections=(), method="")
        rest = [each for section in result.sections for each in _details(section, titled=True)]
        return _joined([*opening, *_details(own), findings, _every_caveat(result), *rest])
    if any("upper bound" in step for step in result.next):  # which a finding would only repeat
        result = replace(
            result, findings=tuple(f for f in result.findings if "upper bound" not in f)
        )
    found, questions, total = lead(result), _questions(result), len(result.findings)
    sizes = [(rows, total) for rows in (ROWS, 6, 4)] + [(4, n) for n in range(total, 0, -1)]
    for rows, told in sizes:
        table = _table(view(*found, brief=True, most=rows), elide=True) if found else []
        said = [line for finding in result.findings[:told] for line in _wrap(finding)]
        more = [wording.count(total - told, "more finding")] * (told < total)
        room = HEIGHT - _joined([*opening, table, questions, said]).count("\n") - 2
        screen = _joined([*opening, table, questions, said + _caveats(result, room, more)])
        if screen.count("\n") < (HEIGHT if rows > 4 else AUDIT_HEIGHT):
            break
    return screen


def _questions(result: Result) -> list[str]:
    lines = []
    for status, label in (("concern", "Concern"), ("unknown", "Unknown"), ("ok", "No concern")):
        own = [row for row in result.tables["questions"] if row["status"] == status]
        if asked := [row["question"] for row in sorted(own, key=lambda row: row["priority"] or 0)]:
            lines += _wrap(" ".join(asked), f"  {label + ':':12}", " " * 14)
    return lines


def _steps(result: Result) -> list[str]:
    labels = ("  Next: ", *["  Then: "] * len(result.next))
    pairs = zip(result.next, labels, strict=False)
    return [line for step, label in pairs for line in _wrap(step, label, " " * 8)]


def _gate(result: Result) -> list[str]:
    if not (gate := result.gate):
        return []
    return _wrap(f"{'PASS' if gate.passed else 'FAIL'} ({gate.asked_by}): {gate.reason}")


def _joined(blocks: Sequence[list[str]]) -> str:
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _screen(result: Result, details: bool, rows: int) -> str:
    blocks = [_wrap(result.headline, "", "")]
    if details:
        blocks += _details(result)
    elif found := lead(result):
        blocks.append(_table(view(*found, brief=True, most=rows), elide=True))
    findings = [line for finding in result.findings for line in _wrap(finding)]
    closing = [line for step in result.next for line in _wrap(f"Next: {step}")]
    closing += _gate(result)
    room = HEIGHT - sum(len(block) + 1 for block in (*blocks, findings, closing) if block)
    caveats = _every_caveat(result) if details else _caveats(result, room)
    return _joined([*blocks, findings, caveats, closing])


def _details(result: Result, *, titled: bool = False) -> Iterator[list[str]]:
    for section in result.sections:
        yield from _details(section, titled=True)
    if titled:
        yield _wrap(f"{result.analysis.upper()}: {result.headline}", "", "")
    for table in (table for table in result.tables.values() if table.rows):
        if {"status", "evidence"} <= {column.name for column in table.columns}:
            yield [f"  {table.title}", *_statuses(table)]
            continue
        shown = view(result, table, brief=False, most=None)
        for index, part in enumerate(_in_parts(shown)):
            yield [f"  {shown.title}{', continued' * (index > 0)}", *_table(part, elide=False)]
    if result.method and not result.sections:
        yield _wrap(f"Method: {result.method}")


def _statuses(table: Table) -> Iterator[str]:
    """Rows of sentences, as a list. A command stays on one line, to be copied."""
    for row in table:
        yield from _wrap(f"[{row['status'].replace('_', ' ')}] {row[table.columns[0].name]}")
        yield from _wrap(row["evidence"], "      ", "      ")
        yield from [f"      $ {wording.plain(row.get('next') or '')}"] * bool(row.get("next"))


def _in_parts(shown: View) -> Iterator[View]:
    """A wide table as several narrow ones, each of which repeats the columns that name a row."""
    widths = _widths([shown.headers, *shown.rows])
    keys = [i for i, c in enumerate(shown.columns) if c.brief and c.meaning in ("model", "label")]
    keys = keys or [0]
    room = max(WIDTH - 2 - sum(min(widths[i], 22) + 2 for i in keys), 24)
    parts: list[list[int]] = [[]]
    for index in (i for i in range(len(widths)) if i not in keys):
        if parts[-1] and sum(min(widths[i], 30) + 2 for i in (*parts[-1], index)) > room:
            parts.append([])
        parts[-1].append(index)
    for number, part in enumerate(parts):
        yield _keep(shown, sorted([*keys, *part]), caption=number == 0)


def _keep(shown: View, columns: Sequence[int], *, caption: bool = True) -> View:
    return View(
        shown.title,
        shown.caption * caption,
        [shown.columns[i] for i in columns],
        [shown.headers[i] for i in columns],
        [[row[i] for i in columns] for row in shown.rows],
        shown.hidden,
    )


def _caveats(result: Result, room: int, more: Sequence[str] = ()) -> list[str]:
    lines: list[str] = []
    folded: list[str] = []
    for position, caveat in enumerate(result.caveats):
        if position == 0 and caveat.severity == "blocker":
            continue  # it is the headline
        own = _caveat(caveat)
        vital = caveat.severity == "blocker" or caveat.code in _ALWAYS
        vital |= caveat.severity == "warning" and caveat.code in _FAILURES
        first_warning = not lines and caveat.severity == "warning"
        if vital or first_warning or (not folded and len(lines) + len(own) < room):
            lines += own
        else:
            folded.append(caveat.code)
    folded = [*more, *folded]
    return lines + (_wrap(f"Also, in --details: {', '.join(folded)}.") if folded else [])


def _caveat(caveat: Caveat) -> list[str]:
    return _wrap(f"{caveat.severity.title()} [{caveat.code}]: {caveat.message}", "  ", "    ")


def _every_caveat(result: Result) -> list[str]:
    lines = []
    for caveat in result.caveats:
        lines += _caveat(caveat)
        for example in caveat.examples:
            lines += _wrap(example, "    - ", "      ")
        lines += _wrap(caveat.remedy, "    Remedy: ", "      ")
    return lines


def _table(shown: View, *, elide: bool) -> list[str]:
    def total(widths: Sequence[int]) -> int:
        return sum(widths) + 2 * len(widths)

    widths = _widths([shown.headers, *shown.rows])
    for spare in ("score", "count") if elide else ():  # what a narrow screen can do without
        extra = [
            i
            for i, column in enumerate(shown.columns)
            if column.meaning == spare and (column.names or column.name == "n")
        ]
        if total(widths) > WIDTH and extra:
            shown = _keep(shown, [i for i in range(len(widths)) if i not in extra])
            widths = _widths([shown.headers, *shown.rows])
    flexible = [
        i for i, c in enumerate(shown.columns) if c.meaning in ("model", "label", "text", "parent")
    ]
    while total(widths) > WIDTH and flexible and max(widths[i] for i in flexible) > 4:
        widths[max(flexible, key=lambda i: widths[i])] -= 1

    rows = [shown.headers, *shown.rows]
    columns = [list(column) for column in zip(*rows, strict=True)]
    for index, column in enumerate(columns):
        shorter = [_elide(cell, widths[index]) for cell in column]
        if elide and len(set(shorter)) == len(set(column)):  # otherwise they are wrapped
            columns[index] = shorter
    lines = _wrap(shown.caption)
    for row in zip(*columns, strict=True):
        pieces = [_split(cell, width) for cell, width in zip(row, widths, strict=True)]
        for depth in range(max(map(len, pieces))):
            cells = [piece[depth] if depth < len(piece) else "" for piece in pieces]
            padded = [
                " " * (width - _width(cell)) + cell
                if right
                else cell + " " * (width - _width(cell))
                for cell, width, right in zip(cells, widths, shown.numeric, strict=True)
            ]
            lines.append(("  " + "  ".join(padded)).rstrip())
    if shown.hidden:
        lines.append(f"  ({wording.count(shown.hidden, 'more row')} in --details)")
    return lines


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(_width, column)) for column in zip(*rows, strict=True)]


def _split(text: str, width: int) -> list[str]:
    if _width(text) <= width:
        return [text]
    pieces = [""]
    for character in text:
        if _width(pieces[-1] + character) > width:
            pieces.append("")
        pieces[-1] += character
    return pieces


def _elide(text: str, width: int) -> str:
    """Model names differ most at their ends, so the middle goes."""
    if _width(text) <= width:
        return text
    head = (width - 2) // 3
    return (
        _split(text, max(head, 2))[0] + ".." + _split(text[::-1], max(width - 2 - head, 2))[0][::-1]
    )


def _wrap(text: str, first: str = "  ", rest: str = "  ") -> list[str]:
    text = wording.plain(text)
    width = WIDTH * len(text) // max(_width(text), len(text), 1) or WIDTH
    return textwrap.wrap(
        text, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
