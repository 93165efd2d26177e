//! The text of the index advice and of a contract.

use std::time::Duration;

use diesel::prelude::*;
use diesel::sqlite::Sqlite;
use pagination_runtime::prelude::*;
use pagination_runtime::{Caveat, IndexAdvice};

use crate::events::{Event, EventSort, events};
use crate::support::paginator;
use crate::support::sqlite::Database;

diesel::table! {
    archive.posts {
        id -> BigInt,
        org_id -> Integer,
        score -> Nullable<Integer>,
        #[sql_name = "the time at which this post was first shown to any of its readers"]
        shown -> Timestamp,
        deleted_at -> Nullable<Timestamp>,
    }
}

#[derive(Queryable, Selectable, Paginate)]
#[paginate(max_size = 50, order(top, by(score desc nulls_last, id)), order(oldest, by(shown)))]
#[allow(dead_code)]
struct Post {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org_id: i32,
    score: Option<i32>,
    #[sort(desc)]
    shown: chrono::NaiveDateTime,
    #[soft_delete]
    deleted_at: Option<chrono::NaiveDateTime>,
}

#[test]
fn an_ordering_shares_its_reverses_index_in_any_schema() {
    let advice = IndexAdvice::for_model::<Post, Sqlite>().unwrap();
    assert_eq!(advice.statements.len(), 2);
    let name = advice.statements[0].split('`').nth(3).unwrap();
    assert!(name.starts_with("posts_org_id_the_time") && name.len() == 63, "{name}");
    Database::with(&format!(
        "ATTACH ':memory:' AS archive;
         CREATE TABLE archive.posts (id, org_id, score, deleted_at, `the time at which this post was first shown to any of its readers`);
         {advice}"
    ));
}

#[cfg(feature = "postgres")]
#[test]
fn postgres_gets_directions_null_order_and_a_filter() {
    assert_eq!(
        IndexAdvice::for_sort::<Post, diesel::pg::Pg>(PostSort::Top).unwrap().to_string(),
        r#"CREATE INDEX "posts_org_id_score_desc_nulls_last_id_deleted_at_is_null_idx" ON "archive"."posts" "#
            .to_owned()
            + r#"("org_id", "score" DESC NULLS LAST, "id") WHERE "deleted_at" IS NULL;"# + "\n"
    );
}

#[cfg(feature = "mysql")]
#[test]
fn mysql_gets_a_mirror_for_mixed_directions() {
    let advice = IndexAdvice::for_sort::<Post, diesel::mysql::Mysql>(PostSort::Top).unwrap();
    let columns: Vec<_> =
        advice.statements.iter().map(|statement| statement.split_once(" (").unwrap().1).collect();
    assert_eq!(columns, ["`org_id`, `score` DESC, `id`)", "`org_id` DESC, `score`, `id` DESC)"]);
    assert_eq!(advice.caveats, [Caveat::Mirror]);
}

#[test]
fn groups_get_a_caveat_and_no_index() {
    let grouped = events::table.group_by(events::id).paginate::<Event>(&paginator(), &PageRequest::default());
    let advice = grouped.select(events::id).index_advice::<Sqlite>().unwrap();
    assert_eq!((advice.statements.len(), advice.caveats), (0, vec![Caveat::Aggregated]));
}

#[test]
fn a_contract_follows_the_model_the_paginator_and_the_listing() {
    let listing = |paginator: &Paginator| {
        posts::table.paginate::<Post>(paginator, &PageRequest::default()).sort(PostSort::Top)
    };
    let plain = listing(&paginator()).describe::<Sqlite>().unwrap().to_string();
    assert_eq!(
        plain,
        "\
| | |
|---|---|
| Model | `Post`, as the resource `posts` |
| Order | `` ORDER BY `archive`.`posts`.`score` DESC, `archive`.`posts`.`id` ASC `` |
| Scope | Only rows with the caller's `org_id`. Deleted rows are left out. |
| Page size | `limit`, from 1 to 50. The default is 20. A larger one is lowered to the maximum. |
| Total | None. |
| Cursor | `cursor`, a token of at most 4096 characters that holds one row's `score`, `id`. It is signed but readable, and does not expire. |
| End | `next_cursor` is null. Going back, `prev_cursor` is. A short page is no sign. |
| Changed sort or filter | An older cursor gets `query_changed`. Start again without one. |
| Deleted row | A cursor stays valid when its row is deleted or edited. |
| Concurrent writes | A row whose keys do not change during a walk arrives exactly once. Any other may be missed or repeated. |
"
    );
    let strict = paginator().encrypt().expire_after(Duration::from_secs(60));
    let listing = listing(&strict).reject_oversize().restart_on_change().total(CountMode::Capped(1000));
    let text = listing.describe::<Sqlite>().unwrap().to_string();
    for phrase in
        ["signed and encrypted", "after 60 seconds", "`invalid_page_size`", "`restarted`", "`more_than` 1000"]
    {
        assert!(text.contains(phrase), "{phrase} is not in {text}");
    }

    let numbered =
        events::table.paginate_numbered::<Event>(&NumberedRequest::default()).sort(EventSort::DLast);
    let contract = numbered.max_depth(500).describe::<Sqlite>().unwrap();
    assert_eq!(contract.order_by(), "`events`.`due` ASC NULLS LAST, `events`.`id` ASC");
    assert!(contract.to_string().contains("first 500 rows"));
}
