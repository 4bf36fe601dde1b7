//! Each kind of set-up by a role that owns neither the database nor the tables, and has only the rights that
//! the manual lists. All other tests run as the ordinary role that owns both.

use syncunit_tests::{Database, Nodes, Server, Sides};

use super::{NONE, Oracle, bare, link, sync, undo, with_roots};
use crate::capture::gaps;

/// Makes such a role the one of `sides.here`, and returns the tables' owner.
fn hand_over(sides: &mut Sides) -> Database {
    let mut clerk = sides.new_role("clerk");
    let (role, owner) = (clerk.role.clone(), sides.here.role.clone());
    sides.here.superuser().run(&format!(
        "SELECT syncunit_grant('{role}'); GRANT USAGE ON FOREIGN SERVER design TO {role};
         REVOKE TEMPORARY ON DATABASE {owner} FROM PUBLIC; REVOKE CREATE ON SCHEMA public FROM PUBLIC; GRANT CREATE ON SCHEMA public TO {owner};
         GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}"
    ));
    clerk.run(&format!(
        "CREATE USER MAPPING FOR CURRENT_USER SERVER design OPTIONS (user '{owner}', password '{}')",
        Server::password()
    ));
    std::mem::replace(&mut sides.here, clerk)
}

#[test]
fn options_references_mappings_and_local_ids_need_no_ownership() {
    let mut sides = bare();
    sides.both(
        "CREATE TABLE make (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code text NOT NULL UNIQUE);
         CREATE TABLE model (name text PRIMARY KEY, make int REFERENCES make, colour text, seats int)",
    );
    sides.source.run("INSERT INTO make (code) VALUES ('Fiat'), ('VW'); INSERT INTO model VALUES ('Golf', 2, 'navy', 5), ('Bus', 2, 'navy', 50)");
    let mut owner = hand_over(&mut sides);
    owner.run(&format!("CREATE TABLE sale (model text); GRANT SELECT ON sale TO {}", sides.here.role));
    sides.register_all();
    sides.here.run(
        "SELECT syncunit_set_table('make', 'make', key => '{code}', local_id => 'id', source_filter => $$code <> 'Fiat'$$);
         SELECT syncunit_set_table('model', 'model', filter => 'seats < 9'), syncunit_map_value('colours', 'navy', 'blue');
         SELECT syncunit_map_column('model', 'model', 'colour', dictionary => 'colours'), syncunit_add_reference('sale', '{model}', 'model');
         SELECT syncunit_import_config(syncunit_export_config())",
    );
    sync(&mut sides.here);
    let rows = "SELECT name, id, code, colour FROM model JOIN make ON id = make";
    assert_eq!(owner.rows(rows), ["Golf|1|VW|blue"]);
    owner.run("INSERT INTO sale VALUES ('Golf')");
    sides.source.run("DELETE FROM model");
    assert_eq!(sides.here.rows("SELECT status FROM syncunit_compare()"), ["blocked"]);
    owner.run("DELETE FROM sale");
    undo(&mut sides.here);
    assert_eq!(owner.rows("TABLE make; TABLE model"), NONE);
}

#[test]
fn capture_takes_the_trigger_right_and_records_the_writes_of_any_role() {
    let mut sides = bare();
    sides.both("CREATE TABLE t (id int PRIMARY KEY, v int) PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10)");
    let mut owner = hand_over(&mut sides);
    sides.here.run("SELECT syncunit_add_entity('t', 'design')");
    sides.here.fails("SELECT syncunit_capture()", "42501", "GRANT TRIGGER");
    assert_eq!(sides.source.rows("SELECT tgname FROM pg_trigger WHERE tgname ~ '^syncunit'"), NONE);
    owner.run(&format!("GRANT TRIGGER ON t TO {}", sides.here.role));
    sides.here.run("SELECT syncunit_capture()");

    // The tables' owner has nothing to do with syncunit, and the clerk no right on the new partition.
    sides.here.superuser().run(&format!("SELECT syncunit_grant('{}', 'none')", owner.role));
    owner.run("CREATE TABLE rest PARTITION OF t DEFAULT");
    sync(&mut sides.here);
    owner.run("INSERT INTO rest VALUES (20, 0)");
    sides.source.run("INSERT INTO t VALUES (1, 1)");
    assert!(
        sides.here.value("SELECT reason FROM syncunit_compare() WHERE status = 'kept'").contains(&owner.role)
    );
    sync(&mut sides.here);
    assert_eq!(gaps(&mut sides), NONE);
    Oracle::same("TABLE t").assert(&mut sides);
    sides.here.run("SELECT syncunit_remove_entity('t')");
    assert_eq!(
        owner.rows("SELECT tgname FROM pg_trigger WHERE tgname ~ '^syncunit' AND tgrelid = 't'::regclass"),
        NONE
    );
}

#[test]
fn a_view_takes_a_schema_to_create_in_and_a_target_takes_its_table() {
    let mut sides = bare();
    sides.both("CREATE TABLE t (id int PRIMARY KEY, v int)");
    sides.source.run("INSERT INTO t VALUES (1, 1), (2, 2)");
    let mut owner = hand_over(&mut sides);
    sides.register_all();
    for kind in ["point_in_time", "condensed", "history"] {
        sides.here.fails(
            &format!("SELECT syncunit_set_table('t', 't', target => '{kind}')"),
            "42501",
            "must own the table",
        );
    }
    let view = "SELECT syncunit_add_view('sums', 'SELECT v, count(*) FROM t GROUP BY v')";
    sides.here.fails(view, "42501", "schema public");
    sides.here.superuser().run(&format!("CREATE SCHEMA AUTHORIZATION {}", sides.here.role));
    sides.here.run(view);
    sides.here.fails("SELECT syncunit_capture('sums')", "42501", "GRANT TRIGGER");
    owner.run(&format!("GRANT TRIGGER ON t TO {}", sides.here.role));
    sides.here.run("SELECT syncunit_capture('sums')");
    for write in ["", "UPDATE t SET v = 2"] {
        sides.source.run(write);
        sync(&mut sides.here);
        Oracle("SELECT v, count(*) FROM t GROUP BY v", "TABLE sums").assert(&mut sides);
    }

    // With its columns in place, a condensed table still lacks a trigger that refuses the owner's deletes.
    owner.run("ALTER TABLE t ADD sync_op text, ADD sync_time timestamptz, ADD sync_txid bigint");
    sides.here.fails(
        "SELECT syncunit_set_table('t', 't', target => 'condensed')",
        "42501",
        "must own the table",
    );
}

#[test]
fn files_need_no_ownership() {
    let (mut sides, roots) = with_roots();
    sides.both("CREATE TABLE t (id int PRIMARY KEY, picture text)");
    sides.source.run("INSERT INTO t VALUES (1, 'a')");
    hand_over(&mut sides);
    sides.register_all();
    sides.here.run(&link("t", &roots));
    for content in ["first", "second"] {
        roots[0].write("a", content);
        sync(&mut sides.here);
    }
    undo(&mut sides.here);
    sides.here.run("SELECT syncunit_purge(0, '0')");
    assert_eq!((roots[1].files(), roots[1].stored()), (vec!["a=first".to_owned()], vec![]));
}

#[test]
fn a_route_takes_the_trigger_right_and_the_sequences() {
    let mut nodes = Nodes::new("hq shop:hq", "");
    let role = nodes["hq"].role.clone();
    for node in nodes.names() {
        let (mut admin, here) = (nodes[&node].superuser(), &mut nodes[&node]);
        admin.run(&format!(
            "CREATE SEQUENCE ids; CREATE TABLE t (id bigint PRIMARY KEY DEFAULT nextval('ids'), v int);
             GRANT SELECT, INSERT, UPDATE, DELETE ON t TO {role}"
        ));
        let route = "SELECT syncunit_route('t', 'both')";
        here.run("SELECT syncunit_add_entity('t')");
        here.fails(route, "42501", "GRANT TRIGGER");
        admin.run(&format!("GRANT TRIGGER ON t TO {role}"));
        if node == "shop" {
            here.fails(route, "42501", "ids");
        }
        admin.run(&format!("ALTER SEQUENCE ids OWNER TO {role}"));
        here.run(&format!("{route}; INSERT INTO t (v) VALUES (1)"));
    }
    nodes.settle();
    assert_eq!(nodes.all("SELECT id FROM t ORDER BY 1"), ["hq: 1 1000000000001", "shop: 1 1000000000001"]);
}
