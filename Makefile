PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs bench

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: .venv/installed
	$(BIN)/python scripts/demo.py

# More workers than cores, as many tests wait: for a time limit, a server or the disk.
test: .venv/installed
	$(BIN)/python -m pytest -q -n 5 --dist worksteal $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python scripts/options_page.py
	$(BIN)/python scripts/commands_page.py

bench: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks.selection $(ARGS)
