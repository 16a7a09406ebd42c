PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadgroup

.PHONY: demo test integration slow soak lint install-check lock

demo: $(VENV)/.product ## Write a sample district, run its night and print where the report is
	$(BIN)/slatewise demo

test: $(VENV)/.dev ## The tests that need nothing else
	$(PYTEST) -m "not integration and not slow"

integration: $(VENV)/.dev ## Tests with PostgreSQL, S3, Chromium, strace and the real towers: see docs/development.md
	$(PYTEST) -m "integration and not slow"

slow: $(VENV)/.dev ## The long fault runs and whole data sets. It needs what `integration` needs
	$(BIN)/pytest -m slow

soak: $(VENV)/.dev ## The real models over HTTP: scaling, a killed replica, overload, and 15 minutes of mixed load
	$(BIN)/python -m benchmarks.serve_soak

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install-check: $(VENV)/.dev ## Install the wheel, then the git URL, outside the checkout, and run the demo from each
	$(BIN)/python -m tests.support.install_check

lock: $(VENV)/.dev ## Pin what is installed, once the tests pass with it
	{ echo "# The versions that the tests run against. Written by \`make lock\`."; \
	  $(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//'; } > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: set PYTHON")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into $(VENV). The first time takes a few minutes."
	$(INSTALL) .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into $(VENV). The first time takes a few minutes."
	$(INSTALL) '.[dev]'
	@touch $@ $(VENV)/.product
