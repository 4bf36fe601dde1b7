//! The functions that the command can call, as `CREATE EXTENSION` declares them.

use std::sync::LazyLock;

use engine::api::{Call, Output, run, set_up, unattended};
use engine::error::{Code, Error, Result};
use regex_lite::Regex;

/// A name and its type in SQL.
pub type Typed = (&'static str, &'static str);

pub struct Function {
    /// Without `syncunit_`.
    pub name: &'static str,
    pub arguments: Vec<Typed>,
    /// A function that returns single values has one column, of its own name.
    pub columns: Vec<Typed>,
}

type Body = fn(&Call) -> Result<Output>;

/// These run as the owner of syncunit's tables, so that all entities are that role's.
const SET_UP: [(&str, Body); 12] = [
    ("add_entity", set_up::add_entity),
    ("add_reference", set_up::add_reference),
    ("add_schema", set_up::add_schema),
    ("export_config", set_up::export_config),
    ("import_config", set_up::import_config_text),
    ("map_column", set_up::map_column),
    ("map_value", set_up::map_value),
    ("remove_entity", set_up::remove_entity),
    ("remove_reference", set_up::remove_reference),
    ("set_entity", set_up::set_entity),
    ("set_table", set_up::set_table),
    ("suggest", set_up::suggest),
];

const OTHERS: [(&str, Body); 26] = [
    ("apply", run::apply),
    ("approve", run::approve),
    ("bulk_step", unattended::bulk_step),
    ("check", set_up::check),
    ("compare", run::compare),
    ("diff", run::diff),
    ("export_units", run::export_units),
    ("folder_compare", run::compare),
    ("folder_set_base", run::set_base),
    ("folder_sync", unattended::sync),
    ("folder_tables", set_up::folder_tables),
    ("folder_verify", run::verify),
    ("graph", run::graph),
    ("import_units", run::import_units),
    ("last_run", run::last_run),
    ("pin", unattended::pin),
    ("plan", run::plan),
    ("purge", unattended::purge),
    ("report", run::report),
    ("screen", run::screen),
    ("script", run::script),
    ("set_base", run::set_base),
    ("settle", run::settle),
    ("sync", unattended::sync),
    ("undo", run::undo),
    ("verify", run::verify),
];

static DECLARED: LazyLock<Vec<Function>> = LazyLock::new(|| {
    let script = concat!(
        include_str!("../../../src/install/functions.sql"),
        include_str!("../../../src/install/files.sql"),
        include_str!("../../../src/install/tree.sql")
    );
    let pattern = r"CREATE FUNCTION syncunit_(\w+)\(([^()]*)\)\s+RETURNS (?:TABLE \(([^()]*)\)|(?:SETOF )?(\w+))\s+AS 'MODULE";
    let typed = |list: &'static str| {
        list.split(',')
            .map(str::split_whitespace)
            .filter_map(|mut words| words.next().zip(words.next()))
            .collect()
    };
    let function = |found: regex_lite::Captures<'static>| {
        let [name, arguments, table, single] =
            [1, 2, 3, 4].map(|part| found.get(part).map_or("", |it| it.as_str()));
        let columns = if ["", "void"].contains(&single) { typed(table) } else { vec![(name, single)] };
        Function { name, arguments: typed(arguments), columns }
    };
    Regex::new(pattern).expect("the pattern is valid").captures_iter(script).map(function).collect()
});

impl Function {
    /// The first function of this name that takes all of the arguments.
    pub fn find<'a>(
        name: &str,
        arguments: impl Iterator<Item = &'a String> + Clone,
    ) -> Result<&'static Self> {
        let name = name.trim_start_matches("syncunit_");
        let mut named = DECLARED.iter().filter(|function| function.name == name).peekable();
        if named.peek().is_none() {
            return Err(Error::new(Code::UndefinedFunction, format!("there is no function {name}"))
                .hint("The reference lists the functions."));
        }
        let unknown = |function: &Self| {
            arguments.clone().find(|given| function.arguments.iter().all(|it| it.0 != *given))
        };
        named.clone().find(|function| unknown(function).is_none()).ok_or_else(|| {
            let last = named.last().expect("there is one");
            let known: Vec<_> = last.arguments.iter().map(|it| it.0).collect();
            Error::new(
                Code::UndefinedFunction,
                format!("{name} has no argument {}", unknown(last).map_or("", |it| it)),
            )
            .hint(format!("Its arguments are: {}.", known.join(", ")))
        })
    }

    pub fn is_set_up(&self) -> bool {
        SET_UP.iter().any(|it| it.0 == self.name)
    }

    pub fn changes_set_up(&self) -> bool {
        self.is_set_up() && !["export_config", "suggest"].contains(&self.name)
    }

    /// The engine's code for it.
    pub fn body(&self) -> Result<Body> {
        SET_UP.iter().chain(&OTHERS).find(|it| it.0 == self.name).map(|it| it.1).ok_or_else(|| {
            Error::unsupported(format!("{} needs the extension at the destination", self.name))
                .detail("Capture, views, trees of servers and linked files do not work without it.")
                .hint("Install the extension there, or use compare and sync without them.")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Function, OTHERS, SET_UP};

    fn find(name: &str, arguments: &[&str]) -> &'static Function {
        Function::find(name, arguments.iter().map(|it| it.to_string()).collect::<Vec<_>>().iter()).unwrap()
    }

    #[test]
    fn each_function_is_declared() {
        for (name, _) in SET_UP.iter().chain(&OTHERS) {
            assert_eq!(find(name, &[]).name, *name);
        }
        assert_eq!(
            find("undo", &[]).arguments,
            [("apply_id", "bigint"), ("on_blocked", "text"), ("on_stale", "text")]
        );
        assert_eq!(find("script", &[]).columns, [("script", "text")]);
        assert_eq!(find("set_table", &["stamps"]).arguments[0], ("entity", "varchar"));
        assert!(find("capture", &[]).body().is_err());
    }
}
