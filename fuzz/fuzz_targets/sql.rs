//! The scan of rendered SQL, which meets whatever a query's raw SQL and bound values hold.

#![no_main]

use libfuzzer_sys::fuzz_target;
use pagination_runtime::__private::fuzzing;

fuzz_target!(|text: &str| {
    let mut parts = text.splitn(3, '\0');
    let [key, filter, binds] = [(); 3].map(|()| parts.next().unwrap_or_default());
    fuzzing::scan(text, key);
    fuzzing::scan(&format!("SELECT {key} FROM t WHERE {filter} -- binds: [{binds}]"), key);

    // No bound value can make a sound query unsound, or hide a clause of an unsound one.
    assert_eq!(fuzzing::scan(&format!("SELECT a, b FROM t WHERE c -- binds: [{text:?}]"), "a"), [Some(2); 3]);
    assert_eq!(fuzzing::scan(&format!("SELECT a FROM t ORDER BY a -- binds: [{text:?}]"), "a"), [None; 3]);

    // Nor can a quoted name, in the quotes that Diesel uses for each database.
    for (quote, lexicon) in [("`", 0), ("\"", 1), ("`", 2)] {
        let name = format!("{quote}{}{quote}", text.replace(quote, &quote.repeat(2)));
        let widths = fuzzing::scan(&format!("SELECT {name}, b FROM {name} -- binds: []"), "b");
        assert_eq!(widths[lexicon], Some(2));
    }
});
