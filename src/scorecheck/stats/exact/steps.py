"""A reasoning trace as steps. ``run`` and the analysis of traces must split it alike."""

import re

MOST = 40  # a judge is asked about each, and is shown all before it
_THINKING = re.compile(r"</?think(?:ing)?>")
# A block of code is one step, and so is a line with those that continue its formula.
_LINE = re.compile(
    r"```.*?(?:```|\Z)|[^\n]+(?:(?:(?<=[+=\u00d7])\n|\n(?=[ &]{0,40}=))[^\n]+)*", re.S
)
_SENTENCE = re.compile(r"(?<=[^\d\s.][^\s.][.!?]) +(?=[A-Z])|(?<=[ $]\d\.) +(?=[A-Z])")


def steps_in(trace: str) -> list[str]:
    """Its lines, or its sentences if it is one line. Beyond ``MOST``, neighbours are joined.

    >>> steps_in("First:\\n3 * 4\\n= 12\\n\\n---\\nAnswer: 12")
    ['First:\\n3 * 4\\n= 12', 'Answer: 12']
    """
    lines = [line.strip() for line in _LINE.findall(_THINKING.sub("\n", trace))]
    lines = [line for line in lines if re.search(r"\w", line)]
    if len(lines) == 1 and "```" not in trace:
        lines = _SENTENCE.split(lines[0])
    steps: list[str] = []
    for line in lines:
        if steps and steps[-1].endswith(":"):  # a heading claims nothing by itself
            steps[-1] += f"\n{line}"
        else:
            steps.append(line)
    size = -(-len(steps) // MOST) or 1
    return ["\n".join(steps[start : start + size]) for start in range(0, len(steps), size)]
