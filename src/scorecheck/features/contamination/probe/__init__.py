"""Whether a model remembers the items of a test."""

from typing import Any


def probe(probes: Any, study: Any, options: Any) -> Any:  # for the audit: delete
    from scorecheck.features.contamination.probe import memorisation, report

    return report.report(memorisation.memorisation(probes, study, options))
