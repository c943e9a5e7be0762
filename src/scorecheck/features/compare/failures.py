# for the audit: delete
from scorecheck.features.compare.report.scores import failure_findings
from scorecheck.features.compare.scores import _failures
from scorecheck.study import Study


def failures(study: Study) -> tuple[None, list[str]]:
    return None, failure_findings([each for cell in study.top for each in _failures(cell)])
