"""The checks of a leaderboard, and of what is concluded from it."""
