"""Text reads the same in every encoding, wherever in a file its odd characters stand."""

import json

import numpy as np
import pytest
from helpers import write

import scorecheck
from scorecheck.core import toml
from scorecheck.core.decoding import decode
from scorecheck.io.corpus import files_of
from scorecheck.io.files.source import CHUNK, Source

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize(
    "text",
    [
        "id,a\\b*#~,m\n0,77.5%,3.1%\n1,3.1%,3.1%\n",
        "✓;✗;✓;✓;✗;✓;é\n✗;✗;✓;✓;✗;✓;é\n",
        "model\titem\tscore\n" + "通义千问\t😀\t✅\n" * 40,
        "model,item,score\nΩ,1,1",
    ],
    ids=["symbols", "ticks", "wide", "short"],
)
def test_a_table_of_symbols_is_not_taken_for_another_encoding(tmp_path, text, encoding):
    assert Source(write(tmp_path / "a.csv", text.encode(encoding))).text() == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("kind", ["csv", "jsonl", "json"])
def test_an_accent_far_down_a_file_is_read(tmp_path, kind, encoding):
    items = [*(f"{i:0100}" for i in range(3000)), "café €5"]
    rows = [json.dumps({"model": "m", "item": i, "score": 1}, ensure_ascii=False) for i in items]
    text = {
        "csv": "model,item,score\n" + "".join(f"m,{item},1\n" for item in items),
        "jsonl": "\n".join(rows),
        "json": f"[{','.join(rows)}]",
    }[kind]
    found = scorecheck.load(write(tmp_path / f"a.{kind}", text.encode(encoding)))
    assert found.responses["item"].to_list() == items


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_a_character_is_not_split_between_chunks(tmp_path, encoding, shift):
    text = "x" * (8 + shift) + "😀" * (CHUNK // 2)
    assert Source(write(tmp_path / "a.txt", text.encode(encoding))).text() == text


def test_joined_files_keep_each_its_encoding(tmp_path):
    lines = [f'{{"model": "é", "item": {item}, "score": 1}}\n' for item in range(3)]
    parts = [*map(str.encode, [*lines, "\n"], ["utf-8", "cp1252", "utf-8-sig", "utf-8-sig"])]
    found = scorecheck.load(write(tmp_path / "a.jsonl", b"".join(parts)))
    assert found.responses["model"].to_list() == ["é"] * 3


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
def test_toml_is_read_in_any_encoding(tmp_path, encoding):
    path = write(tmp_path / "a.toml", 'name = "café"\r\n'.encode(encoding))
    assert toml.text_of(path, "") == 'name = "café"\n'


@pytest.mark.parametrize("text", ["v1→v2 of the prompt", "×,†\n1,2", "✓;✗;✓;✓;✗;✓;é\n", "é"])  # noqa: RUF001
def test_valid_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()) == text


def test_token_ids_do_not_pass_for_text(tmp_path):
    rng = np.random.default_rng(0)
    for name in range(50):
        ids = np.exp(rng.uniform(2, 10.8, 5000)).astype("<u2")
        write(tmp_path / f"{name}.bin", ids.tobytes())
    assert {file.kind for file in files_of([tmp_path])} == {"unreadable"}
