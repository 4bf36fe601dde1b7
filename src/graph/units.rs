//! Rolls changes up to their instances.

use crate::error::Result;
use crate::model::{ChangeSet, Changes, Entity, Node, Roles, Selection, Side, numbered, renamed};
use crate::pg::Spool;
use crate::sql::Sql;

pub struct Units {
    /// Units are numbered from 0.
    nodes: Vec<Node>,
    /// `unit, entity, key, label, change`.
    pub heads: Spool,
    /// Whether the caller asked for each unit, or the graph did.
    pub asked: Vec<bool>,
}

impl Units {
    pub fn new() -> Result<Self> {
        let heads = Spool::of("unit int8, entity text, key jsonb, label text, change text")?;
        Ok(Self { nodes: Vec::new(), heads, asked: Vec::new() })
    }

    pub fn take_nodes(&mut self) -> Vec<Node> {
        self.nodes.sort_unstable_by_key(|node| node.id);
        std::mem::take(&mut self.nodes)
    }

    /// Adds an entity's units, in key order. Of an entity that was `asked` for, `keys` narrows
    /// that to some instances.
    pub fn add(&mut self, entity: &Entity, all: &ChangeSet, asked: bool, keys: Option<&Spool>) -> Result<()> {
        let changed: Vec<_> = entity
            .tables
            .iter()
            .filter_map(|table| all.get(&table.index))
            .filter(|c| !c.is_empty())
            .collect();
        if changed.is_empty() {
            return Ok(());
        }
        let main = &all[&entity.main().index];
        let key = || numbered("", "u", main.roles.table.key.len().max(1));
        let mut parts = Vec::new();
        for changes in &changed {
            parts.push(instances(all, &main.roles, changes, &sql!("{new}", new = changes.new), true)?);
            parts.push(instances(all, &main.roles, changes, &only(&changes.old, "delete"), false)?);
        }
        let members = sql!(
            "SELECT {first} + dense_rank() OVER (ORDER BY {key}) - 1 AS unit, * FROM ({parts}) m",
            first = self.asked.len(),
            key = Sql::list(key()),
            parts = Sql::join(" UNION ALL ", parts)
        )
        .to_spool()?;
        sql!("SELECT id, unit, table_index, op FROM {members}", members).each(|row| {
            self.nodes.push(Node {
                id: row.id(0),
                unit: row.id(1),
                table: row.id(2) as u32,
                op: row.word(3)?,
            });
            Ok(())
        })?;
        let count = self.nodes.last().map_or(0, |node| node.unit as usize + 1);
        self.asked.resize(count, asked && keys.is_none());
        if let Some(keys) = keys {
            self.mark_asked(all, &changed, main, &members, keys)?;
        }
        self.add_heads(entity, main, &members)
    }

    /// A row that moves is asked for by either of its instances.
    fn mark_asked(
        &mut self,
        all: &ChangeSet,
        changed: &[&Changes],
        main: &Changes,
        members: &Spool,
        keys: &Spool,
    ) -> Result<()> {
        // Rows of no instance have a key of NULLs, which can be asked for like any other.
        let same = |n: usize| sql!("ARRAY[i.u{n}] = ARRAY[k.u{n}]", n);
        let same = Sql::all((1..=main.table().key.len()).map(same));
        let is_asked = sql!("EXISTS (SELECT FROM {keys} k WHERE {same})", keys, same);
        let mut units =
            sql!("SELECT unit FROM {members} i WHERE {is_asked}", members, is_asked).join_spools()?;
        for changes in changed {
            let before = instances(all, &main.roles, changes, &only(&changes.old, "update"), false)?;
            let left =
                sql!("SELECT id FROM ({before}) i WHERE {is_asked}", before, is_asked).join_spools()?;
            units = sql!(
                "TABLE {units} UNION SELECT unit FROM {members} JOIN {left} USING (id)",
                units,
                members,
                left
            )
            .join_spools()?;
        }
        sql!("SELECT unit FROM {units}", units)
            .column_of_ints()?
            .into_iter()
            .for_each(|unit| self.asked[unit as usize] = true);
        Ok(())
    }

    fn add_heads(&self, entity: &Entity, main: &Changes, members: &Spool) -> Result<()> {
        let roles = &main.roles;
        let table = &roles.table;
        let heads = sql!(
            "SELECT DISTINCT ON (unit) *, table_index = {main} AS is_main FROM {members} ORDER BY unit, is_main DESC, id",
            main = table.index,
            members
        )
        .to_spool()?;
        let values: Vec<_> = numbered("h.", "u", table.key.len()).collect();
        let labels = Spool::of("unit int8, label text")?;
        if let Some(label) = entity.config.label.clone().map(Sql::from_server) {
            let label = sql!("({label})::text", label);
            let changed = sql!(
                "SELECT h.unit, (SELECT {label} FROM {named} t) FROM {heads} h JOIN {rows} s USING (id)",
                label,
                named = roles.as_table("s"),
                heads,
                rows = main.rows()
            );
            let side = Side::destination(table);
            let unchanged = sql!(
                "SELECT h.unit, t.label FROM {heads} h JOIN (SELECT {label} AS label, {key} FROM {from} t WHERE {inside}) t ON {equal}",
                heads = sql!("SELECT * FROM {heads} WHERE NOT is_main", heads).to_spool()?,
                label,
                key = side.values(&table.key, "u"),
                from = side.from,
                inside = side.condition(&Selection::All),
                equal = side.equal(&table.key, numbered("t.", "u", values.len()), values.iter().cloned())
            );
            let find = || {
                labels.extend(&sql!("TABLE {found}", found = changed.join_spools()?))?;
                if entity.tables.len() > 1 { labels.extend(&unchanged) } else { Ok(()) }
            };
            find().map_err(|error| {
                error
                    .during(format!("the label of entity \"{}\" failed", entity.name()))
                    .or_hint("Change it with syncunit_set_entity.")
            })?;
        }
        let heads = sql!(
            "SELECT unit, {entity}::text AS entity, {key} AS key, l.label, CASE WHEN h.is_main THEN h.op ELSE 'children' END
             FROM {heads} h LEFT JOIN {labels} l USING (unit)",
            entity = Sql::text(entity.name()),
            key = if roles.is_keyless() { sql!("h.u1::jsonb") } else { roles.json_key(values) },
            heads,
            labels
        );
        self.heads.extend(&sql!("TABLE {heads}", heads = heads.join_spools()?))
    }
}

fn only(rows: &Spool, op: &'static str) -> Sql {
    sql!("(SELECT * FROM {rows} WHERE op = '{op}')", rows, op)
}

/// `id, table_index, op` and the instance's key `u1, u2, ...` for each of `rows`. A `new` row's
/// ancestors count as they will stand.
fn instances(all: &ChangeSet, main: &Roles, changes: &Changes, rows: &Sql, new: bool) -> Result<Sql> {
    let (roles, table) = (&changes.roles, changes.table());
    let named = |values: Vec<Sql>| Sql::more((!values.is_empty()).then(|| renamed(values)));
    let typed = |values: Vec<Sql>| {
        named(
            main.table
                .key
                .iter()
                .zip(values)
                .map(|(&column, value)| main.column(column).cast(&value))
                .collect(),
        )
    };
    let select = |key: Sql, from: Sql| {
        sql!(
            "SELECT s.id, {index}::int8 AS table_index, s.op{key} FROM {from}",
            index = table.index,
            key,
            from
        )
    };
    if main.is_keyless() {
        let key = sql!("{key}::text COLLATE \"C\"", key = roles.json_key(roles.of_row("s", &roles.key())));
        return Ok(select(named(vec![key]), sql!("{rows} s", rows)));
    }
    if let Some(columns) = table.instance_columns() {
        let mut key = roles.of_row("s", &columns);
        if let Some(link) = &table.link {
            // A link with a NULL in it leads to no instance.
            let link = Sql::list(roles.of_row("s", &link.columns));
            key = key
                .into_iter()
                .map(|value| sql!("CASE num_nulls({link}) WHEN 0 THEN {value} END", link, value))
                .collect();
        }
        return Ok(select(typed(key), sql!("{rows} s", rows)));
    }
    let start = Side::destination(table);
    let mut side = &*start;
    let mut found =
        sql!("SELECT s.id{upward} FROM {rows} s", upward = named(roles.of_row("s", table.upward())), rows)
            .to_spool()?;
    while let (Some((parent, climb)), Some(link)) =
        (side.to_parent(&sql!("TABLE {found}", found)), &side.table.link)
    {
        let standing = &all[&parent.table.index];
        let mut next = climb.to_spool()?;
        if new && !standing.new.is_empty() && link.places(parent.table.upward()).is_none() {
            let linked = standing.roles.of_row("p", &link.parent_columns);
            let moved = sql!(
                "SELECT DISTINCT ON (r.id) r.id{upward} FROM {found} r JOIN {parents} p ON {equal}",
                upward = named(standing.roles.of_row("p", parent.table.upward())),
                found,
                parents = standing.new,
                equal = parent.equal(
                    &link.parent_columns,
                    linked.into_iter(),
                    numbered("r.", "u", link.columns.len())
                )
            )
            .join_spools()?;
            next = sql!("TABLE {moved} UNION ALL SELECT * FROM {next} r WHERE NOT EXISTS (SELECT FROM {moved} m WHERE m.id = r.id)", moved, next)
                .join_spools()?;
        }
        (side, found) = (parent, next);
    }
    let key = typed(numbered("r.", "u", main.table.key.len()).collect());
    // A declared key may repeat outside the filter.
    let found = sql!("SELECT DISTINCT ON (id) * FROM {found}", found).to_spool()?;
    let members = select(key, sql!("{rows} s JOIN {found} r USING (id)", rows, found)).join_spools()?;
    Ok(sql!("SELECT * FROM {members}", members))
}
