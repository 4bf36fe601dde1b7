//! What the destination says of itself.

use std::ffi::{CStr, CString};
use std::rc::Rc;
use std::sync::OnceLock;

use engine::error::{Error, Result};
use engine::seam::{Facts, RoleOid, TableOid, TypeOid};
use engine::sql::Sql;
use serde::Deserialize;

use super::Wire;

/// One of syncunit's own tables or sequences.
#[derive(Deserialize)]
pub struct OwnRelation {
    pub oid: TableOid,
    pub sql: Sql,
    pub columns: Vec<String>,
}

impl Wire {
    pub fn own_relations(&self) -> Result<Rc<[OwnRelation]>> {
        let known = || self.own_relations.borrow().clone().map(Ok);
        // One task asks while the others wait, so that the answer travels once.
        known().unwrap_or_else(|| self.alone(|| known().unwrap_or_else(|| self.ask_for_own_relations())))
    }

    fn ask_for_own_relations(&self) -> Result<Rc<[OwnRelation]>> {
        let query = sql!(
            "SELECT c.oid::int8, format('%I.%I', n.nspname, c.relname) AS sql,
                    ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) AS columns
             FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
             WHERE n.nspname IN ('syncunit', 'syncunit_delta', 'syncunit_before') AND c.relkind IN ('r', 'S')"
        );
        let found: Rc<[_]> = self.as_fixed(|| query.rows())?.into();
        self.own_relations.replace(Some(found.clone()));
        Ok(found)
    }
}

/// The questions about types cannot fail. Where the destination does not answer one, its transaction has failed, and the
/// next statement ends the call.
impl Facts for Wire {
    fn version(&self) -> i32 {
        self.pipeline.borrow().version()
    }

    fn is_extension(&self) -> bool {
        false
    }

    fn servers(&self) -> Result<Vec<String>> {
        Ok(self.sources.keys().cloned().collect())
    }

    fn own_relation(&self, name: &str) -> Result<TableOid> {
        let (name, own) = (format!("syncunit.{name}"), self.own_relations()?);
        let found = own.iter().find(|relation| relation.sql.as_str() == name);
        found.map(|relation| relation.oid).ok_or_else(|| Error::internal(format!("{name} does not exist")))
    }

    fn current_role(&self) -> RoleOid {
        self.role.get()
    }

    fn is_member(&self, of: RoleOid) -> bool {
        self.login.memberships.contains_key(&of)
    }

    fn caller_setting(&self, name: &CStr) -> Option<CString> {
        self.callers_settings.borrow().get(name).cloned()
    }

    /// The session never sets one beyond a transaction, so its own values are the defaults.
    fn default_setting(&self, name: &CStr) -> CString {
        self.caller_setting(name).unwrap_or_default()
    }

    fn file_roots(&self) -> Result<String> {
        Ok(String::new())
    }

    fn random(&self) -> Result<i64> {
        getrandom::u64()
            .map(|bits| bits as i64)
            .map_err(|error| Error::internal(format!("could not generate a random seed: {error}")))
    }

    fn session_id(&self) -> String {
        static ID: OnceLock<i64> = OnceLock::new();
        format!("command.{:x}", ID.get_or_init(|| self.random().unwrap_or_default()))
    }

    fn sequence_state(&self, sequence: TableOid) -> Result<(i64, bool)> {
        let query =
            sql!("SELECT last_value, is_called::int FROM syncunit.sequence_state({sequence}::oid)", sequence);
        Ok(query.tuples::<_, Vec<_>>()?.remove(0))
    }

    /// A row that we can see, and whose writer has not committed, is our own.
    fn is_this_transaction(&self, xmin: i64) -> Result<bool> {
        if let Some(&known) = self.own_transactions.borrow().get(&xmin) {
            return Ok(known);
        }
        let query = sql!(
            "SELECT FROM (SELECT pg_current_xact_id()::text::int8 AS own) t, LATERAL (SELECT ({xmin} - own) & 4294967295 AS later) l
             WHERE CASE WHEN later < 2147483648 THEN pg_xact_status((own + later)::text::xid8) = 'in progress' END",
            xmin
        );
        // The `xmin` of a frozen row may be a number that is still to come, which is an error to ask about.
        let is_own = engine::session::subtransaction(|| query.exists())?.unwrap_or(false);
        self.own_transactions.borrow_mut().insert(xmin, is_own);
        Ok(is_own)
    }

    fn has_pending_triggers(&self, _table: TableOid) -> Option<bool> {
        None
    }

    fn can_cast(&self, from: TypeOid, to: TypeOid) -> bool {
        self.has_cast(from, to, false).unwrap_or(false)
    }

    fn can_assign(&self, from: TypeOid, to: TypeOid) -> bool {
        self.has_cast(from, to, true).unwrap_or(false)
    }

    fn is_string(&self, ty: TypeOid) -> bool {
        self.type_facts(ty).is_ok_and(|ty| ty.category == 'S')
    }

    fn has_equality(&self, ty: TypeOid) -> bool {
        self.can_be_equal(ty).unwrap_or(false)
    }
}
