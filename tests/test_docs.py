"""The manual against the product."""

import re
import runpy
import subprocess
import sys

import pytest
from helpers import ROOT

import scorecheck


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


@pytest.mark.parametrize(
    ("name", "message"),
    [("python", "tuned is better than base"), ("running", "agent scores 100.0%")],
)
def test_the_python_examples_run(capsys, name, message):
    (code,) = re.findall(r"```python\n(.*?)```", page(name), re.DOTALL)
    exec(code, {"__name__": "example"})
    assert capsys.readouterr().out.startswith(message)


def test_the_draft_plan_can_be_frozen(tmp_path):
    (draft,) = re.findall(r"```toml\n(.*?)```", page("plans"), re.DOTALL)
    (tmp_path / "draft.toml").write_text(draft)
    (tmp_path / "questions.csv").write_text("question,A,B,gold\nSky?,red,blue,B\n")
    assert "4 variants" in scorecheck.plan(tmp_path / "draft.toml").headline


def test_every_link_leads_somewhere():
    for path in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for target, anchor in re.findall(r"\]\(([\w/.]*)#?([\w-]*)\)", path.read_text()):
            text = (path.parent / target if target else path).read_bytes().decode(errors="ignore")
            headings = re.findall(r"^#+ (.*)", text.lower().replace("`", ""), re.MULTILINE)
            assert anchor in ("", *(each.replace(" ", "-") for each in headings)), (path, anchor)


def test_the_written_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "write_reference.py"))["pages"]():
        assert path.read_text("utf-8") == text, "Run `make docs`."


ADDED = """
import sys
from typing import Annotated, Unpack
import scorecheck
from scorecheck.cli import main
from scorecheck.core.checks import Clear, Finding, Outcome, Question, check
from scorecheck.core.command import Option, Topic, command
from scorecheck.core.options import Common, Input, options_of
from scorecheck.core.result import Result
from scorecheck.features.similarity.similarity import Similarity
{}
scorecheck.names = names  # the line in the index
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("similarity results.csv --details", "This is of one benchmark only."),
        ("explain one_benchmark", "two models err alike on arithmetic"),
        ("names results.csv --most 2", "m0, m1\n"),
        ("names --help", "name at most this many"),
    ],
)
def test_a_check_a_command_and_an_option_take_one_declaration_each(tmp_path, line, printed):
    added = "\n".join(re.findall(r"```python\n(.*?)```", page("code"), re.DOTALL))
    rows = (f"m{m},{item},{int(item % (m + 2) > 0)}\n" for m in range(3) for item in range(60))
    (tmp_path / "results.csv").write_text("model,item,score\n" + "".join(rows))
    program = [sys.executable, "-c", ADDED.format(added), *line.split()]
    done = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed in done.stdout
