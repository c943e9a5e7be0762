"""Rows that are not what they seem: totals, swallowed, short or part blank."""

import csv
import io

import pytest
import xlsxwriter
from helpers import caveat, write

import scorecheck
from scorecheck import InputError
from scorecheck.io.tabular import delimited

ITEMS = "q1,1\nq2,0\nq3,1\nq4,1\n"
WORDS = "".join(f"{word},{i % 4 > 0:d}\n" for i, word in enumerate("abcdefghijkl"))


@pytest.fixture
def load(tmp_path):
    return lambda text, **options: scorecheck.load(write(tmp_path / "a.csv", text), **options)


def notices(data, serious=False):
    return " ".join(
        notice.message for notice in data.notices if (notice.severity != "note") == serious
    )


def long(items, model="a"):
    return "".join(f"{model},{line}\n" for line in items.splitlines())


@pytest.mark.parametrize(
    "footer",
    [
        "Total correct,3",
        "Total (n=4),3",
        "Mean,0.75\nStd,0.5\nCount,4",
        "count,4\nmean,0.75\nstd,0.5\nmin,0\n25%,0.75\n50%,1\n75%,1\nmax,1",
        "Sum,150",
        "Percent,75",
        "Pass rate,75%",
        "Trefferquote,0.75",
        "合計,3",
    ],
)
def test_a_footer_is_left_out_and_reported(load, footer):
    one = load(f"item,score\n{ITEMS}{footer}\n")
    blocks = long(ITEMS + footer) + long(ITEMS + footer, "b")
    two = load(f"model,item,score\n{blocks}")
    assert (one.responses.height, two.responses.height) == (4, 8)
    assert f"left out {len(footer.splitlines())} totals row(s) (line 6" in notices(one)


@pytest.mark.parametrize(
    ("text", "height"),
    [
        (f"model,item,score\n{long(ITEMS)}Pass rate,75%\n", 4),
        (f"model,item,score\n{long(ITEMS)}a Total,,3\n{long(ITEMS, 'b')}b Total,,3\n", 8),
        (f"item,score\nOverall,0.75\n{ITEMS}", 4),
        (f"item,score\n{WORDS}Bestanden,9\n", 12),
        ("item,a,b\nq1,0.5,0.1\nq2,0.7,0.3\nMean score,0.6,0.2\nStd dev,0.14,0.14\n", 4),
        ("model,q1,q2,q3\na,1,0,1\nb,0,0,1\nPass rate,50%,0%,100%\n", 6),
    ],
)
def test_totals_in_other_places(load, text, height):
    data = load(text)
    assert (data.responses.height, "totals row(s)" in notices(data)) == (height, True)


@pytest.mark.parametrize("text", [f"{ITEMS}Bonus,17\n", f"{WORDS}m,150\n"])
def test_an_outlier_at_the_foot_that_sums_up_nothing_is_refused(load, text):
    with pytest.raises(InputError, match=r"may be a totals row.*--scale 1"):
        load(f"item,score\n{text}")
    assert load(f"item,score\n{text}", scale=1).responses.height == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        f"total,1\naverage,0\n{ITEMS}",
        f"{WORDS}total,1\n",
        "average,0.2\nsort,0.9\nparse,0.5\nmax,0.7\n",
        "q1,1\nq2,0\nq3,0.5\n",
        "q1,1\nq2,0.5\nq3,0\nq4,1\nq5,1\nessay,0.7\n",
        "Who wrote it?,0.2\nWhy?,0.9\nAverage speed of the train?,0.4\n",
    ],
)
def test_real_items_stay(load, text):
    assert load(f"item,score\n{text}").responses.height == text.count("\n")


@pytest.fixture(params=["careful", "fast"])
def padding(request, monkeypatch):
    """Rows enough for the parser of large files, if that is the one under test."""
    if request.param == "careful":
        return ""
    monkeypatch.setattr(delimited, "LARGE", 2**16)
    monkeypatch.setattr(delimited, "BLOCK", 2**14)
    return "".join(f"z,p{i},fine,1\n" for i in range(6000))


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("between", [0, 3])
def test_a_stray_quote_is_refused(load, padding, separator, between):
    rows = "".join(f"a,m{i},text,0\n" for i in range(between))
    text = f'model,item,output,score\na,1,"Sure,1\n{rows}a,2,six feet 2",0\n{padding}'
    with pytest.raises(InputError, match=rf"line 2: A quote opens here.* next {between + 1} row"):
        load(text.replace(",", separator))


def test_replies_of_several_lines_are_no_stray_quotes(load, padding):
    reply = "Well, yes\nred, green, blue, 4\n1, 2, 3, 4\nso, then, it is"
    data = load(f'model,item,output,score\na,1,"{reply}",1\n{padding}')
    assert data.responses["output"][0] == reply
    text = io.StringIO()
    rows = [["model", "item", "output", "score"], ["a", "1", "x,1\na,2,y", 0]]
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    assert load(text.getvalue()).responses.height == 1


def test_thousands_in_a_worked_answer_are_no_cells(load, padding):
    reply = "\n".join(f"So it is {n},000 + 2,000 = {n + 2},000" for n in range(1, 4)) + "\n#### 5"
    data = load(f'model,item,output,score\na,q,"{reply}",1\n{padding}')
    assert data.responses["output"][0] == reply


def test_a_short_row_is_named(load, padding):
    data = load(f'model,item,output,score\n{padding}a,1,"x,y",\n\na,2,1\na,3,x,1\n')
    line = padding.count("\n") + 4
    assert f"1 row(s) have fewer cells than the header (line {line})" in notices(data, serious=True)


def test_a_row_that_lacks_only_a_note_is_no_warning(load):
    data = load("item,score,note\n1,1\n2,0,hard\n")
    assert ("fewer cells" in notices(data), notices(data, serious=True)) == (True, "")


def test_labels_written_once_are_filled_down(load):
    data = load("model,benchmark,item,score\na,x,1,1\n,,2,0\n,y,1,1\n,,2,1\nb,x,1,0\n,,2,0\n")
    assert ["".join(row) for row in data.responses.select("model", "benchmark").rows()] == [
        "ax", "ax", "ay", "ay", "bx", "bx",
    ]  # fmt: skip
    assert "a blank 'benchmark' is the same as the one above" in notices(data)


def test_a_stray_blank_label_is_not_filled(load):
    data = load("model,benchmark,item,score\na,x,1,1\na,x,2,0\na,,3,1\na,,4,1\n")
    assert "2 row(s) name no benchmark (first on line 4)" in notices(data, serious=True)
    with pytest.raises(InputError, match="line 4: The row has no model"):
        load("model,item,score\na,1,1\nb,1,0\n,2,1\n")


def test_merged_cells_are_filled_and_hidden_sheets_are_named(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["benchmark", "model", "score"])
        sheet.merge_range(1, 0, 2, 0, "x")
        sheet.write_column(3, 0, ["y", "z"])
        sheet.write_column(1, 1, "abaa")
        sheet.write_column(1, 2, [0.1, 0.2, 0.3, 0.4])
        book.add_worksheet("old").hide()
    data = scorecheck.load(tmp_path / "a.xlsx")
    assert data.scores["benchmark"].to_list() == [*"xxyz"]
    assert "'old'" in caveat(scorecheck.scores(data), "skipped_files").message
