//! What a caller can choose of a list, where the database makes no difference.

use diesel::dsl::{GroupBy, InnerJoin, LeftJoin, count, sql};
use diesel::prelude::*;
use diesel::sql_types::Text;
use pagination_runtime::prelude::*;
use pagination_runtime::{Caveat, IndexAdvice, Listing, OrderBy, Result, Selected, SortOrder};

use crate::cards::{Card, CardSortKey, Member, Note};
use crate::items::{SCHEMA, items, notes, random_rows};
use crate::support::sqlite::{Conn, Database, Db, run};
use crate::support::{assert_walks, paginator};

fn random() -> (Database, Conn) {
    Database::with(&format!("{SCHEMA} {}", random_rows(&mut fastrand::Rng::with_seed(1), 1..=40)))
}

/// Tenant 1's live ids. `rest` follows the `WHERE` clause.
fn oracle(conn: &mut Conn, rest: &str) -> Vec<i64> {
    let query = format!("SELECT id FROM items WHERE org = 1 AND NOT removed {rest}");
    sql::<diesel::sql_types::BigInt>(&query).load(conn).unwrap()
}

fn list(request: &PageRequest) -> Listing<'static, Selected<items::table, items::id>, Card, Db> {
    items::table.paginate::<Card>(&paginator(), request).scope(1).select(items::id)
}

fn code(page: Result<Page<i64>>) -> &'static str {
    page.unwrap_err().code()
}

#[test]
fn a_sort_parses_as_people_type_it_and_nothing_else_does() {
    let parse = |text: &str| text.parse::<SortOrder<Card>>();
    for text in ["-due,title", " - DUE ,\tTitle ", "due desc,title asc", "due  DESC, TITLE"] {
        assert_eq!(parse(text).unwrap().to_string(), "-due,Title", "{text}");
    }
    assert!(parse(" ").unwrap().is_empty());
    let long = "due,".repeat(1 << 18);
    for text in [
        "id",
        "org",
        "label",
        "created",
        "due,-due",
        "due,",
        ",",
        "-",
        "--due",
        "-due desc",
        "due up",
        "due desc desc",
        "due title",
        "due;title",
        "dué",
        &long,
    ] {
        let error = parse(text).unwrap_err();
        assert!(error.code() == "unknown_sort" && error.to_string().len() < 150, "{text:.20}");
    }
    assert!(parse("id").unwrap_err().to_string().ends_with("priority, due, Title"));
    let sort: SortOrder<Card> = serde_json::from_str(r#""due desc""#).unwrap();
    assert_eq!(serde_json::json!(sort), "-due");
    assert_eq!("stars".parse::<SortOrder<Note>>().unwrap_err().code(), "unknown_sort");
}

#[test]
fn a_model_can_allow_only_the_sorts_that_its_advice_covers() {
    #[derive(Queryable, Selectable, Paginate)]
    #[diesel(table_name = items)]
    #[paginate(max_sort_keys = 1)]
    struct Row {
        #[tiebreak]
        id: i64,
        #[sortable]
        priority: i32,
        #[sortable]
        due: Option<i32>,
    }
    assert!("due,priority".parse::<SortOrder<Row>>().unwrap_err().to_string().contains("one field"));
    let advice = IndexAdvice::for_model::<Row, Db>().unwrap();
    assert_eq!((advice.statements.len(), advice.caveats), (2, vec![]));
    assert!(IndexAdvice::for_model::<Card, Db>().unwrap().caveats.contains(&Caveat::SeveralSortKeys));
    assert_eq!(IndexAdvice::for_model::<Note, Db>().unwrap().caveats, [Caveat::Within]);
    // A narrowed caller's index follows the plain one.
    let indexes = IndexAdvice::for_sort::<Card, Db>(Default::default()).unwrap().statements;
    assert!(
        indexes[0].contains("(`org`, `created`, `id`)")
            && indexes[1].contains("(`org`, `priority`, `created`, `id`)")
    );
}

#[test]
fn a_token_is_bound_to_the_sort_and_not_to_its_spelling() {
    let (_database, mut conn) = random();
    let mut load = |request: &PageRequest, text: &str| {
        list(request).sort_by(&text.parse().unwrap()).load::<i64, _>(&mut conn)
    };
    let first = PageRequest::default().limit(2);
    let next = first.clone().cursor(load(&first, "-due").unwrap().next_cursor.unwrap());
    assert_eq!(load(&next, "Due desc").unwrap(), load(&next, "-due").unwrap());
    assert_eq!([code(load(&next, "due")), code(load(&next, ""))], ["query_changed"; 2]);
    assert_eq!(load(&first, "").unwrap(), list(&first).load(&mut conn).unwrap());
}

#[test]
fn one_ordering_serves_a_list_its_export_and_its_advice() {
    fn order(tab: usize) -> OrderBy<Card, Db> {
        let urgent_first = OrderBy::new().by(Key::desc(items::priority.eq(2)));
        match tab {
            0 => OrderBy::new().reverse_if(true),
            1 => OrderBy::new().by(Key::asc(items::priority)).by(CardSortKey::Due.desc()),
            2 => urgent_first.sort_by(&"title".parse().unwrap()),
            _ => urgent_first.sort_by(&SortOrder::default()),
        }
    }
    let (_database, mut conn) = random();
    let orders = [
        "created, id",
        "priority, due DESC, id DESC",
        "priority = 2 DESC, label, id",
        "priority = 2 DESC, created DESC, id DESC",
    ];
    for (tab, sql) in orders.into_iter().enumerate() {
        let expected = oracle(&mut conn, &format!("ORDER BY {sql}"));
        // The earlier ordering goes, with its reversal.
        assert_walks(&expected, &[5], |request| {
            list(request).order_by(order(0)).order_by(order(tab)).load(&mut conn)
        });
        let joined = items::table.left_join(notes::table).group_by(items::id);
        let export = joined.in_batches::<Card>(7).scope(1).order_by(order(tab)).select(items::id);
        assert_eq!(export.iter::<i64, _>(&mut conn).flat_map(Result::unwrap).collect::<Vec<_>>(), expected);
    }
    let advice = list(&PageRequest::default()).order_by(order(1)).index_advice::<Db>().unwrap();
    assert!(advice.statements[0].contains("(`org`, `priority`, `due` DESC, `id` DESC)"), "{advice}");
}

#[test]
fn an_ordering_names_the_join_or_the_groups_that_its_keys_need() {
    let (_database, mut conn) = Database::with(&format!(
        "{SCHEMA} INSERT INTO items (id) VALUES (1), (2), (3); INSERT INTO notes VALUES (1, 1, 5), (2, 2, 9), (3, 1, 0)"
    ));
    let by_stars =
        OrderBy::<Card, Db, InnerJoin<items::table, notes::table>>::new().by(Key::desc(notes::stars));
    assert_walks(&[2, 1], &[1], |request| {
        let query = items::table.inner_join(notes::table).filter(notes::stars.gt(0)).into_boxed();
        query
            .paginate::<Card>(&paginator(), request)
            .scope(1)
            .order_by(by_stars.clone())
            .select(items::id)
            .load::<i64, _>(&mut conn)
    });
    type Grouped = GroupBy<LeftJoin<items::table, notes::table>, items::id>;
    let by_notes = OrderBy::<Card, Db, Grouped>::new().by(Key::asc(count(notes::id.nullable())));
    assert_walks(&[3, 2, 1], &[1], |request| {
        let query = items::table.left_join(notes::table).group_by(items::id);
        query
            .paginate::<Card>(&paginator(), request)
            .scope(1)
            .order_by(by_notes.clone())
            .select(items::id)
            .load::<i64, _>(&mut conn)
    });
}

#[test]
fn a_walk_can_outlive_a_change_of_access_and_keeps_to_the_present_one() {
    let (_database, mut conn) = random();
    let all = oracle(&mut conn, "ORDER BY created DESC, id DESC");
    let list = |request: &PageRequest, priorities| list(request).access(&Member(priorities)).unwrap();
    let first = PageRequest::default().limit(3);
    let bound = list(&first, &[0, 1]).load::<i64, _>(&mut conn).unwrap().next_cursor.unwrap();
    assert_eq!(code(list(&first.clone().cursor(bound), &[1, 2]).load(&mut conn)), "query_changed");

    let page: Page<i64> = list(&first, &[0, 1]).continue_on_access_change().load(&mut conn).unwrap();
    let next = PageRequest::default().limit(100).cursor(page.next_cursor.unwrap());
    let rest = &all[all.iter().position(|id| *id == page.items[2]).unwrap() + 1..];
    let mut expected = oracle(&mut conn, "AND priority > 0 ORDER BY created DESC, id DESC");
    expected.retain(|id| rest.contains(id));
    assert_eq!(
        list(&next, &[1, 2]).continue_on_access_change().load::<i64, _>(&mut conn).unwrap().items,
        expected
    );
    assert_eq!(list(&next, &[]).continue_on_access_change().load::<i64, _>(&mut conn).unwrap().items, [0; 0]);
}

#[test]
fn a_start_that_makes_no_sense_is_refused() {
    let (_database, mut conn) = random();
    let (request, id) = (PageRequest::default(), oracle(&mut conn, "")[0]);
    let by_due = || list(&request).by(Key::asc(items::due));
    for list in [
        list(&request).start_at(items::due, &0),
        by_due().start_at(items::due, &0).start_at(items::priority, &0),
        by_due().start_at(items::due, &0).start_at(items::id, &0_i64).start_at(items::priority, &0),
        by_due().start_at(items::due, &0).after_id(&id),
        by_due().after_id(&id).before_id(&id),
        by_due().after_id(&id).around_id(&id),
    ] {
        assert_eq!(code(list.load(&mut conn)), "invalid_parameter");
    }
    // As text, 10:00 in this spelling would come after 11:00 in Diesel's.
    run(&mut conn, "UPDATE items SET created = '2024-03-01T10:00:00'");
    let date: chrono::NaiveDateTime = "2024-03-01T11:00:00".parse().unwrap();
    assert_eq!(code(list(&request).start_at(items::created, &date).load(&mut conn)), "unsupported_query");
}

#[test]
fn no_token_holds_the_keys_of_a_row_that_the_filters_hide() {
    let (_database, mut conn) = Database::with(&format!(
        "{SCHEMA} INSERT INTO items (id, label) VALUES (1, 'public'), (2, 'secret')"
    ));
    let mut load = |request: &PageRequest| {
        let list = items::table.filter(items::id.eq(1)).paginate::<Card>(&paginator(), request).scope(1);
        list.by(Key::asc(sql::<Text>("label")))
            .select(items::id)
            .after_id(&2)
            .load::<i64, _>(&mut conn)
            .unwrap()
    };
    let page = load(&PageRequest::default());
    assert_eq!(load(&PageRequest::default().cursor(page.prev_cursor.as_ref().unwrap())).items, [1]);
    for token in [page.head_cursor().unwrap(), page.tail_cursor().unwrap(), page.prev_cursor.unwrap()] {
        let bytes =
            base64::Engine::decode(&base64::engine::general_purpose::URL_SAFE_NO_PAD, &*token).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        assert!(text.contains("public") && !text.contains("secret"));
    }
}

#[test]
fn a_numbered_page_takes_its_total_from_a_cheaper_query() {
    let (_database, mut conn) = random();
    let rows = oracle(&mut conn, "").len() as u64;
    let request = NumberedRequest::default().page(2).limit(5);
    let total = items::table.paginate_numbered::<Card>(&request).scope(1).count(CountMode::Exact, &mut conn);
    let list = || {
        items::table.left_join(notes::table).paginate_numbered::<Card>(&request).scope(1).select(items::id)
    };
    let page = list().load::<i64, _>(&mut conn).unwrap().with_total(total.unwrap());
    assert_eq!((page.total, page.page_count()), (Some(Total::Exact(rows)), Some(rows.div_ceil(5))));
    // The number of pages would be wrong.
    let remaining = list().total(CountMode::Remaining(9)).load::<i64, _>(&mut conn);
    assert_eq!(remaining.unwrap_err().code(), "unsupported_query");
}

#[test]
fn a_page_of_ones_own_making_is_sent_like_any_other() {
    let mut page = Page::new(vec![1, 2]).with_total(Total::Exact(9));
    page.next_cursor = Some(Token::new("next"));
    let json = serde_json::json!(page.clone().map(|n| n * 2));
    let total = serde_json::json!({ "kind": "exact", "value": 9 });
    assert_eq!(
        json,
        serde_json::json!({ "items": [2, 4], "next_cursor": "next", "prev_cursor": null, "total": total })
    );
    assert_eq!(page.links("/a").next().unwrap(), "/a?cursor=next");
    assert_eq!(page.head_cursor().unwrap_err().code(), "unsupported_query");
    assert_eq!(NumberedPage::new(vec![1, 300], 2, 5).try_map(u8::try_from).ok(), None);
    assert_eq!(
        NumberedPage::new(vec![1], 2, 5).try_map(u8::try_from).unwrap().links("/a").prev().unwrap(),
        "/a?page=1"
    );
}
