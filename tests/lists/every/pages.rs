//! What can be done with a page, and where one can start.

use super::*;

#[test]
fn every_rows_token_works_in_both_directions() {
    let (_database, mut conn) = random(31, 25);
    for (sort, order) in ORDERINGS {
        let all = oracle(&mut conn, order);
        // Reached backwards, so that the rows were read in reverse.
        let page = page_of_ids(&mut conn, sort, &PageRequest::last().limit(100)).unwrap();
        assert!(all.len() > 3 && page.items == all, "{sort}");
        for (at, row) in page.iter_with_tokens().enumerate() {
            let (id, token) = row.unwrap();
            assert_eq!(*id, all[at]);
            let mut load =
                |request: PageRequest| page_of_ids(&mut conn, sort, &request.limit(100)).unwrap().items;
            assert_eq!(load(PageRequest::default().after(&token)), all[at + 1..]);
            assert_eq!(load(PageRequest::default().before(&token)), all[..at]);
            assert_eq!(load(PageRequest::default().starting_at(&token)), all[at..]);
            assert_eq!(load(PageRequest::default().ending_at(&token)), all[..=at]);
        }
    }
}

#[test]
fn dropping_items_keeps_the_cursors_right() {
    let (_database, mut conn) = counted(12);
    let mut load = |request: &PageRequest| {
        Ok(page(&mut conn, ItemSort::Default, request)?
            .filter_map(|item| (item.id % 5 == 0).then_some(item.id)))
    };
    assert_eq!(forwards(3, &mut load), [&[][..], &[5], &[], &[10]]);

    let whole = load(&PageRequest::default()).unwrap().try_map(i32::try_from).unwrap();
    assert_eq!(whole.cursor::<ItemCursor>(1).unwrap(), ItemCursor { priority: 0, id: 10 });
    assert_eq!(whole.cursor::<ItemDueCursor>(1).unwrap_err().code(), "unsupported_query");
    let request = PageRequest::default().after(whole.token(1).unwrap());
    let mut rest = page_of_ids(&mut conn, ItemSort::Default, &request).unwrap();
    assert_eq!((&rest).into_iter().collect::<Vec<_>>(), [&11, &12]);

    rest.items.remove(0);
    assert_eq!(rest.token(0).unwrap_err().code(), "unsupported_query");
}

#[test]
fn a_range_lies_between_its_bounds_and_says_when_it_is_cut_short() {
    let (_database, mut conn) = random(32, 30);
    let mut rng = fastrand::Rng::with_seed(32);
    for (sort, _) in ORDERINGS {
        let all = page_of_ids(&mut conn, sort, &PageRequest::default().limit(100)).unwrap();
        for _ in 0..8 {
            let (from, to, size) =
                (rng.usize(..all.items.len()), rng.usize(..all.items.len()), rng.usize(1..9));
            let inside = all.items.get(from + 1..to).unwrap_or_default();
            let bounded = |request: &PageRequest| {
                request.clone().after(all.token(from).unwrap()).before(all.token(to).unwrap())
            };
            let mut load = |request: PageRequest| {
                page_of_ids(&mut conn, sort, &bounded(&request).limit(size as u32)).unwrap()
            };

            let (first, last) = (load(PageRequest::first()), load(PageRequest::last()));
            assert_eq!(first.items, inside[..size.min(inside.len())], "{sort} {from}..{to}");
            assert_eq!(last.items, inside[inside.len().saturating_sub(size)..], "{sort} {from}..{to}");
            assert_eq!([first.truncated, last.truncated], [inside.len() > size; 2]);

            let (mut walked, mut token) = (first.items, first.next_cursor);
            while let Some(next) = token {
                let page = load(PageRequest::default().cursor(next));
                walked.extend(page.items);
                token = page.next_cursor;
            }
            assert_eq!(walked, inside);
        }
    }
}

#[test]
fn a_request_starts_at_a_typed_cursor() {
    let (_database, mut conn) = counted(6);
    let mut load = |request: PageRequest| {
        let page = page(&mut conn, ItemSort::ById, &request.limit(2)).unwrap();
        (page.prev_cursor.is_some(), ids(&page), page.next_cursor.is_some())
    };
    let (request, at) = (PageRequest::default, |id| ItemByIdCursor { id });
    assert_eq!(load(request().before(&at(5))), (true, vec![3, 4], true));
    assert_eq!(load(request().ending_at(&at(6))), (true, vec![5, 6], false));
    assert_eq!(load(request().after(&at(1))), (true, vec![2, 3], true));
    assert_eq!(load(request().starting_at(&at(1))), (false, vec![1, 2], true));
    assert_eq!(load(request().after(&at(99))), (true, vec![], false));

    let error = page(&mut conn, ItemSort::Due, &request().after(&at(1))).unwrap_err();
    assert!(error.code() == "unsupported_query" && error.to_string().contains("ItemByIdCursor"), "{error}");
}

#[test]
fn typed_cursors_and_tokens_convert_both_ways() {
    let (_database, mut conn) = random(33, 30);
    let all = page(&mut conn, ItemSort::Mixed, &PageRequest::default().limit(100)).unwrap();
    assert!(all.items.len() > 3);
    for (at, item) in all.iter().enumerate() {
        let cursor = ItemMixedCursor::from(item);
        assert_eq!(paginator().verify::<ItemMixedCursor>(all.token(at).unwrap(), 1, &()).unwrap(), cursor);
        let request = PageRequest::default().limit(100).cursor(paginator().sign(&cursor, 1, &()).unwrap());
        assert_eq!(page(&mut conn, ItemSort::Mixed, &request).unwrap().items, all.items[at + 1..]);
    }
}

#[test]
fn a_window_is_full_and_holds_its_row() {
    let (_database, mut conn) = random(34, 20);
    for (sort, order) in ORDERINGS {
        let all = oracle(&mut conn, order);
        let whole = page(&mut conn, sort, &PageRequest::default().limit(100)).unwrap();
        for (at, size) in (0..all.len()).zip([1, 5, 4, 2, 30].into_iter().cycle()) {
            let start = at.saturating_sub((size - 1) / 2).min(all.len().saturating_sub(size));
            let end = all.len().min(start + size);
            let request = PageRequest::default().limit(size as u32);
            let window = list(&request).sort(sort).around_id(&all[at]).load(&mut conn).unwrap();
            assert_eq!(ids(&window), all[start..end], "{sort} around {at} by {size}");
            assert_eq!(
                page(&mut conn, sort, &request.around(whole.token(at).unwrap())).unwrap().items,
                window.items
            );

            // The deep link's own parameter stays in the URL while the cursors lead on.
            let mut follow = |token: Option<Token>| {
                let request = PageRequest::default().limit(100).cursor(token?);
                Some(ids(&list(&request).sort(sort).around_id(&all[at]).load(&mut conn).unwrap()))
            };
            assert_eq!(follow(window.prev_cursor), (start > 0).then(|| all[..start].to_vec()));
            assert_eq!(follow(window.next_cursor), (end < all.len()).then(|| all[end..].to_vec()));
        }
    }
}

#[test]
fn a_page_has_a_token_for_the_last_one() {
    let (_database, mut conn) = counted(7);
    let first = page_of_ids(&mut conn, ItemSort::ById, &PageRequest::default().limit(2)).unwrap();
    let request = PageRequest::default().limit(2).cursor(first.last_cursor().unwrap());
    let last = page_of_ids(&mut conn, ItemSort::ById, &request).unwrap();
    let json = serde_json::json!({ "items": [6, 7], "next_cursor": null, "prev_cursor": last.prev_cursor.as_ref().unwrap() });
    assert_eq!(serde_json::to_value(&last).unwrap(), json);
}
