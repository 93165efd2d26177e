//! Holds the source to the structure that docs/architecture.md describes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

/// A module imports only from the rows above its own, so there can be no cycle.
const LAYERS: &[&[&str]] = &[
    &["error", "memo", "plan"],
    &["token", "tree", "value"],
    &["dialect"],
    &["scan"],
    &["model"],
    &["access", "ordering", "request"],
    &["fingerprint", "sql"],
    &["exec"],
    &["cursor", "inspect"],
    &["feed", "list"],
    &["integrations", "testing"],
];

struct File {
    /// Under `src`, with `/` between its parts.
    path: String,
    text: String,
}

impl File {
    fn module(&self) -> &str {
        self.path.split(['/', '.']).next().unwrap()
    }

    /// How many `super`s lead from the file to the crate's root.
    fn depth(&self) -> usize {
        self.path.split('/').filter(|part| *part != "mod.rs").count()
    }

    fn tokens(&self) -> TokenStream {
        self.text.parse().unwrap()
    }
}

/// Every file but `lib.rs`, which only gives things their public names.
fn files() -> Vec<File> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut folders, mut files): (Vec<PathBuf>, _) = (vec![root.clone()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path != root.join("lib.rs") {
                let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
                files.push(File { path: name, text: std::fs::read_to_string(&path).unwrap() });
            }
        }
    }
    assert!(files.len() > 50);
    files
}

/// Calls `visit` with the tokens of the stream, and of each group in it. `depth` is that of their module.
fn each_level(stream: TokenStream, depth: usize, visit: &mut impl FnMut(&[TokenTree], usize)) {
    let tokens: Vec<_> = stream.into_iter().collect();
    visit(&tokens, depth);
    for (at, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            let is_module = at >= 2 && matches!(&tokens[at - 2], TokenTree::Ident(word) if word == "mod");
            each_level(group.stream(), depth + usize::from(is_module), visit);
        }
    }
}

/// The names that the file reaches at the crate's root, through `crate::` or enough `super::`.
fn imports(file: &File) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    each_level(file.tokens(), file.depth(), &mut |tokens, depth| {
        let is = |at: usize, text: &str| tokens.get(at).is_some_and(|token| token.to_string() == text);
        let leads = |at, word| is(at, word) && is(at + 1, ":") && is(at + 2, ":");
        for at in 0..tokens.len() {
            let supers = (0..).take_while(|step| leads(at + 3 * step, "super")).count();
            let next = match () {
                // `$crate` is in a macro for users, and goes through the public names.
                () if leads(at, "crate") && !(at > 0 && is(at - 1, "$")) => at + 3,
                () if supers >= depth => at + 3 * supers,
                () => continue,
            };
            match &tokens[next] {
                TokenTree::Group(list) => {
                    let list = list.stream().to_string();
                    let first_words = list
                        .split(',')
                        .filter_map(|path| path.split([' ', ':']).find(|word| !word.is_empty()));
                    names.extend(first_words.map(str::to_owned));
                }
                name => drop(names.insert(name.to_string())),
            }
        }
    });
    // An exported macro has no other path than the root.
    names.retain(|name: &String| !name.starts_with("__"));
    names
}

#[test]
fn imports_run_one_way() {
    let layer = |name: &str| LAYERS.iter().position(|row| row.contains(&name));
    let (mut faults, mut checked) = (Vec::new(), 0);
    for file in files() {
        let own = layer(file.module()).unwrap_or_else(|| panic!("{} is in no layer", file.path));
        for name in imports(&file).into_iter().filter(|name| name != file.module()) {
            checked += 1;
            match layer(&name) {
                Some(other) if other < own => {}
                Some(_) => faults.push(format!("{} imports `{name}`, which is not below it", file.path)),
                None => faults.push(format!("{} imports `crate::{name}`; name its module", file.path)),
            }
        }
    }
    assert!(checked > 100 && faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_docs_have_the_same_layers() {
    let page = include_str!("../../docs/architecture.md");
    let table = page.split("## Layers").nth(1).unwrap().split("\n## ").next().unwrap();
    let rows = table.lines().filter_map(|line| line.strip_prefix("| `")?.split(" | ").next());
    let rows: Vec<Vec<&str>> =
        rows.map(|row| row.split(", ").map(|name| name.trim_matches('`')).collect()).collect();
    assert_eq!(rows, LAYERS);
}

#[test]
fn only_a_dialect_knows_which_database_it_is() {
    // The feed's engines are the dialects of its triggers. The others list Diesel's SQL types, or
    // run the scanner on each backend.
    let exempt = ["feed/model.rs", "model/type_names.rs", "integrations/fuzzing.rs"];
    let mut faults = Vec::new();
    for file in files() {
        if file.module() == "dialect"
            || file.path.starts_with("feed/engine/")
            || exempt.contains(&&*file.path)
        {
            continue;
        }
        let code = file.text.split("#[cfg(test)]").next().unwrap();
        each_level(code.parse().unwrap(), 0, &mut |tokens, _| {
            let words =
                ["FAMILY", "Family", "Pg", "Sqlite", "Mysql", "Mariadb", "POSTGRES", "SQLITE", "MYSQL"];
            let named = tokens.iter().map(ToString::to_string).filter(|token| words.contains(&&**token));
            faults.extend(named.map(|word| format!("{} names `{word}`", file.path)));
        });
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_name_is_one_type_and_a_type_is_in_one_file() {
    let mut homes = BTreeMap::<String, BTreeSet<String>>::new();
    // Each shape has the name of the type that it describes, as that is the name in the schema.
    for file in files().into_iter().filter(|file| file.path != "integrations/schema/shapes.rs") {
        for item in syn::parse_file(&file.text).unwrap().items {
            let name = match item {
                syn::Item::Struct(item) => item.ident,
                syn::Item::Enum(item) => item.ident,
                syn::Item::Trait(item) => item.ident,
                syn::Item::Type(item) => item.ident,
                syn::Item::Impl(item) if item.trait_.is_none() => match *item.self_ty {
                    syn::Type::Path(own) => own.path.segments.last().unwrap().ident.clone(),
                    _ => continue,
                },
                _ => continue,
            };
            homes.entry(name.to_string()).or_default().insert(file.path.clone());
        }
    }
    assert!(homes.len() > 100);
    homes.retain(|_, files| files.len() > 1);
    assert!(homes.is_empty(), "{homes:#?}");
}
