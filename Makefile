PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs promises validate bench

demo: .venv/core
	$(BIN)/scorecheck audit --demo --output scorecheck-demo.html

# Bytecode is kept, or each process that a test starts would compile PyTorch again. Files go in
# their own order: by default those with the fewest tests, which are the slowest, would come last.
test: lint
	PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist loadfile --no-loadscope-reorder

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev
	$(BIN)/python docs/write_reference.py

promises: docs
	PYTHONPATH=tests $(BIN)/python -m promises.record

validate: .venv/dev
	status=0; for script in validation/check_*.py; do $(BIN)/python $$script || status=1; done; exit $$status

bench: .venv/peers
	status=0; for script in benchmarks/time_*.py; do $(BIN)/python $$script || status=1; done; exit $$status

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "scorecheck needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

# Compiling all of PyTorch and transformers would take minutes, and little of them is imported.
.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --no-compile -e ".[dev]"
	@touch $@

# py-irt asks for older pandas, rich and typer than the rest allow, and its trainer works with ours.
.venv/peers: .venv/dev
	$(BIN)/python -m pip install -q -e ".[peers]"
	$(BIN)/python -m pip install -q --no-deps py-irt==0.7.1
	@touch $@
