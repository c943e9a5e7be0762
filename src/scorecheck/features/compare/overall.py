# for the audit: delete
from scorecheck.features.compare.compare import suite_gaps
from scorecheck.study import Study

leads, overall_gaps = Study.led_by, suite_gaps
