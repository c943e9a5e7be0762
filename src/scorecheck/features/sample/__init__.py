"""A benchmark drawn from production traffic."""
