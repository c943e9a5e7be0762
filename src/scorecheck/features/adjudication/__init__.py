"""Sending split verdicts, and a sample of unanimous ones, to an oracle."""
