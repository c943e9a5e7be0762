from scorecheck.cli import run

run()
