"""What a user does with a recipe: in SQL with the extension, or with the command under HOST=command."""

import json
import os
import re
import subprocess
import tempfile
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tomli_w
from psycopg import sql

from sides import Side

EXAMPLES = Path(__file__).parents[2] / "examples"

Unit = tuple[str, str, str, str]
# The entities of a syncunit.toml, by name.
Entities = dict[str, dict[str, Any]]


def table(entity: dict[str, Any], name: str) -> dict[str, Any]:
    return next(it for it in entity["tables"] if it["table_name"].removeprefix("public.") == name)


class Extension:
    def __init__(self, production: Side, staging: Side) -> None:
        self.side = production
        script = """
            CREATE EXTENSION syncunit CASCADE;
            SELECT syncunit_grant({name});
            CREATE SERVER staging FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port {port}, dbname {name});
            GRANT USAGE ON FOREIGN SERVER staging TO {role};
            CREATE USER MAPPING FOR {role} SERVER staging OPTIONS (user {name}, password {password})"""
        values = {
            "name": production.name,
            "role": sql.Identifier(production.name),
            "port": staging.port,
            "password": os.environ["PGPASSWORD"],
        }
        production.psql(sql.SQL(script).format(**values).as_bytes(), user="postgres")

    def suggest(self) -> None:
        self.side.rows("SELECT syncunit_suggest('public', 'staging')")

    def set_up(self, recipe: str, _tables: Sequence[str], _edit: Callable[[Entities], None]) -> None:
        self.side.psql(recipe.encode())

    def compare(self) -> list[Any]:
        return self.side.rows("SELECT entity, label, change, status FROM syncunit_compare()")

    def apply(self) -> int:
        units = "ARRAY(SELECT unit_id FROM syncunit.unit WHERE run_id = syncunit_last_run())"
        return int(self.side.value(f"SELECT max(apply_id) FROM syncunit_apply({units})"))

    def undo(self, apply: int) -> set[str]:
        return {outcome for (outcome,) in self.side.rows("SELECT outcome FROM syncunit_undo(%s)", apply)}


class Command:
    """It reaches production through the stand-in for a managed service, and every table there has row security."""

    def __init__(self, production: Side, staging: Side) -> None:
        self.side = production
        tables = "SELECT quote_ident(tablename) FROM pg_tables WHERE tableowner = current_user"
        for (name,) in production.rows(tables):
            production.rows(f"ALTER TABLE {name} ENABLE ROW LEVEL SECURITY")
        start = ["cargo", "run", "--quiet", "--package", "syncunit-tests", production.name]
        self.service = subprocess.Popen(start, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.service.stdout
        self.folder = tempfile.TemporaryDirectory()
        self.connections = {
            "SYNCUNIT_FROM": f"port={staging.port} dbname={staging.name} user={staging.name}",
            "SYNCUNIT_TO": self.service.stdout.readline().strip(),
        }

    def run(self, *arguments: str) -> list[dict[str, Any]]:
        program = Path(os.environ["SYNCUNIT_TREE"]).parent / "syncunit"
        ended = subprocess.run(
            [str(program), "--json", "--yes", *arguments],
            cwd=self.folder.name,
            env=os.environ | self.connections,
            stdout=subprocess.PIPE,
        )
        assert ended.returncode in (0, 1)
        return list(json.loads(ended.stdout))

    def suggest(self) -> None:
        self.run("init", "--config", "suggestion.toml")

    def set_up(self, recipe: str, tables: Sequence[str], edit: Callable[[Entities], None]) -> None:
        """The recipe's functions are made as they are, and its calls become edits of the file."""
        self.run("init", *(f"--table={name}" for name in tables))
        self.side.psql(re.sub(r"(?ms)^SELECT syncunit_.*?;$", "", recipe).encode())
        file = Path(self.folder.name) / "syncunit.toml"
        set_up = tomllib.loads(file.read_text())
        entities = {entity["entity"]: entity for entity in set_up["entities"]}
        edit(entities)
        file.write_text(tomli_w.dumps(set_up | {"entities": list(entities.values())}))
        self.run("set-base", "*", "clone")

    def compare(self) -> list[Any]:
        return [(unit["entity"], unit["label"], unit["change"], unit["status"]) for unit in self.run("compare")]

    def apply(self) -> int:
        return int(self.run("apply", "--all")[0]["apply_id"])

    def undo(self, apply: int) -> set[str]:
        return {unit["outcome"] for unit in self.run("undo", str(apply))}


class Releases:
    """From staging to production."""

    def __init__(self, production: Side, staging: Side) -> None:
        self.recipe = (EXAMPLES / f"{production.name}.sql").read_text()
        self.host = Command(production, staging) if os.environ.get("HOST") == "command" else Extension(production, staging)

    def follow_recipe(self, most_calls: int, edit: Callable[[Entities], None], tables: Sequence[str] = ()) -> None:
        """Beside the suggestion and its import, the recipe may have so many calls. `edit` and `tables` are for the command."""
        code = "".join(line for line in self.recipe.splitlines() if not line.startswith("--"))
        assert code.count("syncunit_") - 2 <= most_calls
        self.host.set_up(self.recipe, tables, edit)
        assert self.units() == []

    def units(self) -> list[Unit]:
        """Compares, and returns all but this side's own edits."""
        return sorted((unit for unit in self.host.compare() if unit[3] != "kept"), key=lambda unit: (unit[0], unit[1] or ""))

    def release(self) -> int:
        """Applies all of the last run."""
        apply = self.host.apply()
        assert self.units() == []
        return apply

    def undo(self, apply: int) -> None:
        assert self.host.undo(apply) == {"applied"}
