import bz2
import gzip
import io
import json
import lzma
import unicodedata

import numpy as np
import polars as pl
import pytest
from helpers import caveat, codes, row, table, write, write_lines

from scorecheck import InputError, UsageError
from scorecheck import contamination_overlap as overlap
from scorecheck.features.contamination.overlap import scan as overlap_scan
from scorecheck.io.corpus import files, stream
from scorecheck.io.files.source import open_zstd

FERRY = "A ferry leaves the café at dawn with 1,250 crates; how many don't reach the third harbour?"
OWLS = "Which feature lets barn owls locate voles beneath deep snow on moonless nights?"
CHOICES = ["Uneven ear openings", "Heat-sensing pits", "Ultraviolet vision", "A keen nose"]
CHINESE = "小明每天早上骑自行车去学校需要二十五分钟，如果速度加倍他需要多少时间"  # noqa: RUF001
ITEMS = [
    {"item": "ferry", "question": FERRY, "gold": "42"},
    {"item": "owls", "question": OWLS, "choices": CHOICES, "gold": "A"},
    {"item": "chinese", "question": CHINESE},
    {"item": "short", "question": "What is 2 + 2?", "gold": "4"},
]
FILLER = "Nothing here has much to do with any examination."


def words(rng, count):
    return " ".join("".join(rng.choice(list("abcdefghijklmnop"), 5)) for _ in range(count))


def flagged(result):
    return {each["item"] for each in result.tables["items"] if each["flagged"]}


@pytest.fixture
def scan(tmp_path):
    def run(*texts, items=ITEMS, **options):
        path = write_lines(tmp_path / "corpus.jsonl", [{"text": text} for text in texts])
        return overlap(items, corpus=path, **options)

    return run


@pytest.mark.parametrize(
    "copy",
    [
        FERRY.upper(),
        FERRY.replace(" ", "\n\t"),
        FERRY.replace(" ", "").replace(",", "").replace("'", "\u2019"),
        unicodedata.normalize("NFD", FERRY),
        FERRY.translate({code: code + 0xFEE0 for code in range(33, 127)}),
        FERRY.replace("dawn", "sunrise").replace("third", "<b class='x'>third</b>"),
    ],
)
def test_a_disguised_copy_is_found_and_placed(scan, copy):
    result = scan(FILLER, f"{FILLER} {copy} {FILLER}")
    found = row(result, "items", item="ferry")
    assert (flagged(result), found["finding"], found["place"]) == ({"ferry"}, "evidence", "line 2")
    assert found["excerpt"].startswith(" ".join(copy.split())[:20])
    assert caveat(result, "leaked_items").count == 1


def test_nothing_is_called_clean(scan):
    result = scan(FERRY[:45], FERRY[45:], "What is 2 + 2? 4")  # no copy spans two documents
    findings = {each["item"]: each["finding"] for each in result.tables["items"]}
    assert findings == dict.fromkeys(["ferry", "owls", "chinese"], "no evidence") | {
        "short": "cannot be checked"
    }
    assert "paraphrase" in result.headline
    assert codes(result) == {"unchecked_items"}


def test_every_document_with_a_copy_counts(scan):
    text = "How many sides has a regular heptagon?"
    assert row(scan(text, text, text, items=[{"question": text}]), item="0")["copies"] == 3


def test_a_script_without_spaces(scan):
    assert flagged(scan("前面的话" + CHINESE.replace("学校", "公园") + "后面的话")) == {"chinese"}


@pytest.mark.parametrize(
    ("text", "leaked"),
    [
        (f"{OWLS} A. {CHOICES[2]} B. {CHOICES[0]} C. {CHOICES[3]} D. {CHOICES[1]}{end}", leaked)
        for end, leaked in [("", False), ("\nAnswer: B", True), ("\nAnswer: A", False)]
    ]
    + [(f"{OWLS} {CHOICES[0]}.", True), (f"{FERRY}\n#### 42", True), (f"{FERRY} 420", False)],
)
def test_whether_the_answer_leaked(scan, text, leaked):
    assert row(scan(text), "items", flagged=True)["answer_leaked"] is leaked


def test_shared_text_is_no_evidence(scan):
    rng = np.random.default_rng(0)
    preface, own = words(rng, 80), [words(rng, 10) for _ in range(4)]
    items = [{"question": f"{preface} {each}"} for each in [*own, "why"]]
    result = scan(preface, f"{preface} {own[0]}", own[1], items=items)
    assert flagged(result) == {"0", "1"}
    assert row(result, "items", item="4")["finding"] == "cannot be checked"


def test_a_stock_question_needs_its_options_in_any_order(scan):
    rng = np.random.default_rng(1)
    stem, options = "Which of these is true?", [[words(rng, 5) for _ in "ABC"] for _ in range(4)]
    items = [{"question": stem, "choices": own, "gold": "A"} for own in options]
    assert flagged(scan(stem, " ".join([stem, *options[2][::-1]]), items=items)) == {"2"}


def test_a_template_with_other_numbers_is_another_problem(scan):
    text = "A baker sets out {} trays of {} rolls and sells all but {}. How many rolls were sold?"
    asked = [text.format(*each) for each in np.random.default_rng(2).integers(10, 30, (300, 3))]
    result = scan(asked[7], text.format(77, 88, 99), items=[{"question": each} for each in asked])
    assert flagged(result) == {"7"}


def test_real_questions_with_one_word_in_ten_changed(shared, scan):
    items = pl.read_parquet(shared / "items" / "questions" / "gsm8k_test.parquet")
    planted = {item: text.split() for item, text in items["item", "question"].rows()[::2]}
    texts = [
        " ".join("zebra" if at % 10 == 4 else w for at, w in enumerate(each))
        for each in planted.values()
    ]
    found = flagged(scan(*texts, items=items))
    assert found <= set(planted)
    assert len(found) >= 0.95 * len(planted)


def zstd(raw):
    with open_zstd(buffer := io.BytesIO(), "w") as file:
        file.write(raw)
    return buffer.getvalue()


def parquet(records):
    pl.DataFrame(records).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


CHATS = [
    {"messages": [{"role": "user", "content": text}, {"role": "assistant", "content": "42"}]}
    for text in (FILLER, FERRY, FILLER)
]
LINES = "".join(json.dumps(chat) + "\n" for chat in CHATS).encode()
TEXT = f"{FILLER}\n{FERRY[:40]}\n{FERRY[40:]}\nAnswer: 42\n{FILLER}\n"


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("a.jsonl", LINES, "line 2"),
        ("a.json.gz", gzip.compress(LINES), "line 2"),
        ("a.jsonl.zst", zstd(LINES), "line 2"),
        ("a.jsonl.xz", lzma.compress(LINES), "line 2"),
        ("a.txt.bz2", bz2.compress(TEXT.encode()), "line 2"),
        ("a.txt", TEXT.encode("utf-16"), "line 2"),
        ("a.json", json.dumps(CHATS, indent=1), "record 2"),
        ("a.parquet", parquet(CHATS), "row 2"),
    ],
    ids=lambda value: value if str(value).startswith("a.") else "",
)
def test_each_format_is_searched_and_cleaned(tmp_path, name, content, place):
    before = (path := write(tmp_path / "data" / "deep" / name, content)).read_bytes()
    found = row(overlap(ITEMS, corpus=tmp_path / "data", clean=tmp_path / "out"), item="ferry")
    assert (found["file"], found["place"], found["answer_leaked"]) == (str(path), place, True)
    assert path.read_bytes() == before
    again = overlap(
        [*ITEMS, {"item": "kept", "question": FILLER}], corpus=tmp_path / "out/deep" / name
    )
    assert (flagged(again), row(again, item="kept")["copies"]) == ({"kept"}, 2)


@pytest.fixture
def pieces(monkeypatch, tmp_path):
    """A corpus that is cut in many places, with a copy on every third line."""
    monkeypatch.setattr(files, "PIECE", 2500)
    monkeypatch.setattr(stream, "BATCH", 900)
    rng = np.random.default_rng(3)
    asked = [words(rng, 12) + " é" for _ in range(60)]
    lines = [line for each in asked for line in (FILLER, each, "é" * 20)]
    write(tmp_path / "data" / "a.txt", "\n".join(lines[:90]))
    write_lines(tmp_path / "data" / "b.jsonl", [{"text": line} for line in lines[90:]])
    return {"items": [{"question": each} for each in asked], "corpus": tmp_path / "data"}


def test_cuts_lose_and_repeat_nothing(pieces, monkeypatch, tmp_path):
    monkeypatch.setattr(files, "PIECE", 1000)
    result = overlap(**pieces, clean=tmp_path / "out")
    found = {int(each["item"]): (each["place"], each["copies"]) for each in result.tables["items"]}
    assert found == {at: (f"line {at % 30 * 3 + 2}", 1) for at in range(60)}
    assert result.settings["complete"]
    assert (tmp_path / "out" / "a.txt").read_text() == "\n".join([FILLER, "é" * 20] * 30)


def test_an_interrupted_scan_resumes_with_the_same_hits(pieces, monkeypatch, tmp_path):
    whole, state, calls = overlap(**pieces), tmp_path / "scan.jsonl", []
    search = overlap_scan._search

    def failing(piece, *rest):
        calls.append(piece)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return search(piece, *rest)

    monkeypatch.setattr(overlap_scan, "_search", failing)
    with pytest.raises(KeyboardInterrupt):
        overlap(**pieces, resume=state)
    state.write_bytes(state.read_bytes()[:-20])  # the second piece was being saved
    assert overlap(**pieces, resume=state).tables == whole.tables
    assert (calls.count(calls[0]), calls.count(calls[1])) == (1, 2)
    write(tmp_path / "data" / "a.txt", FILLER)
    assert len(flagged(overlap(**pieces, resume=state))) == 30
    with pytest.raises(UsageError, match="other items"):
        overlap(ITEMS, corpus=pieces["corpus"], resume=state)


def test_processes_and_a_cluster_agree_with_one_core(pieces):
    from distributed import LocalCluster

    whole = overlap(**pieces, jobs=1).tables
    assert overlap(**pieces, jobs=2).tables == whole
    how = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **how) as cluster:
        assert overlap(**pieces, scheduler=cluster.scheduler_address).tables == whole


def test_damage_is_named_and_the_rest_is_read(tmp_path):
    damaged = {
        "cut.jsonl.gz": gzip.compress(LINES * 50)[:-30],
        "line.jsonl": b'{"text": "fine"}\n{"text": "' + OWLS.encode() + b"\n",
        "latin.txt": FERRY.encode("latin-1"),
        "table.parquet": parquet(CHATS)[:-40],
        "image.png": bytes(range(256)),
    }
    for name, content in {**damaged, "good.txt": CHINESE}.items():
        write(tmp_path / "data" / name, content)
    result = overlap(ITEMS, corpus=tmp_path / "data", clean=tmp_path / "out")
    assert {each["file"].rpartition("/")[2] for each in result.tables["faults"]} == set(damaged)
    assert (caveat(result, "partial_scan").count, len(flagged(result))) == (5, 3)
    assert "scan was partial" in result.headline
    assert {p.name for p in (tmp_path / "out").iterdir()} == {"good.txt", "line.jsonl", "latin.txt"}
    unread = overlap(ITEMS, corpus=tmp_path / "data" / "image.png")
    assert {each["finding"] for each in unread.tables["items"]} == {"cannot be checked"}


@pytest.mark.parametrize("option", ["--clean", "--resume", "--output"])
def test_nothing_is_written_into_the_corpus(cli, tmp_path, option):
    path, items = write(tmp_path / "data" / "a.txt", TEXT), write_lines(tmp_path / "q.jsonl", ITEMS)
    for target in (path, path.with_name("new.json")):
        done = cli("contamination", "overlap", items, "--corpus", path.parent, option, target)
        assert (done.status, "inside the corpus" in done.err) == (2, True)
    assert [each.read_text() for each in path.parent.iterdir()] == [TEXT]


def test_a_gain_is_told_from_easy_items(scan):
    rng = np.random.default_rng(4)
    items = [{"item": f"q{at:04}", "question": words(rng, 8)} for at in range(900)]
    leaked = np.arange(900) < 300
    ease = rng.normal(0.8 * leaked, 1.5)
    scores = {f"m{at}": rng.logistic(size=900) < ease for at in range(8)}
    gain = (~scores["m0"] & leaked).mean()
    scores["m0"] |= leaked
    texts = [item["question"] for item in items[:300]]
    result = scan(*texts, items=items, results=table(**scores))
    first, *others = result.tables["scores"]
    assert (first["model"], first["finding"]) == ("m0", "evidence")
    assert first["low"] < gain < first["high"]
    assert first["clean"] == pytest.approx(scores["m0"][300:].mean())
    assert all(each["all"] > each["clean"] and each["finding"] == "no evidence" for each in others)
    assert "unknown_difficulty" in codes(scan(*texts, items=items, results=table(a=scores["m1"])))
    with pytest.raises(InputError, match="not among the questions"):
        scan(FILLER, results=table(**scores))


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
@pytest.mark.parametrize("text", ["doc-1", FILLER * 3])
def test_token_ids_without_their_text_cannot_be_checked(tmp_path, name, text):
    record = {"id": text, "input_ids": list(range(40))}
    path = write(tmp_path / name, json.dumps(record) if name == "a.jsonl" else parquet([record]))
    result = overlap(ITEMS, corpus=path)
    assert ("cannot be checked" in result.headline) == (text == "doc-1")
    assert ("partial_scan" in codes(result)) == (text == "doc-1")


def test_keys_and_json_in_a_string_are_text(tmp_path):
    records = [{"messages": json.dumps([{"content": CHINESE}])}, {FERRY: "42"}]
    result = overlap(ITEMS, corpus=write_lines(tmp_path / "a.jsonl", records))
    assert flagged(result) == {"chinese", "ferry"}


def test_a_hidden_folder_is_named_until_it_is_searched(tmp_path):
    for name, text in {"a.txt": FILLER, ".old/b.txt": FERRY, ".git/HEAD": "main"}.items():
        write(tmp_path / name, text)
    faults = overlap(ITEMS, corpus=tmp_path).tables["faults"]
    assert [each["file"] for each in faults] == [str(tmp_path / ".old")]
    result = overlap(ITEMS, corpus=[tmp_path, tmp_path / ".old"])
    assert (flagged(result), result.settings["complete"]) == ({"ferry"}, True)


@pytest.mark.parametrize("indent", [None, 1])
def test_cleaning_wrapped_json_keeps_the_other_records(tmp_path, indent):
    def shapes(*texts):
        return {
            "list.json": {"version": 1, "data": [{"text": text} for text in texts]},
            "keys.json": dict.fromkeys(texts, "yes"),
            "columns.json": {"text": texts, "id": list(range(len(texts)))},
        }

    others = FILLER * 2, FILLER * 3
    for name, value in shapes(FERRY, *others).items():
        write(tmp_path / "data" / name, json.dumps(value, indent=indent))
    result = overlap(ITEMS, corpus=tmp_path / "data", clean=tmp_path / "out")
    for name in ("list.json", "keys.json"):
        assert json.loads((tmp_path / "out" / name).read_text()) == shapes(*others)[name]
    assert "columns.json" in caveat(result, "mostly_removed").message


def test_a_gain_that_the_peers_have(scan):
    rng = np.random.default_rng(5)
    items = [{"item": f"q{at:04}", "question": words(rng, 8)} for at in range(200)]
    texts, leaked = [item["question"] for item in items[:50]], np.arange(200) < 50
    a, b = rng.random((2, 200)) < 0.3
    result = scan(*texts, items=items, results=table(a=a | leaked, b=b | leaked))
    assert {each["finding"] for each in result.tables["scores"]} == {"cannot be checked"}
    assert caveat(result, "shared_gain").severity == "warning"
    assert float(result.findings[0].split()[-2]) > 100 * (leaked & ~a).mean()
    result = scan(*texts, items=items, results=table(a=a | leaked, b=b))
    assert caveat(result, "negative_gain").models == ("b",)
    assert (
        "points"
        not in next(c for c in result.tables["scores"].columns if c.name == "estimate").header
    )
