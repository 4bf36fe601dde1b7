"""Production on one server, and its clone on the other, both owned by an ordinary role."""

import os
import subprocess
from typing import Any

import psycopg
from psycopg import sql

PORTS = {"production": os.environ["PGPORT"], "staging": os.environ["SOURCE_PORT"]}


class Side:
    """A database that has the name of its owner."""

    def __init__(self, side: str, name: str) -> None:
        self.port, self.name = PORTS[side], name
        owner, password = sql.Identifier(name), os.environ["PGPASSWORD"]
        with psycopg.connect(port=self.port, autocommit=True) as admin:
            # Two tests may use one application.
            admin.execute(sql.SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(owner))
            admin.execute(sql.SQL("DROP ROLE IF EXISTS {}").format(owner))
            admin.execute(sql.SQL("CREATE ROLE {} LOGIN PASSWORD {}").format(owner, password))
            admin.execute(sql.SQL("CREATE DATABASE {0} OWNER {0}").format(owner))
        self.session = psycopg.connect(port=self.port, dbname=name, user=name, autocommit=True)

    def rows(self, query: str, *values: Any) -> list[tuple[Any, ...]]:
        cursor = self.session.execute(query.encode(), values or None)
        return cursor.fetchall() if cursor.description else []

    def value(self, query: str, *values: Any) -> Any:
        [(value,)] = self.rows(query, *values)
        return value

    def psql(self, script: bytes, user: str = "") -> None:
        login = ["-p", self.port, "-U", user or self.name, self.name]
        subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", *login], input=script, stdout=subprocess.DEVNULL, check=True)

    def clone(self) -> "Side":
        """Makes staging."""
        staging = Side("staging", self.name)
        staging.psql(subprocess.check_output(["pg_dump", "-p", self.port, "--no-owner", "--no-comments", self.name]))
        return staging
