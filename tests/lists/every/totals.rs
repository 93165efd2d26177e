//! Totals, and numbered pages.

use super::*;

#[test]
fn a_total_counts_the_whole_list_from_any_page() {
    let (_database, mut conn) = random(41, 120);
    run(&mut conn, "INSERT INTO notes SELECT id, id, priority FROM items");
    let live = items::org.eq(1).and(items::removed.eq(false)).and(items::priority.gt(0));
    let rows = items::table.filter(live).count().get_result::<i64>(&mut conn).unwrap() as u64;
    for (count, expected) in [
        (CountMode::Exact, Total::Exact(rows)),
        (CountMode::Capped(rows as u32), Total::Exact(rows)),
        (CountMode::Capped(rows as u32 - 1), Total::MoreThan(rows - 1)),
        (CountMode::Capped(0), Total::MoreThan(0)),
        (CountMode::Capped(u32::MAX), Total::Exact(rows)),
    ] {
        let pages = forwards(20, |request| {
            // Both tables have a column called `id`.
            let query = items::table.inner_join(notes::table).filter(notes::stars.gt(0));
            let list = query.select((Item::as_select(), notes::id)).paginate::<Item>(&paginator(), request);
            let page: Page<(Item, i32)> = list.scope(1).total(count).load(&mut conn)?;
            assert_eq!(page.total, Some(expected), "{count:?}");
            Ok(page)
        });
        assert!(pages.len() >= 3);
    }
}

#[test]
fn an_estimate_is_near_and_says_what_it_is() {
    let (_database, mut conn) = random(42, 4_000);
    run(&mut conn, "CREATE INDEX items_by_org ON items (org, removed)");
    analyze(&mut conn, "items");
    let mut estimate = |org| {
        let list = items::table.paginate::<Item>(&paginator(), &PageRequest::default()).scope(org);
        let total = list.total(CountMode::Estimate).load::<Item, _>(&mut conn).unwrap().total.unwrap();
        assert_eq!(matches!(total, Total::Estimate(_)), KIND != Kind::Sqlite, "{total:?}");
        total.value()
    };
    // Tenant 2 has about 875 live rows. MySQL guesses at the share that a boolean lets through.
    assert!((80..1_500).contains(&estimate(2)), "{}", estimate(2));
    assert!(estimate(3) < 50, "{}", estimate(3));
}

#[test]
fn totals_tell_their_kind_in_json_and_in_text() {
    assert_eq!(
        serde_json::to_string(&Total::MoreThan(1000)).unwrap(),
        r#"{"kind":"more_than","value":1000}"#
    );
    assert_eq!(
        [Total::Exact(5), Total::MoreThan(5), Total::Estimate(5)].map(|total| total.to_string()),
        ["5", "5+", "~5"]
    );
}

fn numbered(conn: &mut Conn, sort: ItemSort, request: &NumberedRequest) -> Result<NumberedPage<i64>> {
    let list = items::table.select(Item::as_select()).paginate_numbered::<Item>(request).scope(1).sort(sort);
    Ok(list.max_depth(60).total(CountMode::Exact).load(conn)?.map(|item| item.id))
}

#[test]
fn numbered_pages_equal_one_order_by() {
    let (_database, mut conn) = random(43, 60);
    for (sort, order) in ORDERINGS {
        let all = oracle(&mut conn, order);
        let chunks: Vec<_> = all.chunks(7).collect();
        for number in 1..=chunks.len() + 1 {
            let page =
                numbered(&mut conn, sort, &NumberedRequest::default().page(number as u32).limit(7)).unwrap();
            assert_eq!(
                page.items,
                chunks.get(number - 1).copied().unwrap_or_default(),
                "{sort} page {number}"
            );
            assert_eq!(
                (page.has_next, page.page_count()),
                (number < chunks.len(), Some(chunks.len() as u64))
            );
        }
    }
}

#[test]
fn numbered_pages_refuse_what_they_cannot_serve() {
    let (_database, mut conn) = counted(100);
    let mut first_id = |query: &str| {
        let page = numbered(&mut conn, ItemSort::ById, &serde_urlencoded::from_str(query).unwrap());
        page.map(|page| page.items[0]).map_err(|error| error.code())
    };
    assert_eq!(
        [first_id(""), first_id("page=&cursor="), first_id("page=6&limit=10")],
        [Ok(1), Ok(1), Ok(51)]
    );
    for query in ["page=7&limit=10", "page=4294967295&limit=100", "page=99999999999999999999"] {
        assert_eq!(first_id(query), Err("page_too_deep"), "{query}");
    }
    for query in ["page=0", "page=-1", "page=two"] {
        assert_eq!(first_id(query), Err("invalid_page_number"), "{query}");
    }
    assert_eq!(first_id("page=2&cursor=abc"), Err("invalid_parameter"));
}
