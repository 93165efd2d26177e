//! Text that a client sends as a token. Nothing but what was issued may be accepted.

#![no_main]

use std::sync::LazyLock;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use libfuzzer_sys::fuzz_target;
use pagination_fuzz::{PostCursor, TENANT, paginator};
use pagination_runtime::__private::fuzzing;
use pagination_runtime::{Paginator, Token};

static PAGINATOR: LazyLock<Paginator> = LazyLock::new(paginator);

/// One token of each mode.
static ISSUED: LazyLock<[Token; 4]> = LazyLock::new(|| {
    let cursor = PostCursor { created_at: chrono::NaiveDateTime::default(), id: 7 };
    let expiring = || paginator().expire_after(Duration::from_secs(60));
    [paginator(), expiring(), paginator().encrypt(), expiring().encrypt()]
        .map(|paginator| paginator.sign(&cursor, TENANT, &()).unwrap())
});

fn is_accepted(text: &str) -> bool {
    let outcome = PAGINATOR.verify::<PostCursor>(text, TENANT, &());
    outcome.inspect_err(|error| assert!(error.is_client_error(), "{error}")).is_ok()
}

fn check(text: &str) {
    assert_eq!(is_accepted(text), ISSUED.iter().any(|token| token.as_str() == text), "{text}");
}

fuzz_target!(|data: &[u8]| {
    check(&String::from_utf8_lossy(data));
    check(&URL_SAFE_NO_PAD.encode(data));

    // The input as changes to a real token.
    let Some((&mode, changes)) = data.split_first() else { return };
    let mut bytes = URL_SAFE_NO_PAD.decode(ISSUED[usize::from(mode % 4)].as_str()).unwrap();
    bytes.iter_mut().zip(changes).for_each(|(byte, change)| *byte ^= change);
    check(&URL_SAFE_NO_PAD.encode(&bytes));

    // The same with a valid tag, which reaches the header's parser and the cipher.
    bytes.truncate((bytes.len() - 16).saturating_sub(usize::from(mode / 4)));
    bytes.extend(fuzzing::tag(&PAGINATOR, &TENANT, &bytes));
    is_accepted(&URL_SAFE_NO_PAD.encode(&bytes));
});
