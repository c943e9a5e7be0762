import pytest
from polars.testing import assert_frame_equal

import scorecheck
from scorecheck import io
from scorecheck.core.errors import InputError
from scorecheck.io.tabular import delimited

LAYOUTS = {
    "item,score": "{b}-{i},{bit}",
    "question_id,category,correct": "{b}-{i},c{bit},{word}",
    "model,benchmark,item,score": "{m},{b},{i},0.{i}5",
    "model_name,id,passed": "{m},{b}/{i},{bit}",
}


def write(folder, header, row):
    for m in range(4):
        (folder / f"m{m}").mkdir()
        for b in ("algebra", "law", "toxicity", "logic", "code", "physics"):
            bits = [(i + m + len(b)) % 3 > 0 for i in range(12 + len(b))]
            rows = (row.format(m=f"m{m}", b=b, i=i, bit=int(x), word=x) for i, x in enumerate(bits))
            (folder / f"m{m}" / f"{b}.csv").write_text("\n".join([header, *rows, ""]))


def append(path, line):
    path.write_text(f"{path.read_text()}{line}\n")


def assert_as_one_by_one(folder, monkeypatch):
    parsed, parse = [], delimited.sheet
    monkeypatch.setattr(delimited, "sheet", lambda file: parsed.append(file) or parse(file))
    (together,) = io.read([folder], io.ReadOptions())
    assert len(parsed) < 12
    monkeypatch.setattr(io, "MANY", 10**6)
    (apart,) = io.read([folder], io.ReadOptions())
    for name, value in vars(apart).items():
        if hasattr(value, "schema"):
            assert_frame_equal(getattr(together, name), value)
        else:
            assert getattr(together, name) == value


@pytest.mark.parametrize("header", LAYOUTS)
def test_files_with_one_header_read_as_they_do_one_by_one(tmp_path, monkeypatch, header):
    write(tmp_path, header, LAYOUTS[header])
    assert_as_one_by_one(tmp_path, monkeypatch)


@pytest.mark.parametrize("line", ["mean,0.67", "Total,9", "law-99,", "Made on a Tuesday"])
def test_an_irregular_file_is_read_on_its_own(tmp_path, monkeypatch, line):
    write(tmp_path, "item,score", LAYOUTS["item,score"])
    append(tmp_path / "m2" / "law.csv", line)
    assert_as_one_by_one(tmp_path, monkeypatch)


@pytest.mark.parametrize("line", ["law-99,perhaps", "law-99,1,1"])
def test_an_error_names_the_file_and_line(tmp_path, line):
    write(tmp_path, "item,score", LAYOUTS["item,score"])
    append(tmp_path / "m2" / "law.csv", line)
    with pytest.raises(InputError, match=r"m2.law\.csv, line 17"):
        scorecheck.scores(tmp_path)
