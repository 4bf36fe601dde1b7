"""Zabbix: one template is edited and another deleted, while production has added a host under the same ids."""

import gzip
import sys
import time
from pathlib import Path
from typing import Any

from hosts import Entities, Releases, table
from sides import Side

production = Side("production", "zabbix")
for part in ["schema", "images", "data"]:
    production.psql(gzip.decompress((Path(sys.argv[1]) / f"{part}.sql.gz").read_bytes()))
production.rows("ANALYZE")

EDITED, DELETED = "Linux by Zabbix agent", "Redis by Zabbix agent 2"


def edit_set_up(entities: Entities) -> None:
    """The recipe's calls, as edits of syncunit.toml."""
    templates = entities["hosts"]
    templates["tables"] += entities.pop("dashboard")["tables"]
    table(templates, "dashboard")["filter"] = "templateid IS NOT NULL"
    table(templates, "triggers")["ignore"] = ["value", "state", "lastchange", "error"]
    for it in (it for entity in entities.values() for it in entity["tables"] if "local_id" in it):
        name, column = it["table_name"].removeprefix("public."), it["local_id"]
        it["fill"] = {column: f"next_zabbix_id('{name}', '{column}')"}


def insert(side: Side, table: str, key: str, **values: Any) -> int:
    """As the application does it, with an id from its counter."""
    side.rows(f"INSERT INTO ids SELECT %s, %s, coalesce(max({key}), 0) FROM {table} ON CONFLICT DO NOTHING", table, key)
    new = int(side.value("UPDATE ids SET nextid = nextid + 1 WHERE table_name = %s RETURNING nextid", table))
    side.rows(f"INSERT INTO {table} ({', '.join([key, *values])}) VALUES (%s{', %s' * len(values)})", new, *values.values())
    return new


def watch(side: Side, host: int, key: str) -> None:
    """An item with a trigger and a graph."""
    item = insert(side, "items", "itemid", hostid=host, key_=key, name=key)
    trigger = insert(side, "triggers", "triggerid", description=f"{key} is high")
    last, mean = (insert(side, "functions", "functionid", itemid=item, triggerid=trigger, name=name) for name in ["last", "avg"])
    side.rows("UPDATE triggers SET expression = %s WHERE triggerid = %s", f"{{{last}}}>5 and {{{mean}}}>3", trigger)
    insert(side, "graphs_items", "gitemid", graphid=insert(side, "graphs", "graphid", name=key), itemid=item)


def hosts(side: Side) -> dict[str, Any]:
    """Each host's items, triggers and graphs without their ids, once the ids have been checked."""
    strays = r"""
        SELECT triggerid FROM triggers t, regexp_matches(expression || recovery_expression, '\{(\d+)\}', 'g') m
        WHERE NOT EXISTS (SELECT FROM functions WHERE (functionid, triggerid) = (m[1]::bigint, t.triggerid))"""
    assert side.rows(strays) == []
    for name, key, last in side.rows("TABLE ids"):
        assert side.value(f"SELECT coalesce(max({key}), 0) FROM {name}") <= last, name
    parts = r"""
        SELECT host, array_agg(part ORDER BY part) FROM hosts JOIN items USING (hostid), LATERAL (
            SELECT concat(key_, ' ', delay) AS part
            UNION ALL
            SELECT concat_ws(' ', key_, f.name, t.description, priority, regexp_replace(expression, '\{\d+\}', '{}', 'g'))
            FROM functions f JOIN triggers t USING (triggerid) WHERE f.itemid = items.itemid
            UNION ALL
            SELECT concat(key_, ' ', g.name) FROM graphs_items l JOIN graphs g USING (graphid) WHERE l.itemid = items.itemid) p
        GROUP BY host"""
    return {host: found for host, found in side.rows(parts)}


staging = production.clone()
releases = Releases(production, staging)
start = time.monotonic()
releases.host.suggest()
seconds = time.monotonic() - start
releases.follow_recipe(most_calls=10, edit=edit_set_up, tables=["hosts", "hstgrp", "dashboard"])

watch(production, insert(production, "hosts", "hostid", host="db1", name="db1"), "disk")
before = hosts(production)

edited = staging.value("SELECT hostid FROM hosts WHERE host = %s", EDITED)
watch(staging, edited, "entropy")
of_host = "JOIN items USING (itemid) JOIN hosts USING (hostid) WHERE host = %s"
staging.rows("UPDATE items SET delay = '7m' WHERE hostid = %s AND key_ = 'system.uptime'", edited)
staging.rows(f"UPDATE triggers SET priority = 5 WHERE triggerid = (SELECT min(triggerid) FROM functions {of_host})", EDITED)
staging.rows(f"DELETE FROM triggers WHERE triggerid IN (SELECT triggerid FROM functions {of_host})", DELETED)
staging.rows(f"DELETE FROM graphs WHERE graphid IN (SELECT graphid FROM graphs_items {of_host})", DELETED)
staging.rows("DELETE FROM hosts WHERE host = %s", DELETED)

units = releases.units()
assert [unit[1:3] for unit in units] == [(EDITED, "children"), (DELETED, "delete")], units
released = hosts(staging) | {"db1": before["db1"]}
apply = releases.release()
assert hosts(production) == released

releases.undo(apply)
assert hosts(production) == before
assert releases.units() == units

releases.release()
watch(production, edited, "next")
assert len(hosts(production)[EDITED]) == len(released[EDITED]) + 4
print(f"Zabbix: released, undone and released again; the suggestion took {seconds:.1f} s")
