"""Tables as papers and READMEs give them: their markup, their headers and their cells."""

import pytest
import xlsxwriter
from conftest import need
from helpers import write

import scorecheck
from scorecheck import InputError
from scorecheck.core.redaction import scrub

BOARD = {("A", "MMLU", 85.2), ("A", "GSM8K", 70.1), ("B x", "MMLU", 80.2), ("B x", "GSM8K", 75.0)}
PIPES = "| Model | MMLU | GSM8K |\n|---|--:|:-:|\n| A | 85.2 | 70.1 |\n| B x | 80.2 | 75.0 |\n"


@pytest.fixture
def case(shared):
    need((folder := shared.parent / "cases/tables").is_dir(), "the shared cases are absent")
    return lambda name: folder / name


@pytest.fixture
def load(tmp_path):
    return lambda text, name="t.csv", **how: scorecheck.load(write(tmp_path / name, text), **how)


def held(data, *more):
    return set(data.scores.select("model", "benchmark", *more, "score").rows())


def right(data):
    rows = data.responses.group_by("model")
    return {model: (own["score"].sum(), own["score"].count()) for (model,), own in rows}


def notices(data):
    return " ".join(notice.message for notice in data.notices)


@pytest.mark.parametrize("name", ["markdown.md", "latex.tex", "aligned.txt"])
def test_the_same_board_in_each_markup(case, name):
    rows = {"GPT-4o": (88.7, 90.5), "Llama-3": (82.0, 93.0), "Ours": (89.1, 91.2)}
    if name == "latex.tex":
        del rows["Llama-3"]
    assert held(scorecheck.load(case(name))) == {
        (model, *pair)
        for model in rows
        for pair in zip(("MMLU", "GSM8K"), rows[model], strict=True)
    }
    assert "Ours" in scorecheck.audit(case(name)).render()


PRINTED = {
    "prose.md": "# Us\n\nFast, small, good.\n\n| Flag | Use |\n|-|-|\n| `-v` | talk |\n\nSee:\n"
    + PIPES
    + "\nThanks, all.\n<!--\n| Model | MMLU |\n|-|-|\n| old | 1.0 |\n-->\n",
    "marked.md": "**Model** | [MMLU](http://a.b/c_(d)) | GSM8K<sup>1</sup>\n-|-|-\n*Open* | |\n"
    "[`A`](a.md) | **85.2** | <u>70.1</u>[^1]\nB&nbsp;x | _80.2_ | $\\mathbf{75.0}$\n",
    "pipes.txt": PIPES,
    "pipes.csv": PIPES,
    "windows.md": PIPES.replace("\n", "\r\n"),
    "grid.rst": "+-----+----+\n| Model | MMLU | GSM8K |\n+=====+====+\n| A | 85.2 | 70.1 |\n"
    "+-----+----+\n| B x | 80.2 | 75.0 |\n+-----+----+\n",
    "box.log": "Done, at last\n┏━━━┳━━━┓\n┃ Model ┃ MMLU ┃ GSM8K ┃\n┡━━━╇━━━┩\n"
    "│ A │ \x1b[1m85.2\x1b[0m │ 70.1 │\n│ B x │ 80.2 │ 75.0 │\n└───┴───┘\n",
    "ruled.txt": "Our results\nModel  MMLU  GSM8K\n-----  ----  -----\nA      85.2   70.1\n"
    "B x    80.2   75.0\n\nThat is all.\n",
    "pandas.txt": "   Model  MMLU  GSM8K\n0      A  85.2   70.1\n1    B x  80.2   75.0\n",
    "crowded.txt": "Model  MMLU  GSM8K\nA  85.2  70.1\nB x 80.2 75.0\n",
    "paper.tex": r"""Text, 5\% of it. \begin{table}[t]\centering\resizebox{\linewidth}{!}{%
\begin{tabular}{@{}l|p{2cm}c@{}}\toprule[1pt]
\multirow{2}{*}{\textbf{Model}} & \multicolumn{2}{c}{Knowledge} \\ \cmidrule(lr){2-3}
 & \makecell[c]{MMLU} & \textsc{GSM8K}~\citep[p.~2]{cobbe_2021} \\ \midrule
\multicolumn{3}{l}{\textit{Open models}} \\
% old & 1.0 & 2.0 \\
\rowcolor{gray!10} A \cite{a} & {\bf 85.2}$^{\dagger}$ & \textcolor{red}{70.1} \\[2pt]
B~x & $80.2$ & \underline{75.0} \\ \bottomrule
\end{tabular}}\caption{Scores.}\end{table}""",
}


@pytest.mark.parametrize("name", PRINTED)
def test_markup_changes_nothing(load, name):
    assert held(load(PRINTED[name], name)) == BOARD


def test_a_blank_in_aligned_text_keeps_its_place(load):
    data = load("Model  MMLU  GSM8K\nA             70.1\nB      80.2   75.0\n", "t.txt")
    assert {("A", "GSM8K", 70.1), ("A", "MMLU", None)} <= held(data)


def test_single_spaces(load):
    assert held(load("Model MMLU\nA 85.2\nB 80.2\n", "t.txt")) == {
        ("A", "MMLU", 85.2),
        ("B", "MMLU", 80.2),
    }


def test_each_table_of_a_file_is_named_by_its_heading(load):
    table = "## {}\n| Model | Accuracy |\n|-|-|\n| A | {} |\n| B x | {} |\n"
    text = table.format("MMLU", 85.2, 80.2) + table.format("GSM8K", 70.1, 75.0)
    assert held(load(text, "README.md")) == BOARD


def test_a_readme_in_a_folder_is_not_read(tmp_path):
    write(tmp_path / "README.md", PIPES)
    write(tmp_path / "notes.tex", PRINTED["paper.tex"])
    write(tmp_path / "run.csv", "model,item,score\nm,1,1\n")
    data = scorecheck.load(tmp_path)
    assert (data.scores.height, data.responses.height) == (0, 1)
    assert "README.md" in notices(data)


@pytest.mark.parametrize("name", ["t.csv", "t.txt"])
def test_a_table_within_a_reply_is_not_the_results(load, name):
    assert right(load(f'model,item,score,output\nm,1,1,"See\n\n{PIPES}"\n', name)) == {"m": (1, 1)}


def test_a_bad_cell_is_refused_at_its_line(load):
    with pytest.raises(InputError, match=r"line 7.*'8o.2'"):
        load("# Us\n\n" + PIPES + "| C | 8o.2 | 1.0 |\n", "t.md")


def test_the_upper_row_names_the_benchmark(case):
    found = held(scorecheck.load(case("two_header_rows.csv")), "variant")
    assert len(found) == 8
    assert {("A", "MMLU", "5-shot", 90.1), ("B", "GSM8K", "0-shot", 75.0)} <= found


def test_the_upper_row_names_the_model(case):
    data = scorecheck.load(case("merged_headings.xlsx"))
    assert right(data) == {"GPT-4o": (8, 8), "Claude": (4, 8)}


TWO_ROWS = {
    "below.csv": ",MMLU,,GSM8K,\nModel,EM,F1,EM,F1\nA,1.5,2.5,3.5,4.5\n",
    "repeated.csv": "Model,MMLU,MMLU,GSM8K,GSM8K\nModel,EM,F1,EM,F1\nA,1.5,2.5,3.5,4.5\n",
    "turned.csv": "Model,EM,,F1,\n,MMLU,GSM8K,MMLU,GSM8K\nA,1.5,3.5,2.5,4.5\n",
    "t.md": "|Model|MMLU||GSM8K||\n|-|-|-|-|-|\n||EM|F1|EM|F1|\n|A|1.5|2.5|3.5|4.5|\n",
    "t.tex": r"\begin{tabular}{lcccc} \multirow{2}{*}{Model} & \multicolumn{2}{c}{MMLU} & "
    r"\multicolumn{2}{c}{GSM8K} & \multirow{2}{*}{Avg.} \\ & EM & F1 & EM & F1 & \\"
    r"A & 1.5 & 2.5 & 3.5 & 4.5 & 3.0 \end{tabular}",
}
BY_METRIC = {
    ("A", "MMLU", "EM", 1.5), ("A", "MMLU", "F1", 2.5),
    ("A", "GSM8K", "EM", 3.5), ("A", "GSM8K", "F1", 4.5),
}  # fmt: skip


@pytest.mark.parametrize("name", TWO_ROWS)
def test_two_header_rows(load, name):
    assert held(load(TWO_ROWS[name], name), "metric") == BY_METRIC


def test_headings_merged_both_ways(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for cells, heading in {"A1:A2": "Model", "B1:C1": "MMLU", "D1:E1": "GSM8K"}.items():
            sheet.merge_range(cells, heading)
        sheet.write_row("B2", ["EM", "F1"] * 2)
        sheet.write_row("A3", ["A", 1.5, 2.5, 3.5, 4.5])
    assert held(scorecheck.load(tmp_path / "t.xlsx"), "metric") == BY_METRIC


def test_a_mean_and_its_error_under_one_heading(load):
    data = load("Model,MMLU,,GSM8K,\n,mean,se,mean,se\nA,85.2,1.1,70.1,2.0\n")
    assert held(data, "se") == {("A", "MMLU", 1.1, 85.2), ("A", "GSM8K", 2.0, 70.1)}


def test_plus_or_minus_is_a_standard_error(case):
    data = scorecheck.load(case("plus_minus.csv"))
    assert {("A", "MMLU", 1.1, 85.2), ("C", "GSM8K", 1.9, 65.0)} <= held(data, "se")
    assert data.scores.height == 6
    assert "± is taken for a standard error" in notices(data)


def test_one_column_with_errors_is_read_with_the_rest(case):
    found = held(scorecheck.load(case("one_column_plus_minus.csv")), "se")
    assert len(found) == 15
    assert {("B", "MMLU", 1.2, 50.2), ("B", "MATH", None, 41.2)} <= found


def test_footnote_marks(case):
    found = held(scorecheck.load(case("footnote_marks.csv")))
    assert len(found) == 12
    assert {("A", "MMLU", 85.2), ("B", "MMLU", 80.2)} <= found


def test_a_fraction_gives_the_count(case):
    assert held(scorecheck.load(case("fractions.csv")), "n") == {
        ("Base", "MMLU", 50, 0.9), ("Ours", "MMLU", 50, 0.8),
        ("Base", "GSM8K", 50, 0.6), ("Ours", "GSM8K", 50, 0.7),
    }  # fmt: skip


def first(data):
    row = data.scores.row(0, named=True)
    return row["score"], row.get("se"), row.get("n")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("85.2 +/- 1.1", (85.2, 1.1, None)),
        ("85.2 (±1.1)", (85.2, 1.1, None)),
        ("85.2% ± 1.1%", (0.852, 0.011, None)),
        ("85,2 ± 1,1", (85.2, 1.1, None)),
        ("85.2 (1.1)", (85.2, 1.1, None)),
        ("85.2 [83.2, 86.2]", (85.2, 2.0, None)),
        ("85.2 (+3.1)", (85.2, None, None)),
        ("85.2 ↓3.1", (85.2, None, None)),
        ("85.2 (83.1)", (85.2, None, None)),
        ("85.2 (5-shot)", (85.2, None, None)),
        ("**85.2**", (85.2, None, None)),
        ("85.2²", (85.2, None, None)),
        ("85.2[a]", (85.2, None, None)),
        ("85.2 (n=200)", (85.2, None, 200)),
        ("45/50", (0.9, None, 50)),
        ("45/50 (90%)", (0.9, None, 50)),
        ("90.0% (45/50)", (0.9, None, 50)),
    ],
)
def test_a_decorated_cell(load, cell, expected):
    assert first(load(f"Model\tMMLU\tARC\nA\t{cell}\t{cell}\n")) == pytest.approx(expected)


@pytest.mark.parametrize(
    "cell",
    [
        r"85.2 $\pm$ 1.1",
        r"$85.2_{\pm 1.1}$",
        r"\textbf{85.2}$_{1.1}$",
        r"85.2{\scriptsize$\pm$1.1}",
        r"85.2\textsubscript{1.1}",
        r"85.2\std{1.1}",
        r"$\mathbf{85.2}^{*} \pm 1.1$",
    ],
)
def test_an_error_in_latex(load, cell):
    text = rf"\begin{{tabular}}{{lcc}} Model & MMLU & ARC \\ A & {cell} & 2.5 \end{{tabular}}"
    assert first(load(text, "t.tex")) == (85.2, 1.1, None)


@pytest.mark.parametrize(
    ("said", "se"),
    [
        ("± is a 95% confidence interval.", 1.0),
        ("± is the standard deviation over seeds.", 1.96),
        ("± is the standard error. Bold is outside the 95% CI.", 1.96),
        ("Elsewhere we give a 95% CI.", 1.96),
    ],
)
def test_an_error_is_narrowed_only_where_the_table_says(load, said, se):
    data = load(f"{PIPES.replace('85.2', '85.2 ± 1.96')}\n{said}\n", "t.md")
    assert first(data)[1] == pytest.approx(se, abs=1e-3)


def test_a_fraction_that_belies_its_percentage_is_refused(load):
    with pytest.raises(InputError, match="two different scores"):
        load("Model,MMLU,ARC\nA,45/50 (80%),1/2\n")


def test_a_fraction_that_is_no_score_stays(load):
    data = load("item,score,answer,step\n1,1,1/2,3/5\n")
    assert data.responses.select("answer", "step").row(0) == ("1/2", "3/5")


def test_a_blank_among_ticks_is_a_cross(case, load):
    data = scorecheck.load(case("tick_or_blank.csv"))
    assert right(data) == {"Vendor A": (25, 100), "Vendor B": (80, 100)}
    data = load("Question,A,B\nthe first,✓,✓\nthe second,,✓\nthe last,,\n")
    assert right(data) == {"A": (1, 3), "B": (2, 3)}


def test_a_blank_among_ticks_and_crosses_is_missing(load):
    assert right(load("item,A,B\n1,✓,✓\n2,,✗\n3,✓,✓\n")) == {"A": (2, 2), "B": (2, 3)}


def test_the_ticks_of_an_ablation_are_no_benchmark(load):
    assert held(load("Model,RAG,MMLU,GSM8K\nA,✓,85.2,70.1\nB x,,80.2,75.0\n")) == BOARD


def test_labels_that_start_like_keys_are_kept(case, tmp_path):
    scorecheck.convert(case("not_a_key.csv"), output=tmp_path / "out.csv")
    saved = (tmp_path / "out.csv").read_text()
    assert "r8-alpha16-lr1e4" in saved
    assert "redacted" not in saved


@pytest.mark.parametrize(
    "key",
    [
        "sk-proj-" + "aB3-x_" * 8,
        "sk-ant-api03-" + "Qw9" * 10,
        "sk-1234-5678",
        "sk-abc***wxyz",
        "hf_" + "aBcD" * 8,
        "r8_" + "a1B2" * 9,
        "gsk_" + "x9" * 20,
        "xai-" + "Zz" * 30,
        "pk-lf-1234abcd-12ab-34cd",
        "key: a1b2c3d4",
        "key=plainword",
        "api key: plainword",
    ],
)
def test_keys_are_still_removed(key):
    assert scrub(f"sent {key} today").replace("api ", "") == "sent [redacted] today"


def test_rows_that_describe_the_models_are_no_benchmarks(load):
    text = (
        "|Kind|Benchmark|A|B x|\n|-|-|-|-|\n||Architecture|MoE|MoE|\n||# Total Params|7B|8B|\n"
        "|English|MMLU|85.2|80.2|\n||GSM8K|70.1|75.0|\n"
    )
    assert held(load(text, "t.md")) == BOARD


def test_a_table_that_cannot_be_read_beside_one_that_can_is_a_warning(load):
    data = load(
        f"{PIPES}\n| Level | Pass | Note |\n|-|-|-|\n| a | 5 | x |\n| b | 6 | y |\n", "t.md"
    )
    assert held(data) == BOARD
    assert "table 2 was not read" in notices(data)


@pytest.mark.parametrize("other", ["70%", "70.0", "0.7"])
def test_fractions_are_on_the_scale_of_the_rest(load, other):
    found = held(load(f"Benchmark,A,B\nMMLU,45/50,40/50\nARC,30/50,{other}\n"))
    assert {("A", "MMLU", 0.9), ("B", "MMLU", 0.8), ("B", "ARC", 0.7)} <= found
