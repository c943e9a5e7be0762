"""Limits on what a file may hold, far above real logs, and the errors of the file layer."""

from scorecheck.core.errors import InputError

RECORD_BYTES = 512 * 2**20  # one line, one JSON record, or one member of an archive
UNPACKED_FREE = 256 * 2**20  # anything may unpack to this much ...
UNPACKED_RATIO = 500  # ... and beyond it, to this many times its packed size


def too_long(where: object) -> InputError:
    return InputError(
        f"One line or record is longer than the limit of {RECORD_BYTES // 2**20} MiB.",
        "Check that this is a log, and that its line ends survived.",
        where,
    )


def too_deep(where: object) -> InputError:
    return InputError(
        "The JSON is nested deeper than the limit (several hundred levels).",
        "No harness writes that; check that this is the right file.",
        where,
    )


def check_unpacked(unpacked: int, packed: int, where: object) -> None:
    if unpacked > max(UNPACKED_FREE, UNPACKED_RATIO * packed):
        raise InputError(
            f"The archive unpacks past the limit: more than {UNPACKED_FREE // 2**20} MiB, and "
            f"more than {UNPACKED_RATIO} times its packed size.",
            "If you trust it, unpack it yourself and pass the result.",
            where,
        )
