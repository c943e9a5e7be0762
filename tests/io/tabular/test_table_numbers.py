"""Scales, errors, counts and marks in a table's cells."""

import pytest
from helpers import caveat, codes, row, write

import scorecheck
from scorecheck import InputError


@pytest.fixture
def load(tmp_path):
    return lambda text, **options: scorecheck.load(write(tmp_path / "a.csv", text), **options)


def scores(data):
    return (data.responses if data.responses.height else data.scores)["score"].to_list()


def warnings(data):
    return " ".join(f"{n.message} {n.remedy}" for n in data.notices if n.severity != "note")


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("score,stderr\na,72.0,1.3%", {}, (72, 1.3)),
        ("score,stderr\na,72.0,1.3%", {"scale": 100}, (0.72, 0.013)),
        ("score,stderr\na,0.72,1.3%", {}, (0.72, 0.013)),
        ("score,stderr\na,72%,1.3%", {}, (0.72, 0.013)),
        ("score,stderr\na,72%,1.3", {}, (0.72, 0.013)),
        ("score,stderr,n\na,72%,0.013,1200", {}, (0.72, 0.013)),
        ("score,stderr,n\na,72%,0.13,120000", {}, (0.72, 0.0013)),
        ("score,stderr\na,72%,0.013", {"scale": 1}, (0.72, 0.013)),
        ("score,stderr\na,72%,0.13", {"scale": 100}, (0.72, 0.0013)),
        ("score,stderr (%)\na,0.72,1.3", {}, (0.72, 0.013)),
        ("score (%),stderr (%)\na,72,1.3", {}, (72, 1.3)),
        ("score (%),stderr\na,72,1.3", {}, (72, 1.3)),
        ("score (%),stderr,n\na,72,0.013,1200", {}, (72, 1.3)),
        ("score,stderr\na,7.5,0.02", {}, (7.5, 0.02)),
    ],
)
def test_an_error_takes_the_unit_of_its_score(load, text, options, expected):
    data = load(f"model,{text}\n", **options)
    assert data.scores.select("score", "se").row(0) == pytest.approx(expected)
    assert not warnings(data)


def test_a_percent_sign_on_the_errors_alone_passes_no_gate(cli, tmp_path):
    path = write(tmp_path / "a.csv", "model,score,stderr\na,72.0,1.3%\nb,73.0,1.3%\n")
    assert cli("compare", path, "--baseline", "a", "--require", "better").status == 1


def test_an_error_whose_unit_cannot_be_told(load):
    with pytest.raises(InputError, match=r"'0\.013' in column 'stderr'.*--scale 100.*--scale 1"):
        load("model,score,stderr\na,72%,0.013\n")
    with pytest.raises(InputError, match="is a percentage, and the scores are not"):
        load("model,score,stderr\na,1200,1.3%\n")
    assert "100 times too narrow" in warnings(load("model,score,stderr\na,72.0,0.013\n"))


@pytest.mark.parametrize(
    "header", ["correct,n", "correct,total", "n_correct,n_total", "Passed,Out of", "score,total"]
)
def test_counts_are_divided_by_their_totals(load, header):
    result = scorecheck.scores(load(f"model,{header}\na,45,50\nb,30,60\n"))
    assert [(r["estimate"], r["n"]) for r in result.tables["scores"]] == [(0.9, 50), (0.5, 60)]
    assert "is a count out of" in caveat(result, "guessed").message


def test_what_is_a_count_and_what_is_not(load):
    assert scores(load("item,passed,total\n1,3,4\n2,0,2\n")) == [0.75, 0]
    assert scores(load("item,correct,n\n1,1,5\n2,0,5\n")) == [1, 0]
    assert scores(load("model,accuracy,n\na,45,50\n")) == [45]
    assert scores(load("model,correct,n\na,72.5,500\n")) == [72.5]
    assert scores(load("model,correct,n\na,45,50\n", scale=100)) == [0.45]
    assert "may be a count" in warnings(load("model,correct\na,45\n"))
    with pytest.raises(InputError, match="could be a count out of 'n'"):
        load("model,correct,n,stderr\na,45,50,0.04\n")


@pytest.mark.parametrize(
    ("text", "scale", "expected"),
    [
        ("model,accuracy (%)\na,0.9\nb,0.5\n", 100, [0.009, 0.005]),
        ("item,accuracy (%)\n1,0.9\n2,0.5\n", 1, [0.9, 0.5]),
        ("model,easy (%),hard (%)\na,70,0.9\n", 100, [0.7, 0.009]),
        ("model,score\na,0.77\nb,71\nc,8\n", "each", [0.77, 0.71, 0.08]),
        ("item,score\n1,0.8\n2,80\n3,0.5\n4,90\n", "each", [0.8, 0.8, 0.5, 0.9]),
    ],
)
def test_a_scale_that_cannot_be_told(load, text, scale, expected):
    with pytest.raises(InputError, match=f"--scale {scale}"):
        load(text)
    assert scores(load(text, scale=scale)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "model,score\na,0.9\nb,3\nc,25\n",
        "model,score\na,0.7\nb,2\nc,4\nd,8\ne,70\n",
        "item,score\n1,0.5\n2,7\n3,40\n",
    ],
)
def test_low_scores_out_of_100_are_no_mix(load, text):
    assert scores(load(text)) == [float(line.split(",")[1]) for line in text.split()[1:]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("model;score\na;1.250\nb;987,5\n", [1250, 987.5]),
        ("model;score\na;1.250\nb;1.987,5\n", [1250, 1987.5]),
        ("model;score;se\na;1.250;3,5\nb;987;4\n", [1250, 987]),
        ("model;score\na;1.250\nb;0.5\n", [1.25, 0.5]),
        ("model,score\na,1.250\nb,987\n", [1.25, 987]),
    ],
)
def test_a_point_that_may_set_off_thousands(load, text, expected):
    assert scores(load(text)) == expected


@pytest.mark.parametrize(
    "text", ["model;score\na;1.250\nb;987\n", "model\tscore\na\t1.250\nb\t9,5\n"]
)
def test_a_point_that_nothing_explains(load, text):
    with pytest.raises(InputError, match=r"'1\.250'.*--decimal"):
        load(text)
    assert scores(load(text, decimal=","))[0] == 1250


def test_a_second_score_column_is_a_second_metric(load):
    text = "item,score,correct\n1,0.9,0\n2,0.2,1\n"
    assert load(text).responses.select("metric", "score").rows() == [
        ("score", 0.9), ("score", 0.2), ("correct", 0), ("correct", 1),
    ]  # fmt: skip
    assert load(text, column={"score": "score"}).responses["score"].to_list() == [0.9, 0.2]
    assert not warnings(load(text, column={"score": "score"}))
    assert not warnings(load("item,score,passed\n1,1,TRUE\n2,0,FALSE\n"))


def test_an_error_column_can_be_set_aside(cli, tmp_path):
    text = "item,passed,error\n1,1,\n2,0,AssertionError\n3,0,TypeError\n4,1,\n"
    path = write(tmp_path / "a.csv", text)
    assert "--column error=" in warnings(scorecheck.load(path))
    scorecheck.convert(path, output=tmp_path / "out.csv")
    for given in (path, tmp_path / "out.csv"):
        found = cli("scores", given, "--column", "error=", "--format", "json").json
        assert found["tables"]["scores"]["rows"][0]["estimate"] == 0.5


@pytest.mark.parametrize(
    ("errors", "n"),
    [("0.3 0.1 2.5 0", 4), ("0 1 1 0", 4), ("0.0 1.0 0.0 0.0", 3), ("0 429 0 0", 3)],
)
def test_a_numeric_error_column_is_a_measure_or_a_flag(load, errors, n):
    rows = zip("abcd", "1001", errors.split(), strict=True)
    result = scorecheck.scores(load("item,score,error\n" + "\n".join(map(",".join, rows))))
    assert (row(result)["n"], "errors" in codes(result)) == (n, n < 4)


def test_times_with_units(load):
    data = load("item,score,latency\n1,1,1.2s\n2,0,350 ms\n3,1,2\n4,1,\n")
    assert data.responses["latency"].to_list() == [1.2, pytest.approx(0.35), 2, None]


def test_among_ticks_an_x_is_a_cross(load):
    assert scores(load("item,a,b\n1,✓,x\n2,X,x\n")) == [1, 0, 0, 0]
    assert scores(load("item,correct\n1,✓\n2,x\n")) == [1, 0]
