PYTHON ?= python3
BIN := .venv/bin

# Python's own cache of compiled modules saves most of a command's start-up.
unexport PYTHONDONTWRITEBYTECODE
# pyfuzzylite needs an older NumPy, so it lives apart and is run as an outside program.
PEER := $(CURDIR)/.venv/pyfuzzylite
export PYFUZZYLITE ?= $(wildcard $(PEER)/bin/python)

.PHONY: demo test lint wheel bench

demo: .venv/installed
	@mkdir -p out
	$(BIN)/fuzzyctl compare cartpole -o out/report.html

test: .venv/installed-test
	$(BIN)/pytest -n auto

lint: .venv/installed-test .venv/installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/installed-test
	.ci/wheel $(BIN)/python

bench: .venv/installed-bench .venv/pyfuzzylite
	PYFUZZYLITE=$(PEER)/bin/python $(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@

.venv/pyfuzzylite: | $(BIN)/python
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet pyfuzzylite==8.0.6
