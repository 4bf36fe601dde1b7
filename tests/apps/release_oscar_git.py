"""django-oscar: its catalogue goes from staging to git, is edited there, and arrives in a production that has moved on.

The scripts of examples/reference-data.yml do the planning and the applying. A stand-in for `gh` keeps the comments in a file.
"""

import os
import re
import subprocess
import tempfile
import textwrap
import tomllib
from pathlib import Path

import tomli_w

from django_site import use
from hosts import EXAMPLES
from oscar_shop import catalogue, category, edit, edit_set_up, product, production, sell

GH = """#!/bin/sh
case "$2" in
comment) jq -Rs '{author: {login: "github-actions"}, includesCreatedEdit: false, body: .}' >>"$RUNNER_TEMP/comments" ;;
view) jq -s '{comments: .}' "$RUNNER_TEMP/comments" ;;
esac
"""

staging = production.clone()
work = tempfile.TemporaryDirectory()
repository, runner = Path(work.name) / "repository", Path(work.name) / "runner"
repository.mkdir()
runner.mkdir()
(runner / "gh").write_text(GH)
(runner / "gh").chmod(0o755)
environment = os.environ | {
    "PATH": f"{runner}:{Path(os.environ['SYNCUNIT_TREE']).parent}:{os.environ['PATH']}",
    "SYNCUNIT_TO": f"port={production.port} dbname={production.name} user={production.name}",
    "STAGING": f"port={staging.port} dbname={staging.name} user={staging.name}",
    "RUNNER_TEMP": str(runner),
    "NUMBER": "1",
}
workflow = (EXAMPLES / "reference-data.yml").read_text()
plan, apply = (textwrap.dedent(script) for script in re.findall(r"run: \|\n((?: {10}.*\n)+)", workflow))


def shell(script: str, status: int = 0) -> str:
    script = f'export HEAD="$(git rev-parse --quiet --verify branch)"\n{script}'
    ended = subprocess.run(["bash", "-ec", script], cwd=repository, env=environment, capture_output=True, text=True)
    assert ended.returncode == status, ended
    return ended.stdout + ended.stderr


def file_of(title: str) -> Path:
    [found] = (it for it in (repository / "data/catalogue_product").iterdir() if f"\ntitle: {title}\n" in it.read_text())
    return found


def replace(file: Path, old: str, new: str) -> None:
    assert file.read_text().count(old) == 1, file.read_text()
    file.write_text(file.read_text().replace(old, new))


shell("git init -q -b main; git config user.name Test; git config user.email test@example.com")
shell('syncunit init --from "$STAGING" --folder data')
production.psql(re.sub(r"(?ms)^SELECT syncunit_.*?;$", "", (EXAMPLES / "oscar.sql").read_text()).encode())
set_up = tomllib.loads((repository / "syncunit.toml").read_text())
edit_set_up({entity["entity"]: entity for entity in set_up["entities"]})
(repository / "syncunit.toml").write_text(tomli_w.dumps(set_up))
shell('syncunit dump --from "$STAGING"; syncunit compare; git add -A; git commit -qm Catalogue; git switch -qc branch')

use(staging)
category("Poetry", "Books")
product("Keats", "Poetry", 90, "5.00")
shell('syncunit dump --from "$STAGING"')
replace(file_of("Emma"), "description: ''", "description: A comedy")
replace(file_of("Ulysses"), "value_integer: 700", "value_integer: 730")
shell("git add -A; git commit -qm 'Add Keats'")

use(production)
category("Gifts", "Books")
product("Gift card", "Gifts", 1, "25.00")
edit("Emma", is_public=False)
shell(plan)
assert "+ description: A comedy" in (runner / "plan.md").read_text()

# A commit that comes after the plan is not applied.
before = catalogue()
replace(file_of("Emma"), "A comedy", "A novel")
shell("git commit -qam 'Reword Emma'")
assert "The last commit has no plan" in shell(apply, status=1)
assert catalogue() == before

shell(plan)
sell("Emma")
sell("Gift card")
shell("git switch -q main; git merge -q --no-ff -m Merge branch")
shell(apply)
assert catalogue() == [
    "Emma, False, A novel, 400, Books > Novels, 9.00, 9, 1",
    "Gift card, True, , 1, Books > Gifts, 25.00, 9, 1",
    "Keats, True, , 90, Books > Poetry, 5.00, 10, 0",
    "Ulysses, True, , 730, Books > Novels, 12.00, 10, 0",
], catalogue()
assert "nothing to write" in shell("syncunit plan --format markdown")
print("django-oscar: dumped, edited in git, planned and merged")
