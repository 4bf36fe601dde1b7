//! The functions that `src/install/functions.sql` declares: arguments in, rows out.

mod files;
mod run;
mod setup;
mod tree;
mod unattended;

use crate::catalog;
use crate::error::Result;
use crate::pg::Call;
use crate::source::Origin;
use crate::words::Word;

crate::export! {
    Session:
    syncunit_add_entity => setup::add_entity,
    syncunit_add_schema => setup::add_schema,
    syncunit_add_view => setup::add_view,
    syncunit_set_entity => setup::set_entity,
    syncunit_set_table => setup::set_table,
    syncunit_map_column => setup::map_column,
    syncunit_map_value => setup::map_value,
    syncunit_export_config => setup::export_config,
    syncunit_import_config => setup::import_config,
    syncunit_require_dictionaries => setup::require_dictionaries,
    syncunit_add_reference => setup::add_reference,
    syncunit_remove_reference => setup::remove_reference,
    syncunit_remove_entity => setup::remove_entity,
    syncunit_capture => setup::capture,
    syncunit_stop_capture => setup::stop_capture,
    syncunit_capture_script => setup::capture_script,
    syncunit_check => setup::check,
    syncunit_compare => run::compare,
    syncunit_verify => run::verify,
    syncunit_diff => run::diff,
    syncunit_plan => run::plan,
    syncunit_script => run::script,
    syncunit_report => run::report,
    syncunit_graph => run::graph,
    syncunit_last_run => run::last_run,
    syncunit_apply => run::apply,
    syncunit_export_units => run::export_units,
    syncunit_import_units => run::import_units,
    syncunit_calls => run::calls,
    syncunit_undo => run::undo,
    syncunit_sync => unattended::sync,
    syncunit_batches => unattended::batches,
    syncunit_sync_batch => unattended::sync_batch,
    syncunit_pin => unattended::pin,
    syncunit_purge => unattended::purge,
    syncunit_link_files => files::link_files,
    syncunit_unlink_files => files::unlink_files,
    syncunit_map_files => files::map_files,
    syncunit_unmap_files => files::unmap_files,
    syncunit_file_stats => files::file_stats,
    syncunit_add_node => tree::add_node,
    syncunit_set_node => tree::set_node,
    syncunit_remove_node => tree::remove_node,
    syncunit_route => tree::route,
    syncunit_remove_route => tree::remove_route,
    syncunit_export => tree::export,
    syncunit_import => tree::import,
    syncunit_answer => tree::answer,
    syncunit_exchange_round => tree::exchange_round,
    syncunit_start_repair => tree::start_repair,
    syncunit_resolve => tree::resolve,
    syncunit_spell_access => setup::spell_access,
    syncunit_drop_with_extension => setup::drop_with_extension,
}

crate::export! { Bare: syncunit_file_chunk => files::file_chunk }

fn word<W: Word>(call: &Call) -> Result<W> {
    W::parse(call.text(W::ARGUMENT)?.as_deref())
}

/// `None` where NULL means "as it is".
fn given<W: Word>(call: &Call) -> Result<Option<W>> {
    call.text(W::ARGUMENT)?.map(|_| word(call)).transpose()
}

fn origin(call: &Call) -> Result<Origin> {
    let server = call.text("source")?.map(|name| catalog::server_name(&name)).transpose()?;
    Ok(Origin { server, schema: call.text("source_schema")? })
}
