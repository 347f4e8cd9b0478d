# Every target sets up what it needs in .venv. docs/contributing.md describes them.

PYTHON ?= python3
ARGS ?=
COMPOSE ?= $(shell docker compose version >/dev/null 2>&1 && echo docker compose || echo docker-compose)

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
BUILD_TOOLS := pip setuptools Cython
WHEEL_TOOLS := auditwheel build hatchling patchelf
KERNEL_SOURCES := $(shell find service -name '*.pyx' -o -name '*.pxd')
# One more process than there are cores, since each often waits for a job.
IN_PARALLEL := --numprocesses $(shell echo $$(($$(getconf _NPROCESSORS_ONLN) + 1))) --maxprocesses 4 --dist worksteal
SCRATCH := build/constraints
WHEELS := build/wheels

# Empty files that record when a step of the set-up last succeeded.
TOOLS := .venv/.tools
PACKAGE := .venv/.package
KERNELS := .venv/.kernels
DEV := .venv/.dev
BENCH := .venv/.bench
GENERATOR := .venv/generator/bin/openapi-python-client
AXE := .venv/node_modules/axe-core/axe.min.js

.PHONY: run wheels test test-thorough test-runtime test-postgres test-faults test-browser pictures test-openapi test-exports test-platforms test-packaging test-containers check-compose lint bench bench-accuracy openapi constraints clean prerequisites
.NOTPARALLEL:

run: $(KERNELS)
	exec $(BIN)/whytree serve $(ARGS)

# In an environment of its own, so that PYTHON chooses the Python that the wheel is for.
wheels: prerequisites
	rm -rf $(WHEELS)
	$(PYTHON) -m venv $(WHEELS)
	$(WHEELS)/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt $(BUILD_TOOLS) $(WHEEL_TOOLS)
	$(WHEELS)/bin/python -m build --quiet --no-isolation --wheel --outdir dist client
	$(WHEELS)/bin/python -m build --quiet --no-isolation --outdir $(WHEELS)
	PATH="$(CURDIR)/$(WHEELS)/bin:$$PATH" auditwheel repair --wheel-dir dist $(WHEELS)/*.whl

test: $(KERNELS) $(DEV)
	$(BIN)/pytest $(IN_PARALLEL) -m 'not real_tables' $(ARGS)

test-thorough: $(KERNELS) $(DEV)
	$(BIN)/pytest $(IN_PARALLEL) -m 'real_tables or hypothesis' --hypothesis-profile thorough $(ARGS)

test-runtime: $(KERNELS) $(DEV)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal tests/runtime $(ARGS)

# These are slow, and ask nothing of the database that other tests do not.
ONLY_COMPUTING := monitoring/test_alerts.py policies/test_reason_codes.py \
	$(addprefix analysis/test_,diffs.py groups.py ranking.py) \
	$(addprefix datasets/test_,files_as_saved.py statistics.py) \
	$(addprefix registry/test_,capabilities.py drawings.py foreign_answers.py foreign_files.py onnx.py) \
	$(addprefix training/test_,constraints.py counts_and_groups.py distilling.py editing.py inheritance.py) \
	$(addprefix training/test_,model_tree.py ordered.py scorecards.py tasks.py) \
	$(addprefix serving/test_,ensemble_answers.py every_door.py headline_rule.py later_rows.py) \
	$(addprefix serving/test_,many_branches.py promise.py read_alike.py)

API_TESTS ?= tests/api

test-postgres: $(KERNELS) $(DEV)
	$(BIN)/pytest $(IN_PARALLEL) --postgres --pgbouncer -m 'not real_tables' \
		$(addprefix --ignore tests/api/,$(ONLY_COMPUTING)) $(API_TESTS) $(ARGS)
	$(BIN)/pytest --numprocesses 2 --postgres --pgbouncer tests/runtime/test_jobs.py $(ARGS)
	$(BIN)/pytest --numprocesses 2 --dist worksteal --postgres \
		$(addprefix tests/runtime/,storage test_jobs.py test_job_limits.py test_races.py) $(ARGS)

# KILLS and SEED, from the command line or the environment, vary the run.
test-faults: $(KERNELS) $(DEV)
	$(BIN)/pytest --numprocesses 2 -rP --show-capture stdout tests/faults $(ARGS)

test-browser: $(KERNELS) $(DEV) $(AXE)
	$(BIN)/pytest --numprocesses 2 tests/browser $(ARGS)

pictures: $(KERNELS) $(DEV)
	$(BIN)/python -m tests.browser.pictures

test-openapi: $(KERNELS) $(DEV)
	$(BIN)/pytest tests/conformance $(ARGS)

test-exports: $(KERNELS) $(DEV)
	$(BIN)/pytest tests/exports $(ARGS)

# By file, since each starts servers of its own.
test-platforms: $(KERNELS) $(DEV) $(GENERATOR)
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/platforms $(ARGS)

test-packaging: $(KERNELS) $(DEV)
	$(BIN)/pytest tests/packaging $(ARGS)

test-containers: $(KERNELS) $(DEV)
	$(BIN)/pytest tests/containers $(ARGS)

check-compose:
	$(COMPOSE) --profile dask config --quiet

# cython-lint looks for pycodestyle on the PATH.
lint: $(KERNELS) $(DEV)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	@echo cython-lint && PATH="$(CURDIR)/$(BIN):$$PATH" cython-lint $(KERNEL_SOURCES)
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(KERNELS) $(DEV) $(BENCH)
	$(BIN)/python -m benchmarks $(ARGS)

bench-accuracy: $(KERNELS) $(DEV)
	$(BIN)/python -m benchmarks.quality.accuracy_report $(ARGS)

openapi: $(KERNELS) $(DEV)
	$(BIN)/python -m tests.stored.interfaces

constraints: prerequisites
	$(PYTHON) -m venv --clear $(SCRATCH)
	$(SCRATCH)/bin/python -m pip install --quiet --upgrade $(BUILD_TOOLS) $(WHEEL_TOOLS)
	$(SCRATCH)/bin/python -m pip install --quiet --no-build-isolation --only-deps '.[dev,bench]'
	echo '# Written by `make constraints`.' > $(SCRATCH)/pins
	$(SCRATCH)/bin/python -m pip list --format freeze >> $(SCRATCH)/pins
	mv $(SCRATCH)/pins constraints.txt
	rm -rf $(SCRATCH)

clean:
	rm -rf .venv build dist service/*.egg-info
	find service -name '*.so' -delete

prerequisites:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "Whytree needs Python 3.11 or newer, but '$(PYTHON) --version' says: $$($(PYTHON) --version 2>&1)"; \
		echo "Name another one, as in: make run PYTHON=python3.12"; exit 1; } >&2
	@test -f "$$($(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h" || { \
		echo "Whytree compiles its engine, and needs Python's C headers (on Debian and Ubuntu, python3-dev)."; \
		exit 1; } >&2

$(AXE): | $(BIN)/pip
	npm install --silent --no-save --prefix .venv axe-core@4

# Apart, since it needs other releases of some libraries than the service does.
$(GENERATOR): | $(BIN)/pip
	$(PYTHON) -m venv .venv/generator
	.venv/generator/bin/python -m pip install --quiet --disable-pip-version-check openapi-python-client==0.29.1

$(BIN)/pip:
	@$(MAKE) --no-print-directory prerequisites
	$(PYTHON) -m venv .venv

$(TOOLS): constraints.txt | $(BIN)/pip
	$(INSTALL) $(BUILD_TOOLS)
	@touch $@

# An editable install compiles every kernel too.
$(PACKAGE): $(TOOLS) pyproject.toml setup.py
	@echo "Installing Whytree and compiling its engine. This takes a few minutes."
	$(INSTALL) --no-build-isolation --editable .
	@touch $@ $(KERNELS)

# make may have read the time of $(KERNELS) before the install touched it, so look again.
$(KERNELS): $(KERNEL_SOURCES) | $(PACKAGE)
	@if [ -n "$$(find $(KERNEL_SOURCES) -newer $@)" ] || [ ! -f $@ ]; then \
		echo "Compiling the kernels that changed." && $(BIN)/python setup.py --quiet build_ext --inplace; fi
	@touch $@

$(DEV): $(TOOLS) pyproject.toml
	$(INSTALL) --no-build-isolation --only-deps '.[dev]'
	@touch $@

$(BENCH): $(TOOLS) pyproject.toml
	$(INSTALL) --no-build-isolation --only-deps '.[bench]'
	@touch $@
