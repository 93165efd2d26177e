//! The index that makes an ordering cost one page.

use std::fmt;

use sha2::{Digest, Sha256};

use super::names::{Local, Table, slug};
use super::{Caveat, SameBackend};
use crate::ordering::{Choice, Ordering};
use crate::plan::{Nulls, Step, Travel};
use crate::sql::Rendered;
use crate::{Dialect, Listing, PageableQuery, PaginateOn, Result, Sort};

/// PostgreSQL cuts longer names short, and MySQL refuses them.
const MAX_NAME_LEN: usize = 63;

/// The indexes that a listing needs. It displays as SQL for a migration, with its caveats as
/// comments.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexAdvice {
    /// Each `CREATE INDEX`. There is none where the primary key serves, or where no index can.
    pub statements: Vec<String>,
    /// What the first statement alone does not achieve. The pages are right in any case.
    pub caveats: Vec<Caveat>,
}

impl fmt::Display for IndexAdvice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for caveat in &self.caveats {
            // A key's raw SQL may have line breaks.
            caveat.to_string().lines().try_for_each(|line| writeln!(f, "-- {line}"))?;
        }
        self.statements.iter().try_for_each(|statement| writeln!(f, "{statement};"))
    }
}

impl IndexAdvice {
    /// The advice for all of a model's declared orderings. An index that serves several is given
    /// once.
    ///
    /// # Errors
    /// `unsupported_query` if a `select_expression` does not render as SQL.
    pub fn for_model<M: PaginateOn<DB>, DB: Dialect>() -> Result<Self> {
        fn add_new<T: PartialEq>(all: &mut Vec<T>, more: Vec<T>) {
            for item in more {
                if !all.contains(&item) {
                    all.push(item);
                }
            }
        }
        let mut all = Self::default();
        for &sort in M::Sort::ALL {
            let advice = Self::for_sort::<M, DB>(sort)?;
            add_new(&mut all.statements, advice.statements);
            add_new(&mut all.caveats, advice.caveats);
        }
        Ok(all)
    }

    /// The advice for one declared ordering.
    ///
    /// # Errors
    /// As for [`for_model`](Self::for_model).
    pub fn for_sort<M: PaginateOn<DB>, DB: Dialect>(sort: M::Sort) -> Result<Self> {
        Self::new::<M, DB>(&Ordering::new(M::INFO, &M::columns(), Choice::Declared(sort.index()))?, false)
    }

    pub(crate) fn new<M: PaginateOn<DB>, DB: Dialect>(
        ordering: &Ordering<'_, DB>,
        aggregated: bool,
    ) -> Result<Self> {
        let only = |caveat| Ok(Self { statements: Vec::new(), caveats: vec![caveat] });
        if aggregated {
            return only(Caveat::Aggregated);
        }
        let (info, fields, table) = (M::INFO, M::columns(), Table::new(&*M::table())?);
        // Read backwards, the ordering as it was declared serves its reverse too.
        let steps = ordering.steps(if ordering.reversed { Travel::Backward } else { Travel::Forward });
        let mut keys = Vec::new();
        for &tenant in info.tenants {
            let step = Step { descending: false, nulls: Nulls::Never };
            keys.push((info.fields[tenant].name.into(), Rendered::of(&*fields[tenant].expression)?, step));
        }
        keys.extend(
            ordering.keys.iter().zip(&steps).map(|(key, step)| (key.name(info), key.sql.clone(), *step)),
        );

        let (mut parts, mut caveats) = (Vec::<(Local, Step)>::new(), Vec::new());
        for (place, (key, sql, step)) in keys.into_iter().enumerate() {
            let Some(local) = table.localize::<DB>(&sql) else {
                return only(Caveat::Unindexable { key: key.into() });
            };
            if !local.is_column && !DB::GRAMMAR.indexes.expressions {
                return only(Caveat::Expression { key: key.into() });
            }
            if place > info.tenants.len() && !DB::GRAMMAR.indexes.null_order && !DB::GRAMMAR.is_native(step) {
                let column = table.quoted(&fit(format!("{}_is_null", slug(&local.sql))));
                let add_column = format!(
                    "ALTER TABLE {} ADD COLUMN {column} BOOLEAN GENERATED ALWAYS AS ({} IS NULL) VIRTUAL",
                    table.full,
                    local.operand()
                );
                caveats.push(Caveat::NullOrder {
                    key: key.into(),
                    nulls_first: step.nulls == Nulls::First,
                    add_column,
                });
            }
            if !parts.iter().any(|(known, _)| known.sql == local.sql) {
                parts.push((local, step));
            }
        }

        let mut live = None;
        if let Some(field) = info.soft_delete.filter(|_| DB::GRAMMAR.indexes.partial) {
            let column = table.localize::<DB>(&Rendered::of(&*fields[field].expression)?);
            live = column.map(|column| format!("{}{}", column.operand(), fields[field].live_test()));
        }
        // One key alone has a unique index already.
        if parts.len() == 1 && live.is_none() {
            return Ok(Self::default());
        }
        let mixed = steps.iter().any(|step| step.descending != steps[0].descending);
        if !mixed && steps[0].descending {
            // All ascending, as MySQL needs. Elsewhere it lets an ordering share its reverse's index.
            let sorted = parts.iter_mut().skip(info.tenants.len());
            sorted.for_each(|(_, step)| *step = step.travelling(Travel::Backward));
        }
        let mut statements = vec![create_index::<DB>(&table, &parts, live.as_deref())];
        if mixed && !DB::GRAMMAR.indexes.backward_ranges {
            parts.iter_mut().for_each(|(_, step)| *step = step.travelling(Travel::Backward));
            statements.push(create_index::<DB>(&table, &parts, live.as_deref()));
            caveats.push(Caveat::Mirror);
        }
        Ok(Self { statements, caveats })
    }
}

impl Local {
    fn operand(&self) -> String {
        if self.is_column { self.sql.clone() } else { format!("({})", self.sql) }
    }
}

/// The name is made from the definition, so that two different indexes never share one.
fn create_index<DB: Dialect>(table: &Table, parts: &[(Local, Step)], live: Option<&str>) -> String {
    let part = |(key, step): &(Local, Step)| {
        let nulls = match step.nulls {
            _ if !DB::GRAMMAR.indexes.null_order || DB::GRAMMAR.is_native(*step) => "",
            Nulls::First => " NULLS FIRST",
            _ => " NULLS LAST",
        };
        format!("{}{}{nulls}", key.operand(), if step.descending { " DESC" } else { "" })
    };
    let columns = parts.iter().map(part).collect::<Vec<_>>().join(", ");
    let (schema, own_name) = table.parts();
    let filter = live.map(|live| format!(" WHERE {live}")).unwrap_or_default();
    let name = table.quoted(&fit(slug(&format!("{own_name} {columns} {} idx", live.unwrap_or_default()))));
    if DB::GRAMMAR.indexes.schema_on_name {
        format!("CREATE INDEX {schema}{name} ON {own_name} ({columns}){filter}")
    } else {
        format!("CREATE INDEX {name} ON {} ({columns}){filter}", table.full)
    }
}

/// Ends a name that is too long in a hash of the whole.
fn fit(name: String) -> String {
    if name.len() <= MAX_NAME_LEN {
        return name;
    }
    let hash = Sha256::digest(&name);
    format!("{}_{:08x}", &name[..MAX_NAME_LEN - 9], u32::from_be_bytes(std::array::from_fn(|i| hash[i])))
}

impl<'a, Q: PageableQuery<'a, DB>, M: PaginateOn<DB>, DB: Dialect, Mode, S> Listing<'a, Q, M, DB, Mode, S> {
    /// The index for this listing's ordering, on the backend `B`. It needs no scope.
    ///
    /// It does not weigh the query's own filters. A column that every request filters on with `=`
    /// belongs after the tenant.
    ///
    /// # Errors
    /// `unsupported_query`, as a load would.
    pub fn index_advice<B: SameBackend<DB>>(self) -> Result<IndexAdvice> {
        let (ordering, query) =
            Self::scan(self.query, self.options.choice, self.options.reversed, &M::columns())?;
        IndexAdvice::new::<M, DB>(&ordering, query.outline.is_aggregated())
    }
}
