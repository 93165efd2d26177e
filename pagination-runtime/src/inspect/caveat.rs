//! Where one plain index is not enough.

use std::fmt;

/// A reason why one plain index does not make every page cheap, with the remedy.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Caveat {
    /// A key after the first has its NULLs at the end where this database's indexes cannot.
    #[non_exhaustive]
    NullOrder {
        /// The key's name.
        key: String,
        /// Whether the ordering has the NULLs first.
        nulls_first: bool,
        /// The `ALTER TABLE` that adds a generated column to sort by before the key.
        add_column: String,
    },
    /// MySQL cannot read a range of a mixed-direction index backwards, so there are two indexes.
    Mirror,
    /// MariaDB cannot index an expression.
    #[non_exhaustive]
    Expression {
        /// The key's name.
        key: String,
    },
    /// A key has another table's column, a subquery or a bound value.
    #[non_exhaustive]
    Unindexable {
        /// The key's name.
        key: String,
    },
    /// The query has groups or windows, which are computed in full for every page.
    Aggregated,
    /// PostgreSQL's row security applies, and forbids a seek on a key that is not leakproof.
    #[non_exhaustive]
    NotLeakproof {
        /// The key's name.
        key: String,
    },
    /// A page reads many rows that it does not return, although an index has their order.
    Discards,
    /// A client may sort by several `#[sortable]` fields at once, and each combination has its own index.
    SeveralSortKeys,
    /// The model is `within` another, so no index has both its tenant and its keys.
    Within,
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NullOrder { key, nulls_first, add_column } => write!(
                f,
                "No index here holds the NULLs of `{key}` {}, so a page may read the whole tenant. Add this \
                 column, sort by it {} just before `{key}`, and drop the NULL option: {add_column}",
                if *nulls_first { "first" } else { "last" },
                if *nulls_first { "descending" } else { "ascending" },
            ),
            Self::Mirror => f.write_str(
                "The second index serves backward pages, which MySQL cannot read from the first. Leave it \
                 out if clients only go forwards.",
            ),
            Self::Expression { key } => write!(
                f,
                "This database cannot index the expression `{key}`, so every page sorts the list. Add a \
                 generated column for it, and sort by that."
            ),
            Self::Unindexable { key } => write!(
                f,
                "The key `{key}` has another table's column, a subquery or a bound value, so no index of \
                 this table serves it. For a long list, keep the key in a column of the table."
            ),
            Self::Aggregated => f.write_str(
                "Every page computes all of the query's groups or windows. For a long list, keep the \
                 result in a table, and page that.",
            ),
            Self::NotLeakproof { key } => write!(
                f,
                "Under row security the comparison of `{key}` is not leakproof, so it is a filter and not a \
                 seek, whatever the index. Keep the key in a column of a leakproof type, such as bigint, \
                 text or a timestamp, which may be a generated one, and sort by that."
            ),
            Self::Discards => f.write_str(
                "A filter discards most of the rows that a page reads. Put a column that is filtered with \
                 `=` in the index before the keys. For a column that is filtered with a list of values, \
                 use `merge_over` in place of that filter.",
            ),
            Self::Within => f.write_str(
                "The tenant is in the parent's table, so a page of a whole tenant's rows may read past other \
                 tenants'. For a list of one parent's rows, put the parent's id first in the index. For a long \
                 list of them all, give this table a `#[tenant_scope]` column.",
            ),
            Self::SeveralSortKeys => f.write_str(
                "These indexes serve a sort by one `#[sortable]` field. A sort by several also sorts the rows \
                 that tie on the first. Add the index from `.sort_by(..).index_advice()` for each such sort \
                 that matters, or allow none with `#[paginate(max_sort_keys = 1)]`.",
            ),
        }
    }
}
