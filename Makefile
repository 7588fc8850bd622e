PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --system-certs --compile-bytecode
export PATH := $(PATH):$(CURDIR)/.servers/bin

.PHONY: install demo test test-fast lint bench servers constraints

install: .venv/installed

demo: .venv/installed
	$(BIN)/psi-jobs demo

test: .venv/installed-dev
	$(BIN)/pytest

# The unit tests, which start no server.
test-fast: .venv/installed-dev
	$(BIN)/pytest tests/unit

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/installed-dev .venv-peers/installed
	$(BIN)/python -m benchmarks $(ONLY)

# Trino, Mailpit and docker-compose, for the tests and the benchmark.
servers: .servers/bin/trino-server

.servers/bin/trino-server:
	micromamba create --yes --quiet --prefix $(CURDIR)/.servers --channel conda-forge \
		trino-server mailpit docker-compose

constraints: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --system-certs --all-extras --universal \
		--python-version 3.11 --no-header --no-annotate --output-file constraints.txt

# Fresh secrets for docker-compose.yml.
.env:
	umask 077 && $(PYTHON) -c 'import secrets; [print(f"{name}={secrets.token_hex(32)}") for name in ("POSTGRES_PASSWORD", "JWT_SECRET")]' > $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --python $(BIN)/python --constraint constraints.txt --editable '.[postgres,mysql,trino]'
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --python $(BIN)/python --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv-peers/installed: benchmarks/peers.txt | $(BIN)/uv
	$(PYTHON) -m venv --without-pip .venv-peers
	$(INSTALL) --python .venv-peers/bin/python --requirement benchmarks/peers.txt
	touch $@
