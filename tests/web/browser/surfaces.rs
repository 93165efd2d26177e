//! Each surface, while all goes well.

use super::*;

#[test]
fn load_more_shows_every_row_once_and_its_text_as_text() {
    let (visitor, all) = (Visitor::at("/"), seeded_ids(NEWEST));
    assert_eq!(visitor.ids(), all[..10]);
    let title = visitor.eval("document.querySelector('[data-id=\"495\"] .title').innerText");
    assert_eq!(title.unwrap(), "<img src=x onerror=alert(1)> in a comment");
    assert_eq!(visitor.eval("document.images.length").unwrap(), 0);
    visitor.screenshot("load-more");

    // An impatient double click each time.
    for shown in (20..=all.len()).step_by(10) {
        visitor.run("more.click(); more.click()");
        visitor.wait(&format!("{ROWS}.children.length >= {shown}"));
        assert_eq!(visitor.ids(), all[..shown]);
    }
    visitor.wait("!document.getElementById('more')");

    visitor.choose("#credential", "south-member");
    visitor.choose("[name=sort]", "title");
    visitor.choose("[name=search]", "Q&A");
    let expected = seeded_ids("tickets WHERE org_id = 2 AND title LIKE 'Q&A%' ORDER BY title, id LIMIT 10");
    assert_eq!(visitor.ids(), expected);
    visitor.wait("!location.href.includes('south')");
}

#[test]
fn infinite_scroll_keeps_its_place_through_reload_and_back() {
    let (visitor, all) = (Visitor::at("/?view=scroll"), seeded_ids(NEWEST));
    assert_eq!(visitor.ids(), all[..30]);
    visitor.scroll_until("1e6", 150);
    let place = all[110];
    visitor.run(&format!("document.querySelector('[data-id=\"{place}\"]').scrollIntoView()"));
    visitor.wait(&format!("location.search.endsWith('at={place}')"));

    visitor.leave("location.reload()");
    assert_eq!(visitor.top_row(), place);
    assert!(!visitor.ids().contains(&all[0]), "it does not load its way down from the start");
    visitor.screenshot("infinite-scroll");

    visitor.follow("Numbered");
    assert_eq!(visitor.ids(), all[..10]);
    visitor.leave("history.back()");
    assert_eq!(visitor.top_row(), place);

    // From the middle, it grows to both ends.
    let loaded = visitor.ids();
    let below = all.len() - all.iter().position(|&id| id == loaded[0]).unwrap();
    visitor.scroll_until("1e6", below);
    visitor.scroll_until("0", all.len());
    assert_eq!(visitor.ids(), all);
    visitor.wait(&format!("({ROWS}.scrollTop = 0, location.search === '?view=scroll')"));

    visitor.server.send("DELETE", "north-admin", &format!("/tickets/{place}"));
    visitor.leave(&format!("location = '/?view=scroll&at={place}'"));
    assert_eq!(visitor.top_row(), all[0]);
    visitor.wait("notice.innerText.includes('no longer')");
}

#[test]
fn numbered_pages_are_links() {
    let (visitor, all) = (Visitor::at("/?view=numbered"), seeded_ids(NEWEST));
    visitor.follow("3");
    visitor.follow("5");
    assert_eq!(visitor.ids(), all[40..50]);
    visitor.screenshot("numbered");
    visitor.follow("25");
    assert_eq!(visitor.ids(), all[240..]);
    visitor.leave("history.back()");
    assert_eq!(visitor.ids(), all[40..50]);

    visitor.choose("[name=open]", "false");
    assert_eq!(visitor.ids(), seeded_ids(&NEWEST.replace("= 1", "= 1 AND NOT open"))[..10]);
    visitor.leave("location = '/?view=numbered&page=first'");
    visitor.wait("notice.innerText.includes('whole number')");
}

#[test]
fn a_column_sorts_the_list_and_new_tickets_are_counted() {
    let visitor = Visitor::at("/?view=numbered");
    let first = |order: &str| seeded_ids(&format!("tickets WHERE org_id = 1 ORDER BY {order} LIMIT 10"));
    visitor.follow("Priority");
    assert_eq!(visitor.ids(), first("priority NULLS LAST, id"));
    visitor.follow("Priority ▲");
    visitor.follow("Load more");
    assert_eq!(visitor.ids(), first("priority DESC NULLS LAST, id DESC"));

    // One from another organisation, one from a colleague, and one of the reader's own.
    for credential in ["south-admin", "north-member"] {
        assert_eq!(visitor.server.post_as(credential, "/tickets", &json!({ "title": "Help" })).status, 201);
    }
    visitor.run("add.click()");
    visitor.wait("!arrivals.hidden && arrivals.text === '2 new'");
    visitor.follow("2 new");
    assert_eq!(visitor.ids()[..3], [503, 502, 499]);
    visitor.wait("arrivals.hidden");
}
