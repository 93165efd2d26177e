//! What a listing promises its clients, for API docs.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use diesel::QueryResult;
use diesel::query_builder::{AstPass, QueryFragment};

use super::SameBackend;
use crate::model::ModelInfo;
use crate::ordering::Ordering;
use crate::plan::Travel;
use crate::query::size::SizePolicy;
use crate::sql::Rendered;
use crate::sql::condition::Keys;
use crate::{CountMode, Cursors, Dialect, Listing, Numbered, PageableQuery, PaginateOn, Result};

/// A description of a listing. It displays as a Markdown table, whose wording may change in any
/// release.
#[derive(Debug, Clone)]
pub struct Contract {
    info: &'static ModelInfo,
    order_by: String,
    keys: Vec<Cow<'static, str>>,
    sizes: SizePolicy,
    count: Option<CountMode>,
    has_estimates: bool,
    paging: Paging,
}

#[derive(Debug, Clone)]
enum Paging {
    Cursors { encrypted: bool, lifetime: Option<Duration>, token_limit: usize, restart: bool },
    Numbered { max_depth: u32 },
}

impl Contract {
    /// The list after `ORDER BY`, as this database is given it for a plain query.
    pub fn order_by(&self) -> &str {
        &self.order_by
    }

    fn rows(&self) -> Vec<(&'static str, String)> {
        let Self { info, sizes, .. } = self;
        let mut rows = vec![
            ("Model", format!("{}, as the resource {}", code(info.name), code(info.resource))),
            ("Order", code(&format!("ORDER BY {}", self.order_by))),
            ("Scope", self.scope()),
            (
                "Page size",
                format!(
                    "`limit`, from 1 to {}. The default is {}. A larger one {}.",
                    sizes.max,
                    sizes.default.min(sizes.max),
                    if sizes.reject { "gets `invalid_page_size`" } else { "is lowered to the maximum" }
                ),
            ),
            ("Total", self.total()),
        ];
        rows.extend(self.paging());
        rows
    }

    fn scope(&self) -> String {
        let tenants = list(self.info.tenants.iter().map(|&field| self.info.fields[field].name));
        let scope = match &*tenants {
            "" => "No tenant.".to_owned(),
            _ => format!("Only rows with the caller's {tenants}."),
        };
        scope + self.info.soft_delete.map_or("", |_| " Deleted rows are left out.")
    }

    fn total(&self) -> String {
        match self.count {
            None => "None.".to_owned(),
            Some(CountMode::Capped(cap)) => {
                format!("`total` is `exact` up to {cap} rows, and `more_than` {cap} past that.")
            }
            Some(CountMode::Estimate) if self.has_estimates => "`total` is an `estimate`.".to_owned(),
            Some(_) => "`total` is `exact`.".to_owned(),
        }
    }

    fn paging(&self) -> Vec<(&'static str, String)> {
        match self.paging {
            Paging::Cursors { encrypted, lifetime, token_limit, restart } => {
                let cursor = format!(
                    "`cursor`, a token of at most {token_limit} characters that holds one row's {}. It is signed {}, and {}.",
                    list(self.keys.iter().map(|key| &**key)),
                    if encrypted { "and encrypted" } else { "but readable" },
                    lifetime.map_or("does not expire".to_owned(), |lifetime| {
                        format!("gets `expired_cursor` after {} seconds", lifetime.as_secs_f64())
                    }),
                );
                let changed = if restart {
                    "An older cursor gets the first page, with `restarted` set."
                } else {
                    "An older cursor gets `query_changed`. Start again without one."
                };
                vec![
                    ("Cursor", cursor),
                    ("End", "`next_cursor` is null. Going back, `prev_cursor` is. A short page is no sign.".into()),
                    ("Changed sort or filter", changed.into()),
                    ("Deleted row", "A cursor stays valid when its row is deleted or edited.".into()),
                    (
                        "Concurrent writes",
                        "A row whose keys do not change during a walk arrives exactly once. Any other may be missed or repeated.".into(),
                    ),
                ]
            }
            Paging::Numbered { max_depth } => vec![
                (
                    "Page",
                    format!(
                        "`page`, from 1. One that starts past the first {max_depth} rows gets `page_too_deep`."
                    ),
                ),
                ("End", "`has_next` is false.".into()),
                ("Changed sort or filter", "The number applies to the new list.".into()),
                ("Deleted row", "Later rows move up, so the next page misses one.".into()),
                ("Concurrent writes", "Any write before a page can make it miss or repeat rows.".into()),
            ],
        }
    }
}

/// A code span that is safe in a table's cell.
fn code(text: &str) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|");
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}

fn list<'n>(names: impl Iterator<Item = &'n str>) -> String {
    names.map(code).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Contract {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("| | |\n|---|---|\n")?;
        self.rows().iter().try_for_each(|(topic, text)| writeln!(f, "| {topic} | {text} |"))
    }
}

struct OrderBy<'o, 'a, DB: Dialect>(&'o Ordering<'a, DB>);

impl<DB: Dialect> QueryFragment<DB> for OrderBy<'_, '_, DB> {
    fn walk_ast<'b>(&'b self, mut out: AstPass<'_, 'b, DB>) -> QueryResult<()> {
        Keys { keys: &self.0.keys, columns: None, derived: false }
            .terms(&self.0.steps(Travel::Forward), &mut out)
    }
}

impl<'a, Q: PageableQuery<'a, DB>, M: PaginateOn<DB>, DB: Dialect, Mode, S> Listing<'a, Q, M, DB, Mode, S> {
    fn contract(self, paging: Paging) -> Result<Contract> {
        let options = self.options;
        let (ordering, _) = Self::scan(self.query, options.choice, options.reversed, &M::columns())?;
        Ok(Contract {
            info: M::INFO,
            order_by: Rendered::of(&OrderBy(&ordering))?.text().to_owned(),
            keys: ordering.names(),
            sizes: options.sizes,
            count: options.count,
            has_estimates: DB::GRAMMAR.explain.is_some(),
            paging,
        })
    }
}

impl<'a, Q: PageableQuery<'a, DB>, M: PaginateOn<DB>, DB: Dialect, S> Listing<'a, Q, M, DB, Cursors, S> {
    /// Describes this listing on the backend `B`, for API docs. It needs no scope.
    ///
    /// # Errors
    /// `unsupported_query`, as a load would.
    pub fn describe<B: SameBackend<DB>>(self) -> Result<Contract> {
        let paginator = &self.mode.paginator;
        let paging = Paging::Cursors {
            encrypted: paginator.encrypts() || M::INFO.confidential,
            lifetime: paginator.lifetime(),
            token_limit: paginator.token_limit(),
            restart: self.mode.restart,
        };
        self.contract(paging)
    }
}

impl<'a, Q: PageableQuery<'a, DB>, M: PaginateOn<DB>, DB: Dialect, S> Listing<'a, Q, M, DB, Numbered, S> {
    /// Describes this listing on the backend `B`, for API docs. It needs no scope.
    ///
    /// # Errors
    /// `unsupported_query`, as a load would.
    pub fn describe<B: SameBackend<DB>>(self) -> Result<Contract> {
        let max_depth = self.mode.max_depth;
        self.contract(Paging::Numbered { max_depth })
    }
}
