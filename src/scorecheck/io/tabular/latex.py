"""LaTeX's tabular environments, as rows of plain text."""

import re
from collections.abc import Iterator

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*\}"  # four braces deep
_OPTION = r"(?:\[[^\]]*\])?"
_TABLE = re.compile(
    rf"\\begin\{{(tabular[*xy]?|longtable|tblr|NiceTabular)\}}(?:\s*{_OPTION}{_GROUP})"
    rf"(?:{_OPTION}{_GROUP})?(.*?)\\end\{{\1\}}",
    re.DOTALL,
)
# A table within a cell, which only breaks its lines.
_INNER = re.compile(
    r"\\begin\{tabular\}(?:\[\w\])?\{(?:@\{\})?\w(?:@\{\})?\}([^&]*?)\\end\{tabular\}"
)
_CAPTION = re.compile(rf"\\caption{_OPTION}({_GROUP})")
_UNSEEN = re.compile(
    rf"\\(?:cmidrule{_OPTION}(?:\(\w*\))?|c(?:dash)?line|hhline|Xhline|(?:row|cell|text)?color"
    r"|colorbox|cite\w*|footnote|tnote|textsuperscript|label|ref|[hv]space\*?|[hv]?phantom|href"
    rf"|rotatebox|scalebox|raisebox|parbox|noalign|caption|includegraphics)(?:{_OPTION}){{2}}{_GROUP}"
    rf"|\\(?:multirow\*?|rule|fontsize|resizebox)(?:{_OPTION}(?:{_GROUP}|\*)){{2}}{_OPTION}"
    rf"|\\specialrule(?:{_GROUP}){{3}}"
    rf"|\\(?:(?:top|mid|bottom)rule|addlinespace|hdashline|footnotemark|makecell|shortstack){_OPTION}"
)
_SIGNS = {
    "pm": "±", "textpm": "±", "uparrow": "↑", "downarrow": "↓", "dag": "†", "dagger": "†",
    "ddag": "‡", "ddagger": "‡", "ast": "*", "star": "*", "times": "\u00d7", "checkmark": "✓",
    "cmark": "✓", "xmark": "✗", "sim": "≈", "approx": "≈", "leq": "≤", "geq": "≥", "Delta": "Δ",
    "quad": " ", "textendash": "-", "textemdash": "-",
}  # fmt: skip
_STYLE = re.compile(
    r"(text|math)\w+|bf|it|em|rm|tt|sc|sf|(bf|md)series|(it|sc)shape|boldmath|tiny|small|large"
    r"|\w+size|hline|centering|ragged\w+|selectfont|xspace|end\w*(head|foot)|\w+style|left|right"
)
_ESCAPED = {"&": "\ue000", "_": "\ue001", "$": "\ue002"}  # kept apart from those that are markup


def plain(cell: str) -> str:
    """What a cell shows. The author's own macro, such as ``\\ours``, stands for its name."""

    def shown(command: re.Match[str]) -> str:
        name, argument = command.groups()
        return _SIGNS.get(name) or ("" if argument or _STYLE.fullmatch(name) else name)

    cell = re.sub(r"\\([&_$])", lambda sign: _ESCAPED[sign[1]], _UNSEEN.sub("", cell))
    cell = cell.replace(r"\ding{51}", "✓").replace(r"\ding{55}", "✗")
    cell = re.sub(r"\\[\\,;:! ]|~", " ", cell).replace(r"\textsubscript", "_")
    # An unknown macro straight after a figure holds its error or its change: 85.2\std{1.1}.
    cell = re.sub(r"(?<=[\d}])\s*\\(?!text|math|pm)[a-zA-Z]+(?=\{[-+]?[\d.]+\})", "_", cell)
    cell = re.sub(r"\\([a-zA-Z]+)(?=(\{[^}])?)", shown, cell)
    cell = re.sub(rf"(?<=[\d%}}$])\s*\$?_({_GROUP})", _subscript, cell)
    cell = re.sub(rf"\^({_GROUP}|.)", lambda mark: "*" * bool(re.match(r"[\W\d]+\^", cell)), cell)
    cell = re.sub(r"[{}$\\]", "", cell).replace("---", "-")
    return " ".join(cell.translate({ord(v): k for k, v in _ESCAPED.items()}).split())


def _subscript(found: re.Match[str]) -> str:
    inner = re.sub(r"[{}$()]", "", found[1]).strip()
    return f" {inner}" if inner.startswith("±") else f" ({inner})"


def _cells(row: str) -> list[str]:
    """A heading over several columns stands in each of them. One that fills its row stands once."""
    cells, parts = [], re.split(r"(?<!\\)&", row)
    for part in parts:
        span = re.search(rf"\\multicolumn\s*\{{(\d{{1,3}})\}}\s*{_GROUP}", part)
        cell = plain(part.replace(span[0], "") if span else part)
        cells += [cell] * (int(span[1]) if span and parts[1:] else 1)
    return cells


def tables(text: str) -> Iterator[tuple[dict[int, list[str]], str]]:
    """Each table's rows, by the line that they are on, and its caption."""
    text = re.sub(r"(?<!\\)((?:\\\\)*)%.*", r"\1", text)
    text = _INNER.sub(lambda inner: f"{{{inner[1]}}}", text)
    for table in _TABLE.finditer(text):
        rows: dict[int, list[str]] = {}
        line = text.count("\n", 0, table.start(2)) + 1
        body = re.sub(_GROUP, lambda group: group[0].replace("\\\\", " "), table[2])
        spans: dict[int, tuple[int, str]] = {}  # by column: the row that a \multirow ends before
        for at, row in enumerate(re.split(r"(?:\\\\|\\tabularnewline)(?:\[[-\d.]+\w+\])?", body)):
            cells = _cells(row)
            for column, part in enumerate(re.split(r"(?<!\\)&", row)):
                if down := re.search(rf"\\multirow\*?{_OPTION}\{{(\d+)\}}", part):
                    if r"\multicolumn" not in row[: row.index(part)]:
                        spans[column] = at + int(down[1]), cells[column]
                elif not cells[column] and at < spans.get(column, (0, ""))[0]:
                    cells[column] = spans[column][1]
            own = line + row.partition("&")[0].count("\n")
            rows[max(own, max(rows, default=0) + 1)] = cells
            line += row.count("\n")
        before = re.split(r"\\(?:begin|end)\{table\*?\}|\\end\{tabular", text[: table.start()])[-1]
        after = re.split(r"\\(?:begin|end)\{tab(?:le\*?\}|ular)", text[table.end() :], maxsplit=1)[
            0
        ]
        caption = _CAPTION.search(before + table[0] + after)
        yield rows, plain(caption[1]) if caption else ""
