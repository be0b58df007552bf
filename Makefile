PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-minimum lint

demo: .venv/installed
	$(BIN)/python -m texture_gafs.compare

# The short run compiles the kernels once, instead of once in every test process.
test: .venv/installed-dev
	$(BIN)/python -m pytest -q tests/rules/test_aq.py -k three_classes
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4

# The same tests on the oldest release of each dependency that pyproject.toml allows.
test-minimum: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/minimum
	$(BIN)/uv pip install --quiet --python .venv/minimum --resolution lowest-direct --editable '.[dev]'
	NUMBA_CACHE_DIR=.venv/minimum/kernels OMP_NUM_THREADS=1 .venv/minimum/bin/python -m pytest -n auto --maxprocesses 4

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
