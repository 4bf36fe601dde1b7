//! The extension: syncunit's SQL functions, and the host that runs the engine inside a backend.
//! `docs/architecture.md` is the map.

#[macro_use]
extern crate engine;

mod api;
mod pg;

pgrx::pg_module_magic!(name, version);

pgrx::extension_sql_file!("install/state/schemas.sql", name = "schemas", bootstrap);
pgrx::extension_sql_file!("install/state/set_up.sql", name = "set_up");
pgrx::extension_sql_file!("install/state/runs.sql", name = "runs", requires = ["set_up"]);
pgrx::extension_sql_file!("install/state/base.sql", name = "base", requires = ["runs"]);
pgrx::extension_sql_file!("install/state/capture.sql", name = "capture_tables", requires = ["base"]);
pgrx::extension_sql_file!("install/state/tree.sql", name = "tree_tables", requires = ["capture_tables"]);
pgrx::extension_sql_file!("install/state/files.sql", name = "file_tables", requires = ["tree_tables"]);
pgrx::extension_sql_file!("install/capture.sql", name = "capture", requires = ["file_tables"]);
pgrx::extension_sql_file!("install/functions.sql", name = "functions", requires = ["capture"]);
pgrx::extension_sql_file!("install/grant.sql", name = "grant", requires = ["functions"]);
pgrx::extension_sql_file!("install/tree.sql", name = "tree", requires = ["functions"]);
pgrx::extension_sql_file!("install/files.sql", name = "files", requires = ["functions"]);
pgrx::extension_sql_file!("install/state/views.sql", name = "views", requires = ["grant", "tree", "files"]);
pgrx::extension_sql_file!("install/state/helpers.sql", name = "helpers", requires = ["views"]);
pgrx::extension_sql_file!("install/sketch.sql", name = "sketch", requires = ["helpers"]);
pgrx::extension_sql_file!("install/dump.sql", name = "dump", requires = ["views"]);
pgrx::extension_sql_file!("install/dictionary.sql", name = "dictionary", requires = ["views"]);
pgrx::extension_sql_file!(
    "install/comments.sql",
    name = "comments",
    requires = ["sketch", "dump", "dictionary"]
);
pgrx::extension_sql_file!("install/rights.sql", name = "rights", finalize);

#[cfg(any(test, feature = "pg_test"))]
#[path = "../pg_test/mod.rs"]
mod in_server;
#[cfg(test)]
use crate::in_server::pg_test;
