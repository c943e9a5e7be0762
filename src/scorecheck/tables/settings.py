"""The settings of a run."""


def is_setting(column: str) -> bool:
    return column in ("temperature", "top_p", "max_tokens")
