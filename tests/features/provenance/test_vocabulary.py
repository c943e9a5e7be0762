import gzip

import numpy as np
import polars as pl
import pytest
from corpora import MARKERS, counted, dated
from helpers import caveat, codes, given, row, write, write_lines

from scorecheck import InputError, UsageError, provenance_vocabulary
from scorecheck.features.provenance.vocabulary import documents, projection
from scorecheck.features.provenance.vocabulary.word_lists import read_word_list
from scorecheck.io.kinds import kind_of
from scorecheck.io.tabular import delimited

YEARS = (2021, 2022, 2024)


def corpus(**design):
    return dated(np.random.default_rng(0), **{"years": YEARS, "size": 800} | design)


def claimed(result):
    return result.headline.startswith("Wording points to a model's help")


def series(shares, total=100_000, term="mine"):
    return [
        {"term": term, "kind": "set", "year": year, "frequency": share, "total": total}
        for year, share in shares.items()
    ]


@pytest.fixture(scope="module")
def planted():
    return corpus(share=0.2)


@pytest.fixture(scope="module")
def bound(planted):
    return provenance_vocabulary(planted)


def test_the_published_pubmed_figures(shared, cli):
    path = shared / "texts" / "pubmed_yearly_frequencies.parquet"
    result = provenance_vocabulary(path)
    assert [r["gap"] for r in result.tables["bounds"]] == [
        *map(given, ["0.134877", "0.133807", "0.135947"])
    ]
    placebos = [r["gap"] for r in result.tables["years"] if r["role"] == "placebo"]
    assert len(placebos) == 20
    assert max(map(abs, placebos)) < 0.008
    assert row(result, "words", word="delves")["ratio"] == given("28.1")
    assert row(result, "words", word="potential")["gap"] == given("0.0518")
    assert "at least 13.5%" in cli("provenance", "vocabulary", path).out
    singles = provenance_vocabulary(path, where={"kind": "word"}, year=2021)
    assert row(singles, "words", word="pandemic")["excess"]
    assert not claimed(singles)


def test_iclr_with_the_pubmed_sets(shared):
    texts = shared / "texts"
    words = texts / "pubmed_excess_words.parquet"
    result = provenance_vocabulary(texts / "iclr_abstract_words.parquet", words=words)
    assert row(result, set="common_10")["gap"] == given("0.208")
    assert row(result, set="rare_291")["gap"] == given("0.138")
    assert row(result, "words", word="llms")["kind"] == "topic"
    assert "few_placebo_years" in codes(result, "warning")
    counts = provenance_vocabulary(texts / "iclr_yearly_word_counts.parquet")
    assert row(counts, "words", word="llms")["gap"] == row(result, "words", word="llms")["gap"]
    assert not {"llms", "language"} & {r["word"] for r in counts.tables["sets"]}


def test_a_planted_share_is_bounded_from_below(bound):
    found = row(bound, set="style words")
    assert 0.05 < found["low"] < found["estimate"] < 0.22
    assert claimed(bound)
    assert {r["word"] for r in bound.tables["sets"]} <= set(MARKERS)


def test_word_gaps_are_never_added():
    counts = counted(corpus(share=0.2, marked=1.0, size=2000))
    assert row(provenance_vocabulary(counts))["estimate"] == pytest.approx(0.2, abs=0.03)


def test_words_are_not_measured_where_they_were_chosen():
    """A word that rose in one half alone is chosen there, and absent where it is measured."""
    texts = corpus().with_columns(pl.col("text") + " delve")
    half = pl.Series(documents._keys(texts["text"], 0) % 2 == 0) & (texts["year"] == 2024)
    plain = corpus().filter(~half & (pl.col("year") < 2024))
    others = corpus().filter(year=2024)
    others = others.filter(documents._keys(others["text"], 0) % 2 == 1)
    result = provenance_vocabulary(pl.concat([plain, others, texts.filter(half)]))
    assert "delve" in {r["word"] for r in result.tables["sets"]}
    assert row(result, set="style words")["estimate"] < 0.05


@pytest.mark.parametrize(
    ("design", "words"),
    [({}, None), ({"surge": 0.5}, None), ({"surge": 0.6}, MARKERS), ({"longer": 1.6}, ["thus"])],
)
def test_topics_and_lengths_are_no_evidence(design, words):
    assert not claimed(provenance_vocabulary(corpus(**design), words=words))


def test_a_surge_in_a_topic_is_taken_off():
    found = row(provenance_vocabulary(corpus(surge=0.6, size=1500), words=MARKERS))
    assert found["gap"] > 0.15
    assert found["estimate"] < 0.05


def test_a_new_subject_is_named_and_not_claimed():
    documents = corpus(share=0.3, markers=["pandemic", "covid"])
    result = provenance_vocabulary(documents)
    assert "pandemic" in result.headline
    assert "no evidence of a model's help" in result.headline
    assert not claimed(provenance_vocabulary(counted(documents)))


def test_noisy_placebo_years_widen_the_interval():
    steady = dict.fromkeys(range(2010, 2024), 0.3) | {2024: 0.35}
    noisy = steady | {2013: 0.34, 2016: 0.26, 2018: 0.35}
    assert claimed(provenance_vocabulary(series(steady)))
    assert not claimed(provenance_vocabulary(series(noisy)))


def test_the_lower_limit_holds_with_sampling_alone():
    rng, sizes = np.random.default_rng(0), np.full(3, 500.0)
    rates = (rng.binomial(500, [0.2, 0.22, 0.26], (400, 3)) + 1) / 501
    limits = np.array(
        [projection.limits(projection.project(r, sizes, 2), 0, 9, 0.05) for r in rates]
    )
    assert 0.93 < np.mean((limits[:, 0] <= 0) & (limits[:, 1] >= 0)) < 1


def test_later_years_are_projected_from_before_models():
    shares = {2021: 0.3, 2022: 0.3, 2023: 0.35, 2024: 0.45, 2025: 0.5}
    assert row(provenance_vocabulary(series(shares)))["gap"] == pytest.approx(0.2)
    del shares[2021]
    assert "late_base" in codes(provenance_vocabulary(series(shares)))


def test_a_rise_before_models_is_drift():
    rows = series({2015: 0.3, 2016: 0.3, 2018: 0.5})
    assert "no sign of models" in provenance_vocabulary(rows).headline
    assert claimed(provenance_vocabulary(rows, since=2018))


def test_streams_give_what_a_frame_does(planted, bound, tmp_path, monkeypatch):
    rows = planted.reverse().select(abstract="text", date=pl.format("03/04/{}", "year"))
    monkeypatch.setattr(delimited, "LARGE", 1000)
    write(tmp_path / "a.csv.gz", gzip.compress(rows[:900].write_csv().encode()))
    write_lines(tmp_path / "b.jsonl", [*rows[900:1800].to_dicts(), {"abstract": "x", "date": None}])
    rows[1800:].write_parquet(tmp_path / "c.parquet")
    result = provenance_vocabulary(tmp_path)
    assert result.tables == bound.tables
    assert "1 row" in caveat(result, "undated").message


def test_memory_limits_leave_the_bound_whole(planted, monkeypatch):
    whole = row(provenance_vocabulary(planted, words=MARKERS))
    monkeypatch.setattr(documents, "MOST_WORDS", 900)
    monkeypatch.setattr(documents, "SAMPLE_BYTES", 20_000)
    result = provenance_vocabulary(planted, words=MARKERS)
    assert "rare_words_dropped" in codes(result)
    assert (row(result)["gap"], row(result)["n"]) == (whole["gap"], 800)


def test_word_lists(tmp_path):
    expected = {"given words": ["delve", "notably"]}
    assert (
        read_word_list(write(tmp_path / "a.txt", "\ufeffword\r\nDelve\r\nnotably\r\n")) == expected
    )
    typed = write(tmp_path / "b.csv", "word ,type \ndelve,Style.\nebola,content\nnotably,style\n")
    assert read_word_list(typed) == expected
    with pytest.raises(InputError, match="no such word list"):
        read_word_list("missing.txt")


def holds_word_counts(given):
    return kind_of(given) == "dated"


def test_what_holds_word_counts(shared, planted, tmp_path):
    found = {p.stem for p in (shared / "texts").glob("*.parquet") if holds_word_counts(p)}
    assert found == {"pubmed_yearly_frequencies", "iclr_abstract_words", "iclr_yearly_word_counts"}
    assert holds_word_counts(planted)
    assert not holds_word_counts(planted.with_columns(score=1))
    assert not holds_word_counts(tmp_path / "missing.csv")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("word,year,count,total\na,2023,1,99\na,2024,1,99\n", "Add 2021 and 2022"),
        ("word,year,count,total\na,2024,100,99\n", "line 2: '100' .* more than"),
        ("word,year,count,total\na,2024,1,99\na,2024,2,99\n", "line 3: 'a' has a second row"),
        ("word,year,count\na,2024,1\n", "number of documents"),
        ("word,year,frequency\na,2024,12\n", "above 1"),
        ("year,text\n2024,one\n", "No year has at least 30"),
        ("year,text\nsoon,one\n", "line 2: 'soon' .* not a date"),
        ("year,text\n2024,\n", "both a date and a text"),
        ("id,text\n1,one\n", "--column date=NAME"),
    ],
)
def test_bad_tables(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        provenance_vocabulary(write(tmp_path / "t.csv", table))


def test_bad_options(planted):
    with pytest.raises(UsageError, match="2021, 2022 and 2024"):
        provenance_vocabulary(planted, year=2030)
    with pytest.raises(InputError, match="not one word"):
        provenance_vocabulary(planted, words=["rich tapestry"])
