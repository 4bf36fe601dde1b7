//! In: the stored configuration and PostgreSQL's catalogs. Out: a `Catalog` for one call.

mod children;
mod company;
mod config;
mod constraints;
mod dictionary;
mod follow;
mod heirs;
mod large_objects;
mod local_ids;
mod names;
mod relations;
mod resolve;

pub use children::{Child, Family, ForeignKey, ForeignKeys, candidates, foreign_keys};
pub use company::{neighbourhood, runs};
pub use config::{load, lock_config, owner_of_table, save, save_compared, save_findings};
pub use constraints::triggers;
pub use dictionary::{dictionaries, dictionary_name, entries, require_dictionaries, set_entries};
pub use follow::{adopt_recreated, disown_strangers, follow, main_table_dropped};
pub use heirs::set_heirs_apart;
pub use large_objects::find_large_objects;
pub use local_ids::LocalIds;
pub use names::{
    Named, all_entities, by_owner, exact_entity, find_table, matching, one_entity, owners, require_member,
    role_name, runnable, schema_name, server_name, with_source,
};
pub use relations::{Relations, describe, describe_one, in_schema, no_such_table, production_tables};
pub use resolve::{Depth, resolve};
