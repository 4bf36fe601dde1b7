-- What \df+, \dt+ and \d+ show. Each comment fits beside its name in a terminal.

COMMENT ON SCHEMA syncunit IS 'syncunit''s set-up, runs and applies';
COMMENT ON SCHEMA syncunit_delta IS 'The changed rows of each run, table by table';
COMMENT ON SCHEMA syncunit_tap IS 'The functions of the capture''s triggers';
COMMENT ON SCHEMA syncunit_before IS 'The earlier values of the updated rows';

CREATE FUNCTION syncunit.comment_on_delta(delta regclass) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_before boolean := (SELECT relnamespace FROM pg_class WHERE oid = delta) = 'syncunit_before'::regnamespace;
BEGIN
    EXECUTE format('COMMENT ON TABLE %s IS %L;', delta, CASE WHEN is_before
        THEN 'The rows that runs would update, as they were here'
        ELSE 'The rows that runs would insert, update or delete' END)
    || (SELECT string_agg(format('COMMENT ON COLUMN %s.%I IS %L', delta, attname, CASE
                   WHEN attname = '_run_id' THEN 'The run that found the change'
                   WHEN attname = '_unit_id' THEN 'The unit that holds the change'
                   WHEN attname = '_change_id' THEN 'The change, as in syncunit.change'
                   WHEN attname = '_op' THEN 'insert, update or delete'
                   WHEN is_before THEN 'The value before the update'
                   ELSE 'The new value, or the old one of a delete' END), ';')
        FROM pg_attribute WHERE attrelid = delta AND attnum > 0 AND NOT attisdropped);
END
$$;

DO $$
DECLARE
    routines jsonb := '{
        "syncunit_add_entity": "Registers a table with its child tables",
        "syncunit_add_schema": "Registers all tables that a schema shares with the source",
        "syncunit_add_view": "Makes a table that follows a query over the source",
        "syncunit_set_entity": "Changes an entity''s source, children, label or guards",
        "syncunit_set_table": "Changes how one table is compared and written",
        "syncunit_map_column": "Says how a column comes from the source''s row",
        "syncunit_map_value": "Sets one entry of a dictionary",
        "syncunit_export_config": "Returns the set-up of entities as JSON",
        "syncunit_import_config": "Registers or changes entities from such JSON",
        "syncunit_add_reference": "Declares a reference that has no foreign key",
        "syncunit_remove_reference": "Forgets a declared reference",
        "syncunit_remove_entity": "Forgets an entity and its runs",
        "syncunit_capture": "Starts to record which rows are written, on both sides",
        "syncunit_stop_capture": "Ends that, and removes what it made",
        "syncunit_capture_script": "Returns the SQL of either, for the source''s DBA",
        "syncunit_check": "Lists the problems of the set-up",
        "syncunit_grant": "Lets a role read or operate syncunit, or neither",
        "syncunit_compare": "Compares, stores a run and lists its units",
        "syncunit_export_units": "Freezes the instances of units into a bundle",
        "syncunit_import_units": "Compares such a bundle, and lists the units",
        "syncunit_verify": "Says whether each table equals its source; stores nothing",
        "syncunit_diff": "Shows the old and new values of units",
        "syncunit_plan": "Lists the rows that an apply would write, in order",
        "syncunit_script": "Returns the SQL that an apply would amount to",
        "syncunit_report": "Returns a run as one HTML page",
        "syncunit_graph": "Returns what units require, as dot or mermaid",
        "syncunit_last_run": "Returns the newest run, this session''s first",
        "syncunit_apply": "Writes units, and the rows that they require",
        "syncunit_undo": "Takes an apply back",
        "syncunit_sync": "Compares, and applies all that is not blocked",
        "syncunit_sync_job": "Syncs, commits source by source, and raises failures",
        "syncunit_pin": "Keeps a run from being purged",
        "syncunit_purge": "Deletes old runs",
        "batches": "Internal: groups entities by owner and source",
        "sync_batch": "Internal: syncs one such group",
        "calls": "Internal: the rows of syncunit.progress",
        "can_select": "Internal: whether you can select all of a table",
        "is_member": "Internal: whether you can act as a role",
        "spell_access": "Internal: reads the access of syncunit_grant",
        "require_dictionaries": "Internal: fails unless you may change these",
        "guard_dictionaries": "Internal: guards syncunit.dictionary",
        "comment_on_delta": "Internal: comments on a delta table",
        "drop_with_extension": "Internal: ties a delta table to the extension",
        "tie_delta_tables": "Internal: ties new and restored delta tables",
        "stamp": "Internal: marks the rows of a condensed table as new",
        "sketch": "Internal: folds rows into a sketch",
        "sketch_add": "Internal: adds a row to a sketch",
        "sketch_combine": "Internal: adds a worker''s sketch to another",
        "sketch_write": "Internal: a sketch as bytes",
        "sketch_read": "Internal: bytes as a sketch",
        "keep_sketch": "Internal: holds a sketch for this transaction",
        "kept_sketch": "Internal: the held sketch, folded to a size",
        "row_hash": "Internal: the hash by which a sketch knows a row",
        "count_row": "Internal: counts a row as progress",

        "syncunit_add_node": "Lists a node of the tree, or says how to reach it",
        "syncunit_set_node": "Says which node this database is",
        "syncunit_remove_node": "Takes a node out of the tree",
        "syncunit_route": "Says where in the tree an entity''s rows go",
        "syncunit_remove_route": "Keeps an entity''s rows from travelling",
        "syncunit_export": "The changes that a neighbour has not acknowledged",
        "syncunit_import": "Applies a neighbour''s bundle",
        "syncunit_exchange": "Trades bundles with a neighbour over a foreign server",
        "syncunit_repair": "Finds and mends what differs from a neighbour",
        "syncunit_resolve": "Ends a conflict that is held",
        "answer": "Internal: the other end of a neighbour''s exchange",
        "exchange_round": "Internal: one round of an exchange",
        "start_repair": "Internal: sums the rows shared with a neighbour"
    }';
    relations jsonb := '{
        "entity": "The registered entities",
        "entity_table": "The tables of each entity, and their options",
        "reference": "The declared references",
        "dictionary": "What each source value stands for; yours to write",
        "reserved_id": "Internal: the local ids drawn for new rows",
        "entity_status": "Each entity''s last compare, apply and error",
        "run": "The stored compares",
        "run_table": "How each run compared each table",
        "unit": "The changed instances of each run",
        "change": "The changed rows of each run",
        "dependency": "What each change requires, or is warned or blocked by",
        "apply": "The audit trail of applies and undos",
        "progress": "The calls under way in this database",
        "known_table": "Internal: each table as the last call saw it",
        "column_numbers": "Internal: tells renamed columns from new ones",
        "stored_unit": "Internal: behind syncunit.unit",
        "stored_change": "Internal: behind syncunit.change",
        "ordering": "Internal: which changes are written before which",
        "applied_change": "Internal: the changes of each apply",
        "last_applied": "Internal: the last apply of each change",
        "applied_table": "Internal: the tables that each apply wrote",
        "applied_row": "Internal: the rows that an undo needs beyond its run",
        "failure": "Internal: the entities whose last sync failed",
        "log": "Internal: the captured writes of this database",
        "feed": "Internal: how far each source''s capture has been read",
        "watch": "Internal: the captured tables",
        "pending": "Internal: the captured rows that are still to look at",
        "event": "Internal: the changes that a history is still to get",
        "event_id": "Internal: numbers those",
        "table_id": "Internal: numbers the tables",
        "run_id": "Internal: numbers the runs",
        "unit_id": "Internal: numbers the units",
        "change_id": "Internal: numbers the changes",
        "apply_id": "Internal: numbers the applies",

        "tree": "Internal: which node this is",
        "node": "The nodes of the tree",
        "route": "Where each entity''s rows go",
        "routed_table": "Internal: the capture of each routed table",
        "link": "Internal: how far each link has come",
        "routed_row": "Internal: what is agreed on each routed row",
        "outgoing": "Internal: the rows that neighbours lack",
        "incoming": "Internal: the rows that have come and are not in",
        "conflict": "The rows that two nodes have changed",
        "neighbour": "What was sent, acknowledged and is waiting",
        "waiting": "The rows that have come and wait for others",
        "link_id": "Internal: numbers the links",
        "outgoing_turn": "Internal: orders the rows to send",
        "conflict_id": "Numbers the conflicts"
    }';
    -- A bare name holds for every table that says nothing else. The stored_ tables follow their views.
    columns jsonb := '{
        "apply_id": "The apply or undo",
        "at": "When the row was written",
        "by": "Who edited it",
        "change_id": "The change: one row to write",
        "deletes": "Rows to delete",
        "entity": "The entity''s name",
        "feed": "The name of the slot or reader at the source",
        "inserts": "Rows to insert",
        "key": "The key, as an object",
        "n": "Where the WAL stood before the write",
        "needs_change_id": "The change that this one needs",
        "nth": "Which of several equal rows, without a key",
        "old": "The values before the edit",
        "owner": "The role whose rights the work runs with",
        "pool": "Internal: which changes are written together",
        "reason": "Why it is blocked or has a warning",
        "reverts": "Whether it takes the run''s changes back",
        "rewritten": "Whether a trigger changed the row",
        "run_id": "The run: one stored compare",
        "table_id": "syncunit''s own number for the table",
        "table_name": "The table at the destination",
        "unit_id": "The unit: the changes of one instance",
        "updates": "Rows to update",
        "written": "False if it was in place already",

        "entity.main_table": "The table at the top",
        "entity.source": "The foreign server; NULL for this database",
        "entity.source_schema": "The schema at the source",
        "entity.label": "The expression that names a unit",
        "entity.warnings": "report, enforce or ignore",
        "entity.ignore": "Columns ignored in each of its tables",

        "entity.scope": "The values that mark its rows in a shared table",
        "entity.capture": "trigger, wal or condensed, if its source is captured",
        "entity.local_edits": "warn, block or ignore; NULL for the default",

        "entity_table.parent": "The table above; NULL for the main one",
        "entity_table.link": "The columns that point to the parent",
        "entity_table.parent_columns": "The columns that they point to",
        "entity_table.key": "The declared key; empty for the default",
        "entity_table.ignore": "Columns neither compared nor written",
        "entity_table.insert_only": "Columns written on insert alone",
        "entity_table.filter": "The condition that compared rows meet",
        "entity_table.deletes": "Whether rows that the source lacks go",
        "entity_table.sequences": "Whether an apply moves its sequences",
        "entity_table.source_table": "Its name at the source, if another",
        "entity_table.version_column": "The column that every change moves",
        "entity_table.inserts": "Whether rows that only the source has come",
        "entity_table.source_filter": "The condition that picks the source''s rows",
        "entity_table.local_id": "The id that each side hands out itself",
        "entity_table.mappings": "Each mapped column''s expression and dictionary",
        "entity_table.owns": "The columns that it writes in others'' rows",
        "entity_table.translated": "The columns that reference a local id",
        "entity_table.mapped_against": "Internal: both sides'' columns at the set-up",
        "entity_table.target": "copy, point_in_time, history or condensed",
        "entity_table.view": "The query that it follows, and what that reads",
        "entity_table.delta_table": "Holds its changed rows",
        "entity_table.before_table": "Holds the earlier values of updates",

        "dictionary.dictionary": "The dictionary''s name",
        "dictionary.source_value": "The source''s value, as text",
        "dictionary.value": "The value here, as text; may be NULL",
        "reserved_id.key": "The new row''s key, as text",
        "reserved_id.id": "Its id, as text",

        "reference.from_table": "The referencing table",
        "reference.from_columns": "The referencing columns",
        "reference.to_table": "The referenced table",
        "reference.to_columns": "The referenced columns",

        "entity_status.last_run_id": "The last run of the whole entity",
        "entity_status.last_compare": "When that run started",
        "entity_status.last_apply_id": "The last apply or undo that wrote it",
        "entity_status.last_apply": "When that was",
        "entity_status.last_error": "Why its last sync failed",
        "entity_status.last_error_at": "When that was",
        "entity_status.units_waiting": "Units of that run not yet applied",
        "entity_status.units_blocked": "Units of that run that are blocked",

        "run.entities": "The entities that were asked for",
        "run.run_by": "Who compared",
        "run.started_at": "When the call started",
        "run.sources": "The foreign servers that were read",
        "run.session": "Tells syncunit_last_run whose it is",
        "run.pinned": "Whether it is kept from purges",

        "run_table.method": "merge, checksum, sketch, version or log",
        "run_table.why": "Why that method was used",
        "run_table.bytes_received": "Bytes that the source sent",
        "run_table.elapsed": "How long the table took",
        "run_table.whole": "False if only some instances were read",
        "run_table.source_table": "What it was compared with",
        "run_table.notes": "What was left out or taken on trust",
        "run_table.columns": "Internal: what the run did with each column",
        "run_table.filter": "The filter at the time",
        "run_table.ignored": "Its ignore and insert_only columns",
        "run_table.is_mapped": "Whether the source was read through a mapping",
        "run_table.kept": "Rows that deletes => false left",

        "unit.label": "The instance''s label",
        "unit.change": "The main row''s op, or children",
        "unit.requires": "The units that it needs directly",
        "unit.status": "ready, warning, blocked, partial or applied",

        "change.op": "insert, update or delete",
        "change.status": "ready, warning, blocked or applied",

        "dependency.kind": "requires, warns or blocks",
        "dependency.constraint_name": "The constraint or reference behind it",
        "dependency.reason": "The same in words",
        "dependency.production": "Whether a cascade would lift the block",

        "dependency.local_edit": "Whether it is about an edit made here",

        "log.tap": "The trigger that recorded it",
        "log.txid": "Its transaction",
        "log.op": "insert, update, delete, truncate, apply or effect",
        "log.key": "The row''s key, as texts",
        "feed.source": "The foreign server",
        "feed.via": "trigger, wal or condensed",
        "feed.position": "How far it has been read",
        "feed.committed": "The same before the transaction that stored it",
        "feed.stored_by": "That transaction",
        "watch.own_tap": "What is recorded here",
        "watch.source_taps": "What is recorded at the source",
        "watch.is_history": "Whether whole writes are kept",
        "watch.seen": "How far this database''s log has been read",
        "watch.basis": "What the last exact compare rested on",
        "event.seq": "Its place in the history",
        "event.op": "insert, update, delete, snapshot or gap",
        "event.lsn": "Where it committed",
        "event.old": "The values before",
        "event.new": "The values after",
        "event.note": "The reason for a gap",
        "pending.tap": "The source''s tap that recorded the key",
        "pending.op": "look or gap; or the first edit''s",
        "pending.key": "The row''s key, or the reason for a gap",

        "apply.applied_by": "Who applied",
        "apply.applied_at": "When",
        "apply.units": "The units that were picked",
        "apply.undoes": "The apply that this one takes back",
        "apply.entities": "The entities that it wrote",
        "apply.on_blocked": "As it was passed",
        "apply.on_stale": "As it was passed",
        "apply.inserts": "Rows inserted",
        "apply.updates": "Rows updated",
        "apply.deletes": "Rows deleted",
        "apply.cascaded": "Production rows deleted or restored",
        "apply.can_undo": "Whether its rows are still kept",

        "progress.pid": "The backend, as in pg_stat_activity",
        "progress.role": "The role of its session",
        "progress.phase": "What the call is doing",
        "progress.rows_done": "Rows so far in this phase",
        "progress.rows_expected": "An estimate of all, or NULL",

        "known_table.known_as": "Its name then",
        "known_table.known_oid": "Its OID then, which a restore changes",
        "known_table.columns": "Its columns, each with a lasting id",
        "known_table.last_column_id": "The highest id given out",
        "column_numbers.numbers": "Each column''s attnum",
        "ordering.timing": "1: earlier in the statement; 2: before it",
        "applied_table.shape": "Its columns at the time",
        "applied_row.old": "The values before, as text",
        "applied_row.new": "The values after, as text",
        "failure.failed_at": "When the sync failed",
        "failure.error": "Why",

        "node": "The node''s name",
        "link_id": "The link with a neighbour",
        "is_parent": "Whether it is the parent, or a child",
        "server": "The foreign server that reaches it",
        "sent": "Rows sent to it",
        "acknowledged": "Rows that it has acknowledged",
        "received": "Rows that have come from it",
        "last_export": "When its last bundle was made",
        "last_import": "When a bundle of it last came",
        "intent": "Why the row travels",
        "digests": "Of the old values",
        "version": "The neighbour''s values; NULL for a delete",
        "arrived_at": "When it came",
        "conflict_id": "The conflict",
        "tree.is_one": "There is one row at most",
        "tree.nodes_seen": "A digest of the nodes that the parent sent",
        "node.parent": "NULL for the root",
        "node.number": "It picks the range of keys",
        "node.listed": "Whether the root has it",
        "node.removed": "Whether it has left the tree",
        "node.login": "The role that may fetch and bring its bundles",
        "route.direction": "up, down or both",
        "route.node_column": "The column that addresses a row",
        "route.on_conflict": "root or hold",
        "routed_table.tap": "Its trigger",
        "routed_table.basis": "What its ledger rests on",
        "link.state": "Its bundle numbers and its repair",
        "routed_row.key": "The key, as text",
        "routed_row.digest": "Of its values",
        "routed_row.size": "About its bytes in a bundle",
        "routed_row.address": "The node that it is for",
        "routed_row.holders": "The links whose other end has it",
        "routed_row.keepers": "The links that lead to its writers",
        "outgoing.key": "The key, as text",
        "outgoing.turn": "The order of sending",
        "outgoing.number": "Of the first bundle that had it",
        "incoming.key": "The key, as text",
        "incoming.shown_key": "The key, as an object",
        "incoming.is_kept": "Whether its writer keeps it",
        "incoming.is_held": "Whether it awaits syncunit_resolve",
        "incoming.reason": "What it waits for",
        "waiting.reason": "What it waits for",
        "conflict.node": "The neighbour whose version came",
        "conflict.here": "This node''s values; NULL for no row",
        "conflict.there": "The neighbour''s values; NULL for no row",
        "conflict.outcome": "held, or what stands: here, there or equal",
        "conflict.reason": "Why it is a conflict",
        "conflict.detected_at": "When it came to light",
        "conflict.resolved_at": "When it was held no longer",
        "conflict.resolved_by": "Who called syncunit_resolve",
        "neighbour.waiting": "Rows to send or unacknowledged, at most",
        "neighbour.waiting_here": "Its rows in syncunit.waiting",
        "neighbour.held": "Its rows that are held in a conflict"
    }';
BEGIN
    EXECUTE (
        WITH member AS (
            SELECT d.classid, d.objid
            FROM pg_depend d
            JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'syncunit'
            WHERE d.deptype = 'e'
        ), commented(classid, objid, number, comment) AS (
            SELECT m.*, 0, routines ->> p.proname
            FROM member m JOIN pg_proc p ON (p.tableoid, p.oid) = (m.classid, m.objid)
            UNION ALL
            SELECT m.*, 0, relations ->> c.relname
            FROM member m JOIN pg_class c ON (c.tableoid, c.oid) = (m.classid, m.objid)
            UNION ALL
            SELECT m.*, a.attnum,
                   coalesce(columns ->> concat(replace(c.relname, 'stored_', ''), '.', a.attname), columns ->> a.attname)
            FROM member m JOIN pg_class c ON (c.tableoid, c.oid) = (m.classid, m.objid) AND c.relkind <> 'S'
            JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
        )
        SELECT string_agg(format('COMMENT ON %s %s IS %L', CASE WHEN number > 0 THEN 'COLUMN' WHEN o.type = 'aggregate' THEN 'ROUTINE' ELSE o.type END, o.identity, comment), ';')
        FROM commented, pg_identify_object(classid, objid, number) o);
END
$$;
