PYTHON ?= python3
PROFILE ?= quick
DATA ?=
ONLY ?=
SET ?=
# VENV= (empty) uses the active environment, such as the one from environment.yml.
VENV ?= .venv

BIN := $(if $(VENV),$(VENV)/bin/)
READY := $(if $(VENV),$(VENV)/.ready)

.PHONY: run test lab bench setup lint unit nbval browser packaging notebooks

run: setup
	$(BIN)polyprobe run --profile "$(PROFILE)" $(if $(DATA),--data "$(DATA)") $(if $(ONLY),--only $(ONLY)) $(if $(SET),--set $(SET))

test: lint unit nbval browser packaging

lab: setup
	$(BIN)jupyter lab notebooks

bench: setup
	set -e; for name in $(or $(ONLY),head_switch senteval_agreement structural_agreement translation_quality nli_translation parsers nli_accuracy); do \
		$(BIN)python tests/benchmarks/$$name.py; done

setup: $(READY)

$(VENV)/.ready: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11, 4) and "polyprobe needs Python 3.11.4 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)python -m pip install --quiet --constraint constraints.txt --editable ".[lab,dev]"
	$(BIN)python -m pip install --quiet --no-deps OpenNMT-py==3.5.1
	@touch $@

lint: setup
	$(BIN)ruff check .
	$(BIN)ruff format --check .
	$(BIN)mypy
	$(BIN)lint-imports --no-cache

unit: setup
	$(BIN)pytest tests/unit

nbval: setup
	$(BIN)pytest --nbval --nbval-current-env notebooks tests/notebooks

browser: setup
	$(BIN)pytest tests/browser

packaging: setup
	$(BIN)pytest tests/packaging

# Rewrites the outputs that the committed notebooks hold, and that nbval compares against.
notebooks: setup
	$(BIN)python tests/notebooks/refresh.py
