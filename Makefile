PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --system-certs --compile-bytecode
export PATH := $(PATH):$(CURDIR)/.servers/bin

.PHONY: install demo test test-fast test-beside-providers lint bench servers heavy-engines \
	airflows constraints

install: .venv/installed

demo: .venv/installed
	$(BIN)/psi-jobs demo

test: .venv/installed-dev
	$(BIN)/pytest

# The unit tests, which start no server.
test-fast: .venv/installed-dev
	$(BIN)/pytest tests/unit

# The same, beside Airflow 3.3's providers and SQLAlchemy 2.0.
test-beside-providers: .venv-airflow-3.3/installed
	.venv-airflow-3.3/bin/pytest tests/unit

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: .venv/installed-heavy .venv-peers/installed
	$(BIN)/python -m benchmarks $(ONLY)

# Trino, Mailpit and docker-compose, for the tests and the benchmark.
servers: .servers/bin/trino-server

.servers/bin/trino-server:
	micromamba create --yes --quiet --prefix $(CURDIR)/.servers --channel conda-forge \
		trino-server mailpit docker-compose

# Spark and ClickHouse, for the tests and the benchmark. Spark uses the Java of `make servers`.
heavy-engines: .venv/installed-heavy

.venv/installed-heavy: .venv/installed-dev
	$(INSTALL) --python $(BIN)/python --constraint constraints.txt --editable '.[heavy-engines]'
	touch $@

# Other Airflows, for tests/system. Each takes only packages from before a date, so that it stays
# the same. The MySQL provider needs pkg-config, and MariaDB's or MySQL's headers.
airflows: $(foreach version,2.11 3.2 3.3,.venv-airflow-$(version)/installed)

# It has nothing of ours, and calls the job in .venv. It runs on no Python after 3.12.
.venv-airflow-2.11/installed: | $(BIN)/uv .python-3.12/bin/python
	.python-3.12/bin/python -m venv --clear --without-pip $(@D)
	$(INSTALL) --python $(@D) --exclude-newer 2026-03-15 apache-airflow==2.11.2
	touch $@

# What this release pins, and the oldest that we allow of our other dependencies.
.venv-airflow-3.2/installed: pyproject.toml | $(BIN)/uv
	$(PYTHON) -m venv --clear --without-pip $(@D)
	$(INSTALL) --python $(@D) --exclude-newer 2026-04-23 --resolution lowest-direct \
		apache-airflow==3.2.1 sqlalchemy==2.0.49 pandas==2.3.3 numpy==2.4.4 \
		--editable '.[postgres,mysql,trino]'
	touch $@

# What this release pins, beside the providers that banks have.
.venv-airflow-3.3/installed: pyproject.toml | $(BIN)/uv
	$(PYTHON) -m venv --clear --without-pip $(@D)
	$(BIN)/uv pip install --quiet --system-certs --python $(@D) --exclude-newer 2027-01-04 \
		apache-airflow==3.3.1 sqlalchemy==2.0.51 pandas==3.0.5 \
		$(addprefix apache-airflow-providers-,databricks fab google mysql snowflake) \
		--editable '.[dev]'
	touch $@

.python-3.12/bin/python:
	micromamba create --yes --quiet --prefix $(CURDIR)/.python-3.12 --channel conda-forge python=3.12

constraints: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --system-certs --all-extras --universal \
		--python-version $(PYTHON_VERSION) --upgrade --no-header --no-annotate --output-file constraints.txt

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
