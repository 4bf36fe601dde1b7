//! The shape of the code that `docs/architecture.md` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use petgraph::graphmap::DiGraphMap;
use syn::visit::{self, Visit};

const ENGINE: &str = "crates/engine/src";
const EXTENSION: &str = "src";

/// A module of the engine uses only those of earlier layers.
const LAYERS: [&str; 9] = [
    "sql template error sqlstate",
    "words sketch",
    "seam",
    "session",
    "model",
    "catalog source compare base graph store plan apply report",
    "survey",
    "flow",
    "features api",
];

/// The names from the crate's root to a module or an item.
type Names = Vec<String>;

/// The paths that one file writes, as it writes them.
#[derive(Default)]
struct Mentions {
    text: String,
    imports: Vec<Names>,
    /// Those of `pub use`. Passing an item on is no use of it.
    exports: Vec<Names>,
    others: Vec<Names>,
}

fn flatten(tree: &syn::UseTree, start: &[String]) -> Vec<Names> {
    let with = |name: &syn::Ident| [start, &[name.to_string()]].concat();
    match tree {
        syn::UseTree::Path(path) => flatten(&path.tree, &with(&path.ident)),
        syn::UseTree::Name(name) if name.ident == "self" => vec![start.to_vec()],
        syn::UseTree::Name(syn::UseName { ident }) | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
            vec![with(ident)]
        }
        syn::UseTree::Glob(_) => vec![[start, &["*".to_owned()]].concat()],
        syn::UseTree::Group(group) => group.items.iter().flat_map(|tree| flatten(tree, start)).collect(),
    }
}

impl Visit<'_> for Mentions {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let is_private = matches!(item.vis, syn::Visibility::Inherited);
        if is_private { &mut self.imports } else { &mut self.exports }.extend(flatten(&item.tree, &[]));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.others.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// A module within a file holds that file's tests.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

struct Crate(BTreeMap<Names, Mentions>);

impl Crate {
    fn read(folder: &str) -> Self {
        let mut this = Self(BTreeMap::new());
        this.add(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder), &[]);
        this
    }

    fn add(&mut self, folder: &Path, module: &[String]) {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let stem = path.file_stem().unwrap().to_str().unwrap().to_owned();
            let own = if stem == "mod" || stem == "lib" {
                module.to_vec()
            } else {
                [module, std::slice::from_ref(&stem)].concat()
            };
            if path.is_dir() {
                self.add(&path, &own);
            } else if path.extension().is_some_and(|kind| kind == "rs") && !stem.ends_with("tests") {
                let mut mentions =
                    Mentions { text: std::fs::read_to_string(&path).unwrap(), ..Mentions::default() };
                mentions.visit_file(&syn::parse_file(&mentions.text).unwrap());
                self.0.insert(own, mentions);
            }
        }
    }

    /// `None` for a path into another crate, or one that starts with a type.
    fn absolute(&self, module: &[String], path: &[String]) -> Option<Names> {
        let (first, rest) = path.split_first()?;
        match first.as_str() {
            "crate" => Some(rest.to_vec()),
            "self" => Some([module, rest].concat()),
            "super" if rest.first().is_some_and(|next| next == "super") => {
                self.absolute(module.split_last()?.1, rest)
            }
            "super" => Some([module.split_last()?.1, rest].concat()),
            _ => self.0.contains_key(&[module, &path[..1]].concat()).then(|| [module, path].concat()),
        }
    }

    /// The file that defines the item, behind any re-exports. `None` for the path of a module.
    fn file_of(&self, path: &[String]) -> Option<&Names> {
        let (module, mentions) =
            (0..=path.len()).rev().find_map(|length| self.0.get_key_value(&path[..length]))?;
        let item = path.get(module.len())?;
        let mut exports = mentions.exports.iter().filter_map(|export| self.absolute(module, export));
        let passed_on = exports.find_map(|mut export| {
            let last = export.pop()?;
            let defines = |kind| {
                self.0.get(&export).is_some_and(|file| file.text.contains(&format!("pub {kind} {item}")))
            };
            let is_it = last == *item
                || (last == "*"
                    && ["fn", "struct", "enum", "const", "type", "trait"].into_iter().any(defines));
            is_it.then(|| [&export[..], std::slice::from_ref(item)].concat())
        });
        passed_on.map_or(Some(module), |path| self.file_of(&path))
    }

    /// Each file with another whose items it uses.
    fn uses(&self) -> BTreeSet<(&Names, &Names)> {
        let mut uses = BTreeSet::new();
        for (module, Mentions { imports, others, .. }) in &self.0 {
            let through_import = |path: &Names| {
                let import = imports.iter().find(|import| import.last() == path.first());
                import.map_or_else(|| path.clone(), |import| [import, &path[1..]].concat())
            };
            let paths = imports
                .iter()
                .cloned()
                .chain(others.iter().filter(|path| path.len() > 1).map(through_import));
            let files = paths.filter_map(|path| self.file_of(&self.absolute(module, &path)?));
            uses.extend(files.filter(|file| *file != module).map(|file| (module, file)));
        }
        uses
    }
}

#[test]
fn imports_run_one_way() {
    let layer = |module: &str| {
        let layer = LAYERS.iter().position(|layer| layer.split(' ').any(|known| known == module));
        layer.unwrap_or_else(|| panic!("{module} is in no layer"))
    };
    let engine = Crate::read(ENGINE);
    let links = engine.uses().into_iter().filter_map(|(from, to)| from.first().zip(to.first()));
    let links: BTreeSet<_> = links.filter(|(module, other)| module != other).collect();
    for (module, other) in &links {
        let is_at_bottom = layer(module) == 0 && layer(other) == 0;
        assert!(layer(other) < layer(module) || is_at_bottom, "{module} uses {other}");
    }
    assert!(links.len() > 50);
}

#[test]
fn no_files_use_each_other_in_a_circle() {
    for folder in [ENGINE, EXTENSION] {
        let files = Crate::read(folder);
        let graph = DiGraphMap::<_, ()>::from_edges(files.uses());
        assert!(graph.edge_count() > graph.node_count());
        let circles = petgraph::algo::tarjan_scc(&graph).into_iter().filter(|group| group.len() > 1);
        assert_eq!(circles.collect::<Vec<_>>(), Vec::<Vec<&Names>>::new(), "in {folder}");
    }
}

#[test]
fn no_two_types_of_the_engine_have_one_name() {
    let mut files_by_name = BTreeMap::<_, Vec<_>>::new();
    for (module, file) in Crate::read(ENGINE).0 {
        for item in syn::parse_file(&file.text).unwrap().items {
            let name = match item {
                syn::Item::Struct(item) => item.ident,
                syn::Item::Enum(item) => item.ident,
                syn::Item::Trait(item) => item.ident,
                syn::Item::Type(item) => item.ident,
                _ => continue,
            };
            files_by_name.entry(name.to_string()).or_default().push(module.join("/"));
        }
    }
    assert!(files_by_name.len() > 300);
    files_by_name.retain(|_, files| files.len() > 1);
    assert_eq!(files_by_name, BTreeMap::new());
}

#[test]
fn only_one_folder_allows_unsafe_code() {
    for (module, file) in &Crate::read(EXTENSION).0 {
        let is_exempt = module.first().is_some_and(|folder| folder == "pg");
        assert!(is_exempt || !file.text.contains("unsafe_code"), "{module:?} allows unsafe code");
    }
    let manifest = include_str!("../../crates/engine/Cargo.toml");
    assert!(manifest.contains("unsafe_code = \"forbid\"") && !manifest.contains("pgrx"));
}
