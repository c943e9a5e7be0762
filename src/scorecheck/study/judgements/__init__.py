"""Votes and judges' verdicts in one shape, for every feature that weighs them."""
