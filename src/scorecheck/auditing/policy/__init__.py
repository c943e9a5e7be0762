"""A team's own rules, as a gate."""
