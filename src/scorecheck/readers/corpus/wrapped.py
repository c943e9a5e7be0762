"""Records that are kept inside one JSON object."""


def is_prose(name: str) -> bool:
    """Whether a key is text, such as a question, and not the name of a field."""
    return len(name) > 8 and (" " in name or not name.isascii())
