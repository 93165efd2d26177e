//! The promise itself, as seeded properties.

use std::collections::BTreeSet;

use super::*;

#[test]
fn declared_orderings_equal_one_order_by() {
    let (_database, mut conn) = Database::with(SCHEMA);
    for seed in 0..5 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let count = [1, 7, 40, 60, 90][seed as usize];
        run(&mut conn, &format!("DELETE FROM items; {}", random_rows(&mut rng, 1..=count)));
        run(&mut conn, "UPDATE items SET org = 1, removed = FALSE WHERE id = 1");
        for (sort, order) in ORDERINGS {
            let expected = oracle(&mut conn, order);
            let sizes = [1, rng.u32(2..8), rng.u32(8..=100), expected.len() as u32];
            assert_walks(&expected, &sizes, |request| page_of_ids(&mut conn, sort, request));
        }
    }
}

#[test]
fn random_orderings_equal_one_order_by() {
    let (_database, mut conn) = random(11, 60);
    let columns = [
        ("priority", ItemSortKey::Priority),
        ("due", ItemSortKey::Due),
        ("label", ItemSortKey::Label),
        ("created", ItemSortKey::Created),
        ("id", ItemSortKey::Id),
    ];
    for seed in 0..150 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut chosen = columns.to_vec();
        rng.shuffle(&mut chosen);
        chosen.truncate(rng.usize(1..=4));
        let (mut keys, mut order, mut direction) = (Vec::new(), String::new(), "ASC");
        for (name, key) in chosen {
            direction = if rng.bool() { "ASC" } else { "DESC" };
            let key = if direction == "ASC" { key.asc() } else { key.desc() };
            let (key, nulls) = match rng.u8(..3) {
                0 => (key.nulls_first(), format!("{name} IS NULL DESC, ")),
                1 => (key.nulls_last(), format!("{name} IS NULL, ")),
                _ => (key, String::new()),
            };
            keys.push(key);
            order += &format!("{nulls}{name} {direction}, ");
        }
        let mut expected = oracle(&mut conn, &format!("{order}id {direction}"));
        let reversed = rng.bool();
        if reversed {
            expected.reverse();
        }
        println!("seed {seed}: {order}id {direction}");
        assert_walks(&expected, &[rng.u32(1..12)], |request| {
            let list =
                items::table.select(Item::as_select()).paginate::<Item>(&paginator(), request).scope(1);
            let list = keys.iter().fold(list, |list, key| list.by(*key));
            Ok(list.reverse_if(reversed).load(&mut conn)?.map(|item| item.id))
        });
    }
}

#[test]
fn untouched_rows_arrive_once_while_others_come_and_go() {
    let (_database, mut conn) = Database::with(SCHEMA);
    for (seed, (sort, order)) in ORDERINGS.into_iter().enumerate() {
        for back in [false, true] {
            let mut rng = fastrand::Rng::with_seed(seed as u64);
            // Odd ids are left free, so that new rows land between the old ones.
            run(
                &mut conn,
                &format!("DELETE FROM items; {}", random_rows(&mut rng, (1..=80).map(|id| id * 2))),
            );
            let mut untouched: BTreeSet<i64> = oracle(&mut conn, order).into_iter().collect();
            let mut free: Vec<i64> = (0..200).map(|id| id * 2 + 1).collect();
            rng.shuffle(&mut free);
            let write_and_load = |request: &PageRequest| {
                let page = page_of_ids(&mut conn, sort, request)?;
                // The anchor of the next page, and one other row.
                let anchor = if rng.bool() { page.items.last() } else { page.items.first() };
                for id in anchor.copied().into_iter().chain([rng.i64(1..=80) * 2]) {
                    untouched.remove(&id);
                    diesel::delete(items::table.find(id)).execute(&mut conn)?;
                }
                run(&mut conn, &random_rows(&mut rng, free.split_off(free.len() - 2)));
                Ok(page)
            };
            let seen = if back { backwards(5, write_and_load) } else { forwards(5, write_and_load) }.concat();
            let distinct: BTreeSet<i64> = seen.iter().copied().collect();
            assert_eq!(distinct.len(), seen.len(), "{sort} repeated a row");
            assert!(untouched.len() > 10 && untouched.is_subset(&distinct), "{sort} lost a row");
        }
    }
}

#[test]
fn every_kind_of_query_pages_alike() {
    let (_database, mut conn) = random(3, 50);
    run(&mut conn, "INSERT INTO notes SELECT id, id, priority FROM items");
    let paginator = paginator();
    for (sort, order) in ORDERINGS {
        let expected = oracle(&mut conn, order);
        macro_rules! check {
            ($query:expr, $row:pat => $id:expr, $type:ty) => {
                assert_walks(&expected, &[4], |request| {
                    let page: Page<$type> =
                        $query.paginate::<Item>(&paginator, request).scope(1).sort(sort).load(&mut conn)?;
                    Ok(page.map(|$row| $id))
                })
            };
        }
        check!(items::table, item => item.id, Item);
        check!(items::table.filter(items::id.gt(0)).distinct(), item => item.id, Item);
        check!(items::table.into_boxed().filter(items::id.gt(0)).select(Item::as_select()), item => item.id, Item);
        check!(items::table.into_boxed_clone(), item => item.id, Item);
        check!(notes::table.inner_join(items::table).select((notes::id, Item::as_select())), (_, item) => item.id, (i32, Item));
        check!(items::table.left_join(notes::table).into_boxed(), (item, _) => item.id, (Item, Option<(i32, i64, i32)>));
        check!(
            items::table.select((items::created, items::label, items::due + 1, items::due, items::priority, items::id)),
            (.., id) => id,
            (chrono::NaiveDateTime, Option<String>, Option<i32>, Option<i32>, i32, i64)
        );
    }
}

#[test]
fn stepping_back_returns_the_previous_page() {
    let (_database, mut conn) = random(4, 40);
    for (sort, _) in ORDERINGS {
        let mut current = page(&mut conn, sort, &PageRequest::default().limit(3)).unwrap();
        assert!(current.next_cursor.is_some(), "{sort} has no second page");
        while let Some(token) = &current.next_cursor {
            let next = page(&mut conn, sort, &PageRequest::default().limit(3).cursor(token)).unwrap();
            let back = PageRequest::default().limit(3).cursor(next.prev_cursor.as_ref().unwrap());
            let back = page(&mut conn, sort, &back).unwrap();
            assert_eq!(
                (&back.items, &back.prev_cursor, &back.next_cursor),
                (&current.items, &current.prev_cursor, &current.next_cursor)
            );
            current = next;
        }
    }
}

#[test]
fn keyset_filters_split_the_list_at_the_cursor() {
    let (_database, mut conn) = random(5, 40);
    macro_rules! check {
        ($cursor:ident, $order:expr) => {
            let live = items::table.filter(items::org.eq(1)).filter(items::removed.eq(false));
            let all: Vec<Item> = live.order($cursor::order()).load(&mut conn).unwrap();
            assert_eq!(all.iter().map(|item| item.id).collect::<Vec<_>>(), oracle(&mut conn, $order));
            for (at, item) in all.iter().enumerate() {
                let cursor = $cursor::from(item);
                let after: Vec<Item> =
                    live.filter(cursor.after()).order($cursor::order()).load(&mut conn).unwrap();
                assert_eq!(after, all[at + 1..]);
                let before: Vec<Item> =
                    live.filter(cursor.before()).order($cursor::reverse_order()).load(&mut conn).unwrap();
                assert!(before.iter().eq(all[..at].iter().rev()), "before {cursor:?}");
            }
        };
    }
    check!(ItemCursor, ORDERINGS[0].1);
    check!(ItemMixedCursor, ORDERINGS[3].1);
    check!(ItemTwoNullableCursor, ORDERINGS[7].1);
}
