# Everything is set up inside the checkout, in .venv, on first use.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
INSTALL ?= $(BIN)/python -m pip install
# One more than the cores, since the browsers' tests mostly wait.
WORKERS ?= $(shell $(PYTHON) -c 'import os; print(min(os.cpu_count() + 1, 4))')
PLATFORMS := x86_64-manylinux_2_28 aarch64-manylinux_2_28 aarch64-apple-darwin x86_64-pc-windows-msvc

.PHONY: demo test lint lint-python lint-extension pins wheels lowest

demo: $(READY)
	$(BIN)/clickprint demo --dir demo $(ARGS)

# A file's tests share a worker, and so its module's fixtures. Containers often turn off Python's cache of
# compiled modules, which each of the tests' many processes would then compile again.
test: $(READY)
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder $(ARGS)

lint: lint-python lint-extension

lint-python: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

lint-extension: extension/node_modules/.package-lock.json
	npm --prefix extension run check

# Choose the newest versions that pyproject.toml allows.
pins: $(READY)
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --upgrade \
		--no-header --no-annotate --quiet --output-file requirements-dev.txt

# With the pins, since the resolver would otherwise fall back to any old release that has a wheel.
wheels: $(READY)
	for platform in $(PLATFORMS); do \
		$(BIN)/uv pip compile pyproject.toml --extra postgresql --constraint requirements-dev.txt \
			--only-binary :all: --python-platform $$platform --python-version 3.11 --quiet >/dev/null || exit; \
	done

lowest: $(READY)
	scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && export VIRTUAL_ENV="$$scratch/venv" && \
	$(BIN)/uv venv --quiet --python $(BIN)/python "$$VIRTUAL_ENV" && \
	$(BIN)/uv pip install --quiet --resolution lowest-direct --only-binary :all: --requirement pyproject.toml && \
	$(BIN)/uv pip install --quiet --no-deps . && \
	"$$VIRTUAL_ENV/bin/clickprint" demo --no-serve --dir "$$scratch/demo"

$(READY): pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Clickprint needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(INSTALL) --quiet --requirement requirements-dev.txt --editable .
	touch $@

extension/node_modules/.package-lock.json: extension/package-lock.json
	npm --prefix extension ci
