//! The engine's `Session` inside a backend. Each method leads to the file that does the work.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::rc::Rc;

use engine::error::{Error, Result};
use engine::seam::{RoleOid, TableOid, TypeOid, *};
use engine::sql::Sql;

use super::codec::{DatumCodec, DatumConverter};
use super::cursor::Cursor;
use super::spool::TupleStore;
use super::{
    bulk, codec, columns, commit, encoder, expression, extension, facts, guard, lock, progress, query,
    scopes, select, server, settings, snapshot, text, types, versions,
};

pub struct Backend;

impl Session for Backend {
    fn dial(&self, server: &str) -> Result<Box<dyn Dialing>> {
        server::dial(server)
    }

    fn check_interrupts(&self) {
        guard::check_interrupts()
    }

    fn notice(&self, report: Error) {
        guard::notice(report)
    }

    fn warning(&self, report: Error) {
        guard::warning(report)
    }

    fn progress(&self) -> Progress {
        progress::current()
    }

    fn publish(&self, progress: Progress) {
        progress::publish(progress)
    }

    fn calls(&self) -> Vec<Progress> {
        progress::all()
    }

    fn after_commit(&self, work: Box<dyn FnOnce() -> Result<()>>) {
        commit::after_commit(work)
    }
}

impl Statements for Backend {
    fn scan(&self, statement: &Sql, each: &mut dyn FnMut(&Row) -> Result<bool>) -> Result<()> {
        query::scan(statement, |row| each(row))
    }

    fn each(&self, statement: &Sql, each: &mut dyn FnMut(&Row) -> Result<()>) -> Result<()> {
        query::each(statement, |row| each(row))
    }

    fn batch(&self, query: &Sql) -> Result<Batch> {
        query::to_batch(query)
    }

    fn cursor(&self, query: Sql, first: usize) -> Result<Box<dyn SourceRows>> {
        Ok(Box::new(Cursor::open(query, first)?))
    }

    fn store(&self, statement: &Sql) -> Result<Rc<dyn Store>> {
        Ok(query::to_store(statement)?)
    }

    fn empty_store(&self, columns: &[NewColumn]) -> Result<Rc<dyn Store>> {
        Ok(TupleStore::with_columns(columns)?)
    }

    fn insert(&self, query: &Sql, table: TableOid) -> Result<()> {
        bulk::insert(query, table)
    }

    fn add_columns(&self, schema: &str, table: &str, columns: &[NewColumn]) -> Result<()> {
        columns::add_columns(schema, table, columns)
    }

    fn drop_with_extension(&self, table: TableOid) {
        extension::drop_with_extension(table)
    }

    fn note_hidden_type(&self, ty: TypeOid) {
        query::hidden_types::note_hidden_type(ty)
    }
}

impl Scopes for Backend {
    fn within(&self, scope: Scope, work: Work) -> Result<()> {
        match scope {
            Scope::Settings(settings) => scopes::with_settings(settings, work),
            Scope::CallerSettings(wanted) => scopes::with_caller_settings(wanted, work),
            Scope::AsIfCallerHad(settings) => scopes::as_if_caller_had(settings, work),
            Scope::ServerEncoding => encoder::in_server_encoding(work),
            Scope::Role(role) => scopes::as_role(role, work),
            Scope::Keeper => scopes::as_keeper(work),
            Scope::DeltaOwner(owner) => scopes::as_delta_owner(owner, work),
            Scope::ForeignKeyCheck(owner) => scopes::as_foreign_key_check(owner, work),
            Scope::Triggers => scopes::for_triggers(work),
            Scope::NewSnapshot | Scope::LastingSnapshot => snapshot::with_latest(work),
            Scope::EarlierSnapshot => snapshot::with_pinned(true, work),
            Scope::OwnSnapshots => snapshot::with_pinned(false, work),
            Scope::Alone(relation) => lock::briefly(relation, work),
        }
    }

    fn savepoint(&self, work: Work) -> Result<Result<()>> {
        guard::subtransaction(work)
    }

    fn lock(&self, tables: &[TableOid], lock: Lock) -> Result<()> {
        tables.iter().try_for_each(|&table| lock::table(table, lock))
    }

    fn wait_for_writers(&self, table: TableOid) -> Result<()> {
        lock::after_writers(table);
        Ok(())
    }

    fn take_turns(&self, tables: &[TableOid]) -> Result<()> {
        tables.iter().copied().try_for_each(lock::take_turn)
    }

    fn try_turn(&self, table: TableOid) -> Result<bool> {
        Ok(lock::try_turn(table))
    }

    fn commit_so_far(&self) -> Result<()> {
        Ok(())
    }
}

impl Encodings for Backend {
    fn to_server(&self, text: &str) -> Result<CString> {
        text::to_server(text)
    }

    fn read_text(&self, bytes: &[u8]) -> Result<String> {
        text::from_server(bytes)
    }

    fn recoded(&self, text: &[u8], encoding: i64) -> Result<Vec<u8>> {
        codec::recoded(text, encoding)
    }

    fn codec(&self, fields: Vec<Field>, key: &[usize]) -> Result<Box<dyn Codec>> {
        Ok(Box::new(DatumCodec::new(fields, key)?))
    }

    fn converter(
        &self,
        from: (TypeOid, i32),
        named: &Sql,
        cast: Option<[&Sql; 2]>,
    ) -> Result<Box<dyn Converter>> {
        Ok(Box::new(DatumConverter::new(from, named, cast)?))
    }

    fn sent_width(&self, ty: TypeOid) -> Option<usize> {
        encoder::sent_width(ty)
    }
}

impl Expressions for Backend {
    fn normalize(&self, over: Over, text: &str, purpose: ExpressionKind) -> Result<String> {
        expression::normalize(over, text, purpose)
    }

    fn formula(&self, columns: &[Input], text: &str, purpose: ExpressionKind) -> Result<Formula> {
        expression::formula(columns, text, purpose)
    }

    fn filter(&self, table: TableOid, text: &str, settings: &StoredSettings) -> Result<Filter> {
        expression::filter(table, text, settings)
    }

    fn tables_read(&self, table: TableOid, filter: &str) -> Result<BTreeSet<TableOid>> {
        expression::tables_read(table, filter)
    }

    fn needs_of_label(&self, table: TableOid, label: &Sql) -> Result<Needs> {
        expression::needs_of_label(table, label)
    }

    fn needs_of_type(&self, ty: TypeOid) -> Needs {
        expression::needs_of_type(ty.0.into())
    }

    fn follow_renames(
        &self,
        table: TableOid,
        text: &str,
        old_names: &[String],
        purpose: ExpressionKind,
    ) -> Result<String> {
        expression::follow_renames(table, text, old_names, purpose)
    }

    fn column_default(&self, table: TableOid, number: i16, is_volatile: bool) -> Result<Option<Sql>> {
        expression::column_default(table, number, is_volatile)
    }

    fn outline(&self, query: &str) -> Result<Outline> {
        select::outline(query)
    }

    fn split_name(&self, name: &str) -> Result<Option<Vec<String>>> {
        text::split_name(name)
    }
}

impl Facts for Backend {
    fn version(&self) -> i32 {
        versions::VERSION
    }

    fn is_extension(&self) -> bool {
        true
    }

    fn servers(&self) -> Result<Vec<String>> {
        sql!("SELECT srvname::text FROM pg_foreign_server").column_of_texts()
    }

    fn own_relation(&self, name: &str) -> Result<TableOid> {
        extension::own_relation(name)
    }

    fn current_role(&self) -> RoleOid {
        scopes::current_role()
    }

    fn is_member(&self, of: RoleOid) -> bool {
        versions::is_member(of)
    }

    fn caller_setting(&self, name: &CStr) -> Option<CString> {
        scopes::caller_setting(name)
    }

    fn default_setting(&self, name: &CStr) -> CString {
        scopes::default_setting(name)
    }

    fn file_roots(&self) -> Result<String> {
        settings::file_roots()
    }

    fn random(&self) -> Result<i64> {
        facts::random()
    }

    fn session_id(&self) -> String {
        facts::session_id()
    }

    fn sequence_state(&self, sequence: TableOid) -> Result<(i64, bool)> {
        facts::sequence_state(sequence)
    }

    fn is_this_transaction(&self, xmin: i64) -> Result<bool> {
        Ok(facts::is_this_transaction(xmin))
    }

    fn has_pending_triggers(&self, table: TableOid) -> Option<bool> {
        Some(scopes::has_pending_triggers(table))
    }

    fn can_cast(&self, from: TypeOid, to: TypeOid) -> bool {
        types::can_cast(from, to)
    }

    fn can_assign(&self, from: TypeOid, to: TypeOid) -> bool {
        types::can_assign(from, to)
    }

    fn is_string(&self, ty: TypeOid) -> bool {
        types::is_string(ty)
    }

    fn has_equality(&self, ty: TypeOid) -> bool {
        types::has_equality(ty)
    }
}
