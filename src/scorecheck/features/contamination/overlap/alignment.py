"""Lining an item's letters up with a document's, through changed, added and dropped words."""

Block = tuple[int, int, int]  # its start in the item, its start in the text, and its length
_NEAR, _FAR = 4, 12  # letters that must agree to resume close by, and to resume after an insertion


def _agreeing(first: bytes, second: bytes) -> int:
    size = min(len(first), len(second))
    differ = int.from_bytes(first[:size]) ^ int.from_bytes(second[:size])
    return size - (differ.bit_length() + 7) // 8


def _onward(part: bytes, text: bytes) -> list[Block]:
    """The blocks that two texts share, given that they agree at their starts."""
    blocks, i, j = [], 0, 0
    while True:
        if size := _agreeing(part[i:], text[j : j + len(part) - i]):
            blocks.append((i, j, size))
        if not (resumed := _resumption(part, text, i + size, j + size)):
            return blocks
        i, j = resumed


def _resumption(part: bytes, text: bytes, i: int, j: int) -> tuple[int, int] | None:
    """Where they agree again. Close by comes first: a phrase that recurs later would mislead."""
    for at in range(i, min(len(part) - _NEAR + 1, i + 32)):
        if (found := text.find(part[at : at + _NEAR], j, j + at - i + 20)) >= 0:
            return at, found
    for distance in (60, 300):
        for at in range(i, min(len(part) - _FAR + 1, i + 300), 4):
            if (found := text.find(part[at : at + _FAR], j, j + distance)) >= 0:
                return at, found
    return None


def around(part: bytes, text: bytes, i: int, j: int, low: int, high: int) -> list[Block]:
    """What ``part`` shares with ``text[low:high]``, given that ``part[i]`` stands at ``text[j]``.

    >>> around(b"thequickbrownfoxjumps", b"sothequickredfoxjumps", 0, 2, 0, 21)
    [(0, 2, 8), (13, 13, 8)]
    """
    if j - i >= low and text.startswith(part, j - i, high):
        return [(0, j - i, len(part))]
    before = _onward(part[:i][::-1], text[max(low, j - 2 * i - 300) : j][::-1])
    after = _onward(part[i:], text[j : min(high, j + 2 * (len(part) - i) + 300)])
    return [(i - a - size, j - b - size, size) for a, b, size in before[::-1]] + [
        (i + a, j + b, size) for a, b, size in after
    ]


def anywhere(part: bytes, text: bytes, low: int, high: int, *, last: bool = False) -> list[Block]:
    """The first (or last) copy of ``part`` in ``text[low:high]``, or else the best of a few."""
    find = text.rfind if last else text.find
    if (found := find(part, low, high)) >= 0:
        return [(0, found, len(part))]
    best: list[Block] = []
    for i in range(0, len(part) - 7, max(4, len(part) // 8)):
        covered = any(start <= i < start + size for start, _, size in best)
        if not covered and (found := find(part[i : i + 8], low, high)) >= 0:
            best = max(best, around(part, text, i, found, low, high), key=matched)
    return best


def matched(blocks: list[Block]) -> int:
    return sum(size for _, _, size in blocks)
