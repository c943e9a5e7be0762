"""The account, in every format."""

import re
from dataclasses import replace

import polars as pl
import pytest
from helpers import flips, table
from markdown_it import MarkdownIt
from render.pages import NASTY, accounted, elements

import scorecheck
from scorecheck import Result
from scorecheck.render.waterfall import waterfall

FORMATS = ("text", "markdown", "html", "latex")


def emptied(lost, n=200):
    """Both get three in four right, but so many of tuned's replies are empty."""
    right = [i % 4 > 0 for i in range(n)]
    data = table(base=right, tuned=[False] * lost + right[lost:])
    empty = (pl.col("model") == "tuned") & (pl.col("item") < f"q{lost:04}")
    return data.with_columns(
        status=pl.when(empty).then(pl.lit("empty")).otherwise(pl.lit("ok")),
        output=pl.when(empty).then(pl.lit("")).otherwise(pl.col("item")),
    )


@pytest.fixture(scope="module", params=[scorecheck.compare, scorecheck.audit])
def lossy(request):
    return request.param(emptied(80), baseline="base")


@pytest.mark.parametrize("sign", [1, -1])
def test_causes_of_either_sign_step_from_the_gap_to_what_remains(sign):
    def signed(value, low, high, *n):
        return (sign * value, *sorted((sign * low, sign * high)), *n)

    causes = {"small": signed(-0.1, -0.3, 0.05, 4), "large": signed(0.6, 0.5, 0.8, 7)}
    steps = waterfall(accounted(signed(0.4, 0.3, 0.5), causes, (-0.2, 0.2))).steps
    drawn = [sign * end for step in steps for end in (step.start, step.end)]
    assert drawn == pytest.approx([0, 40, 40, -20, -20, -10, 0, -10])
    assert sorted(sign * end for end in steps[1].limits) == pytest.approx([-40, -10])
    assert [step.reading for step in steps] == [
        "tuned is higher" if sign > 0 else "base is higher",
        "widens the gap",
        "may narrow the gap",
        "the other way; either could be higher",
    ]


def test_a_wide_interval_runs_off_the_axis_and_keeps_its_figures():
    result = accounted((0.02, 0.01, 0.03), {"lost": (0.015, -0.9, 0.9, 5)}, (-0.9, 0.9))
    found, html = waterfall(result), result.render("html")
    assert found.place(2) - found.place(0) > 15
    assert html.count('class="arrow"') == 4
    assert "+1.5 (-90.0, +90.0)" in html


def test_a_shortfall_in_other_units_with_no_interval():
    unknown = (None, None)
    result = accounted((3, *unknown), {"lost": (2, 1, 2.5, 5)}, unknown, unit="raw", model="m")
    shown = waterfall(result).view()
    assert (shown.caption, shown.headers[1]) == ("A perfect score minus m", "size (95%)")
    assert shown.rows[:2] == [
        ["reported shortfall", "+3.000", ""],
        ["lost", "+2.0 (+1.0, +2.5)", "5"],
    ]
    assert result.render("html").count('class="limits"') == 1


def test_smaller_causes_share_a_row_that_claims_no_interval():
    causes = {name: (size, -1, 1, 2) for name, size in {"a": 0.01, "b": -0.3, "c": 0.04}.items()}
    rows = waterfall(accounted((0.4, 0.3, 0.5), causes, (0, 1)), 2).view().rows
    assert rows[1:3] == [["b", "-30.0 (-100.0, +100.0)", "2"], ["2 other causes", "+5.0", "4"]]


@pytest.mark.parametrize("details", [False, True])
@pytest.mark.parametrize("format", FORMATS)
def test_every_format_has_the_account_and_so_does_a_saved_result(lossy, format, details):
    page = lossy.render(format, details=details)
    assert "tuned minus base" in page
    assert re.search(r"(?si)reported gap.*?30\.0 \(.*?empty replies.*?what remains", page)
    assert Result.from_json(lossy.to_json()).render(format, details=details) == page


def test_the_reported_bar_has_the_interval_of_the_comparison():
    result = scorecheck.compare(emptied(80), baseline="base")
    (gap,), first = result.tables["comparisons"], waterfall(result).steps[0]
    assert first.limits == pytest.approx((100 * gap["low"], 100 * gap["high"]))


@pytest.mark.parametrize("format", FORMATS)
def test_an_account_that_does_not_matter_stays_out_of_sight(format):
    def bare(result):
        tables = {name: own for name, own in result.tables.items() if "account" not in name}
        assert len(tables) < len(result.tables)
        return replace(result, tables=tables)

    for command in (scorecheck.compare, scorecheck.audit):
        slight, none = command(emptied(1)), command(flips(200, 30, 5))
        assert slight.render(format) == bare(slight).render(format)
        assert "Where the gap comes from" in slight.render(format, details=True)
        assert none.render(format, details=True) == bare(none).render(format, details=True)


def test_replies_and_names_stay_text():
    fields = ("model", "item", "question", "gold", "answer", "output", "error")
    replies = [{"cause": "lost", **dict.fromkeys(fields, text)} for text in NASTY]
    whose = {"baseline": NASTY[0], "candidate": NASTY[2], "benchmark": NASTY[4]}
    result = accounted((0.4, 0.3, 0.5), {"lost": (0.3, 0, 1, 5)}, (0, 1), replies, **whose)
    markdown = MarkdownIt().enable("table").render(result.render("markdown", details=True))
    for html in (result.render("html"), markdown):
        assert not {tag for tag, _ in elements(html)} & {"script", "img", "a", "em"}
        assert "&lt;script&gt;alert(1)" in html
        assert not re.search("[\x1b\x07\u202e]", html)
    assert all(line.isprintable() for line in result.render(details=True).split("\n"))


def test_only_the_first_of_several_accounts_is_drawn(shared):
    result = scorecheck.audit(shared / "logs-current/lm-eval/arith_two_filters")
    found = waterfall(result)
    assert [step.figure[:5] for step in found.steps] == ["-41.7", "-51.6", "+10.0"]
    assert (found.others, found.whose.endswith("flexible-extract")) == (1, True)


def test_many_causes_fit_the_screen_and_what_gave_way_is_named(shared):
    text = scorecheck.audit(shared / "marking/mmlu_pro_replies").render()
    assert len(text.split("\n")) <= 26
    assert re.search(r"(?s)other causes.*what remains.*in --details: the main table", text)
