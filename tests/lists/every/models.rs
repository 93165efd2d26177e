//! Sorts that the client chooses, and a model that is within another.

use pagination_runtime::{IndexAdvice, SortOrder};

use super::*;
use crate::cards::{Card, Mark, Note, marks};

#[test]
fn a_clients_sort_walks_as_its_order_by_does() {
    let (_database, mut conn) = random(8, 30);
    for (text, order) in [
        ("", "created DESC, id DESC"),
        ("-priority", "priority DESC, id DESC"),
        ("-due,title", "due IS NULL, due DESC, label, id"),
        ("due, priority desc", "due IS NULL, due, priority DESC, id DESC"),
    ] {
        let sort: SortOrder<Card> = text.parse().unwrap();
        assert_walks(&oracle(&mut conn, order), &[4], |request| {
            let list = items::table.paginate::<Card>(&paginator(), request).scope(1);
            list.sort_by(&sort).select(items::id).load::<i64, _>(&mut conn)
        });
    }
    // The advice for the model has that of each sort by one field, and the database takes it.
    let advice = IndexAdvice::for_model::<Card, Db>().unwrap();
    advice.statements.iter().for_each(|statement| run(&mut conn, statement));
    for text in ["", "priority", "-priority", "due", "-due", "title", "-title"] {
        let list = items::table.paginate::<Card>(&paginator(), &PageRequest::default());
        let own = list.sort_by(&text.parse().unwrap()).index_advice::<Db>().unwrap().statements;
        assert!(!own.is_empty() && own.iter().all(|index| advice.statements.contains(index)), "{text}");
    }
}

#[tokio::test]
async fn a_child_has_its_parents_tenant_and_soft_delete() {
    let (database, mut conn) = Database::with(&format!(
        "{SCHEMA} INSERT INTO items (id, org, removed) VALUES (1, 1, FALSE), (2, 2, FALSE), (3, 1, TRUE), (4, 1, FALSE);
         INSERT INTO notes VALUES (1, 1, 5), (2, 2, 5), (3, 3, 5), (4, 4, 5), (5, 1, 9), (6, 2, 1), (7, 4, 0);
         CREATE TABLE marks (id INTEGER PRIMARY KEY, note_id INTEGER NOT NULL, erased BOOLEAN NOT NULL);
         INSERT INTO marks VALUES (1, 1, FALSE), (2, 2, FALSE), (3, 3, FALSE), (4, 4, TRUE), (5, 4, FALSE)"
    ));
    let list = |request: &PageRequest, org: i32| {
        let query = notes::table
            .inner_join(items::table)
            .filter(sql::<diesel::sql_types::Bool>("stars > 4 OR stars < 5"));
        query.select(Note::as_select()).paginate::<Note>(&paginator(), request).scope(org)
    };
    for (org, expected) in [(1, &[5, 4, 1, 7][..]), (2, &[2, 6])] {
        assert_walks(expected, &[1, 3], |request| {
            Ok(list(request, org).load(&mut conn)?.map(|note| note.id))
        });
    }
    let token = list(&PageRequest::default().limit(1), 1).load(&mut conn).unwrap().next_cursor.unwrap();
    assert_eq!(
        list(&PageRequest::default().cursor(token), 2).load(&mut conn).unwrap_err().code(),
        "invalid_signature"
    );

    let request = PageRequest::default();
    assert_eq!(list(&request, 1).count(CountMode::Exact, &mut conn).unwrap(), Total::Exact(4));
    let capped =
        list(&request, 1).count_async(CountMode::Capped(3), &mut database.connect_async().await).await;
    assert_eq!(capped.unwrap(), Total::MoreThan(3));

    assert_walks(&[5, 1], &[1], |request| {
        Ok(list(request, 1).merge_over(notes::item_id, &[1_i64, 2, 3]).load(&mut conn)?.map(|note| note.id))
    });
    let pages = list(&request, 1).per(notes::item_id, &[2_i64, 3, 4]).load(&mut conn).unwrap();
    let pages: Vec<_> = pages.into_iter().map(|(_, page)| page.map(|note| note.id).items).collect();
    assert_eq!(pages, [vec![], vec![], vec![4, 7]]);

    assert_walks(&[1, 5], &[1], |request| {
        let query = marks::table.inner_join(notes::table.inner_join(items::table)).select(marks::id);
        query.paginate::<Mark>(&paginator(), request).scope(1).load::<i32, _>(&mut conn)
    });
}
