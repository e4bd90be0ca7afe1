# The first Python that SURE-Med runs on. On macOS, plain python3 is often too old or too new.
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11; do $$p -c '$(SUPPORTED)' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
CPU_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: run test lint setup models

run: setup
	$(BIN)/suremed serve --open $(ARGS)

test: models
	$(BIN)/pytest $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.12 lint --error-on-warnings

setup: models .venv/films-tried

models: .venv/installed
	$(BIN)/suremed bundle fetch

# Tried once, so that a machine with no network starts at once.
.venv/films-tried: | .venv/installed
	$(BIN)/suremed demo fetch || echo "Going on without the demo's films."
	touch $@

# Without an NVIDIA GPU, torch's CPU build saves several gigabytes. Only Linux has two builds.
.venv/installed: pyproject.toml constraints.txt
	$(or $(PYTHON),$(error SURE-Med needs Python 3.11, 3.12 or 3.13)) -m venv .venv
	test "$$(uname)" != Linux || nvidia-smi >/dev/null 2>&1 \
	  || $(BIN)/pip install --retries 0 --timeout 5 --no-deps --index-url $(CPU_INDEX) -r constraints.txt \
	  || echo "The CPU build of torch is out of reach, so the usual one is installed."
	$(BIN)/pip install -c constraints.txt -e ".[dev]"
	touch $@
