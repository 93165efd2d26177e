//! Tokens with a lifetime.

use std::time::{Duration, SystemTime};

use pagination_runtime::prelude::*;

use crate::posts::*;
use crate::support::{paginator, record};

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn a_token_lasts_its_lifetime_rounded_up_to_a_second() {
    for (issued, expires) in [(1_000_000, 1_060_000), (1_000_001, 1_061_000)] {
        let (clock, mut conn) = (Clock::at_millis(issued), connect());
        let paginator = clock.drive(paginator().expire_after(MINUTE));
        let token = page(&mut conn, &paginator, "").unwrap().next_cursor.unwrap();
        clock.set_millis(expires - 1);
        assert_eq!(ids(&page(&mut conn, &paginator, &token).unwrap()), [7, 6]);
        clock.set_millis(expires);
        let log = record(&mut conn);
        assert_eq!(page(&mut conn, &paginator, &token).unwrap_err().code(), "expired_cursor");
        assert_eq!(*log.lock().unwrap(), [""; 0]);
    }
}

#[test]
fn each_page_starts_a_new_lifetime() {
    let (clock, mut conn) = (Clock::at_millis(0), connect());
    let paginator = clock.drive(paginator().expire_after(MINUTE));
    let mut token = String::new();
    for step in 0..4 {
        clock.set_millis(step * 59_000);
        token = page(&mut conn, &paginator, &token).unwrap().next_cursor.unwrap().into();
    }
    assert_eq!(ids(&page(&mut conn, &paginator, &token).unwrap()), [1]);
}

#[test]
fn the_token_decides_and_not_the_server_that_reads_it() {
    let clock = Clock::at_millis(0);
    let (lasting, expiring) = (clock.drive(paginator()), clock.drive(paginator().expire_after(MINUTE)));
    let [for_ever, for_a_minute] =
        [&lasting, &expiring].map(|issuer| issuer.sign(&cursor(), ORG, &()).unwrap());
    clock.set_millis(1 << 40);
    assert_eq!(expiring.verify::<PostCursor>(for_ever, ORG, &()).unwrap(), cursor());
    assert_eq!(lasting.verify::<PostCursor>(for_a_minute, ORG, &()).unwrap_err().code(), "expired_cursor");
}

#[test]
fn restart_on_change_does_not_hide_an_expiry() {
    let clock = Clock::at_millis(0);
    let paginator = clock.drive(paginator().expire_after(MINUTE));
    let request = PageRequest::default().cursor(paginator.sign(&cursor(), ORG, &()).unwrap());
    clock.set_millis(60_000);
    let listing = posts::table.paginate::<Post>(&paginator, &request).scope(ORG).restart_on_change();
    assert_eq!(listing.load::<Post, _>(&mut connect()).unwrap_err().code(), "expired_cursor");
}

#[test]
fn the_system_clock_is_the_default() {
    let issued_ago = |age| {
        let issuer = paginator().expire_after(60 * MINUTE).clock(move || SystemTime::now() - age);
        paginator().verify::<PostCursor>(issuer.sign(&cursor(), ORG, &()).unwrap(), ORG, &())
    };
    assert_eq!(issued_ago(MINUTE).unwrap(), cursor());
    assert_eq!(issued_ago(61 * MINUTE).unwrap_err().code(), "expired_cursor");
}

#[test]
fn extreme_lifetimes_and_clocks_do_not_overflow() {
    assert_eq!(walk(&[&paginator().expire_after(Duration::MAX)]).unwrap(), EVERY_ID);
    let before_1970 = paginator().expire_after(MINUTE).clock(|| SystemTime::UNIX_EPOCH - MINUTE);
    assert_eq!(walk(&[&before_1970]).unwrap(), EVERY_ID);
}
