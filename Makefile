PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip
INSTALL := $(PIP) install --constraint constraints.txt
TORCH := $(shell grep '^torch==' constraints.txt)
CPU_INDEX ?= https://download.pytorch.org/whl/cpu
# On Linux, PyPI's torch brings gigabytes of CUDA, which only an NVIDIA GPU can use.
CPU_TORCH ?= $(shell test "$$(uname)" = Linux && ! nvidia-smi -L >/dev/null 2>&1 && echo yes)

.PHONY: run test lint example

run: .venv/.installed
	$(BIN)/rulemine mine --length 2

test: .venv/.tools
	$(BIN)/pytest --numprocesses 2 --dist loadfile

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
ifeq ($(CPU_TORCH),yes)
	@echo "No GPU found, so torch's CPU build will do. CPU_TORCH=no takes pip's usual build."
	$(PIP) list --format=freeze | grep -q '^$(TORCH)' \
	  || $(INSTALL) --no-deps $(TORCH)+cpu 2>/dev/null \
	  || $(INSTALL) --no-deps $(TORCH)+cpu --index-url $(CPU_INDEX)
endif
	$(INSTALL) --editable .
	touch $@

.venv/.tools: .venv/.installed
	$(INSTALL) --editable ".[test]"
	touch $@
