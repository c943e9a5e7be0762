"""Tables that were set for reading: in Markdown or LaTeX, in boxes, or aligned with spaces."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile

import polars as pl

from scorecheck.core.errors import InputError
from scorecheck.core.wording import listing
from scorecheck.io.checks import skipped_files
from scorecheck.io.files.source import Source
from scorecheck.io.tabular import delimited, latex, names
from scorecheck.io.tabular.headings import has_figure
from scorecheck.io.tabular.sheet import TICKS, Sheet, filled, from_rows, header_index

Rows = dict[int, list[str]]  # by the line that each is on

_DOCUMENTS = (".md", ".markdown", ".rst", ".tex")
_BAR = re.compile(r"(?<!\\)[|│┃║┆]")
_RULE = re.compile(r"(?=.*[-=\u2500-\u257f])[-=+:|\s\u2500-\u257f]{3,}")
_PARTING = r"\s*(```.*)?$|#+ (?!.*(\||\S  +\S))"  # a blank line, a fence or a heading
_ABOUT = re.compile(r"(?i)architecture|[#\w. ]*\bparam(eter)?s( \(\w\))?|context (length|window)")
# A row that a reply's own line breaks have split. Rules take its lines' places, to keep numbers.
_BROKEN_ROW = re.compile(r"(?m)^\|.*[^|\s][ \t]*(\n(?!\|).*(?<!\|)){0,100}?\n(?!\|).*\|[ \t]*$")
_GAP = re.compile(r"\s{2,}")
_MARKUP = [
    (r"<sup>\s*(±[^<]*)</sup>", r" \1"),
    (r"(?<=\d)\s*<sub>\s*([-+]?[\d.]+)\s*</sub>", r" (\1)"),
    (r"(?<=\d)<sup>.*?</sup>(?=\W*$)(?<![a-zA-Z])", "*"),
    (r"!\[[^\]]*\]\([^)]*\)|<sup>.*?</sup>|\[\^\w+\]|[🥇🥈🥉🏆]", ""),
    (r"\[((?:[^\[\]]|\[[^\]]*\])*)\]\((?:[^()]|\([^)]*\))*\)", r"\1"),
    (r"<br\s*/?>", " "),
    (r"</?(?:a|b|i|u|em|strong|ins|span|sub|small|code|font|div|p|img|center|mark)\b[^>]*>", ""),
    (r"(?<!\\)(\*\*|`+)(.+?)\1", r"\2"),
    (r"(?<![\w\\*])(\*|__?)(?=\S)(.+?)\1(?!\w)", r"\2"),
    (r"\\([|*_#\[\]])", r"\1"),
    (r":(white|heavy)_check_mark:", "✓"),
    (r":x:", "✗"),
]


@dataclass
class Table:
    format: str
    rows: Rows
    title: str  # the heading or caption that it stands under
    notes: str  # what is said of it


def _plain(cell: str) -> str:
    cell = re.sub(r"[\d.]*\$[^$]*[\\_^][^$]*\$", lambda maths: latex.plain(maths[0]), cell)
    for pattern, shown in _MARKUP:
        cell = re.sub(pattern, shown, cell)
    return " ".join(html.unescape(cell).split())


def _barred(lines: dict[int, str]) -> Rows:
    """The bar at either end of a row is optional."""
    ends = rf"^{_BAR.pattern}|{_BAR.pattern}$"
    return {n: _BAR.split(re.sub(ends, "", line.strip())) for n, line in lines.items()}


def _aligned(lines: dict[int, str]) -> Rows:
    """Cells are set off by two spaces, or else by where they stand, or else by one space."""
    rows = {number: _GAP.split(line.strip()) for number, line in lines.items()}
    if len({len(row) for row in rows.values()}) == 1:
        return rows
    width = max(map(len, lines.values()))
    ink = "".join(
        "x" if "".join(column).strip() else " "
        for column in zip(*(line.ljust(width) for line in lines.values()), strict=True)
    )
    spans = [span.span() for span in re.finditer(r"x+( x+)*", ink)]
    most = max(map(len, rows.values()))
    if len(spans) >= most:
        return {number: [line[a:b] for a, b in spans] for number, line in lines.items()}
    words = {number: line.strip().rsplit(None, most - 1) for number, line in lines.items()}
    rows = {number: row if len(row) == most else words[number] for number, row in rows.items()}
    return rows if all(len(row) == most for row in rows.values()) else {}


def _rows(block: list[tuple[int, str]], *, document: bool) -> tuple[str, Rows]:
    """The table, if any, in some lines that have no blank one among them."""
    lines = {number: line for number, line in block if not _RULE.fullmatch(line)}
    barred = {number: line for number, line in lines.items() if _BAR.search(line)}
    if len(barred) > 1:
        ruled = any(_RULE.fullmatch(line) for _, line in block)
        edged = all(_BAR.match(line.strip()) for line in barred.values())
        return "Markdown", _barred(barred) if ruled or edged or document else {}
    gapped = [number for number, line in lines.items() if _GAP.search(line.strip())]
    words = {number: line.split() for number, line in lines.items()}
    if not (gapped or document) and len({*map(len, words.values())}) == 1:  # single spaces
        ends = [has_figure(row[-1]) and not re.search("[,;]", row[0]) for row in words.values()]
        return "aligned text", words if ends[2:] and all(ends[1:]) else {}
    if len(gapped) < 2 or re.match(r"\s*([-*+>]|\d+\.) \S|.*[,;]\s\s", lines[gapped[0]]):
        return "", {}
    last = max(n for n, line in lines.items() if n in gapped or has_figure(line.split()[-1]))
    return "aligned text", _aligned({n: s for n, s in lines.items() if gapped[0] <= n <= last})


def _tables(text: str, *, document: bool) -> Iterator[Table]:
    if found := [Table("LaTeX", rows, said, said) for rows, said in latex.tables(text)]:
        yield from found
        return
    text = re.sub(r"(?s)<!--.*?-->", lambda unseen: "\n" * unseen[0].count("\n"), text)
    text = _BROKEN_ROW.sub(
        lambda row: row[0].replace("\n", " ") + "\n|-|" * row[0].count("\n"), text
    )
    lines = re.sub(r"\x1b\[[\d;]*m", "", text).expandtabs().split("\n")
    title = ""
    for _, run in groupby(enumerate(lines, 1), lambda pair: bool(re.match(_PARTING, pair[1]))):
        block = list(run)
        if re.match(_PARTING, block[0][1]):
            headings = [line.strip("# ") for _, line in block if line.startswith("#")]
            title = _plain(headings[-1]) if headings else title
            continue
        format, rows = _rows(block, document=document)
        if rows:
            near = lines[max(0, min(rows) - 5) : min(rows) - 1] + lines[max(rows) : max(rows) + 4]
            notes = " ".join(line for line in near if re.search(r"±|\+/-|\\pm|parenthes", line))
            rows = {number: [*map(_plain, row)] for number, row in rows.items()}
            yield Table(format, rows, title, notes)


def _of_results(source: Source) -> list[Table]:
    """The tables that have figures beneath a header."""
    text = re.sub(r"\r\n?", "\n", source.text())
    return [
        table
        for table in _tables(text, document=source.suffix in _DOCUMENTS)
        if (rows := [row for row in table.rows.values() if filled(row)])
        and header_index(rows) is not None
        and any(has_figure(cell) for row in rows[1:] for cell in row[1:])
    ]


def holds_tables(source: Source) -> bool:
    """Only a file that the user names is looked in: a folder's README is none of its results."""
    if not source.by_name or source.size > delimited.LARGE:
        return False
    if source.suffix not in _DOCUMENTS:
        # The replies in a CSV file may well hold tables of their own.
        delimiter = delimited.dialect(source.start)
        header = (line.split(delimiter) for line in source.start.splitlines()[:5])
        known = delimiter and any(names.known(row) for row in header)
        if delimiter in (",", ";", "\t") and (known or source.suffix in (".csv", ".tsv")):
            return False
    return bool(_of_results(source))


def _sheet(table: Table, label: str, name: str) -> Sheet:
    width = max(map(len, table.rows.values()))
    ticked = any(cell in TICKS for row in table.rows.values() for cell in row)
    # A lone label heads a group of rows, unless its blanks are the opposite of ticks.
    rows = {
        line: row
        for line, row in table.rows.items()
        if filled(row) > 1 or (filled(row) and len(row) == width and (ticked or width == 2))
    }
    worded = [*takewhile(lambda row: not any(map(has_figure, row[1:])), rows.values())]
    start = min(header_index([*rows.values()]) or 0, max(len(worded) - 1, 0))
    # Where each column is a model, the first rows may describe it.
    facts = {
        line: fact
        for line in [*rows][start + 1 :]
        if (fact := next(filter(_ABOUT.fullmatch, rows[line][:2]), None))
    }
    rows = {line: row for line, row in rows.items() if line not in facts}
    sheet = from_rows([*rows.values()], [*rows], label, name, table.format, start)
    if facts:
        sheet.guesses.append(f"no scores are taken from {listing([*map(repr, facts.values())])}")
    sheet.place["sheet"], sheet.notes = name, f"{sheet.notes} {table.notes}"
    return sheet


def sheets(source: Source) -> Iterator[Sheet]:
    """Several tables are like a workbook's sheets, each named by its heading."""
    tables = _of_results(source)
    if len(tables) == 1:
        yield _sheet(tables[0], source.label, source.stem)
        return
    titles, unread = [table.title for table in tables], 0
    for number, table in enumerate(tables, 1):
        titled = 0 < len(table.title) < 60 and titles.count(table.title) == 1
        name = table.title if titled else f"table {number}"
        try:
            sheet = _sheet(table, f"{source}, {repr(name) if titled else name}", name)
        except InputError as error:
            unread += 1
            if unread == len(tables):
                raise
            reason = f"{error.where} was not read. {error.cause}"
            source.notices.append(skipped_files(reason, error.hint, meant_as_data=True))
            continue
        sheet.among_others = True
        roles = {*map(names.role, sheet.columns)}
        if titled and roles >= {"model", "score"} and not roles & {"benchmark", "item"}:
            sheet.frame = sheet.frame.with_columns(benchmark=pl.lit(name))
            sheet.guesses.append("the benchmark is named after the table's heading")
        yield sheet
