"""Judges: how good each is, what it favours, and what a panel of them is worth."""
