//! Holds the source to the structure that docs/architecture.md describes.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

/// A module imports only from the rows above its own, so there can be no cycle.
const LAYERS: &[&[&str]] = &[
    &["error", "lossless", "memo", "plan"],
    &["token", "tree", "value"],
    &["dialect"],
    &["scan"],
    &["model"],
    &["access", "ordering", "request"],
    &["fingerprint", "sql"],
    &["exec"],
    &["cursor", "inspect"],
    &["list", "sync"],
    &["feed", "integrations", "testing"],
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

/// A path as it is written, or a module's from the crate's root.
type Segments = Vec<String>;

/// The paths that `tokens` start with, each with the name that it would import. Braces give several.
fn expand_path(tokens: &[TokenTree], mut path: Segments, out: &mut Vec<(String, Segments)>) {
    let is = |token: &TokenTree, text: &str| token.to_string() == text;
    match tokens {
        [TokenTree::Group(list), ..] => {
            let list: Vec<_> = list.stream().into_iter().collect();
            for entry in list.split(|token| is(token, ",")) {
                expand_path(entry, path.clone(), out);
            }
        }
        [word, rest @ ..] => {
            path.push(word.to_string());
            match rest {
                [a, b, rest @ ..] if is(a, ":") && is(b, ":") => expand_path(rest, path, out),
                [keyword, alias, ..] if is(keyword, "as") => out.push((alias.to_string(), path)),
                _ => out.push((word.to_string(), path)),
            }
        }
        [] => {}
    }
}

/// What one file imports and defines, without its tests.
struct Module {
    file: String,
    /// Every path in it, from the file's own module.
    paths: Vec<Segments>,
    /// The names that its `use` items bring in. A glob has the name `*`.
    uses: Vec<(String, Segments)>,
    /// The word after each keyword that defines an item.
    defined: BTreeSet<String>,
    only_reexports: bool,
}

impl Module {
    fn read(file: &File) -> Self {
        let code = file.text.split("\n#[cfg(test)]\nmod tests").next().unwrap();
        let mut paths = Vec::new();
        let mut uses = Vec::new();
        let mut defined = BTreeSet::new();
        each_level(code.parse().unwrap(), 0, &mut |tokens, inline_depth| {
            let word = |at: usize| tokens.get(at).map(ToString::to_string).unwrap_or_default();
            for at in (0..tokens.len()).filter(|&at| matches!(tokens[at], TokenTree::Ident(_))) {
                let before = at.checked_sub(1).map(word).unwrap_or_default();
                if ["struct", "enum", "trait", "type", "fn", "const", "static"].contains(&&*before) {
                    defined.insert(word(at));
                }
                let continues_a_path = at >= 2 && before == ":" && word(at - 2) == ":";
                let is_visibility = at == 1 && before == "in";
                let starts_a_path = word(at + 1) == ":" && word(at + 2) == ":";
                if !starts_a_path || continues_a_path || is_visibility || before == "$" {
                    continue;
                }
                let mut found = Vec::new();
                expand_path(&tokens[at..], Vec::new(), &mut found);
                for (name, mut path) in found {
                    // In an inline module, the first `super`s only lead back to the file.
                    let supers = path.iter().take(inline_depth).take_while(|step| *step == "super").count();
                    path.drain(..supers);
                    if before == "use" {
                        uses.push((name, path.clone()));
                    }
                    paths.push(path);
                }
            }
        });
        let items = syn::parse_file(&file.text).unwrap().items;
        let only_reexports = items.iter().all(|item| matches!(item, syn::Item::Mod(_) | syn::Item::Use(_)));
        Self { file: file.path.clone(), paths, uses, defined, only_reexports }
    }
}

/// The modules of the files, by their paths from the crate's root.
struct Modules(std::collections::BTreeMap<Segments, Module>);

impl Modules {
    fn read(files: &[File]) -> Self {
        let path = |file: &File| {
            let steps = file.path.trim_end_matches(".rs").split('/');
            steps.filter(|step| *step != "mod").map(str::to_owned).collect()
        };
        Self(files.iter().map(|file| (path(file), Module::read(file))).collect())
    }

    /// The module that defines what `path` names in the module `from`. For a name of another crate,
    /// that is the module that imports it.
    fn resolve(&self, from: &[String], path: &[String]) -> Segments {
        let Some((step, rest)) = path.split_first() else { return from.to_vec() };
        let child = [from, std::slice::from_ref(step)].concat();
        match &**step {
            "crate" => return self.resolve(&[], rest),
            "super" => return self.resolve(&from[..from.len() - 1], rest),
            "self" => return self.resolve(from, rest),
            _ if self.0.contains_key(&child) => return self.resolve(&child, rest),
            _ => {}
        }
        for (name, source) in self.0.get(from).map_or(&[][..], |module| &module.uses) {
            // `use a::a` would otherwise lead back to itself.
            if name == step && source[0] != *step {
                return self.resolve(from, &[source, rest].concat());
            }
            if name == "*" && source.len() > 1 && source[0] != *step {
                let target = self.resolve_glob(from, source);
                if self.0.get(&target).is_some_and(|module| module.defined.contains(step)) {
                    return target;
                }
            }
        }
        from.to_vec()
    }

    /// The module of a glob. It follows no import, so that two globs cannot lead to each other.
    fn resolve_glob(&self, from: &[String], glob: &[String]) -> Segments {
        let mut module = from.to_vec();
        for step in &glob[..glob.len() - 1] {
            match &**step {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                _ => module.push(step.clone()),
            }
        }
        module
    }

    /// Each set of files of which every one leads to every other.
    fn circles(&self) -> BTreeSet<Vec<&str>> {
        let imports = |(own, module): (&Segments, &Module)| {
            let paths = if module.only_reexports { &[][..] } else { &module.paths };
            let targets = paths.iter().map(|path| self.resolve(own, path));
            let others = targets.filter(|target| target != own && self.0.contains_key(target));
            (own.clone(), others.collect::<BTreeSet<_>>())
        };
        let imports: std::collections::BTreeMap<_, _> = self.0.iter().map(imports).collect();
        let reachable = |start: &Segments| {
            let mut seen = BTreeSet::new();
            let mut waiting: Vec<_> = imports[start].iter().collect();
            while let Some(module) = waiting.pop() {
                if seen.insert(module) {
                    waiting.extend(&imports[module]);
                }
            }
            seen
        };
        let reachable: std::collections::BTreeMap<_, _> =
            imports.keys().map(|module| (module, reachable(module))).collect();
        let circle_of = |module: &Segments| {
            let leading_back = reachable[module].iter().filter(|other| reachable[**other].contains(module));
            leading_back.map(|other| &*self.0[*other].file).collect::<Vec<_>>()
        };
        imports.keys().map(circle_of).filter(|circle| !circle.is_empty()).collect()
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let modules = Modules::read(&files());
    let circles = modules.circles();
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn a_circle_is_followed_through_reexports_and_is_not_made_by_them() {
    let circles = |second: &str| {
        let files = [
            ("a/mod.rs", "mod one; mod two; pub use one::One; pub use two::*;"),
            ("a/one.rs", "use super::Two; pub struct One(Two);"),
            ("a/two.rs", second),
        ];
        let files = files.map(|(path, text)| File { path: path.to_owned(), text: text.to_owned() });
        Modules::read(&files).circles().iter().map(|circle| circle.join(" ")).collect::<Vec<_>>()
    };
    assert_eq!(circles("pub struct Two;"), [""; 0]);
    assert_eq!(circles("pub struct Two(Box<crate::a::One>);"), ["a/one.rs a/two.rs"]);
    assert_eq!(circles("use super::{one::{self}}; pub struct Two;"), ["a/one.rs a/two.rs"]);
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
    // The feed's engines are the dialects of its triggers. The others create the table of clients, list
    // Diesel's SQL types, or run the scanner on each backend.
    let exempt =
        ["sync/push/install.rs", "sync/generated.rs", "model/type_names.rs", "integrations/fuzzing.rs"];
    let mut faults = Vec::new();
    for file in files() {
        if file.module() == "dialect"
            || file.path.starts_with("sync/engine/")
            || exempt.contains(&&*file.path)
        {
            continue;
        }
        let code = file.text.split("\n#[cfg(test)]").next().unwrap();
        let code = code.split("\n#[cfg(all(test,").next().unwrap();
        each_level(code.parse().unwrap(), 0, &mut |tokens, _| {
            let words =
                ["FAMILY", "Family", "Pg", "Sqlite", "Mysql", "Mariadb", "POSTGRES", "SQLITE", "MYSQL"];
            let named = tokens.iter().map(ToString::to_string).filter(|token| words.contains(&&**token));
            faults.extend(named.map(|word| format!("{} names `{word}`", file.path)));
        });
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
