PYTHON ?= python3
BIN := .venv/bin

.PHONY: audit test test-all lint

audit: .venv/.installed  ## Run the specs in audits/
	$(BIN)/feataudit run

test: .venv/.installed-test  ## The quick tests: no Java, browser, dbt or database server
	$(BIN)/pytest -n auto

test-all: test .venv/.installed-spark .venv/.installed-browser .venv-dbt/.installed  ## Those, and Spark, Chromium, dbt, PostgreSQL, S3 and packaging
	scripts/install-test-tools.sh
	$(BIN)/pytest -m full

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.installed-%: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@

# dbt gets an environment of its own, with DuckDB 1.x, which also proves that such clients read our results.
# Its parser must come as a wheel, since the source package downloads a program while it installs.
.venv-dbt/.installed: Makefile
	$(PYTHON) -m venv .venv-dbt
	.venv-dbt/bin/pip install --quiet --only-binary dbt-core-experimental-parser 'dbt-core==1.12.*' dbt-duckdb dbt-postgres 'duckdb<2'
	@touch $@
