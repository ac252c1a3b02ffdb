PYTHON ?= python3
# A sandbox test waits for about half of its time, so there are two workers for each core of a small machine.
JOBS ?= 4
# Which tests `make test` runs. Empty for all of them.
MARKS ?= not slow
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n $(JOBS) --dist loadgroup --no-loadscope-reorder
# Tests and benchmarks start eksready thousands of times, and it should not be compiled at each.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-unit test-all test-aws test-aws-clean lint examples bench facts
.DEFAULT_GOAL := setup

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "eksready needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --no-compile --constraint constraints.txt --editable '.[cdktf,cdktn,sandbox,dev]'
	@touch $@

setup: .venv/.installed
	@$(BIN)/eksready sandbox install

demo: setup
	@$(BIN)/python demo/run.py

test: setup
	$(PYTEST) -m '$(MARKS)'

test-unit: setup
	$(PYTEST) -m 'not sandbox and not slow'

test-all:
	$(MAKE) test MARKS=

# These two use your AWS account, and the first costs money. See docs/sandbox.md.
test-aws: .venv/.installed
	@$(BIN)/python -m acceptance

test-aws-clean: .venv/.installed
	@$(BIN)/python -m acceptance clean

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# ONLY="check doctor" chooses some. See docs/performance.md.
bench: setup
	@$(BIN)/python -m bench $(ONLY)

examples: setup
	$(BIN)/eksready sandbox run -- python -m stacks.examples

# Derives the shipped facts again. See docs/architecture.md.
facts: .venv/.installed
	@$(BIN)/python -m refresh $(if $(AS_OF),--as-of $(AS_OF))
