"""What some files hold, and the same as plain tables."""
