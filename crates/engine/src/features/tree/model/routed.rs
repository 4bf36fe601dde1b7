//! A table whose rows travel in a tree: the SQL for what is kept and sent of them.

use std::rc::Rc;

use itertools::Itertools;

use super::Route;
use crate::model::{Column, Table, Treatments, key_text, to_text};
use crate::sql::Sql;
use crate::words::Intent;

/// A `bytea` or a text of more bytes is *large*. It travels beside its row, which has a *stand-in* for it, since the
/// text of a row is copied many times on its way.
pub const LARGE_BYTES: i64 = 1 << 20;
/// What a stand-in has before the value's SHA-256. A real text that starts this way counts as large, and so is never
/// mistaken for a stand-in.
pub const STAND_IN: &str = "syncunit large value ";
/// A row does not travel if it has more bytes in all, or more than `MAX_TEXT_BYTES` beside its large values.
pub const MAX_ROW_BYTES: i64 = 256 << 20;
pub const MAX_TEXT_BYTES: i64 = 64 << 20;

/// A routed table. In its SQL the rows have the alias `t`, and a row is known by its key's text.
pub struct Routed {
    pub treatments: Treatments,
    pub route: Route,
    /// The columns that travel, by name, since the nodes may have them in any order.
    pub sent: Vec<usize>,
}

/// What this node has agreed on a row with its neighbours, or is about to tell them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Agreed {
    /// The digest of the row's values.
    pub digest: i64,
    /// The digest of each value, from `Routed::cells`.
    pub cells: Vec<u8>,
    pub size: i64,
    pub address: Option<String>,
    /// The links whose other end has the row.
    pub holders: Vec<i32>,
    /// The nodes that addressed the row to another branch. The list travels with the row, so that a conflict which
    /// brings a deleted row back brings it to those nodes too.
    pub retainers: Vec<String>,
}

/// A row that a neighbour is to be told of.
#[derive(Debug, PartialEq)]
pub struct Due {
    pub link: i32,
    pub intent: Intent,
    /// The digest of what the neighbour has.
    pub old: i64,
    /// The cells of what the neighbour has. For an entry that has been sent, those of the version that it was sent
    /// with.
    pub cells: Vec<u8>,
    /// The row comes out of a conflict, which the neighbour is to record too.
    pub is_ruling: bool,
}

impl Agreed {
    /// Stands for the digest of a row that does not exist.
    pub const ABSENT: i64 = 0;
}

impl Intent {
    /// Whether an entry with this intent is sent, and carries a change. A probe or a doubt only asks a question.
    pub fn is_change(self) -> bool {
        self >= Self::Change
    }
}

impl Routed {
    pub fn new(table: &Rc<Table>, route: &Route) -> Self {
        let treatments = Treatments::whole(table);
        let is_sent = |&place: &usize| {
            let column = treatments.column(place);
            table.is_essential(place) || !(column.generated || table.ignores(&column.name))
        };
        let sent = treatments
            .all()
            .into_iter()
            .filter(is_sent)
            .sorted_by_key(|&place| &treatments.column(place).name);
        Self { sent: sent.collect(), treatments, route: route.clone() }
    }

    pub fn table(&self) -> &Rc<Table> {
        &self.treatments.table
    }

    pub fn id(&self) -> i32 {
        self.table().config.table_id
    }

    pub fn parent_id(&self) -> Option<i32> {
        self.table().parent_join.as_ref().map(|join| join.parent.config.table_id)
    }

    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.sent.iter().map(|&place| self.treatments.column(place))
    }

    pub fn key_names(&self) -> Vec<String> {
        self.table().names(&self.table().key).into_iter().map(str::to_owned).collect()
    }

    pub fn values(&self, columns: &[usize]) -> Vec<Sql> {
        columns.iter().map(|&column| self.treatments.column(column).value()).collect()
    }

    pub fn key(&self) -> Sql {
        sql!("{key} COLLATE \"C\"", key = key_text(self.values(&self.table().key)))
    }

    /// The values of a key, given its text.
    pub fn key_values(&self, text: &'static str) -> Vec<Sql> {
        let value = |(&column, n): (&usize, usize)| {
            let column = self.treatments.column(column);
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

    pub fn can_be_large(&self, column: &Column) -> bool {
        matches!(column.ty.bare.as_str(), "bytea" | "text" | "character varying")
            && self.table().key.iter().all(|&place| self.treatments.column(place).name != column.name)
    }

    /// The bytes of a value that can be large.
    pub fn bytes(column: &Column) -> Sql {
        sql!(
            if column.ty.category == 'S' { "convert_to({value}, 'UTF8')" } else { "{value}::bytea" },
            value = column.value()
        )
    }

    pub fn is_stand_in(text: &Sql) -> Sql {
        sql!("starts_with({text} COLLATE \"C\", {start})", text, start = Sql::text(STAND_IN))
    }

    /// `large` if the column's value is large, and else `small`.
    fn by_size(&self, column: &Column, large: Sql, small: Sql) -> Sql {
        if !self.can_be_large(column) {
            return small;
        }
        let is_long = sql!("octet_length({value}) > {most}", value = column.value(), most = LARGE_BYTES);
        let is_alike = (column.ty.category == 'S').then(|| Self::is_stand_in(&column.value()));
        let is_large = Sql::any([is_long].into_iter().chain(is_alike));
        sql!("CASE WHEN {is_large} THEN {large} ELSE {small} END", is_large, large, small)
    }

    /// A value as it travels: its text, or its stand-in.
    pub fn text(&self, column: &Column) -> Sql {
        let (start, bytes) = (Sql::text(STAND_IN), Self::bytes(column));
        let stand_in = sql!("{start} || encode(sha256({bytes}), 'hex')", start, bytes);
        self.by_size(column, stand_in, to_text(&column.value(), &column.ty))
    }

    /// The name under which a query keeps a column's text: `v1` for the first column that travels, and so on.
    pub fn text_name(&self, column: &str) -> Sql {
        let place = self.columns().position(|it| it.name == column).expect("the column travels");
        sql!("v{n}", n = place + 1)
    }

    /// `, text AS v1, ...` for all columns that travel, to go at the end of a select list.
    pub fn named_texts(&self) -> Sql {
        let named = |column: &Column| {
            sql!("{text} AS {name}", text = self.text(column), name = self.text_name(&column.name))
        };
        Sql::more(self.columns().map(named))
    }

    /// The row as a JSON object of texts.
    pub fn json_row(&self) -> Sql {
        let names = Sql::texts(self.columns().map(|column| &column.name));
        let texts = Sql::list(self.columns().map(|column| self.text(column)));
        sql!("jsonb_object({names}, ARRAY[{texts}]::text[])", names, texts)
    }

    /// The columns that the nodes keep equal.
    pub fn compared(&self) -> impl Iterator<Item = &Column> {
        self.columns().filter(|column| {
            let config = &self.table().config;
            !config.options.insert_only.contains(&column.name)
                && !config.options.stamps.contains(&column.name)
        })
    }

    /// The row's cells: eight bytes that tell which the compared columns are, and then eight for the text of each.
    /// Cells never leave this node.
    pub fn cells(&self, text: impl Fn(&Column) -> Sql) -> Sql {
        let shape = self.compared().map(|column| (&column.name, column.ty.name.as_str())).collect_vec();
        let cell = |column| {
            sql!("int8send(coalesce(hashtextextended(({text}) COLLATE \"C\", 0), 1))", text = text(column))
        };
        let cells = [sql!("int8send('{shape}')", shape = crate::model::digest(&shape) as i64)]
            .into_iter()
            .chain(self.compared().map(cell));
        crate::model::joined_bytes(cells)
    }

    /// A digest of the texts of a row's compared values, which is the same on every server.
    pub fn digest_of(texts: impl Iterator<Item = Sql>) -> Sql {
        sql!(
            "('x' || encode(substr(sha256(convert_to(ARRAY[{texts}]::text[]::text, 'UTF8')), 1, 8), 'hex'))::bit(64)::int8",
            texts = Sql::list(texts)
        )
    }

    /// The bytes of a row's large values.
    pub fn large_size(&self) -> Sql {
        let large = |column: &Column| {
            let bytes =
                self.by_size(column, sql!("octet_length({value})", value = column.value()), sql!("0"));
            sql!(" + {bytes}", bytes)
        };
        let may_be_large = self.columns().filter(|column| self.can_be_large(column));
        sql!("0::int8{large}", large = Sql::join("", may_be_large.map(large)))
    }

    /// The node that the row is addressed to. Only a main table's rows name one.
    pub fn address(&self) -> Sql {
        let name = self.route.node_column.as_ref().filter(|_| self.parent_id().is_none());
        sql!("{value}::text COLLATE \"C\"", value = name.map(|name| sql!("t.{name}", name = Sql::name(name))))
    }
}
