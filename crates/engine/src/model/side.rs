//! One side of a table's comparison, and which of its rows to read.

use std::iter::once;
use std::rc::Rc;

use super::{IdMap, Table, numbered};
use crate::sql::Sql;

/// Values to match, as one `text[]` literal for each column, so that any server can take them.
#[derive(Clone)]
pub struct Keys(pub Vec<Sql>);

#[derive(Clone)]
pub enum Selection {
    All,
    /// The rows of the instances with these keys.
    Instances(Keys),
    /// The rows with these keys of their own.
    Rows(Keys),
    /// The rows that meet a condition, one for each side.
    Matching([Sql; 2]),
}

/// One side of a table's comparison. Its rows have the alias `t`.
#[derive(Clone)]
pub struct Side {
    /// 0 is the destination, and 1 the source.
    pub number: usize,
    pub table: Rc<Table>,
    pub from: Sql,
    /// How to match each column of the destination's table, or `None` if this side lacks the column.
    pub columns: Vec<Option<SideColumn>>,
    pub parent: Option<Rc<Side>>,
    /// The condition that a source row lacks a value by which it would be selected. Every selection includes those
    /// rows, so that their rows here are not taken for deletes.
    pub adrift: Option<Sql>,
    /// A further condition on the side's rows. At the destination it leaves out the rows that a target keeps beyond its
    /// source's. At the source it is the table's filter, unless `from` has only the rows that pass.
    pub only: Option<Sql>,
    /// Whether the rows are groups, or are worked out under other settings. A join with keys would then compute all of
    /// them first.
    pub is_grouped: bool,
}

/// How to match a column with a value.
#[derive(Clone)]
pub struct SideColumn {
    pub value: Sql,
    pub ty: Sql,
    pub equals: Sql,
    /// Empty, or the ` COLLATE name` to match under.
    pub collate: Sql,
    /// Whether matching by this side's column finds exactly the rows that the destination's column would.
    pub exact: bool,
    /// Set for a translated id that an index at the source can find.
    pub untranslated: Option<Untranslated>,
}

#[derive(Clone)]
pub struct Untranslated {
    /// The source's own id.
    pub value: Sql,
    pub map: Rc<IdMap>,
}

impl Side {
    pub fn destination(table: &Rc<Table>) -> Rc<Self> {
        let columns = table.columns().iter().map(|column| {
            Some(SideColumn {
                value: column.value(),
                ty: column.ty.bare.clone(),
                equals: column.ty.equals.clone(),
                collate: column.collate.clone(),
                exact: true,
                untranslated: None,
            })
        });
        Rc::new(Self {
            number: 0,
            table: table.clone(),
            from: table.relation.own_rows(),
            columns: columns.collect(),
            parent: table.parent_join.as_ref().map(|join| Self::destination(&join.parent)),
            adrift: None,
            only: None,
            is_grouped: false,
        })
    }

    fn column(&self, column: usize) -> &SideColumn {
        self.columns[column].as_ref().expect("keys and join columns are on both sides")
    }

    pub fn value(&self, column: usize) -> &Sql {
        &self.column(column).value
    }

    /// The column's value in the row `t`, where an id is as this side itself has it and not translated.
    pub fn own_value(&self, column: usize) -> &Sql {
        self.column(column).untranslated.as_ref().map_or(self.value(column), |it| &it.value)
    }

    pub fn has(&self, columns: &[usize]) -> bool {
        columns.iter().all(|&column| self.columns[column].is_some())
    }

    pub fn matches_exactly(&self, columns: &[usize]) -> bool {
        columns.iter().all(|&column| self.column(column).exact)
    }

    /// Whether a selection by key picks the same rows here as at the destination.
    pub fn can_select(&self) -> bool {
        let join = self.table.parent_join.as_ref().zip(self.parent.as_ref());
        self.matches_exactly(&self.table.key)
            && join.is_none_or(|(join, parent)| {
                self.matches_exactly(&join.columns) && parent.matches_exactly(&join.parent_columns)
            })
    }

    /// These columns as `v1, v2, ...`, for the letter `"v"`.
    pub fn values(&self, columns: &[usize], letter: &'static str) -> Sql {
        let named = columns.iter().zip(numbered("", letter, columns.len()));
        Sql::list(
            named.map(|(&column, name)| sql!("{value} AS {name}", value = self.column(column).value, name)),
        )
    }

    /// Whether `a` and `b`, each with a value for each of `columns`, are equal.
    pub fn equal(
        &self,
        columns: &[usize],
        a: impl Iterator<Item = Sql>,
        b: impl Iterator<Item = Sql>,
    ) -> Sql {
        Sql::all(columns.iter().zip(a.zip(b)).map(|(&column, (a, b))| {
            let SideColumn { equals, collate, .. } = self.column(column);
            sql!("{a} {equals} {b}{collate}", a, equals, b, collate)
        }))
    }

    /// Whether `t` has one of the keys in these columns.
    pub fn has_any(&self, columns: &[usize], keys: &Keys) -> Sql {
        let pair = |(&column, key): (&usize, Sql)| match self.column(column) {
            SideColumn { untranslated: Some(Untranslated { value, map }), .. } => {
                (value.clone(), map.inverse().look_up(&sql!("{key}::int8", key)))
            }
            SideColumn { value, ty, .. } => (value.clone(), sql!("{key}::{ty}", key, ty)),
        };
        let (ours, theirs): (Vec<_>, Vec<_>) =
            columns.iter().zip(numbered("k.", "v", columns.len())).map(pair).unzip();
        let among = columns
            .iter()
            .zip(&keys.0)
            .filter(|(column, _)| self.is_grouped && self.table.columns()[**column].ty.category != 'A');
        let among = among.map(|(&column, keys)| {
            let SideColumn { value, ty, equals, .. } = self.column(column);
            sql!("{value} {equals} ANY ({keys}::{ty}[]) AND ", value, equals, keys, ty)
        });
        sql!(
            "({among}EXISTS (SELECT FROM unnest({arrays}) k({names}) WHERE {equal}))",
            among = Sql::join("", among),
            arrays = Sql::list(&keys.0),
            names = Sql::list(numbered("", "v", columns.len())),
            equal = self.equal(columns, ours.into_iter(), theirs.into_iter())
        )
    }

    /// The conditions of the table's own scope. The source's side has none, since its mapping gives every row the
    /// scope's values.
    pub fn in_scope(&self) -> impl Iterator<Item = Sql> {
        self.table.scope.iter().filter(|_| self.number == 0).map(|(column, value)| {
            let value = sql!("{value}::{ty}", value, ty = self.column(*column).ty);
            self.equal(&[*column], once(self.value(*column).clone()), once(value))
        })
    }

    /// Whether `t` is inside the scope, the filters and the selection. Child rows follow their parent.
    pub fn condition(&self, selection: &Selection) -> Sql {
        self.conditions(selection, !matches!(selection, Selection::All))
    }

    /// Like `condition`, for a join with keys. It keeps the planner from estimating the filters. A planner that expects
    /// one row to pass would go through all the keys for each row that does.
    pub fn unestimated(&self, selection: &Selection) -> Sql {
        self.conditions(selection, true)
    }

    fn conditions(&self, selection: &Selection, unestimated: bool) -> Sql {
        let template = if unestimated { "coalesce({filter}, false)" } else { "{filter}" };
        let (filter, only) = match self.number {
            0 => (self.table.filter(), self.only.clone()),
            _ => (self.only.clone(), None),
        };
        let filter = filter.map(|filter| sql!(template, filter));
        let mut conditions = Vec::from_iter(self.in_scope().filter(|_| !self.table.appends()).chain(only));
        let mut for_parent = &Selection::All;
        match (selection, self.table.instance_columns()) {
            (Selection::All, _) => {}
            (Selection::Matching(both), _) => conditions.push(both[self.number].clone()),
            (Selection::Rows(keys), _) => conditions.push(self.has_any(&self.table.key, keys)),
            (Selection::Instances(keys), Some(columns)) => conditions.push(self.has_any(&columns, keys)),
            (Selection::Instances(_), None) => for_parent = selection,
        }
        if let (Some(parent), Some(join)) = (&self.parent, &self.table.parent_join)
            && (parent.table.is_filtered()
                || self.table.follows_scope
                || (self.number == 1 && parent.table.is_picked())
                || matches!(for_parent, Selection::Instances(_)))
        {
            let pair = |(&ours, &theirs): (&usize, &usize)| match (self.column(ours), parent.column(theirs)) {
                (
                    SideColumn { untranslated: Some(ours), .. },
                    SideColumn { untranslated: Some(theirs), .. },
                ) => (ours.value.clone(), theirs.value.clone()),
                (ours, theirs) => (ours.value.clone(), theirs.value.clone()),
            };
            let (ours, theirs): (Vec<_>, Vec<_>) =
                join.columns.iter().zip(&join.parent_columns).map(pair).unzip();
            let theirs = theirs.iter().zip(1_usize..).map(|(value, n)| sql!("{value} AS v{n}", value, n));
            conditions.push(sql!(
                "EXISTS (SELECT FROM (SELECT {values} FROM {from} t WHERE {condition}) p WHERE {equal})",
                values = Sql::list(theirs),
                from = parent.from,
                condition = parent.conditions(for_parent, unestimated),
                equal = parent.equal(
                    &join.parent_columns,
                    numbered("p.", "v", join.columns.len()),
                    ours.into_iter()
                )
            ));
        }
        if let Some(adrift) = self.adrift.as_ref().filter(|_| !conditions.is_empty()) {
            conditions = vec![Sql::any([&Sql::all(conditions), adrift])];
        }
        Sql::all(filter.into_iter().chain(conditions))
    }

    /// Climbs from rows to their parent rows. `rows` has `id` and this table's upward columns as `u1, u2, ...`. The
    /// result has the same columns for the parent, with NULLs for a row that has no parent.
    pub fn to_parent(&self, rows: &Sql) -> Option<(&Self, Sql)> {
        let (parent, join) = self.parent.as_deref().zip(self.table.parent_join.as_ref())?;
        let upward = parent.table.upward();
        let query = match join.places(upward) {
            Some(places) => {
                let named = places.into_iter().zip(1_usize..);
                let join_columns = Sql::list(numbered("r.", "u", join.columns.len()));
                let values = named.map(|(place, n)| {
                    sql!(
                        "CASE num_nulls({join_columns}) WHEN 0 THEN r.u{place} END AS u{n}",
                        join_columns,
                        place = place + 1,
                        n
                    )
                });
                sql!("SELECT r.id{values} FROM ({rows}) r", values = Sql::more(values), rows)
            }
            None => sql!(
                "SELECT r.id{upward} FROM ({rows}) r LEFT JOIN (SELECT {linked}, {values} FROM {from} t) p ON {equal}",
                upward = Sql::more(numbered("p.", "u", upward.len())),
                rows,
                linked = parent.values(&join.parent_columns, "v"),
                values = parent.values(upward, "u"),
                from = parent.from,
                equal = parent.equal(
                    &join.parent_columns,
                    numbered("p.", "v", join.columns.len()),
                    numbered("r.", "u", join.columns.len())
                )
            ),
        };
        Some((parent, query))
    }

    /// Climbs from `rows`, as `to_parent` takes them, to the main table. In the result, `u1, u2, ...` are the
    /// instance's key.
    pub fn to_instances(&self, rows: Sql) -> Sql {
        match self.to_parent(&rows) {
            Some((parent, rows)) => parent.to_instances(rows),
            None => rows,
        }
    }
}
