PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint validate bench

demo: .venv/core
	$(BIN)/scorecheck audit --demo --output scorecheck-demo.html

test: lint
	$(BIN)/pytest -q -n auto

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

validate: .venv/dev
	for script in validation/check_*.py; do $(BIN)/python $$script || exit 1; done

bench: .venv/peers
	for script in benchmarks/time_*.py; do $(BIN)/python $$script || exit 1; done

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "scorecheck needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

.venv/dev .venv/peers: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$(@F)]"
	@touch $@
