"""The facts of each command, as a result."""
