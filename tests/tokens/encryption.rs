//! Tokens that hide their keys.

use diesel::prelude::*;
use pagination_runtime::prelude::*;

use crate::posts::*;
use crate::support::{assert_walks, paginator};

#[derive(Debug, PartialEq, Queryable, Selectable, Paginate)]
#[diesel(table_name = posts)]
#[paginate(encrypt)]
struct Confidential {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org_id: i32,
    #[sort]
    title: String,
}

fn shows_title(token: &Token) -> bool {
    decode(token).windows(7).any(|window| window == b"private")
}

/// A token from each way that a page has of making one.
fn every_token<R>(page: &Page<R>) -> Vec<Token> {
    let rows = page.iter_with_tokens().map(|row| row.unwrap().1);
    rows.chain([page.next_cursor.clone().unwrap(), page.prev_cursor.clone().unwrap()]).collect()
}

fn middle() -> PageRequest {
    PageRequest::default().limit(2).after(&PostTitleCursor { title: "private title 3".to_owned(), id: 3 })
}

fn by_title(paginator: &Paginator, request: &PageRequest) -> Page<Post> {
    let listing = posts::table.paginate::<Post>(paginator, request).scope(ORG);
    listing.sort(PostSort::Title).load(&mut connect()).unwrap()
}

fn confidential(request: &PageRequest) -> pagination_runtime::Result<Page<Confidential>> {
    let query = posts::table.select(Confidential::as_select());
    query.paginate::<Confidential>(&paginator(), request).scope(ORG).load(&mut connect())
}

#[test]
fn a_paginator_can_hide_every_key() {
    assert!(
        every_token(&by_title(&paginator(), &middle())).iter().all(shows_title),
        "signing alone hides nothing"
    );
    assert!(!every_token(&by_title(&paginator().encrypt(), &middle())).iter().any(shows_title));
    assert_eq!(walk(&[&paginator().encrypt()]).unwrap(), EVERY_ID);
}

#[test]
fn a_model_that_requires_it_never_issues_a_readable_token() {
    let cursor = ConfidentialCursor { title: "private title 3".to_owned(), id: 3 };
    let signed = paginator().sign(&cursor, ORG, &()).unwrap();
    assert_eq!(paginator().verify::<ConfidentialCursor>(&signed, ORG, &()).unwrap(), cursor);
    let page = confidential(&PageRequest::default().limit(2).cursor(&signed)).unwrap();
    for token in every_token(&page).into_iter().chain([signed, page.last_cursor().unwrap()]) {
        assert_eq!((decode(&token)[3], shows_title(&token)), (2, false));
    }
    let rows =
        posts::table.select(Confidential::as_select()).order(posts::title).load(&mut connect()).unwrap();
    assert_walks(&rows, &[1, 4], confidential);
}

#[test]
fn switching_it_on_or_off_strands_no_client() {
    assert_eq!(walk(&[&paginator(), &paginator().encrypt()]).unwrap(), EVERY_ID);

    // `Post` by title is the same list from before the model had `encrypt`.
    let readable = by_title(&paginator(), &middle()).next_cursor.unwrap();
    let page = confidential(&PageRequest::default().limit(2).cursor(readable)).unwrap();
    assert_eq!(page.iter().map(|row| row.id).collect::<Vec<_>>(), [6, 7]);
    assert!(!every_token(&page).iter().any(shows_title));
}

#[test]
fn one_position_gives_one_token_but_not_across_tenants_or_filters() {
    let body = |org: i32, filter: &str| {
        let bytes = decode(&paginator().encrypt().sign(&cursor(), org, filter).unwrap());
        bytes[14..bytes.len() - 16].to_vec()
    };
    assert_eq!(body(ORG, "open"), body(ORG, "open"));
    assert_ne!(body(ORG, "open"), body(ORG + 1, "open"));
    assert_ne!(body(ORG, "open"), body(ORG, "closed"));
}
