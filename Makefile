PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test lint example

run: .venv/.installed
	$(BIN)/rulemine mine --length 2

test: .venv/.tools
	$(BIN)/pytest

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The committed example holds the sample's CSV reports, and nothing else of its run.
example: run
	mkdir -p reports/example
	cp reports/sample/*.csv reports/example/

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/.tools: .venv/.installed
	$(INSTALL) --editable ".[test]"
	touch $@
