//! Checks that Diesel still puts its parentheses where tenant confinement needs them.
//!
//! A raw `a OR b` and two more filters have to render as `WHERE ((a OR b AND c) AND d)`. The tenant
//! takes the place of `d`, which the `OR` cannot reach. Diesel does not promise this, and without it
//! a page could show another tenant's rows, so it is checked before the first query is confined.

/// Whether each of the rendered samples has its filters grouped so, and ends with them.
pub(super) fn are_kept(samples: &[String]) -> bool {
    samples.iter().all(|sql| sql.ends_with(" WHERE ((a OR b AND c) AND d) -- binds: []"))
}

/// Writes [`Syntax::keeps_parentheses`](super::Syntax::keeps_parentheses). Diesel has a `WHERE`
/// clause for typed queries and one for each kind of boxed query, and only a concrete backend can
/// box one.
macro_rules! check_parentheses {
    ($backend:ty) => {
        fn keeps_parentheses() -> bool {
            use diesel::dsl::sql;
            use diesel::sql_types::Bool;
            use diesel::{QueryDsl, debug_query};

            static KEPT: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
                let start = || diesel::select(sql::<Bool>("1")).filter(sql::<Bool>("a OR b"));
                let (c, d) = (|| sql::<Bool>("c"), || sql::<Bool>("d"));
                $crate::dialect::parentheses::are_kept(&[
                    debug_query::<$backend, _>(&start().filter(c()).filter(d())).to_string(),
                    debug_query::<$backend, _>(&start().into_boxed().filter(c()).filter(d())).to_string(),
                    debug_query::<$backend, _>(&start().into_boxed_clone().filter(c()).filter(d()))
                        .to_string(),
                ])
            });
            *KEPT
        }
    };
}

pub(super) use check_parentheses;

#[cfg(test)]
mod tests {
    #[test]
    fn a_rendering_that_lets_an_or_reach_the_last_filter_fails() {
        let kept = |filter| super::are_kept(&[format!("SELECT 1 WHERE {filter} -- binds: []")]);
        assert!(kept("((a OR b AND c) AND d)"));
        for filter in ["a OR b AND c AND d", "(a OR b AND c AND d)", "(a OR b AND (c AND d))"] {
            assert!(!kept(filter), "{filter}");
        }
    }
}
