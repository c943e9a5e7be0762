from scorecheck.features.boards.table import Board

one_contest = Board.one_contest  # for the audit: delete this file
