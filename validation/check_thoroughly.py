"""The costliest tests at their full size: twenty kills, 400 tables, and the sampler's whole run."""

import os
import subprocess
import sys
from pathlib import Path

TESTS = (
    "tests/features/run/test_resume.py::test_killed_at_random_moments_it_ends_the_same",
    "tests/models/test_local.py::test_log_likelihoods_match_lm_eval_alone_and_batched",
    "tests/io/tabular/test_tables.py::test_any_mix_of_forms_reads_back_equal",
    "tests/features/test_convert.py::test_reading_the_output_gives_the_same_audit",
    "tests/features/boards/test_decide.py",
)

if __name__ == "__main__":
    command = [sys.executable, "-m", "pytest", "-q", *TESTS]
    environment = os.environ | {"SCORECHECK_THOROUGH": "1"}
    sys.exit(subprocess.call(command, cwd=Path(__file__).parents[1], env=environment))
