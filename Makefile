PG_CONFIG ?= pg_config

export SYNCUNIT_PG_CONFIG := $(PG_CONFIG)
export PGRX_PG_CONFIG_PATH := $(CURDIR)/scripts/pg_config
export PATH := $(PATH):$(or $(CARGO_HOME),$(HOME)/.cargo)/bin

# What the tests try syncunit with, and sudo, through which pgrx leaves root.
TEST_PACKAGES = postgresql-MAJOR-postgis-3 postgresql-MAJOR-cron postgresql-MAJOR-mysql-fdw mariadb-server-core mariadb-client-core \
                pgbouncer graphviz chromium curl sudo
FEATURES = --no-default-features --features syncunit/pg$$("$(PG_CONFIG)" --version | grep -oE '[0-9]+' | head -1)

.PHONY: all cli install package demo test test-apps test-upgrade keep-release soak bench lint

all:
	@scripts/setup
	cargo build --package syncunit --release $(FEATURES)

# Needs Rust and libpq alone.
cli:
	cargo build --package syncunit-cli --release

package: cli
	@scripts/setup python3-venv
	@scripts/package
	@scripts/package-command

demo:
	@scripts/setup
	@scripts/with-servers dev psql -X -q -f examples/demo.sql

# ONLY=name runs just the tests between two servers whose names hold it.
# SOURCE_PG_CONFIG gives them a source of another version, and HOST=command runs them through the command.
test: $(if $(ONLY),,node_modules)
	@scripts/setup $(TEST_PACKAGES)
	@scripts/with-servers dev scripts/test $(ONLY)

# The recipes of examples/, each checked by its real application. ONLY=oscar runs one.
test-apps: target/python/installed
	@scripts/setup git jq
	@scripts/with-servers dev scripts/test-apps $(or $(ONLY),oscar oscar_git wagtail zabbix)

# From PG_CONFIG's server to that of NEW_PG_CONFIG.
test-upgrade:
	@scripts/setup
	@SOURCE_PG_CONFIG="$(or $(NEW_PG_CONFIG),$(error Set NEW_PG_CONFIG to the pg_config of a later version))" \
	    scripts/with-servers dev scripts/test pg_upgrade --ignored

# Writes the install script and the dump that later versions are tested with. See docs/architecture.md.
keep-release:
	@scripts/setup
	@scripts/with-servers dev scripts/keep-release

# The soaks, the simulation of a tree, and the random tests at full length. FIRST_SEED picks other faults and edits.
soak:
	@scripts/setup
	@FAULTS=$(or $(FAULTS),200) COMPARES=$(or $(COMPARES),5000) CHANGES=$(or $(CHANGES),200000) FORGERIES=3000 CASES=$(or $(CASES),300) \
	    scripts/with-servers release scripts/test $(or $(ONLY),soak:: tree::simulation tree::fuzz random) --include-ignored --nocapture

# ONLY='normal tables' runs just those parts, and ROUNDS=1 each measurement once.
bench: export RELADIFF = $(CURDIR)/target/reladiff/bin/reladiff
bench:
	@scripts/setup curl pgcopydb postgresql-comparator python3-venv rsync
	@test -x $(RELADIFF) || (python3 -m venv target/reladiff && target/reladiff/bin/pip -q install reladiff==0.6.0 psycopg2-binary)
	@cargo build --quiet --package syncunit-bench
	@SHARED_BUFFERS=1GB scripts/with-servers release cargo run --quiet --package syncunit-bench -- $(ONLY)

install:
	@scripts/setup
	cargo pgrx install --package syncunit --release --pg-config "$$PGRX_PG_CONFIG_PATH" \
	    $$(test -w "$$("$(PG_CONFIG)" --pkglibdir)" || echo --sudo)

lint: node_modules target/python/installed
	@scripts/setup shellcheck
	cargo fmt --all --check
	cargo clippy --workspace --all-targets $(FEATURES),syncunit/pg_test -- -D warnings
	shellcheck scripts/* releases/*/*.sh .ci/run
	npm run lint --silent
	cd tests/apps && PATH=$(CURDIR)/target/python/bin:$$PATH && ruff format --no-cache --check && ruff check --no-cache && mypy --cache-dir /dev/null .

# The applications that the recipes are tried on, and the linters of those tests.
target/python/installed: tests/apps/requirements.txt
	@scripts/setup python3-venv
	python3 -m venv target/python
	target/python/bin/pip -q install -r $<
	@touch $@

# The browser and the linters of the pages' scripts. Nothing of it goes into the extension.
node_modules: package-lock.json
	@command -v npm >/dev/null || scripts/setup npm
	npm ci --silent --no-audit --no-fund
	@touch node_modules
