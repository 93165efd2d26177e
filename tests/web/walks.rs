//! Whole lists, read by a client that knows only `Link` headers.

use pagination_runtime::Paginator;

use crate::server::{NEWEST, Reply, Server, seeded_ids};

/// The pages from `start` on, following `relation`.
fn follow(start: &str, relation: &str, mut get: impl FnMut(&str) -> Reply) -> Vec<Vec<i64>> {
    let (mut pages, mut target) = (Vec::new(), Some(start.to_owned()));
    while let Some(reply) = target.map(|target| get(&target)) {
        pages.push(reply.ids());
        assert!(pages.len() < 300, "the walk does not end");
        target = reply.links().get(relation).map(|&target| target.to_owned());
    }
    pages
}

#[test]
fn links_alone_lead_through_every_row_in_both_directions() {
    let server = Server::example();
    for (query, oracle) in [
        ("limit=40", NEWEST),
        (
            "sort=priority&open=true&limit=17",
            "tickets WHERE org_id = 1 AND open ORDER BY priority DESC NULLS LAST, created_at DESC, id DESC",
        ),
        (
            "order_by=-priority,+Title&limit=60",
            "tickets WHERE org_id = 1 ORDER BY priority DESC NULLS LAST, title, id",
        ),
        (
            "search=Q%26A+page&sort=title&limit=5",
            "tickets WHERE org_id = 1 AND title LIKE 'Q&A%' ORDER BY title, id",
        ),
        (
            "search=caf%C3%A9&limit=7&sort=TITLE",
            "tickets WHERE org_id = 1 AND title LIKE 'Caf%' ORDER BY title, id",
        ),
        (
            "search=99%25&limit=9&sort=title&x=a,b;c",
            "tickets WHERE org_id = 1 AND title LIKE '%99_' ORDER BY title, id",
        ),
    ] {
        let expected = seeded_ids(oracle);
        for path in ["/tickets", "/tickets/numbered"] {
            let start = format!("{path}?{query}");
            let forwards = follow(&start, "next", |target| server.get(target));
            assert!(forwards.len() > 3, "{start}");
            assert_eq!(forwards.concat(), expected, "{start}");

            let last = server.get(&start).links()["last"].to_owned();
            let mut backwards = follow(&last, "prev", |target| server.get(target));
            backwards.reverse();
            assert_eq!(backwards.concat(), expected, "{start}");
            assert_eq!(server.get(server.get(&last).links()["first"]).ids(), forwards[0]);
        }
    }
}

#[test]
fn a_walk_alternates_between_two_servers_through_a_rotation() {
    let (old, new) = (&[1; 32], &[2; 32]);
    let signing = |secret: &[u8]| Paginator::new(secret).unwrap();
    let steps = [
        signing(old),
        signing(old).also_verify(new).unwrap(),
        signing(new).also_verify(old).unwrap(),
        signing(new).encrypt(),
    ];
    let servers = steps.map(Server::example_with);
    // Each step has eight requests, in which one server has taken it and the other has not.
    let mut request = 0;
    let pages = follow("/tickets?limit=10", "next", |target| {
        let server = &servers[(request / 8 + request % 2).min(3)];
        request += 1;
        server.get(target)
    });
    assert_eq!((pages.len(), pages.concat()), (25, seeded_ids(NEWEST)));

    let retired = servers[0].get("/tickets");
    assert_eq!(servers[3].get(retired.links()["next"]).text("code"), "invalid_signature");
}

#[test]
fn the_tenant_comes_from_the_credential_alone() {
    let server = Server::example();
    for (credential, org, other) in [("north-member", 1, 2), ("south-member", 2, 1)] {
        let start = format!("/tickets?limit=100&org_id={other}");
        let ids = follow(&start, "next", |target| server.send("GET", credential, target)).concat();
        assert_eq!(ids, seeded_ids(&NEWEST.replace("= 1", &format!("= {org}"))));
    }
    assert_eq!(server.send("DELETE", "south-admin", "/tickets/1").status, 404);
    let stranger = server.send("GET", "west-admin", "/tickets");
    assert_eq!((stranger.status, stranger.text("code")), (401, "unauthorized"));
    assert_eq!(stranger.headers["www-authenticate"], "Bearer");
}

#[test]
fn a_form_with_blank_fields_is_the_first_page() {
    let server = Server::example();
    for path in ["/tickets", "/tickets/numbered"] {
        let reply = server.get(&format!("{path}?cursor=&page=&limit=&sort=&open=&search=&around="));
        assert_eq!(reply.ids(), seeded_ids(NEWEST)[..20]);
        assert_eq!(reply.headers["content-type"], "application/json");
    }
}

#[test]
fn the_links_of_a_deep_link_leave_it_behind() {
    let (server, all) = (Server::example(), seeded_ids(NEWEST));
    let window = server.get(&format!("/tickets?limit=5&around={}", all[100]));
    assert_eq!(window.ids(), all[98..103]);
    assert_eq!(server.get(window.links()["first"]).ids(), all[..5]);
    assert_eq!(server.get(window.links()["next"]).ids(), all[103..108]);
}
