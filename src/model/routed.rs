//! A table whose rows travel in a tree: the SQL for what is kept and sent of them.

use std::rc::Rc;

use itertools::Itertools;

use super::{Column, Roles, Route, Table, key_text, to_text};
use crate::sql::Sql;
use crate::words::Intent;

/// Its rows are called `t`. A row is known by its key's text.
pub struct Routed {
    pub roles: Roles,
    pub route: Route,
    /// The columns that travel, by name, since the nodes may have them in any order.
    pub sent: Vec<usize>,
}

/// What this node has agreed on a row with its neighbours, or is about to tell them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Agreed {
    /// Of its values.
    pub digest: i64,
    pub size: i64,
    pub address: Option<String>,
    /// The links whose other end has it.
    pub holders: Vec<i32>,
    /// The nodes that addressed it to another branch. They travel with it, so that a conflict which brings a deleted
    /// row back brings it to them too.
    pub keepers: Vec<String>,
}

/// A row that a neighbour is to be told of.
#[derive(Debug, PartialEq)]
pub struct Due {
    pub link: i32,
    pub intent: Intent,
    /// The digest of what the neighbour has.
    pub old: i64,
}

impl Agreed {
    /// In place of a digest.
    pub const ABSENT: i64 = 0;
}

impl Intent {
    /// Whether it is sent, and as more than a question.
    pub fn is_change(self) -> bool {
        self >= Self::Change
    }
}

impl Routed {
    pub fn new(table: &Rc<Table>, route: &Route) -> Self {
        let roles = Roles::whole(table);
        let is_sent = |&place: &usize| {
            let column = roles.column(place);
            table.is_essential(place) || !(column.generated || table.ignores(&column.name))
        };
        let sent = roles.all().into_iter().filter(is_sent).sorted_by_key(|&place| &roles.column(place).name);
        Self { sent: sent.collect(), roles, route: route.clone() }
    }

    pub fn table(&self) -> &Rc<Table> {
        &self.roles.table
    }

    pub fn id(&self) -> i32 {
        self.table().config.table_id
    }

    pub fn parent_id(&self) -> Option<i32> {
        self.table().link.as_ref().map(|link| link.parent.config.table_id)
    }

    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.sent.iter().map(|&place| self.roles.column(place))
    }

    pub fn key_names(&self) -> Vec<String> {
        self.table().names(&self.table().key).into_iter().map(str::to_owned).collect()
    }

    pub fn values(&self, columns: &[usize]) -> Vec<Sql> {
        columns.iter().map(|&column| self.roles.column(column).value()).collect()
    }

    pub fn key(&self) -> Sql {
        sql!("{key} COLLATE \"C\"", key = key_text(self.values(&self.table().key)))
    }

    /// The values of the key whose text that is.
    pub fn key_values(&self, text: &'static str) -> Vec<Sql> {
        let value = |(&column, n): (&usize, usize)| {
            let column = self.roles.column(column);
            sql!(
                "({text}::text[])[{n}]::{ty}{collate}",
                text,
                n,
                ty = column.ty.bare,
                collate = column.collate
            )
        };
        self.table().key.iter().zip(1..).map(value).collect()
    }

    fn texts<'a>(columns: impl Iterator<Item = &'a Column>) -> Sql {
        let texts = columns.map(|column| to_text(&column.value(), &column.ty));
        sql!("ARRAY[{texts}]::text[]", texts = Sql::list(texts))
    }

    /// An object of texts.
    pub fn json_row(&self) -> Sql {
        let names = Sql::texts(self.columns().map(|column| &column.name));
        sql!("jsonb_object({names}, {texts})", names, texts = Self::texts(self.columns()))
    }

    /// Those that the nodes keep equal.
    pub fn compared(&self) -> impl Iterator<Item = &Column> {
        self.columns().filter(|column| !self.table().config.insert_only.contains(&column.name))
    }

    /// The same on every server.
    pub fn digest(&self) -> Sql {
        Self::digest_of(self.compared())
    }

    pub fn digest_of<'a>(columns: impl Iterator<Item = &'a Column>) -> Sql {
        sql!(
            "('x' || encode(substr(sha256(convert_to({texts}::text, 'UTF8')), 1, 8), 'hex'))::bit(64)::int8",
            texts = Self::texts(columns)
        )
    }

    /// About the bytes that it takes in a parcel.
    pub fn size(&self) -> Sql {
        sql!("octet_length({texts}::text)::int8 + 32", texts = Self::texts(self.columns()))
    }

    /// The node that it is addressed to. Only a main table's rows name it.
    pub fn address(&self) -> Sql {
        let name = self.route.node_column.as_ref().filter(|_| self.parent_id().is_none());
        sql!("{value}::text COLLATE \"C\"", value = name.map(|name| sql!("t.{name}", name = Sql::name(name))))
    }
}
