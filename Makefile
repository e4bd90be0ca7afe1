PYTHON ?= python3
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

setup: models .venv/films-tried

models: .venv/installed
	$(BIN)/suremed bundle fetch

# Tried once, so that a machine with no network starts at once.
.venv/films-tried: | .venv/installed
	$(BIN)/suremed demo fetch || echo "Going on without the demo's films."
	touch $@

# Without an NVIDIA GPU, torch's CPU build saves several gigabytes. Only Linux has two builds.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	test "$$(uname)" != Linux || nvidia-smi >/dev/null 2>&1 \
	  || $(BIN)/pip install --retries 0 --timeout 5 --no-deps --index-url $(CPU_INDEX) -r constraints.txt \
	  || echo "The CPU build of torch is out of reach, so the usual one is installed."
	$(BIN)/pip install -c constraints.txt -e ".[dev]"
	touch $@
