//! One mistake to a file, each with the one message that it gives.
//!
//! After changing a message, run with `TRYBUILD=overwrite` and read the difference.

#[test]
fn each_mistake_gives_its_message() {
    trybuild::TestCases::new().compile_fail("cases/*.rs");
}

#[test]
fn each_mistake_gives_one_message() {
    let cases = std::fs::read_dir("cases").unwrap().map(|entry| entry.unwrap().path());
    for path in cases.filter(|path| path.extension().is_some_and(|extension| extension == "stderr")) {
        let text = std::fs::read_to_string(&path).unwrap();
        let mut errors: Vec<_> = text.lines().filter(|line| line.starts_with("error")).collect();
        if path.ends_with("union_of_queries.stderr") {
            // Both `paginate` and `load` have to refuse it, and they do so in the same words.
            errors.dedup();
        }
        assert_eq!(errors.len(), 1, "{}", path.display());
    }
}
