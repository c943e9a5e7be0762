"""The manual against the product."""

import re
from pathlib import Path

from scorecheck.analyses.artefacts.finding import CODES
from scorecheck.cli import COMMANDS

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def test_the_python_example_runs(capsys):
    (code,) = re.findall(r"```python\n(.*?)```", page("python"), re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out.startswith("tuned is better than base")


def test_every_caveat_code_is_explained():
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    codes = {*CODES, *re.findall(r'Notice\(\s*"(\w+)"', sources)}
    assert [code for code in codes if f"`{code}`" not in page("caveats")] == []


def test_every_option_is_documented():
    options = {
        o for c in COMMANDS.values() for o in re.findall(r"--[a-z-]+", c.parser().format_help())
    }
    assert [o for o in options - {"--help"} if o not in page("commands")] == []
