"""Telling programs and queries from other answers. Only running one shows what it does."""

import re

_FENCE = re.compile(r"```[\w+#]*\n(.*?)\n?```", re.S)
_STARTS = (
    r"(?:def|function|func|fn) \w+ ?\(|class \w+ ?[:({]|import [a-z][\w.]*(?: as \w+)?;?$|"
    r"from [\w.]+ import |#include|(?:public|private|static) [\w<>\[\] ]{1,60}[({]|"
    r"(?:print|printf|console\.log)\(|(?:const|var) \w+ ?=|SELECT\s[^\0]{1,300}?\sFROM\s|"
    r"INSERT INTO |UPDATE \w+ SET |DELETE FROM |CREATE TABLE "
)
_PROGRAM = re.compile(rf"```(?!json|te?xt|plain|latex|math|markdown)[\w+#]+\n|{_STARTS}", re.M)
_CODE = re.compile(
    rf"^[ \t]*(?:{_STARTS}|return (?:\w+$|.*[-+*/%(\[<>=])|lambda \w+[,:]|"
    r"(?i:select\s[^\0]{1,300}?\sfrom [\w.]+(?:;|$| (?:where|join|as|group|order|limit)\b))|"
    r"(?:sudo|git|grep|ls|rm|cd|cat|find|chmod|curl|tar|awk|sed|docker|pip) (?:.* )?[-./~]+\w)|"
    r"\b[a-z_]\w+\.[a-z_]\w+\(|[\w)\]] (?:==|[-+*]=|&&|\|\|) |\);$",
    re.M,
)
_SYMBOL = re.compile(r"[(){}\[\]=<>_*|$]|\w[.:][A-Za-z]{2}")


def is_code(text: str) -> bool:
    """Whether a key, or a short passage, has a line of code.

    >>> [is_code(each) for each in ("return x + 1", "SELECT a FROM t", "return of the king")]
    [True, True, False]
    """
    plain = text.rstrip(".").replace(" ", "").isalnum()
    if plain and not text.lower().startswith(("select ", "return ", "import ", "delete ")):
        return False
    return bool(_CODE.search(text[:1000]))


def is_formal(key: str) -> bool:
    """Whether a key is in some formal language, whichever, to judge by its symbols.

    >>> [is_formal(each) for each in ("MATCH (e:Editor) RETURN e.Name", "Dune (1984 film)")]
    [True, False]
    """
    return len(_SYMBOL.findall(key[:1000])) >= 3


def is_program(reply: str) -> bool:
    """Whether a reply is code from its start."""
    return bool(_PROGRAM.match(reply))


def bare_code(text: str) -> str:
    """Without its fence, its closing semicolon, or the space at the ends of its lines."""
    fenced = _FENCE.findall(text[:20_000])
    code = fenced[0] if len(fenced) == 1 else text
    return "\n".join(line.rstrip() for line in code.strip("`; \r\n\t").splitlines())
