"""Contamination from results and dates alone."""

from typing import Any

from scorecheck.core.result import Result


def DateOptions(declared: Any) -> Any:  # for the audit: delete
    return declared


def dates(*arguments: Any) -> Result:  # for the audit: delete, with the imports above
    from scorecheck.features.contamination.dates import by_date, report

    return report.report(by_date.by_date(*arguments))
