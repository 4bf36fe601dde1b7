PG_CONFIG ?= pg_config

export SYNCUNIT_PG_CONFIG := $(PG_CONFIG)
export PGRX_PG_CONFIG_PATH := $(CURDIR)/scripts/pg_config
export PATH := $(PATH):$(or $(CARGO_HOME),$(HOME)/.cargo)/bin

# What the tests try syncunit with, and sudo, through which pgrx leaves root.
TEST_PACKAGES = postgresql-15-postgis-3 postgresql-15-cron pgbouncer sudo

.PHONY: demo test soak bench install lint

demo:
	@scripts/setup
	@scripts/with-servers dev psql -X -q -f examples/demo.sql

# ONLY=name runs just the tests between two servers whose names hold it.
test:
	@scripts/setup $(TEST_PACKAGES)
	@scripts/with-servers dev scripts/test $(ONLY)

# The two tests that `make test` runs briefly, at full length. FIRST_SEED picks other faults.
soak:
	@scripts/setup
	@FAULTS=$(or $(FAULTS),200) COMPARES=$(or $(COMPARES),5000) scripts/with-servers release scripts/test soak:: --nocapture

# ONLY='normal tables' runs just those parts, and ROUNDS=1 each measurement once.
bench: export RELADIFF = $(CURDIR)/target/reladiff/bin/reladiff
bench:
	@scripts/setup postgresql-comparator python3-venv
	@test -x $(RELADIFF) || (python3 -m venv target/reladiff && target/reladiff/bin/pip -q install reladiff==0.6.0 psycopg2-binary)
	@cargo build --quiet --package syncunit-bench
	@SHARED_BUFFERS=1GB scripts/with-servers release cargo run --quiet --package syncunit-bench -- $(ONLY)

install:
	@scripts/setup
	cargo pgrx install --package syncunit --release --pg-config "$$PGRX_PG_CONFIG_PATH" \
	    $$(test -w "$$("$(PG_CONFIG)" --pkglibdir)" || echo --sudo)

lint:
	@scripts/setup shellcheck
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --features pg_test -- -D warnings
	shellcheck scripts/* .ci/run
