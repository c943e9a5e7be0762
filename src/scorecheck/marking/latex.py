"""An expression as people and models write it, in the LaTeX that Math-Verify reads."""

import re
from functools import lru_cache

from scorecheck.marking.markup import usual_characters

FUNCTIONS = "sqrt|(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|log|ln|exp|pi"
_SYMBOLS = str.maketrans(
    {
        "\u03c0": r"\pi ", "\u221e": r"\infty ", "\u222a": r"\cup ", "\u2229": r"\cap ",
        "\u2264": r"\le ", "\u2265": r"\ge ", "\u2260": r"\ne ", "\u00b1": r"\pm ",
        "\u00d7": r"\times ", "\u00b7": r"\cdot ", "\u00f7": r"\div ", "\u2208": r"\in ",
        "\u00b0": r"^\circ ", "\u00b2": "^2", "\u00b3": "^3", "\u221a": "sqrt",
        "\u2205": r"\emptyset ",
    }
)  # fmt: skip
_ARGUMENT = r"\(((?:[^()]|\([^()]*\))*)\)"
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # Backslashes that were doubled, or read as an escape, on the way through JSON.
        (r"\\\\(?=[a-z]{2})", r"\\"),
        (r"(?:\\?\f|(?<![A-Za-z\\]))rac(?=\{)", r"\\frac"),
        (r"\t(?=ext|imes|heta|an\b)", r"\\t"),
        (r"\x08(?=egin|eta|inom)", r"\\b"),
        # What only sets the type.
        (r"\\?\$|(?<!\\)\\[()\[\]!]|\\(?:left|right|[bB]igg?[lr]?)(?![a-z])\.?|\\displaystyle", ""),
        (r"(?<!\\)\\[ ,;:]|\\q?quad\b|~|\s+", " "),
        (r"\{,\}", ""),
        (r"^\{([^{},]*)\}$", r"\1"),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\\([lg]e)q?(?:slant)?(?![a-z])", r"\\\1 "),
        (r"<=", r"\\le "),
        (r">=", r"\\ge "),
        (rf"\\(?:text|mathrm|operatorname) ?\{{ ?({FUNCTIONS}|[eid]) ?\}}", r" \1"),
        # Plain text.
        (r"\*\*", "^"),
        (rf"\^{_ARGUMENT}", r"^{\1}"),
        (r"\^(-?\d\d+|-\d)", r"^{\1}"),
        (rf"\\?sqrt ?{_ARGUMENT}", r"\\sqrt{\1}"),
        (r"(?<!\\)sqrt ?(\d+|[a-z])", r"\\sqrt{\1}"),
        (rf"(?<![\\A-Za-z])({FUNCTIONS})(?![A-Za-z])", r"\\\1"),
        # Words that join, name or qualify the values.
        (r"(?:, ?)?(?:\\text ?\{ ?(?:and|or) ?\}|\b(?:and|or)\b|[或和])", ","),
        (r",? ?(?:\\text ?\{)?[ (]{0,2}(?:\bfor (?:all|any|every)\b|\\forall).*", ""),
        (r"(?<=[\d})]) ?\\approx ?[\d.]+$", ""),
        (r"(?<=[\d}]) (?!\w*(?:illion|thousand|hundred))(?:square )?(?:[a-z]{4,}|[ck]m|kg)$", ""),
        (r"(?<=[\])}]) ?,? ?\(?[kn] ?\\in ?(?:\\math\w\w ?)?\{?Z\}?\)?$", ""),
        (r"^ ?\\\{ ?[a-z] ?(?:\||\\mid|:)([^|]*)\\\} ?$", r"\1"),
        (r"^ ?\([a-z](?:\([a-z]\))?(?:, ?[a-z](?:\([a-z]\))?)+\) ?(?:=|\\in)", ""),
        (r"\\text ?\{ ?only ?\}", ""),
        (r"(^|,) ?(?:\\text ?\{)?[A-Z][a-z]{2,20}(?: \d)? ?(?:[:=] ?\}?|\} ?[:=])", r"\1"),
        (r"(?<=[\d}]) {0,3}\\(?:text|mathrm|mbox) ?\{ ?(?!.{0,2}(?:[mb]illion|thousand|if|not|at ))"
         r"[A-Za-z/ ]{1,20}\}(?:\^\{?[23]\}?)?(?= ?(?:,|$))", ""),
        (r"\. ?(?=[)\]]|$)", ""),
        (r"(?<=[,(\[]) ?\+ ?(?=\\infty)", ""),
    )
]  # fmt: skip


@lru_cache(maxsize=1024)
def as_latex(text: str) -> str:
    r"""
    >>> as_latex("x**2 + sqrt(2) and 3")
    'x^2 + \\sqrt{2} , 3'
    """
    text = usual_characters(text).translate(_SYMBOLS)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip(" ,")
