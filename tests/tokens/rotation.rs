//! Changing the secret under clients that are in mid-walk.

use std::collections::HashMap;

use pagination_runtime::Paginator;

use crate::posts::*;
use crate::verifier::subkey;

const OLD: &[u8] = &[1; 32];
const NEW: &[u8] = &[2; 32];

fn server(signing: &[u8], others: &[&[u8]]) -> Paginator {
    others.iter().fold(Paginator::new(signing).unwrap(), |server, other| server.also_verify(other).unwrap())
}

#[test]
fn a_walk_survives_each_step_of_a_rolling_change() {
    let steps = [server(OLD, &[]), server(OLD, &[NEW]), server(NEW, &[OLD]), server(NEW, &[])];
    for steps in [steps.clone(), steps.map(Paginator::encrypt)] {
        for pair in steps.windows(2) {
            assert_eq!(walk(&[&pair[0], &pair[1]]).unwrap(), EVERY_ID);
            assert_eq!(walk(&[&pair[1], &pair[0]]).unwrap(), EVERY_ID);
        }
    }
}

#[test]
fn skipping_a_step_strands_clients() {
    assert_eq!(walk(&[&server(NEW, &[OLD]), &server(OLD, &[])]).unwrap_err().code(), "invalid_signature");
    assert_eq!(walk(&[&server(OLD, &[NEW]), &server(NEW, &[])]).unwrap_err().code(), "invalid_signature");
}

#[test]
fn every_older_secret_verifies_and_only_the_current_one_signs() {
    let older: Vec<[u8; 32]> = (10..30).map(|byte| [byte; 32]).collect();
    let current = server(NEW, &older.iter().map(|secret| &secret[..]).collect::<Vec<_>>());
    let mut conn = connect();
    for secret in &older {
        let token = server(secret, &[]).sign(&cursor(), ORG, &()).unwrap();
        let next = page(&mut conn, &current, &token).unwrap().next_cursor.unwrap();
        assert_eq!(ids(&page(&mut conn, &server(NEW, &[]), &next).unwrap()), [4, 3]);
    }
}

#[test]
fn two_secrets_with_one_key_id_both_verify() {
    let mut seen = HashMap::new();
    let secrets = (0_u32..).map(|n| n.to_be_bytes().repeat(8));
    let (a, b) = secrets
        .filter_map(|secret| Some((seen.insert(subkey(&secret, "key id", 2), secret.clone())?, secret)))
        .next()
        .unwrap();
    assert_eq!(walk(&[&server(&a, &[&b]), &server(&b, &[&a])]).unwrap(), EVERY_ID);
    assert_eq!(walk(&[&server(&a, &[]), &server(&b, &[])]).unwrap_err().code(), "invalid_signature");
}

#[test]
fn configuring_a_clone_leaves_the_original_alone() {
    let original = server(NEW, &[]);
    let token = server(OLD, &[]).sign(&cursor(), ORG, &()).unwrap();
    assert!(page(&mut connect(), &original.clone().also_verify(OLD).unwrap(), &token).is_ok());
    assert_eq!(page(&mut connect(), &original, &token).unwrap_err().code(), "invalid_signature");
}
