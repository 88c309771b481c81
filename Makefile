# This is 3.14 for as long as orjson's wheels for 3.15 need a newer glibc than Debian 12 has.
VERSION := $(shell cat .python-version)
PYTHON ?= $(or $(shell command -v python$(VERSION)),python3)
BIN := .venv/bin
SHELL := bash

.PHONY: run test lint bench soak openapi pins wheels image clean

run: .venv/run.stamp
	$(BIN)/pente serve $(ARGS)

test: .venv/dev.stamp
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/dev.stamp
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# A forced OpenBLAS kernel would slow the peers.
bench: .venv/bench.stamp
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ARGS)

soak: .venv/dev.stamp
	$(BIN)/python -m benchmarks.soak $(ARGS)

openapi: .venv/run.stamp
	$(BIN)/python -m service > openapi.yaml

# This keeps the versions already pinned, unless ARGS=--upgrade.
PIN = $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version $(VERSION) --no-header --no-annotate $(ARGS)
pins: .venv/dev.stamp
	$(PIN) --all-extras -o requirements/bench.txt
	$(PIN) --extra dev -c requirements/bench.txt -o requirements/dev.txt
	$(PIN) -c requirements/bench.txt -o requirements/run.txt

# Users have no compiler, so every pin must have a wheel wherever Pente runs.
wheels: .venv/dev.stamp
	for target in $(VERSION):{x86_64,aarch64}-manylinux_2_28 3.15:{x86_64,aarch64}-manylinux_2_39 \
	    {$(VERSION),3.15}:aarch64-apple-darwin; do \
	  $(BIN)/uv pip compile requirements/run.txt --quiet --only-binary :all: \
	    --python-version $${target%:*} --python-platform $${target#*:} > /dev/null || exit; \
	done

# Build the image, and check that it serves a fit.
image:
	.ci/image

clean:
	rm -rf .venv

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.stamp: requirements/%.txt pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --only-binary :all: --requirement $<
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
