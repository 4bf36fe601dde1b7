name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  versions:
    name: ${{ matrix.destination }} from ${{ matrix.source }}
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { destination: 14, source: 18 }
          - { destination: 15, source: 18, upgrade: true }
          - { destination: 16, source: 13 }
          - { destination: 17, source: 15 }
          - { destination: 18, source: 14 }
    env:
      MAJOR: ${{ matrix.destination }}
      OTHER: ${{ matrix.source }}
      PG_CONFIG: /usr/lib/postgresql/${{ matrix.destination }}/bin/pg_config
      OTHER_PG_CONFIG: /usr/lib/postgresql/${{ matrix.source }}/bin/pg_config
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Install both servers
        run: |
          rustup component add clippy rustfmt
          apt-get update
          apt-get install -y postgresql-common
          /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
          for major in "$MAJOR" "$OTHER"; do
            apt-get install -y "postgresql-$major" "postgresql-server-dev-$major"
          done
      - run: make lint
      - run: make test
      - name: A source of another version
        run: |
          make test SOURCE_PG_CONFIG="$OTHER_PG_CONFIG" ONLY='values:: forms:: keys:: tables::'
      - if: matrix.upgrade
        run: make test-upgrade NEW_PG_CONFIG="$OTHER_PG_CONFIG"
      - run: make package
      - name: The README's example, from the installed package
        run: |
          apt-get install -y ./target/package/*.deb
          awk '/^```/ { inside = /sql/; next } inside' README.md >/tmp/example.sql
          pg_virtualenv -v "$MAJOR" psql -X -v ON_ERROR_STOP=1 -f /tmp/example.sql
      - uses: actions/upload-artifact@v4
        with:
          name: postgresql-${{ matrix.destination }}-syncunit
          path: target/package
