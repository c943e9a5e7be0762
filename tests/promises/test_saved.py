"""What users stored opens, whole, in every later release."""

import json
import re
import shutil
from pathlib import Path

import pytest
from promises.formats import CONTENT, FORMATS, SAVED
from promises.snapshot import RECORD

import scorecheck

KEPT = sorted(folder.name for folder in SAVED.iterdir() if folder.is_dir())


@pytest.fixture
def opened(tmp_path, monkeypatch):
    def copy(name):
        monkeypatch.chdir(shutil.copytree(SAVED / name, tmp_path / name))
        return FORMATS[name.rpartition("-")[0]]

    return copy


def lost(then, now, place=""):
    """The places at which content has changed or gone. More fields are welcome."""
    if isinstance(then, dict) and isinstance(now, dict):
        gone = [f"{place}.{key}" for key in then.keys() - now]
        return gone + [x for k in then.keys() & now for x in lost(then[k], now[k], f"{place}.{k}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [x for i, own in enumerate(then) for x in lost(own, now[i], f"{place}[{i}]")]
    return [] if then == now else [f"{place}: {then!r:.200} is now {now!r:.200}"]


def test_a_loss_is_seen():
    then = {"rows": [{"a": 1, "b": 2}]}
    assert lost(then, {"rows": [{"a": 1, "b": 2, "c": 3}]}) == []
    for now in ([], [{"a": 1}], [{"a": 1, "b": None}], [{"a": 1, "b": 2}] * 2):
        assert lost(then, {"rows": now})


@pytest.mark.parametrize("name", KEPT)
def test_it_opens_whole(opened, name):
    now = opened(name).content()
    assert lost(json.loads(Path(CONTENT).read_text("utf-8")), now) == []


@pytest.mark.parametrize("name", FORMATS)
def test_a_newer_one_is_refused_and_left_as_it_was(opened, name):
    assert FORMATS[name].folder.is_dir(), f"Run `{RECORD}` to keep one."
    format = opened(FORMATS[name].folder.name)
    format.advance()
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    message = f"This {format.called} has format 99, and this version reads up to {format.version}."
    with pytest.raises(scorecheck.InputError, match=f"{message} Upgrade scorecheck"):
        format.open()
    assert {path: path.read_bytes() for path in before} == before


def test_every_format_has_a_fixture():
    source = "".join(p.read_text("utf-8") for p in Path(scorecheck.__file__).parent.rglob("*.py"))
    called = set(re.findall(r'check_version\(\s*"(.*?)"', source))
    assert source.count('"Upgrade scorecheck."') == 2, "Refuse a format with check_version."
    assert called <= {each.called for each in FORMATS.values()}, "Add it to promises/formats.py."


def test_a_result_with_a_later_kind_of_chart_asks_for_an_upgrade():
    saved = json.loads((FORMATS["result"].folder / "result.json").read_text("utf-8"))
    saved["charts"] = [{"kind": "globe", "table": "t", "title": "", "fields": {}}]
    with pytest.raises(scorecheck.InputError, match="not a saved result"):
        scorecheck.Result.from_json(json.dumps(saved))
    with pytest.raises(scorecheck.InputError, match=r"from scorecheck 10\.0\.0.*Upgrade"):
        scorecheck.Result.from_json(json.dumps(saved | {"version": "10.0.0"}))
