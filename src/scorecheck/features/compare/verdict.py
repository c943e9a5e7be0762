# for the audit: delete
from scorecheck.features.compare.report.compare import ONE_RUN
from scorecheck.study.gaps import one_run_a_side

__all__ = ["ONE_RUN", "one_run_a_side"]
