fn main() {
    let _ = pagination_runtime::Page::new(vec![1]).links("/posts").to_string();
}
