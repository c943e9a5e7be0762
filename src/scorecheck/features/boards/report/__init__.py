"""The facts about a leaderboard, as results."""
