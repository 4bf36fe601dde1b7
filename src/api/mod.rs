//! The functions that `src/install/` declares: arguments in, rows out.

mod features;
mod files;
mod tree;

use engine::api::arguments::nothing;
use engine::api::{Call, Output, run, set_up, unattended};
use engine::error::Result;
use engine::sql::Sql;

crate::export! {
    Session:
    syncunit_add_entity => set_up::add_entity,
    syncunit_add_schema => set_up::add_schema,
    syncunit_suggest => set_up::suggest,
    syncunit_add_view => features::add_view,
    syncunit_set_entity => set_up::set_entity,
    syncunit_set_table => set_up::set_table,
    syncunit_map_column => set_up::map_column,
    syncunit_map_value => set_up::map_value,
    syncunit_export_config => set_up::export_config,
    syncunit_import_config => set_up::import_config,
    syncunit_import_config_text => set_up::import_config_text,
    syncunit_require_dictionaries => set_up::require_dictionaries,
    syncunit_add_reference => set_up::add_reference,
    syncunit_remove_reference => set_up::remove_reference,
    syncunit_remove_entity => set_up::remove_entity,
    syncunit_capture => features::capture,
    syncunit_stop_capture => features::stop_capture,
    syncunit_capture_script => features::capture_script,
    syncunit_folder_tables => set_up::folder_tables,
    syncunit_check => set_up::check,
    syncunit_compare => run::compare,
    syncunit_verify => run::verify,
    syncunit_diff => run::diff,
    syncunit_plan => run::plan,
    syncunit_script => run::script,
    syncunit_report => run::report,
    syncunit_graph => run::graph,
    syncunit_last_run => run::last_run,
    syncunit_settle => run::settle,
    syncunit_set_base => run::set_base,
    syncunit_move_base => run::move_base,
    syncunit_screen => run::screen,
    syncunit_approve => run::approve,
    syncunit_apply => run::apply,
    syncunit_export_units => run::export_units,
    syncunit_import_units => run::import_units,
    syncunit_calls => run::calls,
    syncunit_undo => run::undo,
    syncunit_sync => unattended::sync,
    syncunit_batches => unattended::batches,
    syncunit_sync_batch => unattended::sync_batch,
    syncunit_bulk_step => unattended::bulk_step,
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
    syncunit_route_with_limit => tree::route_with_limit,
    syncunit_remove_route => tree::remove_route,
    syncunit_export => tree::export,
    syncunit_import => tree::import,
    syncunit_answer => tree::answer,
    syncunit_exchange_round => tree::exchange_round,
    syncunit_start_repair => tree::start_repair,
    syncunit_lift_ranges => tree::lift_ranges,
    syncunit_resolve => tree::resolve,
    syncunit_spell_access => features::spell_access,
    syncunit_drop_with_extension => features::drop_with_extension,
    syncunit_outside_extension => outside_extension,
    syncunit_take_over => take_over,
}

crate::export! { Bare: syncunit_file_chunk => files::file_chunk }

/// Only update scripts declare this function, and they drop it again.
fn outside_extension(call: &Call) -> Result<Output> {
    let statements = Sql::from_server(call.required("statements", Call::text)?);
    crate::pg::outside_extension(|| statements.run()).map(nothing)
}

/// Only the update script from 0.1.0 declares this function.
fn take_over(_: &Call) -> Result<Output> {
    engine::flow::base::take_over::take_over_all().map(nothing)
}
