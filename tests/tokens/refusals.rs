//! Nothing but what was issued is accepted, and a refusal costs no SQL.

use diesel::prelude::*;
use pagination_runtime::prelude::*;
use pagination_runtime::{ErrorKind, Result};

use crate::posts::*;
use crate::support::{SECRET, paginator, record};
use crate::verifier;

/// Gives `test` a real token of each mode, and a function that loads with a bad one and returns the
/// error's code.
fn for_each_mode(mut test: impl FnMut(&str, &mut dyn FnMut(&str) -> &'static str)) {
    for paginator in every_mode() {
        let mut conn = connect();
        let log = record(&mut conn);
        let token = page(&mut conn, &paginator, "").unwrap().next_cursor.unwrap();
        assert_eq!(ids(&page(&mut conn, &paginator, &token).unwrap()), [7, 6]);
        assert!(log.lock().unwrap().drain(..).count() > 0, "the log sees statements");
        test(&token, &mut |bad| page(&mut conn, &paginator, bad).expect_err(bad).code());
        assert_eq!(*log.lock().unwrap(), [""; 0]);
    }
}

#[test]
fn every_single_bit_change_is_refused() {
    for_each_mode(|token, refusal| {
        for bit in 0..decode(token).len() * 8 {
            let mut bytes = decode(token);
            bytes[bit / 8] ^= 1 << (bit % 8);
            let expected = if bit < 8 { "unsupported_version" } else { "invalid_signature" };
            assert_eq!(refusal(&encode(&bytes)), expected, "bit {bit}");
        }
        for bit in 0..token.len() * 8 {
            let mut text = token.as_bytes().to_vec();
            text[bit / 8] ^= 1 << (bit % 8);
            let code = refusal(&String::from_utf8_lossy(&text));
            assert!(
                ["malformed_cursor", "unsupported_version", "invalid_signature"].contains(&code),
                "{code}"
            );
        }
    });
}

#[test]
fn every_truncation_is_refused() {
    for_each_mode(|token, refusal| {
        let bytes = decode(token);
        for len in 1..bytes.len() {
            let expected = if len < 30 { "malformed_cursor" } else { "invalid_signature" };
            assert_eq!(refusal(&encode(&bytes[..len])), expected, "{len} bytes");
        }
        for cut in 1..token.len() {
            for part in [&token[..cut], &token[cut..]] {
                let code = refusal(part);
                assert!(["malformed_cursor", "unsupported_version", "invalid_signature"].contains(&code));
            }
        }
    });
}

#[test]
fn a_token_has_one_spelling() {
    for_each_mode(|token, refusal| {
        for spelling in ["{}=", "{}==", "{}\n", " {}", "\"{}\""] {
            assert_eq!(refusal(&spelling.replace("{}", token)), "malformed_cursor", "{spelling:?}");
        }
        // The last character can have bits that no byte uses.
        for last in (' '..='~').filter(|&last| !token.ends_with(last)) {
            refusal(&format!("{}{last}", &token[..token.len() - 1]));
        }
        assert_eq!(refusal(&encode(&[decode(token), vec![0]].concat())), "invalid_signature");
    });
}

#[test]
fn random_input_is_refused() {
    let mut random = fastrand::Rng::with_seed(5);
    for_each_mode(|token, refusal| {
        for _ in 0..300 {
            let text: String = (0..random.usize(1..80)).map(|_| random.char(..)).collect();
            assert_eq!(refusal(&text), "malformed_cursor");
            // A real version and key id, so that it gets as far as the tag.
            let mut bytes = decode(token)[..3].to_vec();
            bytes.extend((0..random.usize(27..200)).map(|_| random.u8(..)));
            assert_eq!(refusal(&encode(&bytes)), "invalid_signature");
        }
    });
}

#[test]
fn oversized_input_is_refused_by_its_length() {
    for_each_mode(|token, refusal| {
        let padded = |len: usize| encode(&[decode(token), vec![0; len]].concat())[..len].to_owned();
        assert_eq!(refusal(&padded(4096)), "invalid_signature");
        for len in [4100, 1 << 20] {
            assert_eq!(refusal(&padded(len)), "malformed_cursor");
        }
    });
    let error = page(&mut connect(), &paginator(), &"é".repeat(1 << 20)).unwrap_err();
    assert_eq!(error.code(), "malformed_cursor");
    assert_eq!(error.to_string(), "the cursor is longer than the limit of 4096 characters");
}

#[test]
fn the_length_limit_is_the_same_for_issuing_and_accepting() {
    let token = paginator().sign(&cursor(), ORG, &()).unwrap();
    let outcomes = |limit| {
        let paginator = paginator().max_token_len(limit);
        let issued = paginator.sign(&cursor(), ORG, &()).map(drop);
        let accepted = paginator.verify::<PostCursor>(&token, ORG, &()).map(drop);
        [issued, accepted].map(|outcome| outcome.map_err(|error| error.code()))
    };
    assert_eq!(outcomes(token.len()), [Ok(()), Ok(())]);
    assert_eq!(outcomes(token.len() - 1), [Err("cursor_too_large"), Err("malformed_cursor")]);
}

#[derive(Debug, Queryable, Selectable, Paginate)]
#[diesel(table_name = posts)]
#[paginate(resource = "drafts")]
struct Draft {
    #[tiebreak]
    id: i64,
    #[tenant_scope]
    org_id: i32,
    #[sort(desc)]
    created_at: chrono::NaiveDateTime,
}

#[test]
fn a_real_token_in_the_wrong_place_gets_its_own_error_before_any_sql() {
    for paginator in every_mode() {
        let mut conn = connect();
        let token = page(&mut conn, &paginator, "").unwrap().next_cursor.unwrap();
        let log = record(&mut conn);
        let start = PageRequest::default;
        for request in
            [start().cursor(&token), start().after(&token), start().before(&token), start().around(&token)]
        {
            let code = |outcome: Result<Page<Post>>| outcome.unwrap_err().code();
            let list = || posts::table.paginate::<Post>(&paginator, &request);
            assert_eq!(code(list().scope(ORG + 1).load(&mut conn)), "invalid_signature");
            assert_eq!(code(list().scope(ORG).sort(PostSort::Title).load(&mut conn)), "query_changed");
            assert_eq!(code(list().scope(ORG).reverse_if(true).load(&mut conn)), "query_changed");
            assert_eq!(code(list().scope(ORG).filter_key("open").load(&mut conn)), "query_changed");
            let filtered = posts::table.filter(posts::id.gt(0)).paginate::<Post>(&paginator, &request);
            assert_eq!(code(filtered.scope(ORG).load(&mut conn)), "query_changed");
            let drafts = posts::table.select(Draft::as_select()).paginate::<Draft>(&paginator, &request);
            assert_eq!(drafts.scope(ORG).load::<Draft, _>(&mut conn).unwrap_err().code(), "wrong_resource");
        }
        assert_eq!(*log.lock().unwrap(), [""; 0]);
    }
}

#[test]
fn a_signed_token_that_this_build_cannot_use_is_refused_before_any_sql() {
    let (paginator, mut conn) = (paginator(), connect());
    let log = record(&mut conn);
    let header = &decode(&paginator.sign(&cursor(), ORG, &()).unwrap())[..14];
    let mut refusal = |flags: u8, body: &[u8]| {
        let token = verifier::with_tag(SECRET, &[42], &[&header[..3], &[flags], &header[4..], body].concat());
        page(&mut conn, &paginator, &token).unwrap_err().code()
    };
    assert_eq!(refusal(8, b"\x00"), "unsupported_version", "a flag from the future");
    assert_eq!(refusal(4, b"\x00"), "malformed_cursor", "no room for a value tag");
    assert_eq!(refusal(1, b"\x00"), "malformed_cursor", "no room for an expiry");
    assert_eq!(refusal(2, b"\x00"), "malformed_cursor", "no ciphertext");
    for (payload, fault) in [
        (&b""[..], "no mode"),
        (b"\x08", "an unknown mode"),
        (b"\x00\x91\x07", "too few keys"),
        (b"\x00\x92\x07\x07", "a number for a time"),
        (b"\x00\x92\xc0\x07", "NULL for a key that cannot be"),
        (b"\x00\xdd\xff\xff\xff\xff", "four billion keys"),
        (b"\x00\x92\xdb\xff\xff\xff\xff", "four gigabytes of text"),
        (&[&[0][..], &[0x91; 3000]].concat(), "deep nesting"),
    ] {
        assert_eq!(refusal(0, payload), "query_changed", "{fault}");
    }
    assert_eq!(*log.lock().unwrap(), [""; 0]);
}

#[test]
fn a_secret_under_32_bytes_is_refused() {
    for len in [0, 1, 31] {
        assert_eq!(Paginator::new(&vec![7; len]).unwrap_err().kind(), ErrorKind::WeakSecret);
        assert_eq!(paginator().also_verify(&vec![7; len]).unwrap_err().kind(), ErrorKind::WeakSecret);
    }
    for len in [32, 1000] {
        assert_eq!(walk(&[&Paginator::new(&vec![7; len]).unwrap()]).unwrap(), EVERY_ID);
    }
}
