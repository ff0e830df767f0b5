PYTHON ?= python3
# Without one, each notebook's parameters cell names its profile, which is quick unless you have edited it.
PROFILE ?=
DATA ?=
ONLY ?=
SET ?=
# Environment variables for the two suites that run whole notebooks. .ci/run sets them.
KERNEL_ENV ?=
FORCE ?=
# A file from `polyprobe store export`, which `make run` imports first.
IMPORT ?=
# By default, make unit uses the CPU, and make gpu the best device that there is.
DEVICE ?=
# VENV= (empty) uses the active environment, such as the one from environment.yml.
VENV ?= .venv

BIN := $(if $(VENV),$(VENV)/bin/)
READY := $(if $(VENV),$(VENV)/.ready)
# The make that comes with macOS lacks this option.
OUTPUT_SYNC := $(if $(filter output-sync,$(.FEATURES)),--output-sync)
BENCHMARKS := senteval_grid structural_probe translation_speed beam_search fine_tuning stemming attention_scores head_switch memory \
	senteval_agreement model_families translation_quality nli_translation parsers nli_accuracy time_to_bleu idle_run \
	forward_pass features rounding word_probes word_validation interval_coverage negation pair_validation pair_speed

.PHONY: run check test lab gpu bench docs setup lint quick-unit unit faults nbval browser packaging manual slurm notebooks

run: setup
	$(if $(IMPORT),$(BIN)polyprobe store import "$(IMPORT)")
	$(BIN)polyprobe run $(if $(PROFILE),--profile "$(PROFILE)") $(if $(DATA),--data "$(DATA)") $(if $(ONLY),--only $(ONLY)) \
		$(if $(SET),--set $(SET)) $(if $(filter 1,$(FORCE)),--force)

check: setup
	OMP_NUM_THREADS=1 $(MAKE) --jobs=2 $(OUTPUT_SYNC) --no-print-directory lint quick-unit

# The longest come first, so that `make --jobs=2 test` keeps both cores busy to the end.
test: nbval unit faults browser manual packaging lint

lab: setup
	$(BIN)jupyter lab notebooks

gpu: setup
	$(BIN)python -m polyprobe.selfcheck --device $(or $(DEVICE),auto)

bench: setup
	failed=0; for name in $(or $(ONLY),$(BENCHMARKS)); do \
		$(BIN)python tests/benchmarks/$$name.py || failed=1; done; exit $$failed

docs: setup
	NO_MKDOCS_2_WARNING=1 $(BIN)mkdocs build --strict

setup: $(READY)

$(VENV)/.ready: pyproject.toml constraints.txt scripts/install.py
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11, 4) and "polyprobe needs Python 3.11.4 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)python scripts/install.py
	@# pip would compile on one core. A file that does not compile is one that nothing imports.
	@$(BIN)python -m compileall -qq -j 0 -x /tests/ $(VENV)/lib lib >/dev/null 2>&1 || true
	@touch $@

lint: setup
	$(BIN)ruff check .
	$(BIN)ruff format --check .
	$(BIN)mypy
	$(BIN)lint-imports --no-cache

quick-unit: setup
	$(BIN)pytest tests/unit -m "not slow" --quiet

unit: setup
	$(BIN)pytest tests/unit tests/pins/test_keys.py tests/pins/test_signatures.py --device $(or $(DEVICE),cpu)

faults: setup
	$(BIN)pytest tests/faults

# The notebooks fill a store. The pinned tables, and the examples in docstrings and in the manual, then read it.
nbval: setup
	$(KERNEL_ENV) $(BIN)pytest --nbval --nbval-current-env --doctest-modules \
		notebooks tests/notebooks/test_guard.py tests/notebooks/test_declarations.py tests/pins/test_tables.py tests/docs/test_pages.py lib

manual: setup
	$(BIN)pytest tests/docs --ignore tests/docs/test_pages.py

browser: setup
	$(KERNEL_ENV) $(BIN)pytest tests/browser

packaging: setup
	$(BIN)pytest tests/packaging

# Starts a one-node Slurm on loopback. Needs root, and Debian's slurmctld, slurmd and slurm-client.
slurm: setup
	$(BIN)pytest tests/slurm

# Rewrites the outputs that the committed notebooks hold, and that nbval compares against.
notebooks: setup
	$(BIN)python tests/notebooks/refresh.py
