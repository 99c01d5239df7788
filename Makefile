PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test check benchmarks

demo: .venv/installed
	$(BIN)/fabkit demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: .venv/installed-dev
	$(BIN)/python benchmarks/run.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@
