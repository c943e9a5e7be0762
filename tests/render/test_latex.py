"""Tables as LaTeX."""

import re

import pytest
from helpers import flips, table

import scorecheck
from scorecheck.render.latex import escape

OURS = {
    "begin", "end", "caption", "centering", "smallskip", "small", "setlength", "tabcolsep",
    "toprule", "midrule", "bottomrule", "linewidth", "raggedright", "allowbreak", "usepackage",
    "endhead", "endfirsthead", "tabularnewline", "textbackslash",
    "textasciicircum", "textasciitilde", "textasciigrave",
}  # fmt: skip


def rows(tex):
    return [line.removesuffix(r" \\").split(" & ") for line in tex.split("\n") if " & " in line]


def test_a_comparison_is_a_booktabs_table(cli, tmp_path):
    flips(200, 5, 30).write_csv(tmp_path / "in.csv")
    given = ("compare", tmp_path / "in.csv", "--baseline", "base")
    assert cli(*given, "-o", tmp_path / "gap.tex").status == 0
    tex = (tmp_path / "gap.tex").read_text()
    assert tex == cli(*given, "--format", "latex").out
    assert re.findall(r"\\(top|mid|bottom)rule", tex) == ["top", "mid", "bottom"]
    head, body = rows(tex)
    assert dict(zip(head, body, strict=True))[r"gap in points (95\%)"].startswith("$-$12.5 ($-$")
    assert body[-1] == "worse"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("$5 & 10% #a_b", r"\$5 \& 10\% \#a\_b"),
        ("^^5c~", r"\textasciicircum{}\textasciicircum{}5c\textasciitilde{}"),
        ("[2pt]*", "{[}2pt{]}{*}"),  # after the end of a row, these would be its options
        ("a\nb", r"a\textbackslash{}nb"),
        ("org--name", "org-{}-name"),
        ("café 中", r"café \scorecheckchar{4E2D}{中}"),
    ],
)
def test_text_stays_text(text, message):
    assert escape(text) == message


@pytest.mark.parametrize("details", [False, True])
def test_no_name_becomes_a_command(details):
    names = ["\\input{x}\n\\bye", "a & b \\\\ 5% ^^5cbye ~"]
    result = scorecheck.audit(table(**{names[0]: [1, 0] * 10, names[1]: [1, 1, 0, 1] * 5}))
    tex = result.render("latex", details=details)
    assert set(re.findall(r"\\([a-zA-Z]+)", tex)) <= OURS
    for tabular in tex.split(r"\toprule")[1:]:
        assert len({len(row) for row in rows(tabular)}) <= 1


def test_a_blocker_travels_in_the_caption():
    data = table(base=[1] * 40, tuned=[0] * 30 + [1] * 10).with_row_index()
    data = data.with_columns(status=data["score"].replace_strict({0: "empty", 1: "ok"}))
    tex = scorecheck.compare(data.drop("index")).render("latex")
    gap, account = re.findall(r"\\caption\{(.*)\}", tex)
    for caption in (gap, account):
        assert "Not to be relied on yet: 30 of tuned's 40 replies are empty" in caption


def test_a_long_table_keeps_every_row_and_asks_for_longtable():
    result = scorecheck.scores(table(**{f"m{i}": [1] * i + [0] * (60 - i) for i in range(50)}))
    tex = result.render("latex")
    assert r"% Needs \usepackage{booktabs,longtable}" in tex
    assert {row[0] for row in rows(tex)} == {"model", *(f"m{i}" for i in range(50))}
