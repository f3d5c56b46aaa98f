PYTHON ?= python3
VENV ?= .venv
# PyPI's newest torch for Linux is a CUDA build of several GB. pip prefers a CPU wheel of the
# version asked for wherever it is given one, through --find-links or another index.
TORCH ?= torch==2.13.0
# A folder of real corpora for `make bench` and `make paper`. Without one, synthetic corpora stand in for them.
CORPORA ?=
# More options for `make bench`, such as BENCH='--seed 1 --shuffle'.
BENCH ?=
BIN := $(VENV)/bin
LOWEST := $(VENV)/lowest
# They reach every library that we depend on, and need no torch.
QUICK_TESTS := tests/base/test_jit.py tests/problem tests/proof tests/methods tests/structures \
	tests/cache/test_cache.py tests/cache/test_format_1.py tests/cache/test_sharing.py \
	tests/formats/corpus/test_layouts.py tests/formats/corpus/test_bad_input.py \
	tests/formats/test_export.py tests/reports/test_html.py tests/runs/test_run.py \
	tests/runs/test_growth.py tests/runs/test_cluster.py tests/test_api.py tests/test_starting.py

.PHONY: install demo test test-bounds test-lowest lint bench bench-short paper reference

install: $(VENV)/.base
	$(BIN)/amortize precompile

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.base
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[plot,dask,infnet,pyepo,bench,dev]'
	touch $@

$(VENV)/.bench: $(VENV)/.base
	$(BIN)/pip install --quiet --editable '.[bench]'
	touch $@

$(VENV)/.plot: $(VENV)/.base
	$(BIN)/pip install --quiet --editable '.[plot]'
	touch $@

$(LOWEST)/.installed: pyproject.toml tests/lowest_versions.py
	$(PYTHON) -m venv $(LOWEST)
	$(PYTHON) tests/lowest_versions.py > $(LOWEST)/pins.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/pins.txt --editable '.[plot,dask,bench,dev]'
	touch $@

demo: $(VENV)/.base
	rm -rf runs/demo
	$(BIN)/amortize run --no-cache --out runs/demo/baseline --scheme baseline data_samples/synthetic-srl.parquet
	$(BIN)/amortize run --no-cache --out runs/demo/thm3 --scheme thm3 --eps 0.3 data_samples/synthetic-srl.parquet
	$(BIN)/amortize run --no-cache --out runs/demo/auto data_samples/synthetic-srl.parquet
	$(BIN)/amortize report runs/demo/baseline runs/demo/thm3 runs/demo/auto

test: $(VENV)/.dev install
	$(BIN)/pytest -q

# The compiled loops do not check their indices. This builds them so that they do.
test-bounds: $(VENV)/.dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/amortize precompile
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q tests/problem tests/proof tests/methods tests/reuse tests/schedule tests/formats/corpus/test_bad_input.py

test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/amortize precompile
	$(LOWEST)/bin/pytest -q $(QUICK_TESTS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.bench install
	$(BIN)/python -m benchmarks.speed $(CORPORA) $(BENCH)

bench-short: $(VENV)/.bench install
	$(BIN)/python -m benchmarks.speed $(CORPORA) --only leads --peer-seconds 1.5 $(BENCH)

paper: $(VENV)/.plot
	rm -rf runs/paper
	$(BIN)/python -m benchmarks.paper $(CORPORA) --out runs/paper

reference: $(VENV)/.base
	$(BIN)/python -m tests.command_reference > docs/commands.md
