import pytest
from helpers import write

from scorecheck import UsageError
from scorecheck.core.journal import Journal

WHOLE = b'{"ours": 1, "text": "f(x) {y} z"}\n'


@pytest.mark.parametrize("kept", range(1, len(WHOLE)))
def test_a_record_cut_anywhere_is_dropped_and_the_next_starts_a_line(tmp_path, kept):
    journal = Journal(write(tmp_path / "j.jsonl", WHOLE + WHOLE[:kept]), "ours", "--save")
    whole = 1 + (kept == len(WHOLE) - 1)  # only its line ending is lost
    assert [line.strip() for line, _ in journal.lines()] == [WHOLE.strip()] * whole
    journal.add(WHOLE)
    assert journal.path.read_bytes() == WHOLE * (whole + 1)


def test_another_kind_of_file_is_shown_to_the_caller_and_left_alone(tmp_path):
    path = write(tmp_path / "notes.txt", '{"theirs": ')
    assert next(Journal(path, "ours", "--save").lines()) == (b'{"theirs": ', f"{path}, line 1")
    assert path.read_text() == '{"theirs": '
    with pytest.raises(UsageError, match="--save"):
        next(Journal(tmp_path / "no" / "j.jsonl", "ours", "--save").lines())
