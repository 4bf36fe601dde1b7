//! A source whose queries find names as a view's author meant them. On `pg_catalog` alone, `citext` would be
//! compared as `text`, and no error would say so.

use std::ffi::{CStr, CString};
use std::rc::Rc;

use crate::error::Result;
use crate::model::{Attempt, Sketching, Source};
use crate::session;
use crate::session::{Batch, Settings, SourceRows};
use crate::sql::Sql;

pub struct OnPath {
    source: Rc<dyn Source>,
    path: CString,
}

impl OnPath {
    pub fn new(source: Rc<dyn Source>, schemas: &[String]) -> Result<Self> {
        let path = sql!(
            "pg_catalog{more}, pg_temp",
            more = Sql::more(schemas.iter().map(|schema| Sql::name(schema)))
        );
        Ok(Self { source, path: session::to_server(path.as_str())? })
    }
}

impl Source for OnPath {
    fn shown(&self) -> String {
        self.source.shown()
    }

    fn beside(
        &self,
        settings: &Settings,
        query: &Sql,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Batch> {
        self.source.beside(&[settings, &[(c"search_path", self.path.as_c_str())]].concat(), query, meanwhile)
    }

    fn attempt(&self, work: Attempt) -> Result<Result<Option<&'static str>>> {
        self.source.attempt(work)
    }

    fn has_our_encoding(&self) -> bool {
        self.source.has_our_encoding()
    }

    fn sketching(&self) -> Result<Sketching> {
        self.source.sketching()
    }

    fn is_slow(&self) -> Result<bool> {
        self.source.is_slow()
    }

    fn read_on(&self, _: Option<&CStr>, first: usize, query: Sql) -> Result<Box<dyn SourceRows + '_>> {
        self.source.read_on(Some(&self.path), first, query)
    }
}
