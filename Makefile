PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-all test-one downloads test-uncompiled lint proto services services-stop up chaos fuzz bench bench-live mutate

install: .venv/.installed
	@$(BIN)/python hatch_build.py

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mileage needs Python 3.11 or later: run make PYTHON=python3.11")'
	@echo 'Installing into .venv, which takes about two minutes.'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@

demo: install
	$(BIN)/mileage demo

WHICH = not slow
test: install
	$(BIN)/python -m compileall -q mileage workers scripts benchmarks
	@$(MAKE) --no-print-directory --jobs 3 lint downloads test-uncompiled
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder -m '$(WHICH)'

test-all: WHICH =
test-all: test

test-one: install
	@test -n '$(FEATURE)' || { echo 'Name a folder of tests/, as in: make test-one FEATURE=billing'; exit 1; }
	$(BIN)/pytest --quiet --numprocesses 2 -m 'not slow and not servers' tests/$(FEATURE)

downloads: install
	$(BIN)/python -m scripts.services install

test-uncompiled: install
	MILEAGE_COMPILED=false $(BIN)/pytest --quiet tests/distance tests/inputs/test_envelope_scan.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m scripts.proto --check

proto: install
	$(BIN)/python -m scripts.proto

services: install
	$(BIN)/python -m scripts.services start $(WITH)

services-stop: install
	$(BIN)/python -m scripts.services stop

up: services
	PATH="$(CURDIR)/$(BIN):$$PATH" exec $(BIN)/honcho --env .services/env start

FAULTS ?= 100
SINK_FAULTS ?= 10
SEED ?= 1
chaos: install
	$(BIN)/python -m scripts.chaos --faults $(FAULTS) --sink-faults $(SINK_FAULTS) --seed $(SEED)

DURATION ?= 300
fuzz: install
	$(BIN)/python -m scripts.fuzz --seed $(SEED) --seconds $(DURATION)

bench: install
	$(BIN)/python -m benchmarks.backlog

RUNS ?= 1
bench-live: install
	$(BIN)/python -m benchmarks.live --runs $(RUNS)

mutate: install
	$(BIN)/python -m scripts.mutate $(FILES)
