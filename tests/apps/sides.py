"""Production on one server, and its clone on the other, both owned by an ordinary role."""

import os
import subprocess
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

EXAMPLES = Path(__file__).parents[2] / "examples"
PORTS = {"production": os.environ["PGPORT"], "staging": os.environ["SOURCE_PORT"]}


class Side:
    """A database that has the name of its owner."""

    def __init__(self, side: str, name: str) -> None:
        self.port, self.name = PORTS[side], name
        owner, password = sql.Identifier(name), os.environ["PGPASSWORD"]
        with psycopg.connect(port=self.port, autocommit=True) as admin:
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
        """Makes staging, and connects this side with it."""
        staging = Side("staging", self.name)
        staging.psql(subprocess.check_output(["pg_dump", "-p", self.port, "--no-owner", "--no-comments", self.name]))
        if os.environ.get("HOST") == "command":
            self.psql(subprocess.check_output(["cargo", "run", "--quiet", "--package", "syncunit-tests"]), user="postgres")
        else:
            self.psql(b"CREATE EXTENSION syncunit CASCADE", user="postgres")
        script = """
            SELECT syncunit_grant({name});
            CREATE SERVER staging FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port {port}, dbname {name});
            GRANT USAGE ON FOREIGN SERVER staging TO {role};
            CREATE USER MAPPING FOR {role} SERVER staging OPTIONS (user {name}, password {password})"""
        values = {
            "name": self.name,
            "role": sql.Identifier(self.name),
            "port": staging.port,
            "password": os.environ["PGPASSWORD"],
        }
        self.psql(sql.SQL(script).format(**values).as_bytes(), user="postgres")
        return staging

    def follow_recipe(self, most_calls: int) -> None:
        """Beside the suggestion and its import, the recipe may have so many calls."""
        recipe = (EXAMPLES / f"{self.name}.sql").read_text()
        code = "".join(line for line in recipe.splitlines() if not line.startswith("--"))
        assert code.count("syncunit_") - 2 <= most_calls
        self.psql(recipe.encode())
        assert self.units() == []

    def units(self) -> list[tuple[Any, ...]]:
        """Compares, and returns all but this side's own edits."""
        return self.rows("SELECT entity, label, change, status FROM syncunit_compare() WHERE status <> 'kept' ORDER BY 1, 2")

    def release(self) -> int:
        """Applies all of the last run."""
        units = "ARRAY(SELECT unit_id FROM syncunit.unit WHERE run_id = syncunit_last_run())"
        apply = int(self.value(f"SELECT max(apply_id) FROM syncunit_apply({units})"))
        assert self.units() == []
        return apply

    def undo(self, apply: int) -> None:
        assert self.rows("SELECT DISTINCT outcome FROM syncunit_undo(%s)", apply) == [("applied",)]
